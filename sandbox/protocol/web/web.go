// Package web answers for the stubs of HTTP, and for the proxies on the way to them. It also decodes recorded HTTP.
package web

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// unanswered is the reply to a request that no stub matches. Clients do not try again after its status.
var unanswered = spec.HTTPStub{Status: http.StatusNotImplemented, Body: []byte("gate: no stub matches this request\n")}

// Server is the protocol.Protocol for HTTP/1.
type Server struct {
	replies []spec.HTTPStub
	stubs   *protocol.Stubs
	log     *protocol.Log
}

// New returns a server for some stubs.
func New(stubs []spec.HTTPStub, log *protocol.Log) *Server {
	return &Server{replies: stubs, log: log, stubs: protocol.NewStubs(stubs, func(s spec.HTTPStub) protocol.Stub {
		return protocol.Stub{
			At: s.At, Proxy: s.Proxy, Rule: match.Rule{Times: s.Times, First: s.First}, Delay: s.Delay, Refused: s.Refused,
			Expires: s.Expires, HasReply: len(s.Body) > 0 || s.Status > http.StatusOK,
		}
	})}
}

// Explain finds the stub that came nearest to answering a request.
func Explain(stubs []spec.HTTPStub, r spec.Request) spec.Miss {
	if r.Headers != nil {
		return spec.Miss{Stub: r.Headers.Stub, Key: "request_headers"}
	}
	return protocol.Explain(stubs, func(s spec.HTTPStub) []protocol.Field {
		socket := ""
		if s.At.Network == "unix" {
			socket = s.At.Host
		}
		return []protocol.Field{
			{Key: "socket", Wanted: socket, Got: r.Socket, Matches: match.Stars(socket, r.Socket)},
			{Key: "url", Wanted: s.URL, Got: r.URL, Matches: matchesURL(&s, r.URL)},
			{Key: "method", Wanted: s.Method, Got: r.Method, Matches: matchesMethod(&s, r.Method)},
			{Key: "when", Wanted: s.When, Got: r.Body, Matches: matchesBody(&s, r.Body, true)},
			{Key: "proxy", Got: r.Proxy, Matches: allowsProxy(&s, r.Proxy)},
		}
	})
}

// Stubs returns the server's stubs.
func (s *Server) Stubs() *protocol.Stubs { return s.stubs }

// Recognizes takes a request to any service, so that one with no stub is reported by its URL.
func (s *Server) Recognizes(_ protocol.Service, start []byte) bool {
	return requestLine().Match(start)
}

// Serve answers each request on a connection.
func (s *Server) Serve(client protocol.Client) (spoke bool) {
	reader := bufio.NewReader(client.Conn)
	for s.serveRequest(client, reader) {
	}
	// To close a socket with data unread would reset it, and lose the reply.
	client.Conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	io.Copy(io.Discard, client.Conn)
	return true
}

// NoteAttempt logs a request with no method.
func (s *Server) NoteAttempt(a protocol.Attempt) {
	seen := spec.Request{URL: spec.URLOf(schemeOf(a.TLS), a.To.Names[0], "/"), Stub: a.Stub}
	switch {
	case a.Outcome == protocol.Refused:
		seen.URL = s.replies[a.Stub].URL
	case a.Outcome == protocol.HandshakeFailed && a.Stub < 0:
		seen.URL += "*" // There is no telling what the client would have asked for.
	}
	if a.Stub < 0 {
		seen.Proxy = a.To.Through()
	}
	s.log.AddRequest(seen)
}

