package inputs

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

type leg = checktest.Case

var is = checktest.Is

func all(changes ...func(*leg)) func(*leg) {
	return func(c *leg) {
		for _, change := range changes {
			change(c)
		}
	}
}

func prints(text string) func(*leg) { return func(c *leg) { c.Prints(text) } }

func logged(text string, start int64) func(*leg) {
	return func(c *leg) { c.LogStarts = map[string]int64{c.Wrote("a.log", text).Real: start} }
}

func TestACrashThatIsOnlyLogged(t *testing.T) {
	const crash = checktest.Traceback + "KeyError: 'a'\n"
	checktest.Hold(t, Logs,
		is("in new lines", "traceback:warn | a.log: KeyError", logged("old\n"+crash, 4)),
		is("in old ones", "", logged(crash+"new\n", int64(len(crash)))),
		is("a log that shrank", "", logged(crash, 999)),
		is("a file that is no log", "", func(c *leg) { c.Wrote("a", crash) }),
	)
}

// afterParsing reads stdout first, as the check of its format does.
func afterParsing(s *check.Sheet) {
	_, s.Stdout.Document = format.Recognise("", s.Stdout.Data)
	DoneWithout(s)
}

func TestAScriptThatDoesWithoutAnInput(t *testing.T) {
	lacks := func(lookup spec.Lookup) func(*leg) {
		return func(c *leg) { c.Result.Effects.Absent = []spec.Lookup{lookup} }
	}
	data, settings := lacks(spec.Lookup{Path: "/srv/a/f", Opened: true}), lacks(spec.Lookup{Path: "/etc/f", Opened: true})
	asked := lacks(spec.Lookup{Path: "/srv/a/f"})
	says, some, zeros := func(c *leg) { c.Complains("no /srv/a/f") }, prints("a 1; b 0"), prints("a 0; b 0")
	unstarted := func(c *leg) { c.Result.Effects.Unstarted = []spec.Call{{Program: "raid"}} }
	checktest.Hold(t, afterParsing,
		is("it says so", "inputs:warn | could not find /srv/a/f, and", all(data, says)),
		is("on stdout", "inputs:warn | reported", all(data, prints("no /srv/a/f"))),
		is("in its log", "inputs:warn | reported", all(data, logged("no /srv/a/f", 0))),
		is("by a relative name", "inputs:warn | reported", all(lacks(spec.Lookup{Path: "/plan/f"}), prints("no 'f'"))),
		is("a word that is such a name", "", all(lacks(spec.Lookup{Path: "/plan/f"}), prints("no f"))),
		is("it exits with a failure", "", all(data, says, func(c *leg) { c.Result.Exit = 1 })),
		is("the plan checks its data", "", all(data, says, func(c *leg) { c.Outputs[0].Require = []string{"a"} })),
		is("the plan allows no data", "", all(data, says, func(c *leg) { c.Outputs[0].Empty = true })),
		is("a program", "inputs:warn | could not start raid", unstarted),
		is("the same with an expectation", "", all(unstarted, func(c *leg) { c.Outputs = []plan.Output{{Format: "json"}} })),
		is("only NaN", "inputs:warn | stdout: every value is NaN", prints("a NaN")),
		is("a 0", "inputs:warn | gave 0 for b", all(data, some)),
		is("no 0", "", all(data, prints("a 1"))),
		is("a 0 with nothing missing", "", zeros),
		is("a 0 without settings", "", all(settings, some)),
		is("only 0 without them", "inputs:warn | gave 0 for a", all(settings, zeros)),
		is("a 0 after it asked", "", all(asked, some)),
		is("only 0 after it asked", "inputs:warn", all(asked, zeros)),
		is("a folder to write in", "", all(lacks(spec.Lookup{Path: "/srv/a", ForWriting: true}), zeros)),
		is("state that it then makes", "", all(lacks(spec.Lookup{Path: "/plan/d"}), zeros, func(c *leg) { c.Wrote("d/s", "") })),
		is("what the plan gives as absent", "", all(data, zeros, func(c *leg) { c.Absent = []string{"/srv/a"} })),
		is("a real run", "", all(data, zeros, func(c *leg) { c.Result.Recording = &spec.Recording{} })),
	)
	for _, status := range []check.Status{check.Fail, check.Unknown} {
		checktest.Hold(t, func(s *check.Sheet) {
			s.Add("other", "", status, "")
			DoneWithout(s)
		}, is("after another finding", "other:"+string(status), all(data, says)))
	}
}

