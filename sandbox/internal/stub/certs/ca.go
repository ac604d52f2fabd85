package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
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

func (a *ca) issue(hosts []string, expires time.Time) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0][:min(len(hosts[0]), 64)]}, NotBefore: longAgo, NotAfter: expires,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if !slices.Contains(template.DNSNames, host) {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, a.certificate, &a.key.PublicKey, a.key)
	return &tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: a.key}, err
}
