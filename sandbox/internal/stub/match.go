package stub

import (
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/internal/model"
)

// Miss says why no stub answered a call.
type Miss = match.Miss

func programRule(s model.Stub) match.Rule {
	return match.Rule{Patterns: []string{s.Program, s.When}, Times: s.Times, First: s.First}
}

func programFields(c model.Call) []string { return []string{c.Program, strings.Join(c.Args, " ")} }

func httpRule(s model.HTTPStub) match.Rule {
	socket := ""
	if s.At.Network == "unix" {
		socket = s.At.Host
	}
	return match.Rule{Patterns: []string{socket, s.URL, s.Method, s.When}, Times: s.Times, First: s.First}
}

func httpFields(r model.Request) []string { return []string{r.Socket, r.URL, r.Method, r.Body} }

func socketRule(s model.SocketStub) match.Rule {
	return match.Rule{Patterns: []string{s.At.String(), s.When}, Times: s.Times, First: s.First}
}

// ExplainCall finds the stub that came nearest to answering a call.
func ExplainCall(stubs []model.Stub, c model.Call) Miss {
	return match.NewTable(stubs, programRule).Explain([]string{"program", "when"}, programFields(c))
}

// ExplainRequest is ExplainCall for HTTP.
func ExplainRequest(stubs []model.HTTPStub, r model.Request) Miss {
	return match.NewTable(stubs, httpRule).Explain([]string{"socket", "url", "method", "when"}, httpFields(r))
}

// ExplainExchange is ExplainCall for a socket.
func ExplainExchange(stubs []model.SocketStub, x model.Exchange) Miss {
	return match.NewTable(stubs, socketRule).Explain([]string{"address", "when"}, []string{x.Address, x.Sent})
}
