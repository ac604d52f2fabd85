package relay

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"

	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/spec"
)

// StandIn returns the certificate that a client gets in place of a real server's chain. The tunnel is where a proxy has
// passed the connection on to, or zero.
type StandIn func(chain []*x509.Certificate, hello *tls.ClientHelloInfo, tunnel spec.Address) (*tls.Certificate, error)

// intercept ends the client's TLS here, and starts its own to the server. It returns nil if either handshake fails.
func intercept(client, server net.Conn, tap *Tap, standIn StandIn) (near, far *tls.Conn) {
	var expires int64
	var forHTTP bool
	var serverError string
	near = tls.Server(client, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		forHTTP = certs.OffersHTTP(hello)
		config := certs.Permissive()
		config.SessionTicketsDisabled = true
		offer := offerOf(hello)
		offer.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			config.ClientAuth = tls.RequestClientCert
			return &tls.Certificate{}, nil
		}
		far = tls.Client(server, offer)
		if err := far.Handshake(); err != nil {
			serverError = err.Error()
			return nil, err
		}
		state := far.ConnectionState()
		// A client may offer a version that its own rules then refuse, or may report the one that it got.
		config.MinVersion, config.MaxVersion = state.Version, state.Version
		expires = state.PeerCertificates[0].NotAfter.Unix()
		certificate, err := standIn(state.PeerCertificates, hello, tap.connection.Tunnel)
		if err == nil {
			config.Certificates = []tls.Certificate{*certificate}
		}
		return config, err
	}})
	err := near.Handshake()
	tap.change(func(c *spec.Connection) {
		c.TLS, c.Refused, c.Expires, c.OffersHTTP, c.ServerError = true, err != nil, expires, forHTTP, serverError
		c.ClientCertificate = c.ClientCertificate || len(near.ConnectionState().PeerCertificates) > 0
	})
	if err != nil {
		return nil, nil
	}
	return near, far
}

// offerOf offers a server what the client did, as far as Go has it. So an old server is reached if the client would reach
// it, and nothing is sent with a weaker protection than the client allows.
func offerOf(hello *tls.ClientHelloInfo) *tls.Config {
	config := certs.Permissive()
	// Whether to trust the server is the client's choice, which the stand-in passes on to it.
	config.ServerName, config.InsecureSkipVerify = hello.ServerName, true
	config.Renegotiation, config.CurvePreferences = tls.RenegotiateFreelyAsClient, hello.SupportedCurves
	config.CipherSuites = slices.DeleteFunc(config.CipherSuites, func(id uint16) bool {
		return !slices.Contains(hello.CipherSuites, id)
	})
	// Some clients also list versions that do not exist.
	versions := slices.DeleteFunc(slices.Clone(hello.SupportedVersions), func(version uint16) bool {
		return version < tls.VersionTLS10 || version > tls.VersionTLS13
	})
	if len(versions) > 0 {
		config.MinVersion, config.MaxVersion = slices.Min(versions), slices.Max(versions)
	}
	return config
}
