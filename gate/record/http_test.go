package record

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

// talk is a connection with what was sent and what came back, in turn.
func talk(port int, turns ...string) spec.Connection {
	connection := spec.Connection{At: spec.Address{Network: "tcp", Host: "192.0.2.1", Port: port}}
	for pair := range slices.Chunk(turns, 2) {
		connection.RoundTrips = append(connection.RoundTrips,
			spec.RoundTrip{Sent: []byte(pair[0]), Reply: []byte(pair[1])})
	}
	return connection
}

// message is a request or a reply. Its head has a bar between its lines.
func message(head, body string) string {
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", strings.ReplaceAll(head, "|", "\r\n"), len(body), body)
}

func connects(each ...spec.Connection) func(*realRun) {
	return func(r *realRun) { r.Result.Recording.Connections = each }
}

func TestTheStubsOfHTTP(t *testing.T) {
	get, ok := message("GET /s?a=1 HTTP/1.1|Host: 192.0.2.1", ""), message("HTTP/1.1 200 OK", "17")
	secure := talk(443, get, ok)
	secure.TLS, secure.Expires = true, started.Unix()
	named := talk(80, message("GET / HTTP/1.1|Host: api.example.test", ""), ok)
	named.Names = list("api.example.test")
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	w.Write([]byte("unzipped"))
	w.Close()
	sends := func(headers string) func(*realRun) {
		return connects(talk(80, message("GET / HTTP/1.1|Host: 192.0.2.1|"+headers, ""), ok))
	}
	testDrafts(t, []draftCase{
		{"a request", connects(talk(80, get, ok)), list(
			"[[leg.http]]\nurl = \"http://192.0.2.1/s?a=1\"\n", `method = "GET"`, `body = "17"`,
		), list("status", "request_headers", "times", "expires")},
		{"a port", connects(talk(8080, get, ok)), list("http://192.0.2.1:8080/s"), nil},
		{"a name", connects(named), list("http://api.example.test/"), nil},
		{"TLS", connects(secure), list("https://192.0.2.1/s", `expires = "2030-05-06T07:08:09Z"`), nil},
		{"a status", connects(talk(80, get, message("HTTP/1.1 201 Created", ""))), list("HTTP/1.1 201 Created"),
			list("body")},
		{"a body", connects(talk(80, message("POST / HTTP/1.1|Host: 192.0.2.1", "q=1"), ok)),
			list(`method = "POST"`, `when = "q=1"`), nil},
		{"headers", connects(talk(80, get, message("HTTP/1.1 200 OK|X-Total: 5|Link: a|Link: b|Content-Type: text/csv",
			""))),
			list(`"X-Total: 5", "Link: a", "Link: b", "Content-Type: text/csv"`, `"Content-Length: *"`), nil},
		{"a header that is not text", connects(talk(80, get, message("HTTP/1.1 200 OK|X-Name: caf\xe9", ""))),
			list("headers_file", ">>HTTP/1.1 200 OK\nX-Name: caf\xe9\n"), nil},
		{"chosen headers", sends("X-Tenant: blue|User-Agent: curl|Accept: */*"),
			list(`request_headers = { X-Tenant = "blue" }`), nil},
		{"a token", sends("Authorization: Bearer FAKE|X-Api-Key: FAKE two|X-Auth: FAKEword|Cookie: sid=FAKE1234; lang=en"),
			list(`Authorization = "Bearer *"`, `X-Api-Key = "*"`, `Cookie = "lang=en; sid=*"`), list("FAKE")},
		{"a login", sends("Authorization: Basic RkFLRTpGQUtFdHdv"), list(`"Basic *:*"`), list("FAKE", "RkFL")},
		{"a token from a reply", connects(talk(80, get, message("HTTP/1.1 200 OK|X-Token: FAKEtoken1", ""),
			message("GET /b HTTP/1.1|Host: 192.0.2.1|X-Token: FAKEtoken1", ""), ok)),
			list(`"X-Token: madeup1`, `X-Token = "madeup1`), list("FAKE")},
		{"a proxy", connects(talk(3128, message("GET http://far/a HTTP/1.1|Host: far", ""), ok)),
			list("url = \"http://far/a\"\nproxy = \"192.0.2.1:3128\""), nil},
		{"a probe and a request", connects(talk(80), talk(80, get, ok)), nil, list("leg.socket")},
		{"a cookie", connects(talk(80, get, message("HTTP/1.1 200 OK|Set-Cookie: sid=FAKEsession", ""))), list("sid="),
			list("FAKE")},
		{"compression", connects(talk(80, get, message("HTTP/1.1 200 OK|Content-Encoding: gzip", zipped.String()))),
			list(`body = "unzipped"`), nil},
		{"replies that change", connects(talk(80, get, ok, get, ok), talk(80, get, message("HTTP/1.1 200 OK", "18"))),
			list("body = \"17\"\ntimes = 2\n", `body = "18"`), nil},
		{"a status that changes", connects(talk(80, get, message("HTTP/1.1 503 Busy", "17"), get, ok)),
			list("503 Busy", "times = 1\n"), nil},
	})
}

