package stub

import (
	"slices"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/mysql"
	"github.com/gate/gate/sandbox/protocol/postgres"
	"github.com/gate/gate/sandbox/protocol/raw"
	"github.com/gate/gate/sandbox/protocol/redis"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/protocol/web"
	"github.com/gate/gate/sandbox/spec"
)

// protocols lists what the server speaks. The first that recognises a connection serves it. HTTP comes first, since it
// logs the attempts at a service that has no stub. Raw sockets take whatever comes to their own stubs, Redis included.
type protocols []protocol.Protocol

func newProtocols(spec *spec.Spec, log *protocol.Log) protocols {
	return protocols{
		web.New(spec.HTTP, log), raw.New(protocol.Only("", spec.Sockets), log), mysql.New(spec.Sockets, log),
		postgres.New(spec.Sockets, log), redis.New(spec.Sockets, log), snmp.New(spec.Sockets, log),
	}
}

// recognize returns the protocol of a connection or datagram that starts with some bytes, or nil.
func (all protocols) recognize(to protocol.Service, start []byte) protocol.Protocol {
	for _, p := range all {
		if p.Recognizes(to, start) {
			return p
		}
	}
	return nil
}

// foundStub is a stub, with its protocol and its index there.
type foundStub struct {
	protocol.Stub
	owner protocol.Protocol
	index int
}

// find returns the first stub for a service that passes a test, which may be nil. If there is none, the result has the
// index -1 in the first protocol.
func (all protocols) find(to protocol.Service, test func(protocol.Stub) bool) (stub foundStub, found bool) {
	for _, p := range all {
		if i := p.Stubs().Find(to, test); i >= 0 {
			return foundStub{p.Stubs().All()[i], p, i}, true
		}
	}
	return foundStub{owner: all[0], index: -1}, false
}

// has reports whether find would find a stub.
func (all protocols) has(to protocol.Service, test func(protocol.Stub) bool) bool {
	_, found := all.find(to, test)
	return found
}

// isProxy reports whether a stub may be reached through a service.
func (all protocols) isProxy(to protocol.Service) bool {
	return slices.ContainsFunc(all, func(p protocol.Protocol) bool {
		return slices.ContainsFunc(p.Stubs().All(), func(stub protocol.Stub) bool { return to.IsAt(stub.Proxy) })
	})
}

// addresses lists where the stubs and their proxies are.
func (all protocols) addresses() (addresses []spec.Address) {
	for _, p := range all {
		for _, stub := range p.Stubs().All() {
			addresses = append(addresses, stub.At, stub.Proxy)
		}
	}
	return slices.Compact(slices.DeleteFunc(addresses, func(a spec.Address) bool { return a == spec.Address{} }))
}

// noteAttempt counts a connection that carried no message as a call of the stub.
func (s foundStub) noteAttempt(to protocol.Service, outcome protocol.Outcome, overTLS bool) {
	s.owner.Stubs().Reach(s.index)
	s.owner.NoteAttempt(protocol.Attempt{To: to, Stub: s.index, TLS: overTLS, Outcome: outcome})
}

// ExplainRequest is ExplainCall for HTTP.
func ExplainRequest(stubs []spec.HTTPStub, r spec.Request) spec.Miss { return web.Explain(stubs, r) }

// ExplainExchange is ExplainCall for a socket.
func ExplainExchange(stubs []spec.SocketStub, x spec.Exchange) spec.Miss {
	switch {
	case x.Problem != "":
		return spec.Miss{Stub: -1}
	case x.Protocol == spec.SNMP:
		return snmp.Explain(stubs, x)
	case x.Protocol == spec.Redis:
		return protocol.ExplainQuery(stubs, x, "command", redis.Normal)
	case x.Protocol != "":
		return protocol.ExplainQuery(stubs, x, "query", sql.Dialect(x.Protocol).Normal)
	}
	return raw.Explain(stubs, x)
}

// Decode has each connection of a recording decoded by the first protocol that knows it.
func Decode(connections []spec.Connection) (transcript spec.Transcript) {
	all := newProtocols(&spec.Spec{}, nil)
	for _, connection := range connections {
		into, isPart := &transcript, connection.Cut || connection.Unreplayable != ""
		if isPart {
			into = &spec.Transcript{} // Only its login is of use.
		}
		known := slices.ContainsFunc(all, func(p protocol.Protocol) bool {
			decoder, decodes := p.(protocol.Decoder)
			return decodes && decoder.Decode(connection, into)
		})
		if isPart {
			transcript.Logins = append(transcript.Logins, into.Logins...)
		}
		if isPart || !known {
			transcript.Raw = append(transcript.Raw, connection)
		}
	}
	return transcript
}
