package certs

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// This file passes on to a recorded client the choice of whether to trust a real server. So a script that checks
// certificates still sends nothing to a server that it should not.
//
// A client may read its CAs before the server's certificate is known, or after: curl reads them once it has
// sent its hello, and OpenSSL looks in a folder only when it has the certificate. Neither order may change the result.

// trust matches the real servers' certificates with the CAs that the command reads. It is safe for concurrent
// use.
type trust struct {
	mu      sync.Mutex
	bundles map[string]bool // the texts that have been read
	unknown []unknownServer
}

// unknownServer is one that no CA had vouched for when a client reached it.
type unknownServer struct {
	chain []*x509.Certificate
	host  string
	// signer signs for this server alone. It is added only to the bundles that vouch for the real certificate.
	signer *ca
}

// hasOnlyCommonName reports whether the certificate names the host in the old way alone. Some clients accept that, and Go
// does not. The stand-in then does the same, so that the choice is still the client's.
func (s unknownServer) hasOnlyCommonName() bool {
	own := s.chain[0]
	if len(own.DNSNames)+len(own.IPAddresses) > 0 {
		return false
	}
	named := &x509.Certificate{DNSNames: []string{own.Subject.CommonName}}
	return own.Subject.CommonName == s.host || named.VerifyHostname(s.host) == nil
}

// trustedBy reports whether the server's certificate is good by some CAs. If they are nil, it uses the system's.
func (s unknownServer) trustedBy(roots *x509.CertPool) bool {
	options := x509.VerifyOptions{DNSName: s.host, Roots: roots, Intermediates: x509.NewCertPool()}
	if s.hasOnlyCommonName() {
		options.DNSName = ""
	}
	for _, certificate := range s.chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := s.chain[0].Verify(options)
	return err == nil
}

// StandIn returns the certificate that a client gets in place of a real server's.
func (s *Store) StandIn(chain []*x509.Certificate, hosts []string, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	server := unknownServer{chain: chain, host: hosts[0]}
	signer, err := s.trust.signerFor(server, s.ca)
	if err != nil {
		return nil, err
	}
	return signer.issue(leaf{hosts, chain[0].NotAfter, server.hasOnlyCommonName()}, hello)
}

func (t *trust) signerFor(server unknownServer, trusted func() (*ca, error)) (_ *ca, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	roots := x509.NewCertPool()
	for bundle := range t.bundles {
		roots.AppendCertsFromPEM([]byte(bundle))
	}
	// Some clients have the system's CAs built in.
	if server.trustedBy(roots) || server.trustedBy(nil) {
		return trusted()
	}
	if i := slices.IndexFunc(t.unknown, func(other unknownServer) bool {
		return other.host == server.host && slices.EqualFunc(other.chain, server.chain, (*x509.Certificate).Equal)
	}); i >= 0 {
		return t.unknown[i].signer, nil
	}
	server.signer, err = newCA(unknownName)
	if err == nil {
		t.unknown = append(t.unknown, server)
	}
	return server.signer, err
}

// read notes a bundle that the command reads, and returns the signers of the unknown servers that it vouches for.
func (t *trust) read(bundle []byte) (signers []*ca) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bundles[string(bundle)] = true
	if len(t.unknown) == 0 {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	for _, server := range t.unknown {
		if server.trustedBy(roots) {
			signers = append(signers, server.signer)
		}
	}
	return signers
}

// readFolder returns the CAs of a folder that `openssl rehash` has prepared, as one bundle.
func readFolder(dir string) (bundle []byte) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if hashed, _ := filepath.Match(hashedPattern, entry.Name()); !hashed {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() &&
			info.Size() <= int64(maxBundleBytes-len(bundle)) {
			text, _ := os.ReadFile(path)
			bundle = append(append(bundle, text...), '\n')
		}
	}
	return bundle
}
