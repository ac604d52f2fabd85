package record

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the stubs for the services that do not speak HTTP.

// loginPorts are those of services whose every exchange depends on a salt or on a number that the client makes up.
var loginPorts = map[spec.Address]string{
	{Network: "tcp", Port: 5432}: "PostgreSQL", {Network: "tcp", Port: 3306}: "MySQL", {Network: "udp", Port: 161}: "SNMP",
}

func (d *drafter) sockets() {
	var exchanges []exchange
	for _, connection := range d.connections {
		at := d.addressOf(connection)
		if why := whyUnreplayable(connection); why != "" {
			d.noteUnreplayable(at.String(), why)
			continue
		}
		if len(connection.RoundTrips) == 0 { // It only asked whether the port is open.
			if slices.ContainsFunc(d.connections,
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
			exchanges = append(exchanges, exchange{
				call: at.String() + "\x00" + when, reply: fmt.Sprintf("%q %t", trip.Reply, closes),
				took:    connection.Took / time.Duration(len(connection.RoundTrips)),
				addStub: func() *plan.Answer { return d.socketStub(at, when, trip.Reply, closes, connection.TLS) },
			})
		}
	}
	addStubs(exchanges)
}

func whyUnreplayable(connection spec.Connection) string {
	name := loginPorts[spec.Address{Network: connection.At.Network, Port: connection.At.Port}]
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
	}
	return ""
}

func (d *drafter) noteUnreplayable(address, why string) {
	d.note("the exchange with %s cannot be replayed, since "+why+"; to let it through for real, add to the leg\n"+
		"connect = %s", address, tomlfile.Inline([]string{address}))
}

// dropSocket amends the draft for a service that a replay asked something else than the real run did.
func (d *drafter) dropSocket(address string) {
	for _, connection := range d.connections {
		if named := d.addressOf(connection).String(); address == named || address == connection.At.String() {
			d.leg.Sockets = slices.DeleteFunc(d.leg.Sockets, func(stub *plan.SocketDraft) bool {
				if stub.Address == named {
					d.noteUnreplayable(named, "the script sends something else each time, as in a salted login")
				}
				return stub.Address == named
			})
		}
	}
}

// addressOf returns the address of a connection as the plan names it.
func (d *drafter) addressOf(connection spec.Connection) spec.Address {
	at := connection.At
	if at.Network == "unix" {
		at.Host = d.named(at.Host)
	} else {
		at.Host = d.hostOf(connection, "")
	}
	return at
}

func (d *drafter) socketStub(at spec.Address, when string, reply []byte, closes, overTLS bool) *plan.Answer {
	name := filepath.Base(at.String()) + " " + when[:min(len(when), 30)]
	stub := &plan.SocketDraft{Address: at.String(), TLS: overTLS, Close: closes}
	if when != "" {
		stub.When = d.content(name+" request.txt", []byte(when))
	}
	stub.Out = d.answer(name+".txt", reply)
	d.leg.Sockets = append(d.leg.Sockets, stub)
	return &stub.Answer
}
