// Package web answers for the stubs of HTTP.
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

// unansweredStatus is that of the reply to a request that no stub matches. Clients do not try it again.
const unansweredStatus = http.StatusNotImplemented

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
			At: s.At, Rule: ruleOf(s), Delay: s.Delay, Refused: s.Refused, Expires: s.Expires,
			HasReply: len(s.Body) > 0 || s.Status > http.StatusOK,
		}
	})}
}

func ruleOf(s spec.HTTPStub) match.Rule {
	socket := ""
	if s.At.Network == "unix" {
		socket = s.At.Host
	}
	return match.Rule{Patterns: []string{socket, s.URL, s.Method, s.When}, Times: s.Times, First: s.First}
}

func fieldsOf(r spec.Request) []string { return []string{r.Socket, r.URL, r.Method, r.Body} }

// Explain finds the stub that came nearest to answering a request.
func Explain(stubs []spec.HTTPStub, r spec.Request) spec.Miss {
	return match.NewTable(stubs, ruleOf).Explain([]string{"socket", "url", "method", "when"}, fieldsOf(r))
}

// Stubs returns the server's stubs.
func (s *Server) Stubs() *protocol.Stubs { return s.stubs }

// Recognizes takes a request to any service, so that one with no stub is reported by its URL.
func (s *Server) Recognizes(_ protocol.Service, start []byte) bool {
	return len(start) > 0 && requestLine().Match(start)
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
	url := spec.URLOf(schemeOf(a.TLS), a.To.Names[0], "/")
	switch {
	case a.Outcome == protocol.Refused:
		url = s.replies[a.Stub].URL
	case a.Outcome == protocol.HandshakeFailed && a.Stub < 0:
		url += "*" // There is no telling what the client would have asked for.
	}
	s.log.AddRequest(spec.Request{URL: url, Stub: a.Stub})
}

func schemeOf(overTLS bool) string {
	if overTLS {
		return "https"
	}
	return "http"
}

// serveRequest reports whether the connection goes on.
func (s *Server) serveRequest(client protocol.Client, reader *bufio.Reader) bool {
	request, body, err := readRequest(reader, client.Conn)
	if request == nil {
		return false
	}
	body, _ = Unzipped(request.Header, body)
	urls := urlsOf(client.To, schemeOf(client.TLS), request)
	seen := spec.Request{Method: request.Method, URL: urls[0], Socket: client.To.Path, Body: string(body), Stub: -1}
	if err == nil {
		seen.Stub = s.take(client.To, urls, seen)
	}
	reply := spec.HTTPStub{Status: unansweredStatus, Body: []byte("gate: no stub matches this request\n")}
	if seen.Stub >= 0 {
		reply, seen.Body = s.replies[seen.Stub], ""
	}
	seen.Status = reply.Status
	s.log.AddRequest(seen)
	protocol.Sleep(reply.Delay, client.Ended)
	return writeReply(client.Conn, request, reply) && err == nil
}

// take returns the index of the stub that answers a request under any of its URLs, or -1.
func (s *Server) take(to protocol.Service, urls []string, r spec.Request) int {
	return s.stubs.Take(func(i int, rule match.Rule) bool {
		// Over TCP the URL decides, since the client may have connected to a proxy.
		if at := s.replies[i].At; (at.Network == "unix" || to.Path != "") && !to.IsAt(at) {
			return false
		}
		return slices.ContainsFunc(urls, func(url string) bool {
			return rule.Matches(fieldsOf(spec.Request{Socket: rule.Patterns[0], URL: url, Method: r.Method, Body: r.Body}))
		})
	})
}
