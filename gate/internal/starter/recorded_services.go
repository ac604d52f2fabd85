package starter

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

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes the stubs for the services that a recorded run talked to.

// request is one exchange of HTTP.
type request struct {
	talk        spec.Talk
	method, url string
	header      http.Header
	body        []byte
	reply       *http.Response
	replyBody   []byte
}

// hostOf prefers a name to an address, if the script is likely to have used it.
func (d *legDraft) hostOf(talk spec.Talk, asked string) string {
	words := slices.Concat(d.draft.Plan.Legs[0].Args, slices.Collect(maps.Values(d.Env)))
	given := strings.Join(words, " ")
	if asked == "" && holdsHost(given, talk.At.Host) {
		return talk.At.Host
	}
	for _, name := range talk.Names {
		if name == asked || asked == "" && name != "localhost" && holdsHost(string(d.Source)+" "+given, name) {
			return name
		}
	}
	if talk.LookedUp && asked != talk.At.Host {
		return talk.Names[0]
	}
	return talk.At.Host
}

// holdsHost reports whether text holds a name as a whole, since a short one is a part of many words.
func holdsHost(text, name string) bool {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(name,
		"")) + `($|[^\w.-])`).MatchString(text)
}

// splitTalks reads the talks that are HTTP as requests, and returns the others as they are.
func (d *legDraft) splitTalks() (requests []request, others []spec.Talk) {
	for _, talk := range d.recording.Talks {
		// A stub for any of the server's other exchanges would keep `connect` from letting these through.
		if slices.ContainsFunc(d.recording.Talks, func(other spec.Talk) bool {
			return other.At == talk.At && (other.ClientCertificate || isHandshakeOnly(other) && !d.HandshakeOnly)
		}) {
			talk.Refused = talk.Refused || !isHandshakeOnly(talk)
			others = append(others, talk)
			continue
		}
		var sent, received bytes.Buffer
		for _, turn := range talk.Turns {
			sent.Write(turn.Sent)
			received.Write(turn.Reply)
		}
		before, client, server := len(requests), bufio.NewReader(&sent), bufio.NewReader(&received)
		for !talk.Cut && talk.At.Network != "udp" {
			r, ok := d.readExchange(talk, client, server)
			if !ok {
				break
			}
			requests = append(requests, r)
		}
		switch {
		case len(requests) > before:
		case isHandshakeOnly(talk):
			at := talk.At
			at.Host = d.hostOf(talk, "")
			requests = append(requests, request{talk: talk, url: spec.URLOf("https", at, "/")})
			d.note("the script only looked at the certificate of %s; it saw the gate's, with the real one's expiry", at.String())
		default:
			others = append(others, talk)
		}
	}
	return requests, others
}

// isHandshakeOnly reports whether a TLS connection carried nothing. A script that only looks at the certificate does that,
// and so does one that pins it, and has rejected the sandbox's.
func isHandshakeOnly(talk spec.Talk) bool {
	return talk.TLS && !talk.Refused && !talk.ClientCertificate && len(talk.Turns) == 0
}

func (d *legDraft) readExchange(talk spec.Talk, client, server *bufio.Reader) (r request, ok bool) {
	asked, err := http.ReadRequest(client)
	if err != nil {
		return r, false
	}
	r = request{talk: talk, method: asked.Method, header: asked.Header}
	r.body, _ = io.ReadAll(asked.Body)
	for r.reply == nil || r.reply.StatusCode < http.StatusOK {
		if r.reply, err = http.ReadResponse(server, asked); err != nil {
			return r, false
		}
	}
	r.replyBody, _ = io.ReadAll(r.reply.Body) // The client may not have waited for all of it.
	scheme, at := map[bool]string{false: "http", true: "https"}[talk.TLS], talk.At
	_, named, _ := spec.ParseURL(scheme + "://" + asked.Host + "/")
	if at.Network == "unix" {
		at = spec.Address{Host: "localhost", Port: 80}
	} else {
		at.Host = d.hostOf(talk, named.Host)
	}
	if r.url = asked.RequestURI; strings.HasPrefix(r.url, "/") {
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
			return other.reply != nil && other.talk.At == r.talk.At
		}) {
			continue
		}
		answers = append(answers, answer{
			call: fmt.Sprintf("%q %q %q %q", r.talk.At.Host, r.method, url, when), reply: reply, took: r.talk.Took,
			write: func() { d.httpStub(r, url, when) },
		})
	}
	d.sequence("http", answers)
}

