package record

import (
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestTheStubsOfSockets(t *testing.T) {
	closed, secure, pinned := talk(7, "a\n", "1", "b\n", "2"), talk(7, "a\n", "1"), talk(7)
	closed.Closed, secure.TLS, pinned.TLS = true, true, true
	tunnel := talk(3128, "a\n", "1")
	tunnel.Tunnel = spec.Address{Network: "tcp", Host: "far", Port: 7}
	testDrafts(t, []draftCase{
		{"an exchange", connects(talk(7, "stats\n", "17\n")),
			list("[[leg.socket]]\naddress = \"192.0.2.1:7\"\nexact = true\nwhen = \"stats\\n\"\nout = \"17\\n\"\n"),
			list("close", "tls")},
		{"a server that speaks first", connects(talk(7, "", "hello\n")), list(`out = "hello\n"`), list("when")},
		{"a server that hangs up", connects(closed), list("out = \"2\"\nclose = true"), list("out = \"1\"\nclose")},
		{"TLS", connects(secure), list("tls = true"), nil},
		{"a probe of the port", connects(talk(7)), list("leg.socket"), list("when")},
		{"a star", connects(talk(7, "*1\r\nKEYS *\r\n", "1")), list(`when = "\\*1\r\nKEYS \\*\r\n"`), nil},
		{"a login", connects(talk(7, "AUTH FAKE*1\r\n", "1")), list(`AUTH *\r\n"`), list("FAKE")},
		{"a tunnel", connects(tunnel), list("address = \"far:7\"\nproxy = \"192.0.2.1:3128\""), nil},
		{"a probe and an exchange", connects(talk(7), talk(7, "a\n", "1")), nil, list("7\"\nexact = true\n\n")},
		{"replies that change", connects(talk(7, "a\n", "1", "a\n", "2")), list("out = \"1\"\ntimes = 1\n"), nil},
		{"a handshake and no more", connects(pinned), list(`connect = ["192.0.2.1:7"]`),
			list("leg.socket", "leg.http")},
	})
}

func TestAServiceThatCannotBeReplayedLosesItsStubsAndSamples(t *testing.T) {
	run := plainRun(t)
	connects(talk(7, "salt\n", strings.Repeat("long ", 99)), talk(9, "a\n", "1"))(&run)
	d := draftLeg(run)
	socketStubs{d.workspace}.amend(replayEffects{first: spec.Effects{
		Exchanges: []spec.Exchange{{Address: "192.0.2.1:7", Stub: -1}, {Address: "192.0.2.1:9", Stub: 1}},
	}})
	expectPieces(t, show(t, run.Plan.Dir, d.draft()), list(`connect = ["192.0.2.1:7"]`, `address = "192.0.2.1:9"`),
		list(`address = "192.0.2.1:7"`, "long long"))
}
