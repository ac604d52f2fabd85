package plan

import (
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
	own := slices.Concat(tomlfile.Each(t.Get("socket"), r.readSocket), r.readAllSQL(t.Get("sql")),
		tomlfile.Each(t.Get("redis"), r.readRedis), tomlfile.Each(t.Get("snmp"), r.readSNMP))
	if len(own) > 0 {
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
		case slices.ContainsFunc(leg.HTTP, func(s HTTPStub) bool { return s.At == real || s.Proxy == real }),
			slices.ContainsFunc(leg.Sockets, func(s SocketStub) bool { return s.At == real || s.Proxy == real }):
			t.Get("connect").Fail("%s is both stubbed and in connect; keep one", real)
		}
	}
	first := map[spec.Address]SocketStub{}
	for _, stub := range leg.Sockets {
		if other, has := first[stub.At]; !has {
			first[stub.At] = stub
		} else if other.Protocol != stub.Protocol {
			t.Get(TableOf(stub.Protocol)).Fail("the stubs at %s and %s are for %s, and in different protocols; keep one kind",
				other.Where, stub.Where, stub.At)
		}
	}
	for _, web := range leg.HTTP {
		if other, has := first[web.At]; has {
			table := TableOf(other.Protocol)
			t.Get(table).Fail("%s has both an [[http]] and a [[%s]]; keep one kind", web.At, table)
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

// proxy reads the key of that name, which the stubs of HTTP and of sockets share.
func (r *reader) proxy(t *tomlfile.Table) (address spec.Address) {
	if v := t.Get("proxy"); v.Present() {
		address = r.address(v)
		if address.Network == "udp" {
			v.Fail("a proxy takes connections, so its address is HOST:PORT")
		}
	}
	return address
}

func (r *reader) readSocket(v tomlfile.Value) SocketStub {
	t := v.Table()
	stub := spec.SocketStub{
		At: r.address(t.Need("address")), Close: t.Get("close").Bool(), TLS: t.Get("tls").Bool(),
		Delay: t.Get("delay").Duration(), Times: times(t), Exact: t.Get("exact").Bool(), Proxy: r.proxy(t),
	}
	when, present := r.textOrFile(t, "when")
	stub.When = string(when)
	if present && len(when) == 0 {
		t.Get("when").Fail("when cannot be empty; leave it out for a stub that speaks first")
	}
	stub.Out, _ = r.textOrFile(t, "out")
	if stub.At.Network == "udp" {
		const largest = 65507
		if stub.Proxy != (spec.Address{}) {
			t.Get("proxy").Fail("UDP does not go through a proxy; remove it")
		} else if stub.Close || stub.TLS {
			v.Fail("UDP has no connection to close or to secure; remove close and tls")
		} else if len(stub.Out) > largest {
			t.Get("out").Fail("a UDP reply holds at most %d bytes, and this one has %d", largest, len(stub.Out))
		}
	}
	return SocketStub{stub, r.place(v)}
}
