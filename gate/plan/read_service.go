package plan

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the keys that supply a leg's network.

func (r *reader) readServices(t *tomlfile.Table, leg *Leg) {
	if own := tomlfile.Each(t.Get("http"), r.readHTTP); len(own) > 0 {
		leg.HTTP = append(own, leg.HTTP...)
	}
	if own := tomlfile.Each(t.Get("socket"), r.readSocket); len(own) > 0 {
		leg.Sockets = append(own, leg.Sockets...)
	}
	set(&leg.Connect, t.Get("connect"), listOf(func(v tomlfile.Value) spec.Address {
		address := r.address(v)
		if address.Network != "unix" && (address.Port == 0 || strings.Contains(address.Host, "*")) {
			v.Fail(`connect takes whole addresses, with no *; network = "host" lets everything through`)
		} else if strings.HasPrefix(address.Host, "@") {
			v.Fail(`connect cannot reach an abstract socket; network = "host" can`)
		}
		return address
	}))
}

// validateServices checks what only the merged keys can show.
func validateServices(t *tomlfile.Table, leg Leg) {
	for _, real := range leg.Connect {
		switch {
		case real.Network != "unix" && leg.Network != "":
			t.Get("connect").Fail("connect lets through only what it lists, and network = %q says otherwise; keep one",
				leg.Network)
		case slices.ContainsFunc(leg.HTTP, func(s HTTPStub) bool { return s.At == real }),
			slices.ContainsFunc(leg.Sockets, func(s SocketStub) bool { return s.At == real }):
			t.Get("connect").Fail("%s is both stubbed and in connect; keep one", real)
		}
	}
	for _, web := range leg.HTTP {
		if slices.ContainsFunc(leg.Sockets, func(s SocketStub) bool { return s.At == web.At }) {
			t.Get("socket").Fail("%s has both an [[http]] and a [[socket]]; keep one kind", web.At)
		}
	}
}

func (r *reader) address(v tomlfile.Value) spec.Address {
	address, err := spec.ParseAddress(v.Name())
	if err != nil && v.Present() {
		v.Fail("%s %q: %v", v.Key(), v.Name(), err)
	}
	if address.Network == "unix" && !strings.HasPrefix(address.Host, "@") {
		address.Host = files.Absolute(r.dir, address.Host)
	}
	return address
}

func (r *reader) readHTTP(v tomlfile.Value) HTTPStub {
	t := v.Table()
	stub := spec.HTTPStub{Method: "*", When: "*", Status: 200, Delay: t.Get("delay").Duration(), Times: times(t)}
	url := t.Need("url")
	var err error
	if stub.URL, stub.At, err = spec.ParseURL(strings.TrimSpace(url.Name())); err != nil && url.Present() {
		url.Fail("url %q: %v", url.Name(), err)
	}
	if socket := t.Get("socket"); socket.Present() {
		stub.At = spec.Address{Network: "unix", Host: files.Absolute(r.dir, strings.TrimPrefix(socket.Name(), "unix:"))}
	}
	set(&stub.Method, t.Get("method"), func(v tomlfile.Value) string {
		if !isToken(v.Name()) {
			v.Fail("method must be one word, such as GET or POST, not %q", v.Name())
		}
		return strings.ToUpper(v.Name())
	})
	if when, present := r.textOrFile(t, "when"); present {
		stub.When = string(when)
	}
	set(&stub.Status, t.Get("status"), between(200, 599))
	for _, field := range t.Get("headers").Table().Entries() {
		if !isToken(field.Key()) {
			field.Fail("%q cannot be the name of a header", field.Key())
		}
		for _, value := range tomlfile.Each(field, scalar) {
			if strings.ContainsAny(value, "\r\n") {
				field.Fail("the header %s holds a line break; for a header that comes twice, give a list", field.Key())
			}
			stub.Headers = append(stub.Headers, spec.Header{Name: field.Key(), Value: value})
		}
	}
	stub.Body, _ = r.textOrFile(t, "body")
	if len(stub.Body) > 0 && (stub.Status == http.StatusNoContent || stub.Status == http.StatusNotModified) {
		t.Get("status").Fail("a reply with the status %d has no body; remove one of them", stub.Status)
	}
	if expires := t.Get("expires"); expires.Present() {
		stub.Expires = max(instant(expires).Unix(), 1)
		if strings.HasPrefix(stub.URL, "http://") {
			expires.Fail("expires is that of a certificate, so it needs a url with https://")
		}
	}
	return HTTPStub{stub, r.place(v)}
}

// isToken reports whether a text is a token, as RFC 9110 defines it.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

func (r *reader) readSocket(v tomlfile.Value) SocketStub {
	t := v.Table()
	stub := spec.SocketStub{
		At: r.address(t.Need("address")), Close: t.Get("close").Bool(), TLS: t.Get("tls").Bool(),
		Delay: t.Get("delay").Duration(), Times: times(t),
	}
	when, present := r.textOrFile(t, "when")
	stub.When = string(when)
	if present && len(when) == 0 {
		t.Get("when").Fail("when cannot be empty; leave it out for a stub that speaks first")
	}
	stub.Out, _ = r.textOrFile(t, "out")
	if stub.At.Network == "udp" {
		const largest = 65507
		if stub.Close || stub.TLS {
			v.Fail("UDP has no connection to close or to secure; remove close and tls")
		} else if len(stub.Out) > largest {
			t.Get("out").Fail("a UDP reply holds at most %d bytes, and this one has %d", largest, len(stub.Out))
		}
	}
	return SocketStub{stub, r.place(v)}
}
