package advice

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file describes the calls that no stub answered, and offers the stubs for them.

// Stubs is what a leg has in place of programs and services.
type Stubs struct {
	Programs []spec.Stub
	HTTP     []spec.HTTPStub
	Sockets  []spec.SocketStub
	Where    []string // the file and line of each of those, in that order
}

// Calls advises on what a leg asked of programs and services.
type Calls struct {
	Result *spec.Result
	// Explored is a run with every connection accepted, if one was blocked.
	Explored   *spec.Result
	Stubs      Stubs
	Dir        string // the plan's folder
	Timeout    time.Duration
	ReachesOut bool
	Patterns   Patterns
}

func (a Calls) show(path string) string { return quote.Path(a.Dir, path) }

// Unanswered is a call that no stub matched.
type Unanswered struct {
	What string // the call, in words
	Stub string // a stub that would match it, as a plan holds it
	Hint string // what to do, if no stub could
	Miss spec.Miss
	// Exact is true if the nearest stub describes a whole call, which this one was probably meant to be.
	Exact bool
	// Headers is set if they were all that kept a stub from answering a request.
	Headers *spec.HeaderMiss
	place   int // the index in Stubs.Where of the first stub of its kind
}

// UnansweredIn lists the first distinct calls of a result that no stub matched.
func (a Calls) UnansweredIn(effects spec.Effects) (all []Unanswered) {
	add := func(stub int, describe func() Unanswered) {
		if stub >= 0 || len(all) >= quote.MaxNamed {
			return
		}
		if u := describe(); !slices.ContainsFunc(all, func(old Unanswered) bool { return old.What == u.What }) {
			all = append(all, u)
		}
	}
	for _, call := range effects.Calls {
		add(call.Stub, func() Unanswered {
			args := withoutOwnPaths(strings.Join(call.Args, " "))
			u := Unanswered{
				What: fmt.Sprintf("of %s matches the arguments %s", a.show(call.Program), quote.Text(args)),
				Stub: fmt.Sprintf("[[stub]]\nprogram = %s\n%s\nout = %q", a.programKey(call.Program),
					a.Patterns.message(pattern(args)), PlaceholderOutput),
				Miss: sandbox.ExplainCall(a.Stubs.Programs, call),
			}
			u.Exact = u.Miss.Stub >= 0 && u.Miss.Stub < len(a.Stubs.Programs) && a.Stubs.Programs[u.Miss.Stub].IsExact()
			return u
		})
	}
	for _, request := range effects.Requests {
		add(request.Stub, func() Unanswered { return a.describeRequest(request) })
	}
	for _, exchange := range effects.Exchanges {
		add(exchange.Stub, func() Unanswered { return a.describeExchange(exchange) })
	}
	return all
}

// programKey keeps a program in the plan's folder from being read as a name on PATH.
func (a Calls) programKey(program string) string {
	if shown := a.show(program); filepath.IsAbs(program) && !strings.Contains(shown, "/") {
		return quote.TOML("./" + shown)
	}
	return quote.TOML(a.show(program))
}

// pattern quotes a text as one that matches it. A star stands for what is too long, is not text, or is the time.
func pattern(text string) string {
	const longest = 300
	if len(text) > longest {
		text = text[:longest] + "*"
	}
	return quote.TOML(quote.WithoutTimes(strings.ToValidUTF8(text, "*")))
}

func (a Calls) describeRequest(r spec.Request) Unanswered {
	u := Unanswered{
		What: "matches the request " + quote.Clip(r.Method+" "+r.URL), Stub: "[[http]]\n" + a.Patterns.address("url", pattern(r.URL)),
		Miss: sandbox.ExplainRequest(a.Stubs.HTTP, r), place: len(a.Stubs.Programs),
	}
	if r.Socket != "" {
		u.What, u.Stub = u.What+" on "+a.show(r.Socket), u.Stub+"\nsocket = "+quote.TOML(a.show(r.Socket))
	}
	u.Stub, u.Headers = u.Stub+a.proxyKey(r.Proxy), r.Headers
	u.Exact = u.Miss.Stub >= 0 && u.Miss.Stub < len(a.Stubs.HTTP) && a.Stubs.HTTP[u.Miss.Stub].Exact && u.Miss.Key != "url"
	if r.Method == "" {
		u.Stub += "\n# expires = \"2030-01-31T00:00:00Z\"  # it only looked at the certificate\n" +
			"# If it meant to send a request, it pins the certificate, and needs `connect` in place of a stub."
		return u
	} else if r.Method != http.MethodGet {
		u.Stub += "\nmethod = " + quote.TOML(r.Method)
	}
	if r.Body != "" {
		u.What, u.Stub = u.What+", with the body "+quote.Text(r.Body), u.Stub+"\n"+a.Patterns.message(pattern(r.Body))
	}
	u.Stub += fmt.Sprintf("\nbody = %q", PlaceholderReply)
	return u
}

