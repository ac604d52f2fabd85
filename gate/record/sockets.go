package record

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the stubs for the services in a protocol that the gate does not know.

type socketStubs struct{ *workspace }

func (k socketStubs) draft() {
	var exchanges []exchange
	used := map[spec.Address]bool{}
	for _, connection := range k.transcript.Raw {
		used[connection.Service()] = used[connection.Service()] || len(connection.RoundTrips) > 0
	}
	for _, connection := range k.transcript.Raw {
		if why := whyUnreplayable(connection); why != "" {
			k.noteUnreplayable(k.firstHop(connection).String(), why)
			continue
		}
		common := plan.SocketDraft{Address: k.addressOf(connection).String(), TLS: connection.TLS, Exact: true}
		if connection.Service() != connection.At {
			common.Proxy = k.firstHop(connection).String()
		}
		if len(connection.RoundTrips) == 0 { // It only asked whether the port is open.
			if used[connection.Service()] {
				continue
			}
			connection.RoundTrips = []spec.RoundTrip{{}}
		}
		for i, trip := range connection.RoundTrips {
			stub, when := common, k.exactPattern(string(trip.Sent))
			stub.Close = connection.Closed && i == len(connection.RoundTrips)-1
			if connection.At.Host == "/dev/log" || strings.HasSuffix(connection.At.Host, "/dev-log") {
				when, stub.Exact = "*", false
			}
			exchanges = append(exchanges, exchange{
				call: stub.Address + "\x00" + when, reply: fmt.Sprintf("%q %t", trip.Reply, stub.Close),
				took:    connection.Took / time.Duration(len(connection.RoundTrips)),
				addStub: func() *plan.Answer { return k.addSocket(&stub, when, trip.Reply) },
			})
		}
	}
	addStubs(exchanges)
}

func whyUnreplayable(connection spec.Connection) string {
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
	case connection.Unreplayable != "":
		return strings.ReplaceAll(quote.Visible(connection.Unreplayable), "%", "%%")
	}
	return ""
}

func (k socketStubs) noteUnreplayable(address, why string) {
	k.note("the exchange with %s cannot be replayed, since "+why+"; to let it through for real, give the leg any "+
		"real login, as with pass_env, and add\n"+
		"connect = %s", address, tomlfile.Inline([]string{address}))
}

// dropSocket amends the draft for a service that a replay asked something else than the real run did.
func (k socketStubs) dropSocket(address string) {
	for _, connection := range k.transcript.Raw {
		if named := k.addressOf(connection).String(); address == named || address == connection.At.String() {
			k.leg.Sockets = slices.DeleteFunc(k.leg.Sockets, func(stub *plan.SocketDraft) bool {
				if stub.Address == named {
					k.noteUnreplayable(cmp.Or(stub.Proxy, named), "the script sends something else each time, as in a salted login")
				}
				return stub.Address == named
			})
		}
	}
}

func (k socketStubs) addSocket(stub *plan.SocketDraft, when string, reply []byte) *plan.Answer {
	name := filepath.Base(stub.Address) + " " + when[:min(len(when), 30)]
	if when != "" {
		stub.When = k.content(name+" request.txt", []byte(when))
	}
	stub.Out = k.answer(name+".txt", reply)
	k.leg.Sockets = append(k.leg.Sockets, stub)
	return &stub.Answer
}

func (k socketStubs) searchCalls(s *secretSearch) {
	for _, connection := range k.transcript.Raw {
		for _, trip := range connection.RoundTrips {
			s.inCall(connection.At.String(), string(trip.Sent))
		}
	}
}

func (k socketStubs) searchAnswers(s *secretSearch) {
	for _, connection := range k.transcript.Raw {
		for _, trip := range connection.RoundTrips {
			s.inAnswer(connection.At.String(), trip.Reply)
		}
	}
}

func (k socketStubs) amend(r replayEffects) {
	k.leg.Sockets = onlyCalled(k.leg.Sockets, r, func(s *plan.SocketDraft) *plan.Answer { return &s.Answer },
		func(e spec.Effects) []int { return lists.Map(e.Exchanges, func(e spec.Exchange) int { return e.Stub }) })
	for _, exchange := range r.first.Exchanges {
		if exchange.Stub < 0 {
			k.dropSocket(exchange.Address)
		}
	}
}

// unsafeCalls names every connection that carried a message, since the gate does not know what that means.
func (k socketStubs) unsafeCalls() (names []string) {
	for _, connection := range k.transcript.Raw {
		if sent, _ := connection.Streams(); len(sent) > 0 || connection.Unreplayable != "" {
			names = append(names, "messages to "+quote.Clip(connection.Service().String()))
		}
	}
	return names
}
