package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

func decodeOne(t *testing.T, connection spec.Connection, request, reply string) spec.HTTPCall {
	t.Helper()
	connection.RoundTrips = append(connection.RoundTrips, spec.RoundTrip{Sent: []byte(ask(request)), Reply: []byte(reply)})
	var transcript spec.Transcript
	if !new(Server).Decode(connection, &transcript) {
		t.Fatalf("%q is not taken for HTTP", reply)
	}
	return transcript.HTTP[len(transcript.HTTP)-1]
}

func TestABodyIsPlainOrIsSaidNotToBe(t *testing.T) {
	packed := func(layers ...string) string { return string(compression.Layers(layers).Pack([]byte("17"))) }
	both, zipped := packed(spec.Brotli, spec.Gzip), packed(spec.Gzip)
	for _, c := range []struct{ headers, body, opaque string }{
		{"Content-Encoding: identity", "17", ""},
		{"Content-Encoding: X-GZIP", zipped, ""},
		{"Content-Encoding: gzip, br", both, ""},
		{"Content-Encoding: identity, gzip", zipped, ""},
		{"Content-Encoding: gzip\r\nContent-Encoding: br", both, ""},
		{"Content-Encoding: gzip, gzip", packed(spec.Gzip, spec.Gzip), ""},
		{"Content-Encoding: br, gzip", both, "br, gzip"},
		{"Content-Encoding: other, gzip", zipped, "other, gzip"},
		{"Content-Encoding: other", "17", "other"},
		{"Content-Encoding: gzip", zipped[:len(zipped)-1], "gzip"},
		{"Content-Encoding: gzip", zipped + "more", "gzip"},
		{"Transfer-Encoding: gzip, chunked", zipped, "gzip, chunked"},
		{"Transfer-Encoding: chunked\r\nTransfer-Encoding: gzip", "1\r\n?\r\n0\r\n\r\n", "chunked, gzip"},
	} {
		reply := fmt.Sprintf("HTTP/1.1 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s", c.headers, len(c.body), c.body)
		call := decodeOne(t, spec.Connection{At: origin}, "GET /", reply)
		if call.Opaque != c.opaque || c.opaque == "" && string(call.Reply.Body) != "17" {
			t.Errorf("%q: got %q, in %q", c.headers, call.Reply.Body, call.Opaque)
		}
		if got, _ := replay(recorded(t, origin, "GET /", reply), origin, "GET /"); c.opaque == "" && got != reply {
			t.Errorf("%q is replayed as %q", c.headers, got)
		}
	}
	if call := decodeOne(t, spec.Connection{At: origin}, "HEAD /", "HTTP/1.1 200 OK\r\nContent-Encoding: other\r\n\r\n"); call.Opaque != "" {
		t.Error("a reply with no body is said to be encoded")
	}
}

func TestWhichCodingsAClientAccepts(t *testing.T) {
	for value, want := range map[string]bool{
		"gzip": true, "br, X-GZIP": true, "*": true, "gzip; Q=0.1": true, "*;q=0, gzip": true,
		"": false, "br": false, "gzip;q=0.0": false, "*, gzip;q=0": false, "*;q=0": false,
	} {
		if accepts(http.Header{"Accept-Encoding": {value}}, "gzip") != want {
			t.Errorf("%q: not %t", value, want)
		}
	}
}

func TestWhatACallHolds(t *testing.T) {
	at := spec.Connection{At: origin}
	for method, safe := range map[string]bool{
		"GET": true, "HEAD": true, "OPTIONS": true, "TRACE": true, "POST": false, "PUT": false, "DELETE": false, "PATCH": false,
	} {
		if call := decodeOne(t, at, method+" /", ok); call.Safe != safe || call.Method != method {
			t.Errorf("%s gives %+v", method, call)
		}
	}
	call := decodeOne(t, spec.Connection{
		At: origin, TLS: true, Took: 2 * time.Second, RoundTrips: []spec.RoundTrip{{Sent: []byte(ask("GET /")), Reply: []byte(ok)}},
	}, "POST /a?b|Host: far:8|Content-Type: multipart/form-data; boundary=xy||c", "HTTP/1.1 100 Continue\r\n\r\n"+ok)
	got := fmt.Sprintln(call.Scheme, call.Path, call.Named, call.Boundary, string(call.Body), call.Took, call.Reply.Status)
	if got != "https /a?b far xy c 1s 200\n" {
		t.Error(got)
	}
	// A reply is short on purpose only if the server hung up.
	for at.Closed = range map[bool]bool{true: true, false: true} {
		call := decodeOne(t, at, "GET /", strings.TrimSuffix(ok, "7"))
		if length, _ := spec.HeaderValue(call.Reply.Headers, "Content-Length"); (length == "2") != at.Closed {
			t.Errorf("closed: %t, and the length is %s", at.Closed, length)
		}
	}
}

func TestTheEndsOfARequestForATunnel(t *testing.T) {
	const request, opened, refused = "CONNECT web:80 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 403 No\r\nContent-Length: 1\r\n\r\n"
	for data, want := range map[string]int{request + "more": len(request), request[:len(request)-1]: 0, ask("GET /"): 0} {
		if to, size := TunnelRequest([]byte(data)); size != want || (to == origin) != (want > 0) {
			t.Errorf("%q gives %v and %d", data, to, size)
		}
	}
	for data, want := range map[string]int{opened + "more": len(opened), refused + "xmore": len(refused) + 1, refused: 0} {
		if isOpen, size := TunnelReply([]byte(data)); size != want || isOpen != strings.HasPrefix(data, opened) {
			t.Errorf("%q gives %t and %d", data, isOpen, size)
		}
	}
}

func TestWhenAConnectionGoesOn(t *testing.T) {
	const empty = "Content-Length: 0\r\n\r\n"
	for _, c := range []struct {
		request, reply string
		replies        int
	}{
		{"GET /", "HTTP/1.1 200 OK\r\n" + empty, 2},
		{"GET /|Connection: close", "HTTP/1.1 200 OK\r\n" + empty, 1},
		{"GET /", "HTTP/1.1 200 OK\r\nConnection: Close\r\n" + empty, 1},
		{"GET /", "HTTP/1.0 200 OK\r\n" + empty, 1},
		{"GET /", "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + empty, 2},
		{"GET /", "HTTP/1.1 200 OK\r\n\r\nto the end", 1},
		{"GET /", "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", 2},
	} {
		if got, _ := replay(recorded(t, origin, "GET /", c.reply), origin, c.request, c.request); got != strings.Repeat(c.reply, c.replies) {
			t.Errorf("%q gives %q", c.request, got)
		}
	}
}