func TestTheRequestsThatCouldChangeSomething(t *testing.T) {
	run, ok := plainRun(t), message("HTTP/1.1 200 OK", "")
	request := func(start string) string { return message(start+" HTTP/1.1|Host: 192.0.2.1", "") }
	post := request("POST /b?token=FAKEtoken123")
	connects(talk(80, request("GET /a"), ok, post, ok, post, ok, request("DELETE /c"), ok),
		talk(7, "flush\n", ""))(&run)
	want := list("POST http://192.0.2.1/b?token=* (2 times)", "DELETE http://192.0.2.1/c", "messages to 192.0.2.1:7")
	if got := unsafeRequests(run); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheFinerPointsOfARequest(t *testing.T) {
	get, ok := message("GET / HTTP/1.1", ""), message("HTTP/1.1 200 OK", "17")
	post := func(headers, body string) string { return message("POST / HTTP/1.1"+headers, body) }
	unix, look, named := talk(0, get, ok), talk(443), talk(80, get, ok)
	unix.At, look.TLS, look.Expires = spec.Address{Network: "unix", Host: "/run/a"}, true, started.Unix()
	named.Names = list("localhost", "db", "api")
	lookedUp := named
	lookedUp.LookedUp = true
	eternal, byAddress := talk(443, get, ok), talk(80, message("GET / HTTP/1.1|Host: 192.0.2.1", ""), ok)
	eternal.TLS, eternal.Expires = true, started.AddDate(171, 0, 0).Unix()
	byAddress.Names, byAddress.LookedUp = list("api"), true
	testDrafts(t, []draftCase{
		{"a socket", connects(unix), list("url = \"http://localhost/\"\nsocket = \"/run/a\"\nexact = true"), nil},
		{"a look at the certificate", all(connects(look), func(r *realRun) { r.HandshakeOnly = true }),
			list(`url = "https://192.0.2.1/"`, "expires = ", "only looked at"), list("method", "headers")},
		{"a name in the script", all(connects(named), says("localhost dbs api")), list("http://api/"), nil},
		{"an address among the arguments", all(connects(named), says("api"), withArgs("192.0.2.1")), list("http://192.0.2.1/"), nil},
		{"a name that was looked up", connects(lookedUp), list("http://localhost/"), nil},
		{"only the date changes", connects(talk(80, get, message("HTTP/1.1 200 OK|Date: a", ""), get, message("HTTP/1.1 200 OK|Date: b", ""))),
			list("Date: a"), list("times")},
		{"a header changes", connects(talk(80, get, message("HTTP/1.1 200 OK|A: a", ""), get, message("HTTP/1.1 200 OK|A: b", ""))), list("times = 1"), nil},
		{"calls that differ", connects(talk(80, get, ok, post("", ""), ok, post("", "a"), ok, post("|X-A: 1", "a"), ok)),
			list("method = \"POST\"\nheaders", "method = \"POST\"\nwhen", "X-A"), list("times")},
		{"a boundary", connects(talk(80, post("|Content-Type: multipart/mixed; boundary=xyz", "--xyz a*"), ok)), list("boundary=*", `when = "--* a\\*"`), nil},
		{"compression that was asked for", connects(talk(80, message("GET / HTTP/1.1|Accept-Encoding: br", ""),
			message("HTTP/1.1 200 OK|Content-Encoding: br", packed("17", spec.Brotli)))), list(`compress = "br"`, `body = "17"`), nil},
		{"a plan that others can read", all(gets("|Content-Type: application/json", "[1]"), func(r *realRun) { r.SharedPlan = true }),
			list("headers_file", "s.json>>[1]"), list("headers =")},
		{"a status that is not text", connects(talk(80, get, message("HTTP/1.1 200 \xe9", ""))), list("headers_file"), nil},
		{"a header with no colon", gets("|odd", ""), list("headers_file"), nil},
		{"one with a tab", gets("|A: a\tb", ""), list("headers_file"), nil},
		{"a certificate that never expires", connects(eternal), list("https://"), list("expires")},
		{"a host that is given by its address", connects(byAddress), list("http://192.0.2.1/"), nil},
	})
}
