package check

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

// This file judges the calls of stubs, of every kind.

// Stubs is what a leg has in place of programs and services.
type Stubs struct {
	Programs []spec.Stub
	HTTP     []spec.HTTPStub
	Sockets  []spec.SocketStub
	Where    []string // the file and line of each of those, in that order
}

// unanswered is a call that no stub matched.
type unanswered struct {
	what  string // the call, in words
	stub  string // a stub that would match it, as a plan holds it
	miss  spec.Miss
	place int // the index in Stubs.Where of the first stub of its kind
}

// unansweredIn lists the first distinct calls of a result that no stub matched.
func (l Leg) unansweredIn(effects spec.Effects) (all []unanswered) {
	add := func(stub int, describe func() unanswered) {
		if stub >= 0 || len(all) >= quote.MaxNamed {
			return
		}
		if u := describe(); !slices.ContainsFunc(all, func(old unanswered) bool { return old.what == u.what }) {
			all = append(all, u)
		}
	}
	for _, call := range effects.Calls {
		add(call.Stub, func() unanswered {
			args := strings.Join(call.Args, " ")
			return unanswered{
				what: fmt.Sprintf("of %s matches the arguments %s", l.show(call.Program), quote.Text(args)),
				stub: fmt.Sprintf("[[stub]]\nprogram = %s\nwhen = %s\nout = %q", l.programKey(call.Program),
					pattern(args), PlaceholderOutput),
				miss: sandbox.ExplainCall(l.Stubs.Programs, call),
			}
		})
	}
	for _, request := range effects.Requests {
		add(request.Stub, func() unanswered { return l.describeRequest(request) })
	}
	for _, exchange := range effects.Exchanges {
		add(exchange.Stub, func() unanswered { return l.describeExchange(exchange) })
	}
	return all
}

// programKey keeps a program in the plan's folder from being read as a name on PATH.
func (l Leg) programKey(program string) string {
	if shown := l.show(program); filepath.IsAbs(program) && !strings.Contains(shown, "/") {
		return quote.TOML("./" + shown)
	}
	return quote.TOML(l.show(program))
}

// pattern quotes a text as one that matches it. A star stands for what is too long, is not text, or is the time.
func pattern(text string) string {
	const longest = 300
	if len(text) > longest {
		text = text[:longest] + "*"
	}
	return quote.TOML(quote.WithoutTimes(strings.ToValidUTF8(text, "*")))
}

func (l Leg) describeRequest(r spec.Request) unanswered {
	u := unanswered{
		what: "matches the request " + quote.Clip(r.Method+" "+r.URL), stub: "[[http]]\nurl = " + pattern(r.URL),
		miss: sandbox.ExplainRequest(l.Stubs.HTTP, r), place: len(l.Stubs.Programs),
	}
	if r.Socket != "" {
		u.what, u.stub = u.what+" on "+l.show(r.Socket), u.stub+"\nsocket = "+quote.TOML(l.show(r.Socket))
	}
	if r.Method == "" {
		u.stub += "\n# expires = \"2030-01-31T00:00:00Z\"  # it only looked at the certificate\n" +
			"# If it meant to send a request, it pins the certificate, and needs `connect` in place of a stub."
		return u
	} else if r.Method != http.MethodGet {
		u.stub += "\nmethod = " + quote.TOML(r.Method)
	}
	if r.Body != "" {
		u.what, u.stub = u.what+", with the body "+quote.Text(r.Body), u.stub+"\nwhen = "+pattern(r.Body)
	}
	u.stub += fmt.Sprintf("\nbody = %q", PlaceholderReply)
	return u
}

func (l Leg) describeExchange(x spec.Exchange) unanswered {
	address := quote.Address(l.Dir, x.Address)
	u := unanswered{
		what: fmt.Sprintf("of %s matches the message %s", address, quote.Text(x.Sent)),
		stub: fmt.Sprintf(
			"[[socket]]\naddress = %s\nwhen = %s\nout = %q",
			quote.TOML(address),
			pattern(x.Sent),
			PlaceholderReply,
		),
		miss: sandbox.ExplainExchange(l.Stubs.Sockets, x), place: len(l.Stubs.Programs) + len(l.Stubs.HTTP),
	}
	if x.Sent == "" {
		u.what = fmt.Sprintf("of %s answers a new connection", address)
		u.stub = fmt.Sprintf("[[socket]]\naddress = %s\nout = %q", quote.TOML(address), PlaceholderReply)
	}
	if x.TLS {
		u.stub += "\ntls = true"
	}
	if x.TLS && x.Sent == "" {
		u.what, u.miss.Stub = fmt.Sprintf("of %s has tls = true, and the client started a handshake", address), -1
	}
	if !strings.HasPrefix(address, "udp:") {
		u.stub += "\nclose = false  # true if the server then hangs up"
	}
	return u
}

func (j *judge) checkStubs() {
	effects := j.Result.Effects
	all := j.unansweredIn(effects)
	for _, u := range all {
		c := j.add("stubs", "", Fail, "no stub %s%s", u.what, j.explain(u))
		c.Hint, c.explained = "add to the plan:\n"+u.stub, true
		if u.miss.UsedUp {
			c.Hint = "if that many calls are right, raise its `times`, or " + c.Hint
		}
	}
	if len(all) == 0 && len(effects.Calls)+len(effects.Requests)+len(effects.Exchanges) > 0 {
		j.pass("stubs", "", "every call was answered")
	}
}

// explain says which stub came nearest to a call, and where they differ.
func (l Leg) explain(u unanswered) string {
	m := u.miss
	if m.Stub < 0 || u.place+m.Stub >= len(l.Stubs.Where) {
		return ""
	}
	nearest := "\nthe nearest, at " + l.Stubs.Where[u.place+m.Stub]
	switch same := m.Same[max(0, len(m.Same)-30):]; {
	case m.UsedUp:
		return nearest + ", has used up its `times`"
	case m.Key == "method" || m.Key == "socket" || same == "":
		return fmt.Sprintf("%s, differs in %s: it has %s, and the call has %s", nearest, m.Key,
			quote.Text(m.Same+m.Wanted), quote.Text(m.Same+m.Got))
	default:
		return fmt.Sprintf("%s, differs in %s after %s: it has %s, and the call has %s", nearest, m.Key, quote.Text(same),
			quote.Text(m.Wanted), quote.Text(m.Got))
	}
}

// wanted lists the stubs that a leg lacks, as a plan would hold them.
func (j *judge) wanted() (stubs []string) {
	for _, u := range append(j.unansweredIn(j.Result.Effects), j.explored()...) {
		if !u.miss.UsedUp {
			stubs = append(stubs, u.stub)
		}
	}
	return stubs
}

// slowStubs names the last stub that may have kept the leg waiting.
func (j *judge) slowStubs() []string {
	effects, stubs := j.Result.Effects, j.Stubs
	var causes []string
	consider := func(place int, delay time.Duration, staysOpen bool) {
		if delay >= j.Timeout {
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
			consider(len(stubs.Programs)+len(stubs.HTTP)+x.Stub, stub.Delay, !stub.Close && stub.At.Network != "udp")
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