// serveRequest reports whether the connection goes on.
func (s *Server) serveRequest(client protocol.Client, reader *bufio.Reader) bool {
	r, err := readRequest(reader, client.Conn, client.To, client.TLS)
	if r == nil {
		return false
	}
	down := s.stubs.Find(r.to, func(stub protocol.Stub) bool { return stub.Refused })
	if down >= 0 && r.to.Through() != "" {
		s.NoteAttempt(protocol.Attempt{To: r.to, Stub: down, Outcome: protocol.Refused})
		return writeReply(client.Conn, r.Request, spec.HTTPStub{Status: http.StatusBadGateway})
	}
	urls, _ := r.urls()
	seen := spec.Request{Method: r.Method, URL: urls[0], Socket: r.to.Path, Stub: -1}
	if err == nil {
		asksFor := r.asksFor()
		seen.Stub = s.stubs.Take(func(i int, _ match.Rule) bool {
			return asksFor(&s.replies[i]) && r.compareHeaders(&s.replies[i]) == nil
		})
	}
	if r.Header[authorization] != nil || r.Header[proxyAuthorization] != nil {
		s.log.Authenticated(seen.Method, seen.URL)
	}
	if seen.Stub >= 0 {
		reply := s.replies[seen.Stub]
		seen.Status = reply.Status
		s.log.AddRequest(seen)
		s.awaitLogin(seen, reply)
		protocol.Sleep(reply.Delay, client.Ended)
		return writeReply(client.Conn, r.Request, reply)
	}
	seen.Body, seen.Proxy, seen.Headers = r.body, r.to.Through(), s.nearestByHeaders(r)
	reply, challenges := s.challenge(r, seen.Headers)
	seen.Status = reply.Status
	switch {
	case challenges:
		s.log.AddChallenged(seen)
	case r.opensTunnel():
		io.WriteString(client.Conn, "HTTP/1.1 200 Connection established\r\n\r\n")
		client.Tunnel(r.to, protocol.Buffered(client.Conn, reader))
		return false
	default:
		s.log.AddRequest(seen)
	}
	return writeReply(client.Conn, r.Request, reply) && err == nil
}

// asksFor returns a test of whether a stub matches the request in all but its headers.
func (r *request) asksFor() func(*spec.HTTPStub) bool {
	exact, all := r.urls()
	return func(stub *spec.HTTPStub) bool {
		// Over TCP the URL decides, since the client may have connected to a proxy.
		if (stub.At.Network == "unix" || r.to.Path != "") && !r.to.IsAt(stub.At) {
			return false
		}
		urls := all
		if stub.Exact {
			urls = exact
		}
		return matchesMethod(stub, r.Method) && allowsProxy(stub, r.to.Through()) &&
			slices.ContainsFunc(urls, func(url string) bool { return matchesURL(stub, url) }) &&
			matchesBody(stub, r.body, r.saysForm())
	}
}

// matchesMethod leaves CONNECT to the stubs that name it, since any other is reached through the tunnel.
func matchesMethod(stub *spec.HTTPStub, method string) bool {
	return match.Stars(stub.Method, method) && (method != http.MethodConnect || stub.Method == method)
}

// allowsProxy keeps an exact stub from being reached through a proxy that the recorded script went round.
func allowsProxy(stub *spec.HTTPStub, proxy string) bool {
	return proxy == "" || !stub.Exact || stub.Proxy != spec.Address{}
}

// nearestByHeaders returns the fewest headers that kept a stub from answering, or nil if each differs in more than
// those. A stub that only asks for credentials is not what a script is after, so it loses a tie.
func (s *Server) nearestByHeaders(r *request) (nearest *spec.HeaderMiss) {
	distance := func(miss *spec.HeaderMiss) []int {
		if s.replies[miss.Stub].Status == http.StatusUnauthorized {
			return []int{countOf(miss), 1}
		}
		return []int{countOf(miss), 0}
	}
	asksFor := r.asksFor()
	for i := range s.replies {
		stub := &s.replies[i]
		var miss *spec.HeaderMiss
		switch {
		case r.opensTunnel():
			miss = r.lacksProxyLogin(stub)
		case asksFor(stub):
			miss = r.compareHeaders(stub)
			if miss == nil {
				return nil // It is used up.
			}
		}
		if miss == nil {
			continue
		}
		miss.Stub = i
		if nearest == nil || slices.Compare(distance(miss), distance(nearest)) < 0 {
			nearest = miss
		}
	}
	return nearest
}
