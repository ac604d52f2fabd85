package certs

import (
	"crypto/tls"
	"slices"

	"github.com/gate/gate/sandbox/protocol"
)

// HostsOf lists the names for which a client may expect a service's certificate to be good.
func HostsOf(to protocol.Service, hello *tls.ClientHelloInfo) (hosts []string) {
	if hello.ServerName != "" {
		hosts = append(hosts, hello.ServerName)
	}
	for _, name := range to.Names {
		if to.Path != "" {
			name.Host = "localhost"
		}
		hosts = append(hosts, name.Host)
	}
	return hosts
}

// OffersHTTP reports whether a client has named HTTP in its handshake.
func OffersHTTP(hello *tls.ClientHelloInfo) bool {
	return slices.Contains(hello.SupportedProtos, "http/1.1")
}

// Permissive returns a configuration with every version and cipher suite that Go has, since old servers and their
// clients need those that are off by default.
func Permissive() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS10}
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	return config
}
