package stub

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/gate/gate/sandbox/internal/stub/certs"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// greetingWait is how long the client of a service with no stub may be silent. It may be waiting for a greeting.
const greetingWait = 500 * time.Millisecond

// server hands each connection and datagram to the protocol that recognises it. It is safe for concurrent use.
type server struct {
	spec      *spec.Spec
	protocols protocols
	certs     *certs.Store
	log       *protocol.Log
	ended     <-chan struct{}
	// distrusted is the first address at which a client refused a certificate that it was meant to accept.
	distrusted atomic.Pointer[spec.Address]
}

// refuses reports whether a stub stands for a service that is down. The attempt then counts as a call of that stub.
func (s *server) refuses(to protocol.Service) bool {
	stub, found := s.protocols.find(to, func(stub protocol.Stub) bool { return stub.Refused })
	if found {
		stub.noteAttempt(to, protocol.Refused, false)
	}
	return found
}

// serve answers on a connection. It also serves the addresses that are only being explored.
func (s *server) serve(to protocol.Service, outcome *tlsOutcome, conn net.Conn) {
	client := protocol.Client{Conn: conn, To: to, Ended: s.ended}
	client.Tunnel = func(beyond protocol.Service, conn net.Conn) {
		if !s.refuses(beyond) {
			s.serve(beyond, outcome, conn)
		}
	}
	if p := s.protocols.recognize(to, nil); p != nil {
		s.handOver(p, client, outcome)
		return
	}
	var timeout time.Duration
	first, isStubbed := s.protocols.find(to, nil)
	isProxy := s.protocols.isProxy(to)
	if !isStubbed && !isProxy {
		timeout = greetingWait
	}
	var start []byte
	start, client.Conn = protocol.Peek(conn, timeout)
	if protocol.StartsTLS(start) {
		secured, forHTTP := s.handshake(to, client.Conn)
		if secured == nil {
			s.noteFailedHandshake(to, outcome)
			return
		}
		defer secured.Close()
		client.TLS = true
		start, client.Conn = protocol.Peek(secured, timeout)
		if len(start) > 0 {
			outcome.used.Store(true)
		} else if _, expires := s.expiring(to); s.awaitsMessage(to) || forHTTP && isStubbed && !expires {
			outcome.noteGivenUp(true)
		}
	}
	switch p := s.protocols.recognize(to, start); {
	case p != nil:
		s.handOver(p, client, outcome)
	case len(start) == 0 && !isStubbed && isProxy:
	case len(start) > 0, !isStubbed && !client.TLS:
		s.log.AddUnanswered(to.Names[0], to.Through(), start, client.TLS)
	default:
		first.noteAttempt(to, protocol.Probed, client.TLS)
	}
}

// handOver has a protocol serve a connection, and notes what became of any TLS that the protocol asks for.
func (s *server) handOver(p protocol.Protocol, client protocol.Client, outcome *tlsOutcome) {
	var secured *tls.Conn
	var asked, forHTTP bool
	client.StartTLS = func(conn net.Conn) net.Conn {
		asked = true
		secured, forHTTP = s.handshake(client.To, conn)
		if secured == nil {
			s.noteDistrusted(client.To)
			return nil
		}
		return secured
	}
	spoke := p.Serve(client)
	if asked && secured == nil {
		return
	}
	if asked && spoke {
		outcome.used.Store(true)
	} else if asked {
		outcome.noteGivenUp(forHTTP)
	}
	if !spoke {
		first, _ := protocols{p}.find(client.To, nil)
		first.noteAttempt(client.To, protocol.Probed, client.TLS || asked)
	}
}

// answer returns the reply to a datagram, if there is one, and how long to wait before sending it.
func (s *server) answer(to protocol.Service, datagram []byte) (reply []byte, delay time.Duration) {
	for _, p := range s.protocols {
		if datagrams, ok := p.(protocol.Datagrams); ok && p.Recognizes(to, datagram) {
			return datagrams.Answer(to, datagram)
		}
	}
	s.log.AddUnanswered(to.Names[0], "", datagram, false)
	return nil, 0
}

// handshake returns nil if the client gave up. It also reports whether the client offered to speak HTTP.
func (s *server) handshake(to protocol.Service, conn net.Conn) (secured *tls.Conn, forHTTP bool) {
	config := certs.Permissive()
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		forHTTP = certs.OffersHTTP(hello)
		return nil, nil
	}
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		stub, _ := s.expiring(to)
		return s.certs.Issue(certs.HostsOf(to, hello), stub.Expires, hello)
	}
	secured = tls.Server(conn, config)
	if secured.Handshake() != nil {
		return nil, false
	}
	return secured, forHTTP
}

// noteFailedHandshake is for a handshake that the client began unasked.
func (s *server) noteFailedHandshake(to protocol.Service, outcome *tlsOutcome) {
	// A certificate that the spec lets expire is meant to be refused.
	stub, expires := s.expiring(to)
	if !expires && s.spec.UsesTLS() {
		s.noteDistrusted(to)
		return
	}
	stub.noteAttempt(to, protocol.HandshakeFailed, true)
	if expires && s.awaitsMessage(to) {
		outcome.noteGivenUp(true)
	}
}

func (s *server) noteDistrusted(to protocol.Service) { s.distrusted.CompareAndSwap(nil, &to.Names[0]) }

// expiring returns the stub that says when a service's certificate expires.
func (s *server) expiring(to protocol.Service) (stub foundStub, found bool) {
	return s.protocols.find(to, func(stub protocol.Stub) bool { return stub.Expires != 0 })
}

// awaitsMessage reports whether a service has a stub with a reply, behind a certificate that has not expired.
func (s *server) awaitsMessage(to protocol.Service) bool {
	now := time.Now()
	if s.spec.Clock.Set {
		now = time.Unix(0, s.spec.Clock.Start)
	}
	if stub, expires := s.expiring(to); expires && stub.Expires < now.Unix() {
		return false
	}
	return s.protocols.has(to, func(stub protocol.Stub) bool { return stub.HasReply })
}
