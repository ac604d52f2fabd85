package experiment

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

type suffix struct{ Text string }

func (c suffix) Of(data []byte) []byte { return append(slices.Clip(data), c.Text...) }

func legSpec() spec.Spec {
	return spec.Spec{
		Args: []string{"/bin/sh", spec.ScriptPath, "arg"}, Env: []string{"A=1"}, Timeout: time.Minute,
		Stubs: []spec.Stub{
			{Program: "a", When: "*", Out: []byte("1"), Err: []byte("e"), Delay: time.Second},
			{Program: "b", When: "tank", Out: []byte("2"), Times: 1},
		},
		HTTP:    []spec.HTTPStub{{URL: "http://h/tank", Status: 200, Body: []byte("3")}},
		Sockets: []spec.SocketStub{{When: "tank", Out: []byte("4")}},
		Given:   []spec.Given{{Path: "/f", Data: []byte("5"), Then: [][]byte{[]byte("6")}}},
	}
}

func describe(s spec.Spec) string {
	var parts []string
	for _, p := range s.Stubs {
		parts = append(parts, fmt.Sprintf("%s(%s)=%s%s/%d/%d", p.Program, p.When, p.Out, p.Err, p.Status, p.Times))
	}
	for _, h := range s.HTTP {
		parts = append(parts, fmt.Sprintf("%d:%s%v", h.Status, h.Body, h.Headers))
	}
	for _, x := range s.Sockets {
		parts = append(parts, fmt.Sprintf("%s/%t", x.Out, x.Close))
	}
	for _, g := range s.Given {
		parts = append(parts, fmt.Sprintf("%s%s%s", g.First, g.Data, g.Then))
	}
	return strings.Join(parts, " ")
}

func TestEachEditChangesOnlyItsInputAndNeverThePlans(t *testing.T) {
	usual, x := describe(legSpec()), suffix{"x"}
	first, file := []int{0}, Input{Class: File, File: legSpec().Given[0]}
	for _, c := range []struct {
		edit     Edit
		from, to string
	}{
		{Answer{Input{Stubs: first}, Reply{Change: x, Valid: true}}, "1e/0", "1xe/0"},
		{Answer{Input{Stubs: first}, Reply{Status: 3}}, "1e/0", "1/3"},
		{Answer{Input{Stubs: first, Shared: true, Asked: "q"}, Reply{Status: 3}}, "a(*)", "a(q)=1/3/0 a(*)"},
		{Answer{Input{Stubs: []int{1}}, Reply{Status: 3}}, "2/0/1", "2/3/1 b(tank)=2/3/0"},
		{Answer{Input{Class: HTTP, Stubs: first}, Reply{Status: 500}}, "200:3[]", "500:3[Content-Type: text/html]"},
		{Answer{Input{Class: HTTP, Stubs: first}, Reply{Change: x, Cut: true}}, "3[]", "3x[Content-Length: 1]"},
		{Answer{Input{Class: Socket, Stubs: first}, Reply{Change: x}}, "4/false", "4x/true"},
		{Answer{Input{Class: Socket, Stubs: first}, Reply{Change: x, Valid: true}}, "4/false", "4x/false"},
		{Answer{file, Reply{Change: x}}, "5[6]", "5x[6x]"},
		{Answer{file, Reply{Gone: true}}, "5[6]", "[]"},
		{LongerName{"tank"}, "b(tank)", "b(tank*)"},
		{SkipWaits{time.Hour}, "", ""},
		{Delays{Programs: []time.Duration{1, 1, 1}}, "", ""},
		{OlderFiles{time.Hour}, "", ""},
		{Variables{[]string{"A=2"}}, "", ""},
		{Warn{"a", "w"}, "1e/", "1ew/"},
		{Report{"/r"}, "5[6]", "5[6] []"},
		{ChangeFirst{x, []spec.Given{file.File}}, usual,
			"a(*)=1xe/0/0 b(tank)=2x/0/1 a(*)=1e/0/0 b(tank)=2/0/1 200:3x[] 200:3[] 4x/false 4/false 5x5[6]"},
	} {
		planned := legSpec()
		s := planned
		c.edit.Apply(&s)
		if got, want := describe(s), strings.Replace(usual, c.from, c.to, 1); got != want {
			t.Errorf("%+v gives\n%s, want\n%s", c.edit, got, want)
		}
		if reflect.DeepEqual(s, planned) || !reflect.DeepEqual(planned, legSpec()) {
			t.Errorf("%+v changed nothing, or changed the plan", c.edit)
		}
	}
}

func TestARunCountsOnlyIfItReachedTheEdit(t *testing.T) {
	second, usual := Answer{Input: Input{Stubs: []int{1}}}, UsualFirst{Programs: legSpec().Stubs}
	for _, c := range []struct {
		edits  []Edit
		called int
		want   bool
	}{
		{[]Edit{second}, 1, true},
		{[]Edit{second}, 0, false},
		{[]Edit{Answer{Input: Input{Stubs: []int{1}, Shared: true}}}, 0, true},
		{[]Edit{Answer{Input: Input{Stubs: []int{1}, Shared: true}}}, 1, false},
		{[]Edit{Answer{second.Input, Reply{Gone: true}}}, 0, true},
		{[]Edit{second, usual}, 1, false},
		{[]Edit{second, usual}, 3, true},
		{[]Edit{Answer{Input: Input{Class: HTTP, Stubs: []int{1}}}}, 1, false},
		{[]Edit{Sequence{Sequence: spec.Sequence{Injected: spec.Killed}}}, 0, false},
		{[]Edit{Sequence{Sequence: spec.Sequence{Injected: spec.NothingInjected}}}, 0, true},
	} {
		result := &spec.Result{Effects: spec.Effects{Calls: []spec.Call{{Stub: c.called}}}}
		if got := Reached(c.edits, result); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestCompilingReachesNoNetwork(t *testing.T) {
	s := legSpec()
	s.HostNetwork, s.Connect = true, []spec.Address{{Host: "h", Port: 1}}
	Compile{[]string{"perl", "-c"}}.Apply(&s)
	if s.ReachesOut() || !slices.Equal(s.Args, []string{"perl", "-c", spec.ScriptPath, "arg"}) {
		t.Errorf("got %+v", s)
	}
}
