package stub

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file makes the certificates for HTTPS, and has clients trust them. The authority's key is only ever in the
// helper's memory.

// authority signs the certificates of one sandbox. They all share its key, which is quicker than one for each.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// A certificate must be good at any time that the clock can be set to. RFC 5280 gives the second for "never".
var (
	longAgo = time.Date(1969, 1, 1, 0, 0, 0, 0, time.UTC)
	never   = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// The names of authorities, each with its hash, which names the file in which OpenSSL looks for it in a folder. A client
// that has one authority of a name looks for no other, so those of unknown servers need a name of their own.
const (
	trustedName, trustedFile = "gate sandbox", "437efd71.0"
	unknownName, unknownFile = "gate recording", "f9ee39f8.0"
)

// hashedPattern matches the names that `openssl rehash` gives to the authorities in a folder.
const hashedPattern = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].[0-9]"

const maxBundleBytes = 4 << 20

func newAuthority(name string) (*authority, error) {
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
	return &authority{key, certificate}, err
}

func (a *authority) issue(hosts []string, expires time.Time) (*tls.Certificate, error) {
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

func hostsOf(d *destination, hello *tls.ClientHelloInfo) (hosts []string) {
	if hello.ServerName != "" {
		hosts = append(hosts, hello.ServerName)
	}
	for _, name := range d.names {
		if d.Path != "" {
			name.Host = "localhost"
		}
		hosts = append(hosts, name.Host)
	}
	return hosts
}

// expiring returns the index of the stub that says when a destination's certificate expires, or -1.
func (n *Network) expiring(d *destination) int {
	return slices.IndexFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return s.Expires != 0 && n.covers(s.At, d.names) })
}

func (n *Network) serverConfig(d *destination) *tls.Config {
	return &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		a, err := n.authority()
		if err != nil {
			return nil, err
		}
		expires := never
		if i := n.expiring(d); i >= 0 {
			expires = time.Unix(n.spec.HTTP[i].Expires, 0)
		}
		return a.issue(hostsOf(d, hello), expires)
	}}
}

// bundleNames are those of the files in which systems and libraries keep the authorities that they trust.
var bundleNames = []string{
	"ca-certificates.crt", "ca-bundle.crt", "ca-bundle.pem", "tls-ca-bundle.pem", "cacert.pem", "cert.pem",
}

// MayBeBundle reports whether a path is worth asking Bundle about. It makes no system call.
func (n *Network) MayBeBundle(path string) bool {
	dir, name := filepath.Split(path)
	extension := filepath.Ext(name)
	if !n.spec.UsesTLS() {
		return false
	}
	isHashed, _ := filepath.Match(hashedPattern, name)
	return name == trustedFile || name == unknownFile || (extension == ".pem" || extension == ".crt" || isHashed) &&
		(dir != "/etc/ssl/certs/" || slices.Contains(bundleNames, name))
}

// NamesOwnAuthority reports whether a path is one at which OpenSSL looks for an authority of the sandbox's.
func NamesOwnAuthority(path string) bool {
	numbered := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".0"
	return numbered == trustedFile || numbered == unknownFile
}

// Bundle returns a copy of a file of trusted authorities, with the sandbox's own added at the end. So a client trusts it
// whichever file it reads. It returns "" for any other file. The file's content is at another path, if it is anywhere.
func (n *Network) Bundle(path, content string) string {
	name := filepath.Base(path)
	var text []byte
	if info, err := os.Stat(content); err != nil {
		// A host may have no authorities at all, as a small container does not.
		isSystems := strings.HasPrefix(path, "/etc/ssl/") || strings.HasPrefix(path, "/etc/pki/") ||
			strings.HasPrefix(path, "/usr/lib/ssl/")
		if name != trustedFile && name != unknownFile && (!isSystems || !slices.Contains(bundleNames, name)) {
			return ""
		}
	} else if !info.Mode().IsRegular() || info.Size() > maxBundleBytes || info.Mode()&0o004 == 0 && n.spec.User != nil {
		return ""
	} else if text, err = os.ReadFile(content); err != nil || !holdsAuthorities(text) {
		return ""
	}
	a, err := n.authority()
	if err != nil {
		return ""
	}
	added := []*authority{a}
	if n.spec.Record && name == unknownFile {
		added = append(added, n.trust.read(readFolder(filepath.Dir(content)))...)
	} else if n.spec.Record {
		added = append(added, n.trust.read(text)...)
	}
	for _, a := range added {
		text = append(append(text, '\n'), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})...)
	}
	copied := filepath.Join(n.dir, fmt.Sprintf("%x.pem", sha256.Sum256(text)))
	if _, err := os.Stat(copied); err == nil {
		return copied
	}
	if cmp.Or(os.WriteFile(copied, text, 0o644), os.Chmod(copied, 0o644)) != nil {
		return ""
	}
	return copied
}

// holdsAuthorities tells a file of authorities from one that starts with a server's or a client's own certificate.
func holdsAuthorities(text []byte) bool {
	block, _ := pem.Decode(text)
	if block == nil || !strings.HasSuffix(block.Type, "CERTIFICATE") || bytes.Contains(text, []byte("PRIVATE KEY")) {
		return false
	}
	// Go rejects some old roots that other libraries still load.
	first, err := x509.ParseCertificate(block.Bytes)
	return err != nil || first.IsCA || bytes.Equal(first.RawIssuer, first.RawSubject)
}
