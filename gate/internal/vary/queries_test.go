package vary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// asking is a healthy run that called one stub, and keeps state.
func asking(stub spec.SocketStub) *Healthy {
	h := everyInput()
	stub.At = spec.Address{Network: "tcp", Host: "h", Port: 1}
	h.Spec = spec.Spec{Sockets: []spec.SocketStub{stub}}
	h.Given, h.Result.Effects.Calls, h.Result.Effects.Requests = nil, nil, nil
	return h
}

func queryOf(text, out string, columns ...spec.Column) spec.SocketStub {
	return spec.SocketStub{Protocol: spec.Postgres, When: text, Out: []byte(out), Reply: spec.Reply{Columns: columns}}
}

func agent() spec.SocketStub {
	columns, data, _ := snmp.ReadWalk(".1.3.1.1.2 = INTEGER: 2\n" +
		".1.3.1.5.2 = Counter32: 10\n.1.3.1.5.2 = Counter32: 17\n.1.3.6 = INTEGER: 1")
	return spec.SocketStub{Protocol: spec.SNMP, Out: data, Reply: spec.Reply{Columns: columns}}
}

func TestWhatAServerCouldAnswer(t *testing.T) {
	n, m := spec.Column{Name: "n", Type: "int8"}, spec.Column{Name: "m", Type: "int2"}
	const first, later = `{".1.3.1.5.2":`, `,".1.3.1.5.2 #2":`
	for _, c := range []struct {
		stub       spec.SocketStub
		kind, want string
	}{
		{queryOf("select count(*), max(m) from t", `{"n":1,"m":2}`, n, m), "null", `{"n":1,"m":null}`},
		{queryOf("select count(*), max(m) from t", `{"n":1,"m":2}`, n, m), "empty-list", ""},
		{queryOf("select n, m from t", `{"n":1,"m":2}`, n, m), "empty-list", "[]"},
		{queryOf("select n, m from t", `{"n":1,"m":2}`, n, m), "huge", `{"n":9007199254740993,"m":32767}`},
		{queryOf("select n, m from t", `{"n":1,"m":2}`, n, m), "garbled", ""},
		{spec.SocketStub{Protocol: spec.Redis, When: "get a", Out: []byte("7"), Reply: spec.Reply{Form: spec.TextForm}},
			"null", "null"},
		{spec.SocketStub{Protocol: spec.Redis, When: "llen a", Out: []byte("7")}, "null", ""},
		{agent(), "null", first + "null" + later + `null,".1.3.6":1} ` + first + "10" + later + `17,".1.3.6":null}`},
		{agent(), "huge", first + "4294967295" + later + `4294967295,".1.3.6":1} ` + first + "4294967295" + later +
			`6,".1.3.6":1}`},
		{agent(), "counter-wrap", first + "4294967295" + later + `4294967295,".1.3.6":1}`},
		{agent(), "counter-reset", first + "100" + later + `170,".1.3.6":1}`},
	} {
		h := asking(c.stub)
		h.Kinds = []string{c.kind}
		var got []string
		for _, f := range Faults(h) {
			for _, trial := range f.Trials {
				s := h.Spec
				for _, edit := range trial.Edits {
					edit.Apply(&s)
				}
				got = append(got, strings.ReplaceAll(string(s.Sockets[0].Out), "\n", ""))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s of %s %s: got %s", c.kind, c.stub.Protocol, c.stub.When, got)
		}
	}
}

func TestADialStaysWithinItsColumnsType(t *testing.T) {
	h := asking(queryOf("select m from t", `{"m":2}`, spec.Column{Name: "m", Type: "int2"}))
	dials := NewSpace(h, h.Result, Hints{}).Dials()
	if i := slices.IndexFunc(dials, func(d *Dial) bool { return d.Value == 2 }); i < 0 || dials[i].High != 32767 {
		t.Errorf("the dial is number %d of %+v", i, dials)
	}
}

func TestAStateOfAnAgentTakesEachCodeInTheColumnThatTheCodeNames(t *testing.T) {
	var walk string
	for row := range 20 {
		walk += fmt.Sprintf(".1.3.7.%d = INTEGER: 3\n.1.3.8.%[1]d = INTEGER: 2\n", row)
	}
	columns, data, _ := snmp.ReadWalk(walk)
	h := asking(spec.SocketStub{Protocol: spec.SNMP, Out: data, Reply: spec.Reply{Columns: columns}})
	var got string
	for _, d := range NewSpace(h, h.Result, Hints{Code: `walk("1.3.8")`}).Dials() {
		if d.Likely && d.Codes != nil {
			got += fmt.Sprint(d.Codes)
		}
	}
	if want := strings.Repeat("[1 3 4 5 6 7 8]", 2); got != want {
		t.Errorf("got %s", got)
	}
}
