package stub

import (
	"cmp"
	"crypto/tls"
	"net"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file finds out whether a client rejected the sandbox's certificate, which would not be the script's fault.

// tlsOutcome says how far the TLS connections to one destination got. A later one overrides an earlier one, since a
// client with a pool of connections may leave some unused.
type tlsOutcome int

const (
	// tlsGivenUp means that a client left without an exchange. It may have wanted only the certificate.
	tlsGivenUp tlsOutcome = iota + 1
	// tlsRejected means that a client offered to speak HTTP, saw the certificate, and left, as one that pins it does.
	tlsRejected
	tlsUsed
)

func (n *Network) noteOutcome(d *destination) {
	switch d.outcome {
	case tlsGivenUp:
		n.log.GivenUp = cmp.Or(n.log.GivenUp, d.names[0].String())
	case tlsRejected:
		n.log.Distrusted = cmp.Or(n.log.Distrusted, d.names[0].String())
	}
}

// awaitsRequest reports whether a destination has a stub with a body, behind a certificate that has not expired.
func (n *Network) awaitsRequest(d *destination) bool {
	now := time.Now()
	if n.spec.Clock.Set {
		now = time.Unix(0, n.spec.Clock.Start)
	}
	if i := n.expiring(d); i >= 0 && n.spec.HTTP[i].Expires < now.Unix() {
		return false
	}
	return slices.ContainsFunc(n.spec.HTTP, func(s model.HTTPStub) bool {
		return len(s.Body) > 0 && n.covers(s.At, d.names)
	})
}

// handshake returns nil if the client gave up. It also reports whether the client said that it would speak HTTP.
func (n *Network) handshake(d *destination, conn net.Conn) (secured *tls.Conn, offersHTTP bool) {
	config := n.serverConfig(d)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offersHTTP = slices.Contains(hello.SupportedProtos, "http/1.1")
		return nil, nil
	}
	if secured = tls.Server(conn, config); secured.Handshake() == nil {
		return secured, offersHTTP
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	// A certificate that the spec lets expire is meant to be refused.
	if i := n.expiring(d); i >= 0 {
		n.noteRequest(model.Request{URL: model.URLOf("https", d.names[0], "/"), Stub: i})
		if n.awaitsRequest(d) {
			d.outcome = max(d.outcome, tlsGivenUp)
		}
	} else if !n.spec.UsesTLS() {
		n.noteRequest(model.Request{URL: model.URLOf("https", d.names[0], "/*"), Stub: -1})
	} else {
		n.log.Distrusted = cmp.Or(n.log.Distrusted, d.names[0].String())
	}
	return nil, false
}

// noteOpening keeps what a client did after the handshake.
func (n *Network) noteOpening(d *destination, spoke, offersHTTP bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case spoke:
		d.outcome = tlsUsed
	case offersHTTP && (n.awaitsRequest(d) || n.hasHTTP(d.names) && n.expiring(d) < 0):
		d.outcome = max(d.outcome, tlsRejected)
	case n.awaitsRequest(d):
		d.outcome = max(d.outcome, tlsGivenUp)
	}
}
