// Package certs makes the certificates of stubbed and recorded servers, and has clients trust them. The key of the
// certificate authority (CA) is only ever in the helper's memory.
package certs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// Store holds the CAs of one sandbox. It is safe for concurrent use.
type Store struct {
	spec  *spec.Spec
	dir   string              // where the copies of bundles go
	ca    func() (*ca, error) // it is made when it is first needed
	trust trust               // only while recording
}

// NewStore returns a store that keeps its files in a folder.
func NewStore(spec *spec.Spec, dir string) *Store {
	return &Store{
		spec: spec, dir: dir, trust: trust{bundles: map[string]bool{}},
		ca: sync.OnceValues(func() (*ca, error) { return newCA(trustedName) }),
	}
}

// Issue returns a certificate for a stubbed server. It expires at a Unix time, or never if that is zero.
func (s *Store) Issue(hosts []string, expires int64, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	signer, err := s.ca()
	if err != nil {
		return nil, err
	}
	if expires == 0 {
		return signer.issue(leaf{hosts: hosts, expires: never}, hello)
	}
	return signer.issue(leaf{hosts: hosts, expires: time.Unix(expires, 0)}, hello)
}

// bundleNames are those of the files in which systems and libraries keep the CAs that they trust.
var bundleNames = []string{
	"ca-certificates.crt", "ca-bundle.crt", "ca-bundle.pem", "tls-ca-bundle.pem", "cacert.pem", "cert.pem",
}

// MayBeBundle reports whether a path is worth asking Bundle about. It makes no system call.
func (s *Store) MayBeBundle(path string) bool {
	dir, name := filepath.Split(path)
	extension := filepath.Ext(name)
	if !s.spec.UsesTLS() {
		return false
	}
	isHashed, _ := filepath.Match(hashedPattern, name)
	return name == trustedFile || name == unknownFile || (extension == ".pem" || extension == ".crt" || isHashed) &&
		(dir != "/etc/ssl/certs/" || slices.Contains(bundleNames, name))
}

// NamesOwnCA reports whether a path is one at which OpenSSL looks for a CA certificate of the sandbox's.
func NamesOwnCA(path string) bool {
	numbered := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".0"
	return numbered == trustedFile || numbered == unknownFile
}

// Bundle returns a copy of a file of CA certificates, with the sandbox's own added at the end. So a client trusts it
// whichever file it reads. It returns "" for any other file. The file's content is at another path, if it is anywhere.
func (s *Store) Bundle(path, content string) string {
	name := filepath.Base(path)
	var text []byte
	if info, err := os.Stat(content); err != nil {
		// A host may have no CA certificates at all, as a small container does not.
		isSystems := strings.HasPrefix(path, "/etc/ssl/") || strings.HasPrefix(path, "/etc/pki/") ||
			strings.HasPrefix(path, "/usr/lib/ssl/")
		if name != trustedFile && name != unknownFile && (!isSystems || !slices.Contains(bundleNames, name)) {
			return ""
		}
	} else if !info.Mode().IsRegular() || info.Size() > maxBundleBytes || info.Mode()&0o004 == 0 && s.spec.User != nil {
		return ""
	} else {
		text, err = os.ReadFile(content)
		if err != nil || !holdsCAs(text) {
			return ""
		}
	}
	a, err := s.ca()
	if err != nil {
		return ""
	}
	added := []*ca{a}
	if s.spec.Record && name == unknownFile {
		added = append(added, s.trust.read(readFolder(filepath.Dir(content)))...)
	} else if s.spec.Record {
		added = append(added, s.trust.read(text)...)
	}
	for _, a := range added {
		text = append(text, '\n')
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})...)
	}
	copied := filepath.Join(s.dir, fmt.Sprintf("%x.pem", sha256.Sum256(text)))
	if _, err := os.Stat(copied); err == nil {
		return copied
	}
	if cmp.Or(os.WriteFile(copied, text, 0o644), os.Chmod(copied, 0o644)) != nil {
		return ""
	}
	return copied
}

// holdsCAs tells a bundle from a file that starts with a server's or a client's own certificate.
func holdsCAs(text []byte) bool {
	block, _ := pem.Decode(text)
	if block == nil || !strings.HasSuffix(block.Type, "CERTIFICATE") || bytes.Contains(text, []byte("PRIVATE KEY")) {
		return false
	}
	// Go rejects some old roots that other libraries still load.
	first, err := x509.ParseCertificate(block.Bytes)
	return err != nil || first.IsCA || bytes.Equal(first.RawIssuer, first.RawSubject)
}