func (d *legDraft) httpStub(r request, url, when string) {
	d.line("\n[[leg.http]]\nurl = %s", quote.TOML(url))
	if r.talk.At.Network == "unix" {
		d.line("socket = %s", quote.TOML(d.named(r.talk.At.Host)))
	}
	if expires := time.Unix(r.talk.Expires, 0).UTC(); r.talk.TLS && expires.Year() <= 2200 {
		d.line("expires = %q", expires.Format(time.RFC3339))
	}
	if r.reply == nil {
		return
	}
	_, name, _ := strings.Cut(url, "://")
	if d.line("method = %s", quote.TOML(r.method)); when != "" {
		d.textOrFile("when", name+" request.txt", []byte(when))
	}
	if r.reply.StatusCode != http.StatusOK {
		d.line("status = %d", min(r.reply.StatusCode, 599))
	}
	header := r.reply.Header.Clone()
	body, wasZipped := sandbox.Unzipped(header, r.replyBody)
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(header)) {
		values := quote.Each(header[key], func(value string) string {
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

func (d *legDraft) sockets(talks []spec.Talk) {
	var answers []answer
	for _, talk := range talks {
		at := talk.At
		if at.Network == "unix" {
			at.Host = d.named(at.Host)
		} else {
			at.Host = d.hostOf(talk, "")
		}
		if why := d.whyUnreplayable(talk, at); why != "" {
			d.note("the exchange with %s cannot be replayed, since "+why+"; to let it through for real, add to the leg\n"+
				"connect = [%s]", at.String(), quote.TOML(at.String()))
			continue
		}
		if len(talk.Turns) == 0 { // It only asked whether the port is open.
			if slices.ContainsFunc(talks,
				func(other spec.Talk) bool { return other.At == talk.At && len(other.Turns) > 0 }) {
				continue // A stub for anything would answer in place of the others.
			}
			talk.Turns = []spec.Turn{{Sent: []byte("*")}}
		}
		for i, turn := range talk.Turns {
			when, closes := d.pattern(string(turn.Sent)), talk.Closed && i == len(talk.Turns)-1
			if talk.At.Host == "/dev/log" || strings.HasSuffix(talk.At.Host, "/dev-log") {
				when = "*"
			}
			answers = append(answers, answer{
				call: at.String() + "\x00" + when, reply: fmt.Sprintf("%q %t", turn.Reply, closes),
				took:  talk.Took / time.Duration(len(talk.Turns)),
				write: func() { d.socketStub(at, when, turn.Reply, closes, talk.TLS) },
			})
		}
	}
	d.sequence("socket", answers)
}

func (d *legDraft) whyUnreplayable(talk spec.Talk, at spec.Address) string {
	name := loginPorts[spec.Address{Network: at.Network, Port: at.Port}]
	switch {
	case talk.Refused:
		return "one side refused TLS with the gate in between, as for a pinned certificate or a client's own, so " +
			"the saved outputs may be those of a failure, which `gate run --update` replaces"
	case isHandshakeOnly(talk):
		return "the script sent nothing after the TLS handshake, as it would if it pins the certificate, so the saved " +
			"outputs may be those of a failure; if it only looks at the certificate, record it with --handshake-only"
	case talk.Cut:
		return "it is over the limit of " + quote.Size(spec.MaxRecordedBytes) + " for all connections"
	case name != "" && len(talk.Turns) > 0:
		return name + " is different each time"
	case slices.Contains(d.Unreplayable, at.String()), slices.Contains(d.Unreplayable, talk.At.String()):
		return "the script sends something else each time, as in a salted login"
	}
	return ""
}

func (d *legDraft) socketStub(at spec.Address, when string, reply []byte, closes, overTLS bool) {
	name := filepath.Base(at.String()) + " " + when[:min(len(when), 30)]
	if d.line("\n[[leg.socket]]\naddress = %s", quote.TOML(at.String())); overTLS {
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
