package relay

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/mysql"
	"github.com/gate/gate/sandbox/protocol/postgres"
	"github.com/gate/gate/sandbox/protocol/web"
	"github.com/gate/gate/sandbox/spec"
)

// This file records a connection from within its layers: TLS to a proxy, a tunnel through that, and TLS to the server,
// which a database starts in mid-stream.

// Outcome says whether the relay's being in between may have spoilt a connection with TLS.
type Outcome int

const (
	// Passed means that it has not.
	Passed Outcome = iota
	// GivenUp means that the connection came to nothing, or that the client had a certificate of its own.
	GivenUp
	// NoHandshake means that the relay's own handshake with the server failed.
	NoHandshake
)

// record passes a connection on, and shows a tap what is said within its layers.
func (u *Upstream) record(client, server net.Conn, standIn StandIn) Outcome {
	tap, outermost := u.NewTap(), server
	var certificate *x509.Certificate // the server's, within TLS
	for {
		// Either side may be the first to speak.
		near, far := &protocol.Reader{Conn: client}, &protocol.Reader{Conn: server}
		for !near.ReadMore(2*time.Millisecond) && !near.Ended && !far.ReadMore(time.Millisecond) && !far.Ended {
		}
		asked, opened := u.passTunnelRequest(near, far, tap)
		var again bool
		var err error
		if !asked {
			again, err = u.passOpening(near, far, tap, certificate)
		}
		if err != nil {
			tap.change(func(c *spec.Connection) { c.Unreplayable = err.Error() })
			return GivenUp
		}
		client, server = near.Unread(), far.Unread()
		// Reading has removed any deadline.
		defer context.AfterFunc(u.Ended, func() { outermost.SetDeadline(time.Now().Add(drainTime)) })()
		if opened {
			certificate = nil
		}
		if asked || again {
			continue
		}
		if certificate != nil || !protocol.StartsTLS(near.Pending) {
			passBoth(client, server, tap)
			return tap.outcome()
		}
		inner, upstream := intercept(client, server, tap, standIn)
		if inner == nil {
			return tap.outcome()
		}
		client, server, certificate = inner, upstream, upstream.ConnectionState().PeerCertificates[0]
	}
}

// passOpening lets the protocols of databases act at the start of a connection. It reports whether the client is to
// start again.
func (u *Upstream) passOpening(near, far *protocol.Reader, tap *Tap, certificate *x509.Certificate) (bool, error) {
	opening := protocol.Opening{
		Client: near, Server: far, Certificate: certificate, Ended: u.Ended.Done(),
		Keep: func(data []byte, fromClient bool) { tap.add(data, fromClient, false) },
	}
	if len(near.Pending) == 0 {
		return mysql.Open(opening), nil
	}
	return postgres.Open(opening)
}

// passTunnelRequest passes on a request for a tunnel and the proxy's reply, if the client has begun one. Whatever it does
// not pass on stays pending.
func (u *Upstream) passTunnelRequest(near, far *protocol.Reader, tap *Tap) (asked, opened bool) {
	if len(far.Pending) > 0 || !web.MayAskForTunnel(near.Pending) {
		return false, false
	}
	to, size := web.TunnelRequest(near.Pending)
	for size == 0 && near.ReadMore(time.Second) {
		to, size = web.TunnelRequest(near.Pending)
	}
	if size == 0 {
		return false, false
	}
	request := near.Pending[:size:size]
	near.Pending = near.Pending[size:]
	tap.add(request, true, false)
	far.Conn.Write(request)
	for size = 0; size == 0; opened, size = web.TunnelReply(far.Pending) {
		if far.Ended || u.Ended.Err() != nil {
			return false, false
		}
		far.ReadMore(drainTime)
	}
	tap.add(far.Pending[:size], false, false)
	near.Conn.Write(far.Pending[:size])
	far.Pending = far.Pending[size:]
	if opened {
		tap.change(func(c *spec.Connection) {
			c.Tunnel, c.Opening, c.RoundTrips, c.TLS, c.Expires = to, request, nil, false, 0
		})
	}
	return true, opened
}

func (t *Tap) outcome() (outcome Outcome) {
	t.change(func(c *spec.Connection) {
		if c.ServerError != "" {
			outcome = NoHandshake
		} else if c.TLS && len(c.RoundTrips) == 0 || c.ClientCertificate {
			outcome = GivenUp
		}
	})
	return outcome
}
