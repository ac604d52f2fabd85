package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// ca signs the certificates of one sandbox. They all share its key, which is quicker than one for each.
type ca struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// A certificate must be good at any time that the clock can be set to. RFC 5280 gives the second for "never".
var (
	longAgo = time.Date(1969, 1, 1, 0, 0, 0, 0, time.UTC)
	never   = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// The names of the CAs, each with its hash, which names the file in which OpenSSL looks for it in a folder. A client
// that has one CA of a name looks for no other, so those of unknown servers need a name of their own.
const (
	trustedName, trustedFile = "gate sandbox", "437efd71.0"
	unknownName, unknownFile = "gate recording", "f9ee39f8.0"
)

// hashedPattern matches the names that `openssl rehash` gives to the CA certificates in a folder.
const hashedPattern = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].[0-9]"

const maxBundleBytes = 4 << 20

func newCA(name string) (*ca, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: longAgo, NotAfter: never,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(raw)
	return &ca{key, certificate}, err
}

// leaf describes a server's certificate.
type leaf struct {
	hosts          []string
	expires        time.Time
	onlyCommonName bool
}

// rsaKey is slow to make, so it is only for the clients that take no other kind.
var rsaKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// issue returns a certificate of a kind that a client can use. The hello may be nil.
func (a *ca) issue(l leaf, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: l.hosts[0][:min(len(l.hosts[0]), 64)]}, NotBefore: longAgo, NotAfter: l.expires,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range l.hosts {
		switch ip := net.ParseIP(host); {
		case l.onlyCommonName:
		case ip != nil:
			template.IPAddresses = append(template.IPAddresses, ip)
		case !slices.Contains(template.DNSNames, host):
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	var key crypto.Signer = a.key
	if hello != nil && !takesECDSA(hello) {
		var err error
		key, err = rsaKey()
		if err != nil {
			return nil, err
		}
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: key}, err
}

// takesECDSA goes by the suites before TLS 1.3, since the real server may keep the client to those.
func takesECDSA(hello *tls.ClientHelloInfo) bool {
	offersOld := false
	for _, id := range hello.CipherSuites {
		name := tls.CipherSuiteName(id)
		if strings.Contains(name, "_ECDSA_") {
			return true
		}
		offersOld = offersOld || strings.Contains(name, "_RSA_")
	}
	return !offersOld
}
