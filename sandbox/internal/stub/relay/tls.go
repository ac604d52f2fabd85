package relay

import (
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/gate/gate/sandbox/internal/stub/certs"
)

// StandIn returns the certificate that a client gets in place of a real server's chain.
type StandIn func(chain []*x509.Certificate, hello *tls.ClientHelloInfo) (*tls.Certificate, error)

// recordTLS ends the client's TLS here, and starts its own to the server.
func recordTLS(client, server net.Conn, tap *Tap, standIn StandIn) (givenUp bool) {
	var upstream *tls.Conn
	var expires int64
	var forHTTP bool
	secured := tls.Server(client, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		forHTTP = certs.OffersHTTP(hello)
		config := &tls.Config{SessionTicketsDisabled: true}
		// Whether to trust the server is the client's choice, which standIn passes on to it.
		upstream = tls.Client(server, &tls.Config{
			ServerName: hello.ServerName, InsecureSkipVerify: true,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				config.ClientAuth = tls.RequestClientCert
				return &tls.Certificate{}, nil
			},
		})
		if err := upstream.Handshake(); err != nil {
			return nil, err
		}
		chain := upstream.ConnectionState().PeerCertificates
		expires = chain[0].NotAfter.Unix()
		certificate, err := standIn(chain, hello)
		if err == nil {
			config.Certificates = []tls.Certificate{*certificate}
		}
		return config, err
	}})
	err := secured.Handshake()
	if err == nil {
		passBoth(secured, upstream, tap)
	}
	tap.recorder.mu.Lock()
	defer tap.recorder.mu.Unlock()
	connection := tap.connection
	connection.TLS, connection.Refused, connection.Expires, connection.OffersHTTP = true, err != nil, expires, forHTTP
	connection.ClientCertificate = len(secured.ConnectionState().PeerCertificates) > 0
	return len(connection.RoundTrips) == 0 || connection.ClientCertificate
}
