package stub

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file finds out whether a client rejected the sandbox's certificate, which would not be the script's fault.

// tlsOutcome says what became of the TLS connections to one destination.
type tlsOutcome struct {
	used bool // one carried a message
	// givenUp is true if one carried none, where one was expected. The client may have wanted only the certificate.
	givenUp bool
	// rejected is true if that client had offered to speak HTTP, so that it most likely pins the certificate.
	rejected bool
}

func (n *Network) noteOutcome(d *destination) {
	// A pool may leave a connection unused, and a script may look at the certificate on one and send on another.
	if d.tls.rejected && !d.tls.used {
		n.log.Distrusted = cmp.Or(n.log.Distrusted, d.names[0].String())
	} else if d.tls.rejected || d.tls.givenUp && !d.tls.used {
		n.log.GivenUp = cmp.Or(n.log.GivenUp, d.names[0].String())
	}
}

func offersHTTP(hello *tls.ClientHelloInfo) bool {
	return slices.Contains(hello.SupportedProtos, "http/1.1")
}

// handshake returns nil if the client gave up. It also reports whether the client offered to speak HTTP.
func (n *Network) handshake(d *destination, conn net.Conn) (secured *tls.Conn, forHTTP bool) {
	config := n.serverConfig(d)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		forHTTP = offersHTTP(hello)
		return nil, nil
	}
	if secured = tls.Server(conn, config); secured.Handshake() == nil {
		return secured, forHTTP
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch i := n.expiring(d); {
	case n.hasSocket(d.names), i < 0 && n.spec.UsesTLS():
		n.log.Distrusted = cmp.Or(n.log.Distrusted, d.names[0].String())
	case i >= 0: // A certificate that the spec lets expire is meant to be refused.
		n.noteRequest(model.Request{URL: model.URLOf("https", d.names[0], "/"), Stub: i})
		d.tls.givenUp = d.tls.givenUp || n.awaitsRequest(d)
	default:
		n.noteRequest(model.Request{URL: model.URLOf("https", d.names[0], "/*"), Stub: -1})
	}
	return nil, false
}

// noteOpening keeps what a client did after the handshake.
func (n *Network) noteOpening(d *destination, spoke, forHTTP bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if spoke {
		d.tls.used = true
	} else if n.hasSocket(d.names) || n.awaitsRequest(d) || forHTTP && n.hasHTTP(d.names) && n.expiring(d) < 0 {
		d.tls.givenUp, d.tls.rejected = true, d.tls.rejected || forHTTP
	}
}

// awaitsRequest reports whether a destination has a stub with a reply, behind a certificate that has not expired.
func (n *Network) awaitsRequest(d *destination) bool {
	now := time.Now()
	if n.spec.Clock.Set {
		now = time.Unix(0, n.spec.Clock.Start)
	}
	if i := n.expiring(d); i >= 0 && n.spec.HTTP[i].Expires < now.Unix() {
		return false
	}
	return slices.ContainsFunc(n.spec.HTTP, func(s model.HTTPStub) bool {
		return (len(s.Body) > 0 || s.Status > http.StatusOK) && n.covers(s.At, d.names)
	})
}
