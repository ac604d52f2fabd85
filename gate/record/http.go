package record

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the stubs for the HTTP requests of a recorded run.

// request is one exchange of HTTP.
type request struct {
	connection  spec.Connection
	method, url string
	header      http.Header
	body        []byte
	reply       *http.Response
	replyBody   []byte
}

// splitConnections reads the connections that are HTTP as requests, and returns the others as they are.
func (d *drafter) splitConnections() (requests []request, others []spec.Connection) {
	for _, connection := range d.recording.Connections {
		// A stub for any of the server's other exchanges would keep `connect` from letting these through.
		if slices.ContainsFunc(d.recording.Connections, func(other spec.Connection) bool {
			return other.At == connection.At && (other.ClientCertificate || isHandshakeOnly(other) && !d.HandshakeOnly)
		}) {
			connection.Refused = connection.Refused || !isHandshakeOnly(connection)
			others = append(others, connection)
			continue
		}
		var sent, received bytes.Buffer
		for _, trip := range connection.RoundTrips {
			sent.Write(trip.Sent)
			received.Write(trip.Reply)
		}
		before, client, server := len(requests), bufio.NewReader(&sent), bufio.NewReader(&received)
		for !connection.Cut && connection.At.Network != "udp" {
			r, ok := d.readExchange(connection, client, server)
			if !ok {
				break
			}
			requests = append(requests, r)
		}
		switch {
		case len(requests) > before:
		case isHandshakeOnly(connection):
			at := connection.At
			at.Host = d.hostOf(connection, "")
			requests = append(requests, request{connection: connection, url: spec.URLOf("https", at, "/")})
			d.note("the script only looked at the certificate of %s; it saw the gate's, with the real one's expiry", at.String())
		default:
			others = append(others, connection)
		}
	}
	return requests, others
}

// isHandshakeOnly reports whether a TLS connection carried nothing. A script that only looks at the certificate does that,
// and so does one that pins it, and has rejected the sandbox's.
func isHandshakeOnly(connection spec.Connection) bool {
	return connection.TLS && !connection.Refused && !connection.ClientCertificate && len(connection.RoundTrips) == 0
}

func (d *drafter) readExchange(connection spec.Connection, client, server *bufio.Reader) (r request, ok bool) {
	asked, err := http.ReadRequest(client)
	if err != nil {
		return r, false
	}
	r = request{connection: connection, method: asked.Method, header: asked.Header}
	r.body, _ = io.ReadAll(asked.Body)
	for r.reply == nil || r.reply.StatusCode < http.StatusOK {
		if r.reply, err = http.ReadResponse(server, asked); err != nil {
			return r, false
		}
	}
	r.replyBody, _ = io.ReadAll(r.reply.Body) // The client may not have waited for all of it.
	scheme, at := map[bool]string{false: "http", true: "https"}[connection.TLS], connection.At
	_, named, _ := spec.ParseURL(scheme + "://" + asked.Host + "/")
	if at.Network == "unix" {
		at = spec.Address{Host: "localhost", Port: 80}
	} else {
		at.Host = d.hostOf(connection, named.Host)
	}
	r.url = asked.RequestURI
	if strings.HasPrefix(r.url, "/") {
		r.url = spec.URLOf(scheme, at, r.url)
	}
	return r, true
}

// framing lists the headers that the stub's own reply makes wrong, or that say nothing to a collector.
var framing = []string{"Connection", "Content-Length", "Date", "Keep-Alive", "Transfer-Encoding"}

// maskURL masks only what follows the host, since a short password may be a part of its name.
func (d *drafter) maskURL(url string) string {
	end := len("https://") + strings.IndexByte(url[min(len("https://"), len(url)):]+"/", '/')
	end = min(end, len(url))
	return strings.ToValidUTF8(url[:end]+d.pattern(url[end:]), "*")
}

func (d *drafter) http() {
	var exchanges []exchange
	for _, r := range d.requests {
		url := d.maskURL(r.url)
		body, _ := sandbox.Unzipped(r.header, r.body)
		when, reply := d.pattern(string(body)), ""
		if r.reply != nil {
			reply = fmt.Sprintf("%d %q %q", r.reply.StatusCode, r.reply.Header.Get("Location"), r.replyBody)
		} else if slices.ContainsFunc(d.requests, func(other request) bool {
			return other.reply != nil && other.connection.At == r.connection.At
		}) {
			continue
		}
		exchanges = append(exchanges, exchange{
			call: fmt.Sprintf("%q %q %q %q", r.connection.At.Host, r.method, url, when), reply: reply, took: r.connection.Took,
			addStub: func() *plan.Answer { return d.httpStub(r, url, when) },
		})
	}
	addStubs(exchanges)
}

func (d *drafter) httpStub(r request, url, when string) *plan.Answer {
	stub := &plan.HTTPDraft{URL: url, Method: r.method}
	d.leg.HTTP = append(d.leg.HTTP, stub)
	if r.connection.At.Network == "unix" {
		stub.Socket = d.named(r.connection.At.Host)
	}
	if expires := time.Unix(r.connection.Expires, 0).UTC(); r.connection.TLS && expires.Year() <= 2200 {
		stub.Expires = expires
	}
	if r.reply == nil {
		return &stub.Answer
	}
	_, name, _ := strings.Cut(url, "://")
	if when != "" {
		stub.When = d.content(name+" request.txt", []byte(when))
	}
	if r.reply.StatusCode != http.StatusOK {
		stub.Status = min(r.reply.StatusCode, 599)
	}
	header := r.reply.Header.Clone()
	body, wasZipped := sandbox.Unzipped(header, r.replyBody)
	headers := map[string]plan.OneOrMore{}
	for _, key := range slices.Sorted(maps.Keys(header)) {
		values := lists.Map(header[key], func(value string) string {
			if cookie, _, _ := strings.Cut(value, "="); key == "Set-Cookie" {
				return cookie + "=*"
			} else if redact.IsSecretName(key) {
				return "*"
			}
			return d.secrets.Request(value)
		})
		// A stub would compress the body again, but the next client may not ask for that.
		asksLength := key == "Content-Length" && r.method == http.MethodHead
		if slices.Contains(framing, key) && !asksLength || key == "Content-Encoding" && wasZipped && r.decodes() {
			continue
		}
		headers[key] = values
	}
	if len(headers) > 0 {
		stub.Headers = headers
	}
	extension := ".txt"
	if strings.Contains(header.Get("Content-Type"), "json") {
		extension = ".json"
	}
	stub.Body = d.answer(strings.TrimSuffix(name, extension)+extension, body)
	return &stub.Answer
}

// decodes reports whether the client is one that takes a body whether or not it is compressed, as those do that offer
// several encodings.
func (r request) decodes() bool { return strings.Contains(r.header.Get("Accept-Encoding"), ",") }
