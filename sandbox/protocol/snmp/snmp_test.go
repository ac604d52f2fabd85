package snmp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/protocoltest"
	"github.com/gate/gate/sandbox/spec"
)

var at = spec.Address{Network: "udp", Host: "switch", Port: 1}

const table = `.1.3.1.1.1 = INTEGER: 1
.1.3.1.1.2 = INTEGER: 2
.1.3.1.2.1 = Counter32: 10
.1.3.1.2.1 = Counter32: 15
.1.3.1.2.2 = Counter32: 4294967295
.1.3.1.3.1 = Counter64: 18446744073709551615
.1.3.2.0 = STRING: "a \"b\"
.1.3.9 = c"
.1.3.3 = No Such Object available on this agent at this OID
`

func server(t testing.TB, walk string, exact bool, log *protocol.Log) *Server {
	columns, data, err := ReadWalk(walk)
	if err != nil {
		t.Fatal(err)
	}
	return New([]spec.SocketStub{{Protocol: spec.SNMP, At: at, Out: data, Exact: exact,
		Reply: spec.Reply{Columns: columns}}}, log)
}

// request reads a version, a kind and some OIDs. A bulk request has one that is not repeated if it has several.
func request(text string) []byte {
	words := strings.Fields(text)
	m := message{community: item{tagString, []byte("c0mmunity")}, id: integer(-len(text))}
	m.kind = map[string]byte{"get": get, "next": getNext, "bulk": getBulk, "set": set}[words[1]]
	if words[0] == "v2" {
		m.version = version2c
	}
	if m.kind == getBulk {
		m.status, m.index = min(len(words)-3, 1), 3
	}
	for _, word := range words[2:] {
		o, _ := parseOID(word)
		m.variables = append(m.variables, variable{o, item{tag: tagNull}})
	}
	return m.bytes()
}

func exchange(s *Server, requests string) (connection spec.Connection, shown string) {
	connection.At = at
	for text := range strings.SplitSeq(requests, ";") {
		reply, _ := s.Answer(protocol.Service{Names: []spec.Address{at}}, request(text))
		connection.RoundTrips = append(connection.RoundTrips, spec.RoundTrip{Sent: request(text), Reply: reply})
		m, _ := readMessage(reply)
		if m.status != 0 {
			shown, m.variables = shown+fmt.Sprintf("error %d at %d ", m.status, m.index), nil
		}
		for _, v := range m.variables {
			_, cell, _ := v.value.spell()
			absent := map[byte]string{noSuchObject: "no object", noSuchInstance: "no instance", endOfView: "end"}
			shown += v.oid.String()[len(".1.3"):] + "=" + cell[:min(len(cell), 10)] + absent[v.value.tag] + " "
		}
	}
	return connection, strings.TrimSpace(shown)
}

var conversations = []struct{ requests, want string }{
	{"v2 get .1.3.1.2.2 .1.3.1.2.7 .1.3.3.0", ".1.2.2=4294967295 .1.2.7=no instance .3.0=no object"},
	{"v2 get .1.3.1.2.1; v2 next .1.3.1.2; v2 get .1.3.1.2.1", ".1.2.1=10 .1.2.1=15 .1.2.1=15"},
	{"v2 bulk .1.3.1.1; v2 get .1.3.1.2.1; v2 get .1.3.1.2.1", ".1.1.1=1 .1.1.2=2 .1.2.1=10 .1.2.1=10 .1.2.1=15"},
	{"v2 bulk .1.3.1.1 .1.3.1.3 .1.3.2", ".1.1.1=1 .1.3.1=1844674407 .2.0=a \"b\"\n.1.3 .2.0=a \"b\"\n.1.3 .2.0=end .2.0=end .2.0=end"},
	{"v2 bulk .1.3.2.0", ".2.0=end"},
	{"v1 next .1.3.1.2.2; v1 next .1.3.2.0", ".2.0=a \"b\"\n.1.3 error 2 at 1"},
	{"v1 get .1.3.1.1.1; v1 get .1.3.1.1.1 .1.3.3.0", ".1.1.1=1 error 2 at 2"},
}

func walkOf(connection spec.Connection) (walk string, transcript spec.Transcript) {
	New(nil, nil).Decode(connection, &transcript)
	for _, q := range transcript.Queries {
		for _, row := range Walk(q.Rows) {
			walk += Line(row)
		}
	}
	return walk, transcript
}

