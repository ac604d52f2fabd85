package sandbox

import (
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// Decode returns the calls on the connections of a recording.
func Decode(connections []spec.Connection) spec.Transcript { return stub.Decode(connections) }

// ExplainCall finds the stub that came nearest to answering a call that none did.
func ExplainCall(stubs []spec.Stub, c spec.Call) spec.Miss { return stub.ExplainCall(stubs, c) }

// ExplainRequest is ExplainCall for HTTP.
func ExplainRequest(stubs []spec.HTTPStub, r spec.Request) spec.Miss {
	return stub.ExplainRequest(stubs, r)
}

// ExplainExchange is ExplainCall for a socket.
func ExplainExchange(stubs []spec.SocketStub, x spec.Exchange) spec.Miss {
	return stub.ExplainExchange(stubs, x)
}

// SudoCall is what the arguments of sudo ask for.
type SudoCall = stub.SudoCall

// ParseSudo reads the arguments of sudo, without its own name.
func ParseSudo(args []string) SudoCall { return stub.ParseSudo(args) }
