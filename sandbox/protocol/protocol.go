// Package protocol says what a sandbox's server needs of a protocol that it answers in, and holds what protocols share.
// Each package beneath it implements one.
package protocol

import (
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// Protocol answers for the stubs of one kind, and logs what it is asked. It must be safe for concurrent use.
type Protocol interface {
	// Stubs returns its stubs. From them the server knows which addresses to serve, and which names exist.
	Stubs() *Stubs
	// Recognizes reports whether a client that starts with these bytes speaks the protocol. It is first asked with none,
	// as soon as a client connects, so that a protocol in which the server speaks first can take the connection.
	Recognizes(to Service, start []byte) bool
	// Serve answers on a connection from which nothing has been read, until that ends. It returns false if the client
	// hung up before either side had sent a message.
	Serve(client Client) (spoke bool)
	// NoteAttempt logs a connection that carried no message.
	NoteAttempt(attempt Attempt)
}

// Datagrams is the further ability of a protocol that also answers datagrams.
type Datagrams interface {
	// Answer returns the reply to a datagram, if there is one, and how long to wait before sending it.
	Answer(to Service, datagram []byte) (reply []byte, delay time.Duration)
}

// Decoder is the further ability of a protocol whose calls a recording holds by their meaning, and not as bytes.
type Decoder interface {
	// Decode adds the calls on a recorded connection to a transcript. It returns false, and adds nothing, if the connection
	// is in another protocol.
	Decode(connection spec.Connection, into *spec.Transcript) bool
}

// Opening is the start of a connection that is being recorded, for a protocol that must act there for the rest to be
// seen. Whatever it leaves pending is passed on.
type Opening struct {
	Client, Server *Reader
	Certificate    *x509.Certificate // the server's, once TLS has started
	Ended          <-chan struct{}   // closed when the command has ended
	// Keep adds some bytes to the recording.
	Keep func(data []byte, fromClient bool)
}

// Service is what a client has connected to.
type Service struct {
	// Names lists the ways in which a plan may name it. The first is the one to report.
	Names []spec.Address
	Path  string // that of a Unix socket, with its links resolved, or else @ and an abstract name
	// Resolved holds the path of each Unix socket in the spec, with its links resolved.
	Resolved map[string]string
	// Proxy is the one through which the client reached it, if any, and ProxyLogin its credentials there.
	Proxy      spec.Address
	ProxyLogin string
}

// Beyond returns the service to which a proxy passes a client on.
func (s Service) Beyond(to spec.Address, login string) Service {
	return Service{Names: []spec.Address{to}, Proxy: s.Names[0], ProxyLogin: login}
}

// Through returns the address of the proxy as a plan would give it, or "" if there is none.
func (s Service) Through() string {
	if s.Proxy == (spec.Address{}) {
		return ""
	}
	return s.Proxy.String()
}

// IsAt reports whether an address of the spec stands for the service.
func (s Service) IsAt(a spec.Address) bool {
	return slices.ContainsFunc(s.Names, func(name spec.Address) bool {
		if a.Network == "unix" && !strings.HasPrefix(a.Host, "@") {
			return name.Network == "unix" && s.Resolved[a.Host] == name.Host
		}
		return a.Network == name.Network && (a.Port == 0 || a.Port == name.Port) && match.Stars(a.Host, name.Host)
	})
}

// Client is one connection to a service.
type Client struct {
	Conn net.Conn
	To   Service
	TLS  bool // the client began with a handshake, and Conn is the connection within that
	// StartTLS is for a protocol that decides for itself where TLS starts. It returns nil if the client gave up, which
	// the server has then logged.
	StartTLS func(net.Conn) net.Conn
	// Tunnel serves the rest of a connection as a new one to another service, for a protocol that acts as a proxy.
	Tunnel func(to Service, conn net.Conn)
	Ended  <-chan struct{} // closed when the command has ended
}

// Sleep waits for a stub's delay, but no longer than the command lasts.
func Sleep(delay time.Duration, ended <-chan struct{}) {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ended:
		}
	}
}

// Attempt is a connection that carried no message.
type Attempt struct {
	To      Service
	Stub    int // the index of the stub that it counts as a call of, or -1
	TLS     bool
	Outcome Outcome
}

// Outcome says why a connection carried no message.
type Outcome int

const (
	// Probed means that the client only wanted the certificate, or to see that the port is open.
	Probed Outcome = iota
	// Refused means that the stub stands for a service that is down.
	Refused
	// HandshakeFailed means that the client did not accept the certificate.
	HandshakeFailed
)
