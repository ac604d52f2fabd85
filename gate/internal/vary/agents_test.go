package vary

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

func TestAnAgentGetsARowInEachColumnOfATable(t *testing.T) {
	columns, data, err := snmp.ReadWalk(".1.3.1.0 = INTEGER: 1\n.1.3.2.1.1.4 = INTEGER: 4\n.1.3.2.1.2.4 = STRING: \"eth0\"\n" +
		".1.3.2.1.9.2 = Counter32: 22\n.1.3.5.0 = Gauge32: 7\n")
	if err != nil {
		t.Fatal(err)
	}
	h := asking(spec.SocketStub{Protocol: spec.SNMP, Out: data, Reply: spec.Reply{Columns: columns}})
	steps := NewSpace(h, h.Result, Hints{}).Shapes()
	s := h.Spec
	for _, edit := range Edits(slices.DeleteFunc(steps, func(s Step) bool { return s.After != "one row more in each table" })) {
		edit.Apply(&s)
	}
	var got []string
	for i, cell := range snmp.Cells(s.Sockets[0].Columns, s.Sockets[0].Out) {
		got = append(got, s.Sockets[0].Columns[i].Name+"="+cell)
	}
	const want = "[.1.3.1.0=2 .1.3.2.1.1.4=4 .1.3.2.1.2.4=eth0 .1.3.2.1.9.2=22 .1.3.5.0=7 " +
		".1.3.2.1.1.5=5 .1.3.2.1.2.5=fui0 .1.3.2.1.9.5=22]"
	if fmt.Sprint(got) != want || len(h.Spec.Sockets[0].Columns) != len(columns) {
		t.Errorf("got %v", got)
	}
}
