package record

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes the stubs for the services that a recorded run talked to.

// request is one exchange of HTTP.
type request struct {
	connection  spec.Connection
	method, url string
	header      http.Header
	body        []byte
	reply       *http.Response
	replyBody   []byte
}

// hostOf prefers a name to an address, if the script is likely to have used it.
func (d *legDraft) hostOf(connection spec.Connection, asked string) string {
	words := slices.Concat(d.draft.Plan.Legs[0].Args, slices.Collect(maps.Values(d.Env)))
	given := strings.Join(words, " ")
	if asked == "" && holdsHost(given, connection.At.Host) {
		return connection.At.Host
	}
	for _, name := range connection.Names {
		if name == asked || asked == "" && name != "localhost" && holdsHost(string(d.Source)+" "+given, name) {
			return name
		}
	}
	if connection.LookedUp && asked != connection.At.Host {
		return connection.Names[0]
	}
	return connection.At.Host
}

// holdsHost reports whether text holds a name as a whole, since a short one is a part of many words.
func holdsHost(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(name,
		"")) + `($|[^\w.-])`).MatchString(text)
}

// splitConnections reads the connections that are HTTP as requests, and returns the others as they are.
func (d *legDraft) splitConnections() (requests []request, others []spec.Connection) {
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

func (d *legDraft) readExchange(connection spec.Connection, client, server *bufio.Reader) (r request, ok bool) {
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
func (d *legDraft) maskURL(url string) string {
	end := len("https://") + strings.IndexByte(url[min(len("https://"), len(url)):]+"/", '/')
	end = min(end, len(url))
	return strings.ToValidUTF8(url[:end]+d.pattern(url[end:]), "*")
}

func (d *legDraft) requests(requests []request) {
	var answers []answer
	for _, r := range requests {
		url := d.maskURL(r.url)
		body, _ := sandbox.Unzipped(r.header, r.body)
		when, reply := d.pattern(string(body)), ""
		if r.reply != nil {
			reply = fmt.Sprintf("%d %q %q", r.reply.StatusCode, r.reply.Header.Get("Location"), r.replyBody)
		} else if slices.ContainsFunc(requests, func(other request) bool {
			return other.reply != nil && other.connection.At == r.connection.At
		}) {
			continue
		}
		answers = append(answers, answer{
			call: fmt.Sprintf("%q %q %q %q", r.connection.At.Host, r.method, url, when), reply: reply, took: r.connection.Took,
			write: func() { d.httpStub(r, url, when) },
		})
	}
	d.sequence("http", answers)
}

func (d *legDraft) httpStub(r request, url, when string) {
	d.line("\n[[leg.http]]\nurl = %s", quote.TOML(url))
	if r.connection.At.Network == "unix" {
		d.line("socket = %s", quote.TOML(d.named(r.connection.At.Host)))
	}
	if expires := time.Unix(r.connection.Expires, 0).UTC(); r.connection.TLS && expires.Year() <= 2200 {
		d.line("expires = %q", expires.Format(time.RFC3339))
	}
	if r.reply == nil {
		return
	}
	_, name, _ := strings.Cut(url, "://")
	d.line("method = %s", quote.TOML(r.method))
	if when != "" {
		d.textOrFile("when", name+" request.txt", []byte(when))
	}
	if r.reply.StatusCode != http.StatusOK {
		d.line("status = %d", min(r.reply.StatusCode, 599))
	}
	header := r.reply.Header.Clone()
	body, wasZipped := sandbox.Unzipped(header, r.replyBody)
	var fields []string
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
		list := quote.TOMLList(values)
		if len(values) == 1 {
			list = quote.TOML(values[0])
		}
		fields = append(fields, quote.TOML(key)+" = "+list)
	}
	if len(fields) > 0 {
		d.line("headers = { %s }", strings.Join(fields, ", "))
	}
	extension := ".txt"
	if strings.Contains(header.Get("Content-Type"), "json") {
		extension = ".json"
	}
	if len(body) > 0 {
		d.textOrFile("body", strings.TrimSuffix(name, extension)+extension, d.secrets.Answer(body))
	}
}

// decodes reports whether the client is one that takes a body whether or not it is compressed, as those do that offer
// several encodings.
func (r request) decodes() bool { return strings.Contains(r.header.Get("Accept-Encoding"), ",") }

// loginPorts are those of services whose every exchange depends on a salt or on a number that the client makes up.
var loginPorts = map[spec.Address]string{
	{Network: "tcp", Port: 5432}: "PostgreSQL", {Network: "tcp", Port: 3306}: "MySQL", {Network: "udp", Port: 161}: "SNMP",
}

func (d *legDraft) sockets(connections []spec.Connection) {
	var answers []answer
	for _, connection := range connections {
		at := connection.At
		if at.Network == "unix" {
			at.Host = d.named(at.Host)
		} else {
			at.Host = d.hostOf(connection, "")
		}
		if why := d.whyUnreplayable(connection, at); why != "" {
			d.note("the exchange with %s cannot be replayed, since "+why+"; to let it through for real, add to the leg\n"+
				"connect = [%s]", at.String(), quote.TOML(at.String()))
			continue
		}
		if len(connection.RoundTrips) == 0 { // It only asked whether the port is open.
			if slices.ContainsFunc(connections,
				func(other spec.Connection) bool { return other.At == connection.At && len(other.RoundTrips) > 0 }) {
				continue // A stub for anything would answer in place of the others.
			}
			connection.RoundTrips = []spec.RoundTrip{{Sent: []byte("*")}}
		}
		for i, trip := range connection.RoundTrips {
			when, closes := d.pattern(string(trip.Sent)), connection.Closed && i == len(connection.RoundTrips)-1
			if connection.At.Host == "/dev/log" || strings.HasSuffix(connection.At.Host, "/dev-log") {
				when = "*"
			}
			answers = append(answers, answer{
				call: at.String() + "\x00" + when, reply: fmt.Sprintf("%q %t", trip.Reply, closes),
				took:  connection.Took / time.Duration(len(connection.RoundTrips)),
				write: func() { d.socketStub(at, when, trip.Reply, closes, connection.TLS) },
			})
		}
	}
	d.sequence("socket", answers)
}

func (d *legDraft) whyUnreplayable(connection spec.Connection, at spec.Address) string {
	name := loginPorts[spec.Address{Network: at.Network, Port: at.Port}]
	switch {
	case connection.Refused:
		return "one side refused TLS with the gate in between, as for a pinned certificate or a client's own, so " +
			"the saved outputs may be those of a failure, which `gate run --update` replaces"
	case isHandshakeOnly(connection):
		return "the script sent nothing after the TLS handshake, as it would if it pins the certificate, so the saved " +
			"outputs may be those of a failure; if it only looks at the certificate, record it with --handshake-only"
	case connection.Cut:
		return "it is over the limit of " + quote.Size(spec.MaxRecordedBytes) + " for all connections"
	case name != "" && len(connection.RoundTrips) > 0:
		return name + " is different each time"
	case slices.Contains(d.Unreplayable, at.String()), slices.Contains(d.Unreplayable, connection.At.String()):
		return "the script sends something else each time, as in a salted login"
	}
	return ""
}

func (d *legDraft) socketStub(at spec.Address, when string, reply []byte, closes, overTLS bool) {
	name := filepath.Base(at.String()) + " " + when[:min(len(when), 30)]
	d.line("\n[[leg.socket]]\naddress = %s", quote.TOML(at.String()))
	if overTLS {
		d.line("tls = true")
	}
	if when != "" {
		d.textOrFile("when", name+" request.txt", []byte(when))
	}
	if len(reply) > 0 {
		d.textOrFile("out", name+".txt", d.secrets.Answer(reply))
	}
	if closes {
		d.line("close = true")
	}
}
