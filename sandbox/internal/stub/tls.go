package stub

import (
	"crypto/tls"
	"slices"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub/certs"
)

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
		var expires int64
		if i := n.expiring(d); i >= 0 {
			expires = n.spec.HTTP[i].Expires
		}
		return n.certs.Issue(hostsOf(d, hello), expires)
	}}
}

// MayBeBundle reports whether a path is worth asking Bundle about. It makes no system call.
func (n *Network) MayBeBundle(path string) bool { return n.certs.MayBeBundle(path) }

// Bundle returns a copy of a file of CA certificates that has the sandbox's own added, or "" for any other file.
func (n *Network) Bundle(path, content string) string { return n.certs.Bundle(path, content) }

// NamesOwnAuthority reports whether a path is one at which OpenSSL looks for a CA certificate of the sandbox's.
func NamesOwnAuthority(path string) bool { return certs.NamesOwnCA(path) }
