package vary

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestAListNamesAFaultByItsKindAndItsInputOrSource(t *testing.T) {
	f := &Fault{Input: "ctl list", Source: "ctl", Kind: &Kind{Name: "silent"}}
	for entry, want := range map[string]bool{
		"ctl list silent":  true,
		"ctl silent":       true,
		"ctl list failing": false,
		"ctl failing":      false,
		"ctl show silent":  false,
		"ctl2 silent":      false,
		"ct silent":        false,
		"ctl":              false,
	} {
		if got := f.IsIn([]string{"other garbled", entry}); got != want {
			t.Errorf("%q names %q: %v, want %v", entry, f.Name(), got, want)
		}
	}
}

// everyInput is a healthy run with one input of each class, and a state file.
func everyInput() *Healthy {
	same, data := func(text string) string { return text }, []byte("tank 7 0.5 2026-03-05\npool 8 1.5 2026-03-06\n")
	given, at := []spec.Given{{Path: "/data", Data: data}}, spec.Address{Network: "tcp", Host: "h", Port: 80}
	result := &spec.Result{
		Stdout: spec.Stream{Data: []byte("tank 7\n")}, Files: []spec.File{{Stream: spec.Stream{Data: data}}},
		InjectionPoints: []spec.InjectionPoint{spec.BeforeChange},
		Effects: spec.Effects{
			Calls:     []spec.Call{{Program: "ctl", Locale: "LANG=C.UTF-8"}},
			Requests:  []spec.Request{{Method: "GET", URL: "http://h/"}},
			Exchanges: []spec.Exchange{{Address: "h:1"}},
			Uses:      []spec.Use{{Path: "/data", Read: true}, {Path: "/state", Read: true, Wrote: true}},
		},
	}
	return &Healthy{
		Spec: spec.Spec{
			Stubs:   []spec.Stub{{Program: "ctl", When: "*", Out: data}},
			HTTP:    []spec.HTTPStub{{URL: "http://h/", At: at, Status: 200, Body: []byte(`{"n": 1, "list": [1]}`)}},
			Sockets: []spec.SocketStub{{At: spec.Address{Network: "tcp", Host: "h", Port: 1}, Out: []byte("$1\r\n7\r\n")}},
			Given:   given,
		},
		Given: given, Result: result, Again: result, Control: result, Kinds: FaultKinds(),
		Show: same, MaskOwn: same, MaskTheirs: same,
	}
}

func TestEachInputGetsTheKindsThatItsSourceCouldHave(t *testing.T) {
	got := map[string]string{}
	for _, f := range Faults(everyInput()) {
		got[f.Input] = strings.TrimSpace(got[f.Input] + " " + f.Kind.Name)
	}
	want := map[string]string{
		"ctl":       "failing silent garbled missing truncated hanging zero huge quotes decimal-comma leap-day",
		"http://h/": "failing garbled refused unauthorized truncated hanging zero huge null empty-list",
		"h:1":       "failing garbled refused unauthorized truncated hanging zero huge",
		"/data":     "silent missing denied truncated zero huge quotes leap-day",
		"writes":    "disk-full",
		"state":     "killed state-empty overlap counter-reset clock-back same-instant",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEditsAreData(t *testing.T) {
	// No two functions are deeply equal, so this fails if any edit holds one.
	again := Faults(everyInput())
	for i, f := range Faults(everyInput()) {
		other := again[i]
		if !reflect.DeepEqual(slices.Concat(f.Trials, f.Changed, f.Varied, f.Gone),
			slices.Concat(other.Trials, other.Changed, other.Varied, other.Gone)) {
			t.Errorf("the trials of %s are not plain data", f.Name())
		}
	}
}

func TestWhatABrokenInputAnswers(t *testing.T) {
	specs := map[string]spec.Spec{}
	for _, f := range Faults(everyInput()) {
		s := everyInput().Spec
		for _, edit := range f.Trials[0].Edits {
			edit.Apply(&s)
		}
		specs[f.Name()] = s
	}
	for name, holds := range map[string]func(s spec.Spec) bool{
		"ctl failing":            func(s spec.Spec) bool { return s.Stubs[0].Status == 1 && len(s.Stubs[0].Out) == 0 },
		"ctl silent":             func(s spec.Spec) bool { return s.Stubs[0].Status == 0 && len(s.Stubs[0].Out) == 0 },
		"ctl garbled":            func(s spec.Spec) bool { return s.Stubs[0].Status == 0 && string(s.Stubs[0].Out) == garbage },
		"ctl missing":            func(s spec.Spec) bool { return s.Stubs[0].Missing },
		"ctl hanging":            func(s spec.Spec) bool { return s.Stubs[0].Delay > MaxWait && s.Clock.MaxWait == MaxWait },
		"http://h/ failing":      func(s spec.Spec) bool { return s.HTTP[0].Status == 500 },
		"http://h/ unauthorized": func(s spec.Spec) bool { return s.HTTP[0].Status == 401 },
		"http://h/ refused":      func(s spec.Spec) bool { return s.HTTP[0].Refused },
		"h:1 failing":            func(s spec.Spec) bool { return string(s.Sockets[0].Out) == "-ERR internal error\r\n" },
		"/data denied":           func(s spec.Spec) bool { return s.Given[0].Denied },
		"/data missing":          func(s spec.Spec) bool { return s.Given[0].Absent },
		"writes disk-full":       func(s spec.Spec) bool { return s.Runs == 2 && s.Sequence.Injected == spec.FullDisk },
		"state state-empty":      func(s spec.Spec) bool { return s.Runs == 4 && s.Sequence.Paths[0] == "/state" },
		"state counter-reset":    func(s spec.Spec) bool { return s.Stubs[0].First && string(s.Stubs[0].Out[:8]) == "tank 70 " },
		"state clock-back":       func(s spec.Spec) bool { return string(s.Given[0].First[:7]) == "tank 3 " },
	} {
		if !holds(specs[name]) {
			t.Errorf("%s gives %+v", name, specs[name])
		}
	}
}