func TestARecordingOfSomeRequestsAnswersThemAlike(t *testing.T) {
	for _, c := range conversations {
		var log protocol.Log
		connection, got := exchange(server(t, table, false, &log), c.requests)
		walk, transcript := walkOf(connection)
		_, again := exchange(server(t, walk, true, &log), c.requests)
		if got != c.want || again != got || protocoltest.Missed(&log) != "" || transcript.Logins[0].Password != "c0mmunity" {
			t.Errorf("%s: got %q, and then %q from\n%s", c.requests, got, again, walk)
		}
	}
}

func TestWhatNoStubAnswersIsRefusedAtOnce(t *testing.T) {
	for requests, missed := range map[string]string{
		"v2 get .1.3.1.4.1": ".1.3.1.4.1", "v2 next .1.3.1.4": ".1.3.1.4", "v2 set .1.3.2.0": errNotRead.Error(),
	} {
		var log protocol.Log
		if _, got := exchange(server(t, table, true, &log), requests); got != "error 5 at 1" ||
			protocoltest.Missed(&log) != missed {
			t.Errorf("%s: got %q, and missed %q", requests, got, protocoltest.Missed(&log))
		}
	}
}

// printed holds lines as snmpwalk prints them, each with the line that a recording would have.
var printed = [][2]string{
	{`INTEGER: up(1)`, `INTEGER: 1`}, {`INTEGER: -23.5 C`, `INTEGER: -235`}, {`Gauge32: 7 kB`, `Gauge32: 7`},
	{`""`, `STRING: ""`},
	{`Timeticks: (8640123) 1 day, 0:00:01.23`, `Timeticks: (8640123) 24:00:01.23`},
	{"STRING: two\nlines", "STRING: \"two\nlines\""},
	{"Hex-STRING: 00 0A \nFF ", `Hex-STRING: 00 0A FF`}, {`STRING: 2:0:a:0:0:ff`, `Hex-STRING: 02 00 0A 00 00 FF`},
	{`BITS: 80 00 first(0)`, `Hex-STRING: 80 00`}, {`OID: iso.3.6.4294967295`, `OID: .1.3.6.4294967295`},
	{`IpAddress: 192.0.2.1`, `IpAddress: 192.0.2.1`}, {`Network Address: C0:00:02:01`, `IpAddress: 192.0.2.1`},
	{`Opaque: Float: 0.250000`, `Opaque: Float: 0.25`}, {`Wrong Type (should be Gauge32): Counter32: 5`, `Counter32: 5`},
	{"NULL", "NULL"},
}

func TestTheLinesOfSnmpwalk(t *testing.T) {
	for _, c := range printed {
		connection, _ := exchange(server(t, "# a remark\n.1.3.5 = "+c[0]+"\nEnd of MIB\n", false, &protocol.Log{}),
			"v2 get .1.3.5")
		if got, _ := walkOf(connection); got != ".1.3.5 = "+c[1]+"\n" {
			t.Errorf("%q became %q", c[0], got)
		}
	}
	for walk, want := range map[string]string{
		"hello": "line 1: a line must be like", table +
			"IF-MIB::ifIndex.1 = INTEGER: 1": "line 10: an OID must be in numbers",
		".1.3 = Counter32: many": `line 1: "Counter32: many" is not`, ".1.3 = INTEGER: 1\nstray": "line 1: what follows",
	} {
		if _, _, err := ReadWalk(walk); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v", walk, err)
		}
	}
}

func FuzzSNMP(f *testing.F) {
	for i, line := range printed {
		c := conversations[i%len(conversations)]
		connection, _ := exchange(server(f, table+".1.3.1.1.3 = "+line[0], false, &protocol.Log{}), c.requests)
		f.Add(connection.RoundTrips[0].Sent, connection.RoundTrips[0].Reply, ".1.3.1.1.3 = "+line[0])
	}
	none := item{tag: tagString}
	f.Add(join(0, join(tagSequence, integer(version3), join(tagSequence, integer(1)),
		join(tagString, join(tagSequence, none)),
		join(tagSequence, none, none, join(get, integer(1))))).data, []byte{}, table)
	f.Fuzz(func(t *testing.T, sent, received []byte, walk string) {
		if _, _, err := ReadWalk(walk); err == nil {
			server(t, walk, len(walk)%2 == 0, &protocol.Log{}).Answer(protocol.Service{Names: []spec.Address{at}}, sent)
		}
		walk, _ = walkOf(spec.Connection{At: at, RoundTrips: []spec.RoundTrip{{Sent: sent, Reply: received}}})
		if _, _, err := ReadWalk(walk); err != nil {
			t.Fatalf("a recording holds %q: %v", walk, err)
		}
	})
}
