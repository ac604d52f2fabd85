package web

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

var (
	origin = spec.Address{Network: "tcp", Host: "web", Port: 80}
	proxy  = spec.Address{Network: "tcp", Host: "proxy", Port: 3128}
)

// ask writes a request. Its lines are parted by bars, and two bars come before its body.
func ask(text string) string {
	head, body, _ := strings.Cut(text, "||")
	first, rest, _ := strings.Cut(head+"|", "|")
	if !strings.Contains(rest, "Host:") {
		rest += "Host: web|"
	}
	head = fmt.Sprintf("%s HTTP/1.1|%sContent-Length: %d||", first, rest, len(body))
	return strings.ReplaceAll(head, "|", "\r\n") + body
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

// recorded returns the exact stubs for some requests and their replies, which come in turn.
func recorded(t *testing.T, at spec.Address, turns ...string) (stubs []spec.HTTPStub) {
	connection := spec.Connection{At: at, Closed: true}
	for i := 0; i < len(turns); i += 2 {
		connection.RoundTrips = append(connection.RoundTrips, spec.RoundTrip{Sent: []byte(ask(turns[i])), Reply: []byte(turns[i+1])})
	}
	var transcript spec.Transcript
	if !new(Server).Decode(connection, &transcript) {
		t.Fatalf("%q is not taken for HTTP", turns)
	}
	for _, call := range transcript.HTTP {
		stub := call.Reply
		stub.At, stub.Method, stub.When, stub.RequestHeaders = cmp.Or(call.Beyond, at), call.Method, string(call.Body), call.Headers
		stub.URL, stub.Exact = spec.URLOf(call.Scheme, stub.At, call.Path), true
		if stub.At != at {
			stub.Proxy = at
		}
		if call.Encode != nil {
			stub.Body = call.Encode(stub.Body)
		}
		stubs = append(stubs, stub)
	}
	return stubs
}

// wire is a client that has sent all that it will.
type wire struct {
	net.Conn
	sent    io.Reader
	replies bytes.Buffer
}

func (w *wire) Read(buffer []byte) (int, error) { return w.sent.Read(buffer) }
func (w *wire) Write(data []byte) (int, error)  { return w.replies.Write(data) }
func (w *wire) SetReadDeadline(time.Time) error { return nil }

// replay returns the replies to some requests, and what kept the first that was unanswered from an answer.
func replay(stubs []spec.HTTPStub, at spec.Address, requests ...string) (replies, miss string) {
	var log protocol.Log
	conn, server := &wire{}, New(stubs, &log)
	for i := range requests {
		requests[i] = ask(requests[i])
	}
	conn.sent = strings.NewReader(strings.Join(requests, ""))
	server.Serve(protocol.Client{
		Conn: conn, To: protocol.Service{Names: []spec.Address{at}},
		Tunnel: func(to protocol.Service, conn net.Conn) { server.Serve(protocol.Client{Conn: conn, To: to}) },
	})
	logged, _, _ := log.Entries()
	for _, r := range logged {
		if h := r.Headers; h != nil {
			return conn.replies.String(), fmt.Sprintf("-%s ~%s +%s", h.Lacks, h.Changes, h.Adds)
		} else if r.Stub < 0 {
			return conn.replies.String(), Explain(stubs, r).Key
		}
	}
	return conn.replies.String(), ""
}

const ok = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n17"

func TestOnlyAnotherSpellingOfARequestIsAnswered(t *testing.T) {
	const form, json = "POST /|Content-Type: " + formType + "||", "POST /|Content-Type: application/json||"
	for _, c := range []struct{ first, then, miss string }{
		{"GET /|User-Agent: curl|Accept: */*", "GET /|User-Agent: urllib|Accept-Encoding: identity|TE: gzip|Connection: TE", ""},
		{"GET /|X-Tenant: blue", "GET /|x-tenant: blue", ""},
		{"GET /|X-Tenant: blue", "GET /", "-[X-Tenant] ~[] +[]"},
		{"GET /|X-Tenant: blue", "GET /|X-Tenant: red|Range: bytes=0-1", "-[] ~[X-Tenant] +[Range]"},
		{"GET /|Host: other", "GET /", "-[] ~[Host] +[]"},
		{"GET /", "GET /|Host: other", "-[] ~[] +[Host]"},
		{"GET /", "GET /|Accept: application/json, */*", ""},
		{"GET /", "GET /|Accept: text/xml", "-[] ~[] +[Accept]"},
		{"GET /|Accept: application/json", "GET /|Accept: */*", "-[] ~[Accept] +[]"},
		{"GET /|Authorization: Bearer *", "GET /|Authorization: Bearer a", ""},
		{"GET /|Authorization: Bearer *", "GET /|Authorization: Bearer ", "-[] ~[Authorization] +[]"},
		{"GET /|Authorization: Bearer *", "GET /", "-[Authorization] ~[] +[]"},
		{"GET /|Authorization: " + basic("*:*"), "GET /|Authorization: " + basic("a:b"), ""},
		{"GET /|Authorization: " + basic("*:*"), "GET /|Authorization: " + basic("a:"), "-[] ~[Authorization] +[]"},
		{"GET /|Cookie: a=1; b=*", "GET /|Cookie: b=2;a=1", ""},
		{"GET /|Cookie: a=*", "GET /|Cookie: a=1; b=2", "-[] ~[Cookie] +[]"},

		{"GET /?a=x%20y&b=%2f", "GET /?b=/&a=x+y", ""},
		{"GET /?a=1&a=2", "GET /?a=2&a=1", "url"},
		{"GET /?show&all", "GET /?all&show", "url"},
		{"GET /?a=1&b=2", "GET /?a=1%26b%3D2", "url"},
		{"GET /?token=*", "GET /?token=a&drop=1", "url"},
		{"GET /?token=*", "GET /?token=", "url"},
		{`GET /?q=\*`, "GET /?q=%2A", ""},
		{`GET /?q=\*`, "GET /?q=a", "url"},
		{"GET /a%7eb", "GET /a~b", ""},
		{"GET /a/b", "GET /a%2Fb", "url"},

		{form + "a=1&b=x+y", form + "b=x%20y&a=1", ""},
		{form + "a=1", "POST /||a=1", "-[Content-Type] ~[] +[]"},
		{form + `{"a":1}`, json + `{"a": 1}`, ""},
		{json + `{"a":[1,2],"t":*}`, "POST /|Content-Type: application/json;charset=UTF-8||" + `{"t": 5, "a": [1, 2]}`, ""},
		{json + `{"a":[1,2]}`, json + `{"a":[2,1]}`, "when"},
		{json + `{"a":1}`, json + `{"a":"1"}`, "when"},
		{json + `{"q":"\*"}`, json + `{"q": "*"}`, ""},
		{json + `{"q":"\*"}`, json + `{"q":"a"}`, "when"},
		{json + `{"p":"*"}`, json + `{"p":"a","drop":"t"}`, "when"},
		{`POST /||select \* from t`, "POST /||select a from t", "when"},
		{"POST /", "POST /||a", "when"},
		{"GET /?a", "GET /?a=", "url"},
		{"GET /?a=&token=*", "GET /?token=b&a=", ""},
		{"GET /?a=%4", "GET /?a=%254", ""},
		{"POST /|Content-Type: text/plain||a", "POST /|Content-Type: text/plain; charset=utf-8||a", "-[] ~[Content-Type] +[]"},
		{"POST /||a", json + "a", "-[] ~[] +[Content-Type]"},
		{"POST /||[1]", "POST /|Content-Type: text/xml||[1]", "-[] ~[] +[Content-Type]"},
		{json + `[1,2]`, json + `[1, 2]`, ""},
		{json + `[1]`, json + `[1] [2]`, "when"},
		{json + `[1]`, json + `[1`, "when"},
		{json + `{"p":"*"}`, json + `{"p":""}`, "when"},
		{json + `{"p":""}`, json + `{"p":null}`, "when"},
		{json + `{"p":[]}`, json + `{"p":{}}`, "when"},
		{json + `{"p":{}}`, json + `{"p":[]}`, "when"},
		{json + `{"p":null}`, json + `{"q":null}`, "when"},
		{json + `{"p*":1}`, json + `{"pa": 1}`, ""},
		{json + `{"p*":1}`, json + `{"qa": 1}`, "when"},
		{"POST /||abc", "POST /|Content-Encoding: deflate||" + string(compression.Pack(spec.Deflate, []byte("abc"))), ""},
	} {
		if _, miss := replay(recorded(t, origin, c.first, ok), origin, c.then); miss != c.miss {
			t.Errorf("after %q, %q gives %q, want %q", c.first, c.then, miss, c.miss)
		}
	}
}

func TestAStubThatIsNotExactAllowsOtherHeaders(t *testing.T) {
	stubs := recorded(t, origin, "GET /|A: 1", ok)
	stubs[0].Exact = false
	for request, want := range map[string]string{"GET /|A: 1|B: 2": "", "GET /|B: 2": "-[A] ~[] +[]"} {
		if _, miss := replay(stubs, origin, request); miss != want {
			t.Errorf("%q gives %q", request, miss)
		}
	}
}

func TestEveryByteOfAReplyComesBack(t *testing.T) {
	for _, reply := range []string{
		ok,
		"HTTP/1.0 200 Fine\r\nzz:1\r\nX-N: caf\xe9\r\naa:  2 \r\nzz: 3\r\n\tmore\r\nno colon\r\nE:\r\n\r\nto the end",
		"HTTP/1.1 299 \r\ncontent-length:3\r\nDate: now\r\nConnection: close\r\n\r\nabc",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n",
		"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut",
	} {
		if got, _ := replay(recorded(t, origin, "GET /", reply), origin, "GET /"); got != reply {
			t.Errorf("got %q, want %q", got, reply)
		}
	}
}

func TestAClientGetsTheCompressionThatItAsksFor(t *testing.T) {
	const plain = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n17"
	for _, form := range spec.Compressions {
		body, asks := compression.Pack(form, []byte("17")), "GET /|Accept-Encoding: other, "+codingOf(form)
		packed := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", codingOf(form), len(body), body)
		for _, c := range []struct{ first, then, want string }{
			{asks, asks, packed}, {asks, "GET /", plain}, {asks, asks + ";q=0", plain},
			{"GET /", "GET /", packed}, // The server compresses unasked.
		} {
			if got, _ := replay(recorded(t, origin, c.first, packed), origin, c.then); got != c.want {
				t.Errorf("%s: after %q, %q gets %q", form, c.first, c.then, got)
			}
		}
	}
}

func TestAClientMayWaitToBeAskedForItsCredentials(t *testing.T) {
	const challenge = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"r\"\r\nContent-Length: 0\r\n\r\n"
	login := "|Authorization: " + basic("a:b")
	atOnce := recorded(t, origin, "GET /"+login, ok)
	asked := recorded(t, origin, "GET /", challenge, "GET /"+login, ok, "GET /b"+login, ok)
	for name, c := range map[string]struct {
		stubs       []spec.HTTPStub
		requests    []string
		holds, miss string
	}{
		"it waits":               {atOnce, []string{"GET /", "GET /" + login}, `Basic realm="gate"`, ""},
		"it has none":            {atOnce, []string{"GET /"}, "401", "-[Authorization] ~[] +[]"},
		"it waits as before":     {asked, []string{"GET /", "GET /" + login}, ok, ""},
		"it has lost them":       {asked, []string{"GET /"}, `realm="r"`, "-[Authorization] ~[] +[]"},
		"it tests the login":     {asked, []string{"GET /" + login, "GET /"}, `realm="r"`, ""},
		"it does not wait":       {asked, []string{"GET /" + login}, ok, ""},
		"it waits again":         {asked, []string{"GET /b", "GET /b" + login}, `realm="r"`, ""},
		"another server's realm": {append(recorded(t, proxy, "GET /|Host: proxy", challenge), atOnce...), []string{"GET /"}, `realm="gate"`, "-[Authorization] ~[] +[]"},
		"a refusal that stands":  {asked[:1], []string{"GET /"}, `realm="r"`, ""},
		"it has others":          {asked, []string{"GET /|Authorization: " + basic("a:c")}, "501", "-[] ~[Authorization] +[]"},
	} {
		if replies, miss := replay(c.stubs, origin, c.requests...); miss != c.miss || !strings.Contains(replies, c.holds) {
			t.Errorf("%s: got %q and %q", name, replies, miss)
		}
	}
}

func TestProxies(t *testing.T) {
	const challenge, get, connect = "HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n", "GET http://web/", "CONNECT web:80"
	login := "|Proxy-Authorization: " + basic("a:b")
	direct, through := recorded(t, origin, "GET /", ok), recorded(t, proxy, get, challenge, get+login, ok)
	down := recorded(t, proxy, get, ok)
	down[0].Refused = true
	for name, c := range map[string]struct {
		stubs       []spec.HTTPStub
		at          spec.Address
		requests    []string
		holds, miss string
	}{
		"the same":                   {through, proxy, []string{get, get + login}, ok, ""},
		"with no proxy":              {through, origin, []string{"GET /"}, ok, ""},
		"with no login":              {through, proxy, []string{get}, "407", "-[Proxy-Authorization] ~[] +[]"},
		"in a tunnel":                {through, proxy, []string{connect, connect + login, "GET /"}, ok, ""},
		"no login for that":          {through, proxy, []string{connect}, "407", "-[Proxy-Authorization] ~[] +[]"},
		"a tunnel that needs none":   {recorded(t, proxy, get, ok), proxy, []string{connect, "GET /"}, ok, ""},
		"a tunnel to another server": {through, proxy, []string{"CONNECT far:80"}, "established", ""},
		"a challenge for another":    {recorded(t, proxy, "GET http://far/|Host: far", challenge, get, ok), proxy, []string{"GET http://far/|Host: far"}, "407 No", ""},
		"no_proxy is lost":           {direct, proxy, []string{get}, "501", "proxy"},
		"the server is down":         {down, proxy, []string{get}, "502", ""},
		"the proxy refuses it":       {recorded(t, proxy, connect, "HTTP/1.1 403 No\r\n\r\n"), proxy, []string{connect}, "403", ""},
	} {
		if replies, miss := replay(c.stubs, c.at, c.requests...); miss != c.miss || !strings.Contains(replies, c.holds) {
			t.Errorf("%s: got %q and %q", name, replies, miss)
		}
	}
}

func TestWhatIsNotHTTPIsLeftAlone(t *testing.T) {
	for _, trip := range [][2]string{
		{"PING\r\n", "+PONG\r\n"}, {ask("GET /"), "junk\r\n\r\n"}, {ask("GET /"), "HTTP/1.1 101 Switching\r\n\r\n"},
	} {
		var transcript spec.Transcript
		connection := spec.Connection{At: origin, RoundTrips: []spec.RoundTrip{{Sent: []byte(trip[0]), Reply: []byte(trip[1])}}}
		if new(Server).Decode(connection, &transcript) || len(transcript.HTTP) > 0 {
			t.Errorf("%q gives %+v", trip, transcript)
		}
	}
}