// withHints adds each hint to the detail of its check, where a rule can ask for it.
func withHints(judge func(*check.Sheet)) func(*check.Sheet) {
	return func(s *check.Sheet) {
		judge(s)
		for i := range s.Checks {
			s.Checks[i].Detail += "; hint: " + s.Checks[i].Hint + "; obstacles: " + strings.Repeat("x", len(s.Obstacles)) + "."
		}
	}
}

func TestCallsThatNoStubAnswered(t *testing.T) {
	did := func(effects spec.Effects) func(*leg) { return func(c *leg) { c.Result.Effects = effects } }
	request := func(headers *spec.HeaderMiss, stub spec.HTTPStub) func(*leg) {
		return func(c *leg) {
			stub.URL = "http://a/"
			c.Stubs = advice.Stubs{HTTP: []spec.HTTPStub{stub}, Where: []string{"gate.toml:3"}}
			c.Result.Effects.Requests = []spec.Request{{Method: "GET", URL: "http://a/", Stub: -1, Headers: headers}}
		}
	}
	checktest.Hold(t, withHints(Stubs),
		is("no call", "", all()),
		is("a program", "stubs:pass", did(spec.Effects{Calls: []spec.Call{{}}})),
		is("a request", "stubs:pass", did(spec.Effects{Requests: []spec.Request{{}}})),
		is("a message", "stubs:pass", did(spec.Effects{Exchanges: []spec.Exchange{{}}})),
		is("one of two", "stubs:fail | hint: add to the plan:\n\t[[stub]]", did(spec.Effects{Calls: []spec.Call{{}, {Program: "a", Stub: -1}}})),
		is("an exact stub", "stubs:fail | hint: make the call as", request(nil, spec.HTTPStub{Method: "PUT", Exact: true})),
		is("one that is used up", "stubs:fail | raise its `times`, or add to", request(nil, spec.HTTPStub{Method: "GET", Exact: true})),
		is("headers", "stubs:fail | hint: "+advice.OnHeaders, request(&spec.HeaderMiss{Lacks: []string{"A"}}, spec.HTTPStub{Exact: true})),
	)
}

func TestConnectionsThatWentNowhere(t *testing.T) {
	blocked := func(addresses ...string) func(*leg) {
		return func(c *leg) {
			for _, address := range addresses {
				c.Result.Effects.Connects = append(c.Result.Effects.Connects,
					spec.Connect{Address: address, Blocked: true, Endpoint: spec.Endpoint{Kind: spec.EndpointInternet}})
			}
		}
	}
	one := func(connect spec.Connect) func(*leg) {
		return func(c *leg) { c.Result.Effects.Connects = append(c.Result.Effects.Connects, connect) }
	}
	server := blocked("192.0.2.1:80")
	checktest.Hold(t, withHints(Network),
		is("one that was answered", "", one(spec.Connect{Address: "192.0.2.1:80"})),
		is("a server that is down", "network:warn | nothing answered at 192.0.2.1:80", one(spec.Connect{Address: "192.0.2.1:80", Failed: true})),
		is("one that was blocked", "network:unknown | obstacles: x.", server),
		is("with a severity", "network:unknown | obstacles: .", all(server, func(c *leg) { c.Severity = map[string]string{"network": "warn"} })),
		is("as the plan asks", "network:warn | as the plan asks", all(server, func(c *leg) { c.Network = "none" })),
		is("a name server on the way", "network:unknown | to 192.0.2.1:80; hint", blocked("192.0.2.9:53", "192.0.2.1:80")),
		is("a name on the way", "network:unknown | to 192.0.2.1:80; hint",
			all(server, one(spec.Connect{Address: "db", Blocked: true, Endpoint: spec.Endpoint{Kind: spec.EndpointName}}))),
		is("only a name server", "network:unknown | to 192.0.2.9:53", blocked("192.0.2.9:53")),
	)
}
