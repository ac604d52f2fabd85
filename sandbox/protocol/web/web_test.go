package web

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhichRequestsAStubAnswers(t *testing.T) {
	tcp := protocol.Service{Names: []spec.Address{
		{Network: "tcp", Host: "192.0.2.1", Port: 80}, {Network: "tcp", Host: "web", Port: 80},
	}}
	socket := spec.Address{Network: "unix", Host: "/run/a"}
	resolved := map[string]string{socket.Host: socket.Host}
	unix := protocol.Service{Names: []spec.Address{socket}, Path: socket.Host, Resolved: resolved}
	for name, c := range map[string]struct {
		stub          spec.HTTPStub
		to            protocol.Service
		request, body string
		answered      bool
	}{
		"the same":           {spec.HTTPStub{URL: "http://web/a", Method: "GET"}, tcp, "GET /a", "", true},
		"another method":     {spec.HTTPStub{URL: "http://web/a", Method: "GET"}, tcp, "PUT /a", "", false},
		"any method":         {spec.HTTPStub{URL: "http://web/a", Method: "*"}, tcp, "PUT /a", "", true},
		"another path":       {spec.HTTPStub{URL: "http://web/a", Method: "*"}, tcp, "GET /a?b", "", false},
		"another scheme":     {spec.HTTPStub{URL: "https://web/a", Method: "*"}, tcp, "GET /a", "", false},
		"another name":       {spec.HTTPStub{URL: "http://192.0.2.1/a", Method: "*"}, tcp, "GET /a", "", true},
		"an escaped path":    {spec.HTTPStub{URL: "http://web/a b", Method: "*"}, tcp, "GET /a%20b", "", true},
		"through a proxy":    {spec.HTTPStub{URL: "http://far/a", Method: "*"}, tcp, "GET http://far/a", "", true},
		"the body":           {spec.HTTPStub{URL: "*", Method: "*", When: "a*"}, tcp, "POST /", "ab", true},
		"another body":       {spec.HTTPStub{URL: "*", Method: "*", When: "a*"}, tcp, "POST /", "ba", false},
		"the socket":         {spec.HTTPStub{URL: "http://localhost/a", Method: "*", At: socket}, unix, "GET /a", "", true},
		"not on its socket":  {spec.HTTPStub{URL: "*", Method: "*", At: socket}, tcp, "GET /a", "", false},
		"on a socket unsaid": {spec.HTTPStub{URL: "*", Method: "*"}, unix, "GET /a", "", false},
	} {
		var log protocol.Log
		ours, theirs := net.Pipe()
		go func() {
			fmt.Fprintf(theirs, "%s HTTP/1.0\r\nHost: web\r\nContent-Length: %d\r\n\r\n%s", c.request, len(c.body), c.body)
			io.Copy(io.Discard, theirs)
		}()
		c.stub.Status = http.StatusOK
		New([]spec.HTTPStub{c.stub}, &log).Serve(protocol.Client{Conn: ours, To: c.to})
		ours.Close()
		if requests, _, _ := log.Entries(); len(requests) != 1 || (requests[0].Stub == 0) != c.answered {
			t.Errorf("%s: got %+v", name, requests)
		}
	}
}

func TestProgress(t *testing.T) {
	for data, want := range map[string][2]bool{
		"PING\r\n":               {false, false},
		"GET / HTTP/1.1\r\n":     {true, false},
		"GET / HTTP/1.1\r\n\r\n": {true, true},
		"PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\na": {true, false},
	} {
		if isHTTP, whole := Progress([]byte(data)); [2]bool{isHTTP, whole} != want {
			t.Errorf("%q: got %v and %v", data, isHTTP, whole)
		}
	}
}

func TestAnAttemptThatMadeNoRequest(t *testing.T) {
	to := protocol.Service{Names: []spec.Address{{Network: "tcp", Host: "web", Port: 443}}}
	for want, attempt := range map[string]protocol.Attempt{
		"https://web/*": {To: to, TLS: true, Stub: -1, Outcome: protocol.HandshakeFailed},
		"https://web/":  {To: to, TLS: true, Outcome: protocol.HandshakeFailed},
		"https://web/a": {To: to, Outcome: protocol.Refused},
	} {
		var log protocol.Log
		New([]spec.HTTPStub{{URL: "https://web/a"}}, &log).NoteAttempt(attempt)
		if requests, _, _ := log.Entries(); len(requests) != 1 || requests[0].URL != want || requests[0].Stub != attempt.Stub {
			t.Errorf("got %+v, want %s", requests, want)
		}
	}
	for start, want := range map[string]bool{"": false, "PING\r\n": false, "GET / HTTP/1.1\r\n": true} {
		if new(Server).Recognizes(to, []byte(start)) != want {
			t.Errorf("%q: not %t", start, want)
		}
	}
}
