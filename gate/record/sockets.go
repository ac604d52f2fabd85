package record

import (
	"cmp"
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
	used := map[spec.Address]bool{}
	for _, connection := range d.connections {
		used[connection.Service()] = used[connection.Service()] || len(connection.RoundTrips) > 0
	}
	for _, connection := range d.connections {
		if why := whyUnreplayable(connection); why != "" {
			d.noteUnreplayable(d.firstHop(connection).String(), why)
			continue
		}
		common := plan.SocketDraft{Address: d.addressOf(connection).String(), TLS: connection.TLS, Exact: true}
		if connection.Service() != connection.At {
			common.Proxy = d.firstHop(connection).String()
		}
		if len(connection.RoundTrips) == 0 { // It only asked whether the port is open.
			if used[connection.Service()] {
				continue
			}
			connection.RoundTrips = []spec.RoundTrip{{}}
		}
		for i, trip := range connection.RoundTrips {
			stub, when := common, d.exactPattern(string(trip.Sent))
			stub.Close = connection.Closed && i == len(connection.RoundTrips)-1
			if connection.At.Host == "/dev/log" || strings.HasSuffix(connection.At.Host, "/dev-log") {
				when, stub.Exact = "*", false
			}
			exchanges = append(exchanges, exchange{
				call: stub.Address + "\x00" + when, reply: fmt.Sprintf("%q %t", trip.Reply, stub.Close),
				took:    connection.Took / time.Duration(len(connection.RoundTrips)),
				addStub: func() *plan.Answer { return d.addSocket(&stub, when, trip.Reply) },
			})
		}
	}
	addStubs(exchanges)
}

func whyUnreplayable(connection spec.Connection) string {
	name := loginPorts[spec.Address{Network: connection.At.Network, Port: connection.At.Port}]
	switch {
	case connection.ServerError != "":
		return "the gate's own TLS handshake with the server failed (" +
			strings.ReplaceAll(quote.Clip(connection.ServerError), "%", "%%") + ")"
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
					d.noteUnreplayable(cmp.Or(stub.Proxy, named), "the script sends something else each time, as in a salted login")
				}
				return stub.Address == named
			})
		}
	}
}

func (d *drafter) addSocket(stub *plan.SocketDraft, when string, reply []byte) *plan.Answer {
	name := filepath.Base(stub.Address) + " " + when[:min(len(when), 30)]
	if when != "" {
		stub.When = d.content(name+" request.txt", []byte(when))
	}
	stub.Out = d.answer(name+".txt", reply)
	d.leg.Sockets = append(d.leg.Sockets, stub)
	return &stub.Answer
}