func (a Calls) describeExchange(x spec.Exchange) Unanswered {
	if x.Protocol != "" {
		return a.describeQuery(x)
	}
	address := quote.Address(a.Dir, x.Address)
	table := "[[socket]]\n" + a.Patterns.address("address", quote.TOML(address)) + a.proxyKey(x.Proxy)
	u := Unanswered{
		What: fmt.Sprintf("of %s matches the message %s", address, quote.Text(x.Sent)),
		Stub: fmt.Sprintf("%s\n%s\nout = %q", table, a.Patterns.message(pattern(x.Sent)), PlaceholderReply),
		Miss: sandbox.ExplainExchange(a.Stubs.Sockets, x), place: len(a.Stubs.Programs) + len(a.Stubs.HTTP),
	}
	if x.Sent == "" {
		u.What = fmt.Sprintf("of %s answers a new connection", address)
		u.Stub = fmt.Sprintf("%s\nout = %q  # for MySQL, use [[sql]] with a mysql:// address", table, PlaceholderReply)
	}
	if x.TLS {
		u.Stub += "\ntls = true"
	}
	if x.TLS && x.Sent == "" {
		u.What, u.Miss.Stub = fmt.Sprintf("of %s has tls = true, and the client started a handshake", address), -1
	}
	if !strings.HasPrefix(address, "udp:") {
		u.Stub += "\nclose = false  # true if the server then hangs up"
	}
	return u
}

// Nearest says which stub came nearest to a call, and where they differ.
func (a Calls) Nearest(u Unanswered) string {
	m := u.Miss
	if m.Stub < 0 || u.place+m.Stub >= len(a.Stubs.Where) {
		return ""
	}
	nearest := "\nthe nearest, at " + a.Stubs.Where[u.place+m.Stub]
	m.Got = withoutOwnPaths(m.Got)
	if m.Key == "cwd" {
		m.Wanted, m.Got = a.show(m.Wanted), a.show(m.Got)
	}
	switch same := m.Same[max(0, len(m.Same)-30):]; {
	case m.UsedUp:
		return nearest + ", has used up its `times`"
	case m.How == spec.OtherValue:
		return fmt.Sprintf("%s, differs in %s: the call has another value", nearest, quote.Clip(m.Key))
	case m.How == spec.CallLacks:
		return fmt.Sprintf("%s, has %s%s, and the call has none", nearest, quote.Clip(m.Key), afterComma(m.Wanted))
	case m.How == spec.StubLacks:
		return fmt.Sprintf("%s, has no %s, and the call has one%s", nearest, quote.Clip(m.Key), afterComma(m.Got))
	case u.Headers != nil:
		return nearest + ", differs in request_headers: " + a.describeHeaders(*u.Headers)
	case m.Key == "proxy":
		return nearest + ", has no proxy, and the call came through " + quote.Clip(m.Same+m.Got)
	case m.Key == "method" || m.Key == "socket" || same == "":
		return fmt.Sprintf("%s, differs in %s: it has %s, and the call has %s", nearest, m.Key,
			quote.Text(m.Same+m.Wanted), quote.Text(m.Same+m.Got))
	default:
		return fmt.Sprintf("%s, differs in %s after %s: it has %s, and the call has %s", nearest, m.Key, quote.Text(same),
			quote.Text(m.Wanted), quote.Text(m.Got))
	}
}

func afterComma(text string) string {
	if text == "" {
		return ""
	}
	return ", " + quote.Text(text)
}

// Wanted lists the stubs that a leg lacks, as a plan would hold them.
func (a Calls) Wanted() (stubs []string) {
	for _, u := range append(a.UnansweredIn(a.Result.Effects), a.explored()...) {
		if !u.Miss.UsedUp && u.Headers == nil && u.Stub != "" {
			stubs = append(stubs, u.Stub)
		}
	}
	return stubs
}

// SlowStubs names the last stub that may have kept the leg waiting.
func (a Calls) SlowStubs() []string {
	effects, stubs := a.Result.Effects, a.Stubs
	var causes []string
	consider := func(place int, delay time.Duration, staysOpen bool) {
		if delay >= a.Timeout {
			causes = []string{fmt.Sprintf("the stub at %s answers only after %v: give the script a timeout of its own",
				stubs.Where[place], delay)}
		} else if staysOpen {
			causes = []string{fmt.Sprintf("the stub at %s kept the connection open: if the real server hangs up after its "+
				"reply, add close = true", stubs.Where[place])}
		}
	}
	for _, x := range effects.Exchanges {
		if x.Stub >= 0 && x.Stub < len(stubs.Sockets) {
			stub := stubs.Sockets[x.Stub]
			consider(len(stubs.Programs)+len(stubs.HTTP)+x.Stub, stub.Delay, !stub.Close && stub.At.Network != "udp" &&
				stub.Protocol == "")
		}
	}
	for _, r := range effects.Requests {
		if r.Stub >= 0 && r.Stub < len(stubs.HTTP) {
			consider(len(stubs.Programs)+r.Stub, stubs.HTTP[r.Stub].Delay, false)
		}
	}
	for _, c := range effects.Calls {
		if c.Stub >= 0 && c.Stub < len(stubs.Programs) {
			consider(c.Stub, stubs.Programs[c.Stub].Delay, false)
		}
	}
	return causes
}
