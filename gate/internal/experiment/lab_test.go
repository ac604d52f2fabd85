package experiment_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	. "github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

type exclaimed struct{}

func (exclaimed) Of(data []byte) []byte { return append(slices.Clip(data), '!') }

func TestWhatEachEditSets(t *testing.T) {
	const second = time.Second
	headers := []spec.Header{
		{Name: "Content-Length", Value: "3"}, {Name: "Transfer-Encoding"}, {Name: "Content-Encoding"}, {Name: "ETag"},
	}
	start := func() spec.Spec {
		return spec.Spec{
			Args: []string{"/found/sh", spec.ScriptPath}, Timeout: 9 * second, RunFor: 7 * second, Runs: 3,
			Collect: []string{"/out"}, CollectWritten: 9, Clock: spec.Clock{Set: true, Start: 100},
			Disks: []spec.Disk{{Path: "/d"}, {Path: "/e"}},
			Stubs: []spec.Stub{{Delay: 1}, {Delay: 2}},
			HTTP: []spec.HTTPStub{{URL: "h/tank", Delay: 3, Body: []byte("abc"), Headers: slices.Clone(headers),
				Times: 1}},
			Sockets: []spec.SocketStub{{At: spec.Address{Network: "udp"}, Delay: 4}},
			Given:   []spec.Given{{Path: "/a", Age: 5}, {Path: "/b", From: "/sample", Size: 6}},
		}
	}
	type row struct {
		edit Edit
		want func(*spec.Spec)
	}
	web, socket := Input{Class: HTTP, Stubs: []int{0}, Shared: true, Asked: "h/x"}, Input{Class: Socket, Stubs: []int{0}}
	file := Input{Class: File, File: spec.Given{Path: "/b", From: "/sample", Size: 6, Data: []byte("read")}}
	// narrowed is the stub that is put first, for one request alone.
	narrowed := func(s *spec.Spec) *spec.HTTPStub {
		s.HTTP = append(start().HTTP, s.HTTP...)
		s.HTTP[0].URL, s.HTTP[0].Method, s.HTTP[0].Times = "h/x", "*", 0
		return &s.HTTP[0]
	}
	posted := web
	posted.Method = "POST"
	for _, c := range []row{
		{SetClock{time.Unix(0, 7)}, func(s *spec.Spec) { s.Clock.Start = 7 }},
		{Later{7}, func(s *spec.Spec) { s.Clock.Start = 107 }},
		{OlderFiles{7}, func(s *spec.Spec) { s.Given[0].Age, s.Given[1].Age = 12, 7 }},
		{Delays{[]time.Duration{10}, []time.Duration{20}, []time.Duration{30, 40}}, func(s *spec.Spec) {
			s.Stubs[0].Delay, s.HTTP[0].Delay, s.Sockets[0].Delay = 11, 23, 34
		}},
		{SkipWaits{7}, func(s *spec.Spec) {
			s.Stubs[0].Delay, s.Stubs[1].Delay, s.HTTP[0].Delay, s.Sockets[0].Delay, s.Clock.MaxWait = 0, 0, 0, 0, 7
		}},
		{Sequence{spec.Sequence{Point: 2}, 4}, func(s *spec.Spec) {
			s.Sequence.Point, s.Runs, s.Clock.Interval = 2, 4, 5*time.Minute
		}},
		{SetAge{"/a", 7}, func(s *spec.Spec) { s.Given[0].Age = 7 }},
		{SetSize{"/b", 7}, func(s *spec.Spec) { s.Given[1].Size = 7 }},
		{SetDisk{spec.Disk{Path: "/e", Size: 7}}, func(s *spec.Spec) { s.Disks[1].Size = 7 }},
		{KeepWritten{8}, func(*spec.Spec) {}},
		{WatchUses{}, func(s *spec.Spec) { s.Watch.Uses, s.Watch.Idle, s.CollectWritten = true, true, 4<<20 }},
		{WatchVisits{}, func(s *spec.Spec) { s.Watch.Visits = true }},
		{TimeLimit{second}, func(s *spec.Spec) { s.Timeout = second }},
		{TimeLimit{time.Hour}, func(*spec.Spec) {}},
		{Compile{[]string{"c"}}, func(s *spec.Spec) { s.Args[0], s.RunFor, s.Runs, s.Collect = "c", 0, 1, nil }},
		{Explore{}, func(s *spec.Spec) {
			s.Explore, s.Runs, s.Collect, s.Timeout, s.RunFor = true, 1, nil, 5*second, 5*second
		}},
		{Probe{[]string{"/bin/sh", "-c"}, "/bin/sh"}, func(s *spec.Spec) {
			s.Args[1], s.RunFor, s.Runs, s.Collect = "-c", 0, 1, nil
			s.Timeout, s.Limits = plan.DefaultLeg().Timeout, plan.DefaultLeg().Limits
		}},
		{Answer{posted, Reply{Gone: true}}, func(s *spec.Spec) {
			stub := narrowed(s)
			stub.Method, stub.Refused = "POST", true
		}},
		{Answer{web, Reply{Hangs: true}}, func(s *spec.Spec) { narrowed(s).Delay = 24 * time.Hour }},
		{Answer{web, Reply{Change: exclaimed{}, Valid: true}}, func(s *spec.Spec) {
			stub := narrowed(s)
			stub.Body, stub.Headers = []byte("abc!"), headers[1:]
		}},
		{Answer{web, Reply{Change: exclaimed{}, Cut: true}}, func(s *spec.Spec) {
			stub := narrowed(s)
			stub.Body, stub.Headers = []byte("abc!"), []spec.Header{headers[3], headers[0]}
		}},
		{Answer{socket, Reply{Gone: true}}, func(s *spec.Spec) { s.Sockets[0].Refused = true }},
		{Answer{socket, Reply{Hangs: true}}, func(s *spec.Spec) { s.Sockets[0].Delay = 24 * time.Hour }},
		{Answer{file, Reply{Denied: true}}, func(s *spec.Spec) { s.Given[1].Denied = true }},
		{Answer{file, Reply{Change: exclaimed{}}},
			func(s *spec.Spec) { s.Given[1] = spec.Given{Path: "/b", Data: []byte("read!")} }},
		{Answer{Input{Class: File, File: spec.Given{Path: "/c"}}, Reply{Gone: true}}, func(s *spec.Spec) {
			s.Given = append(s.Given, spec.Given{Path: "/c", Absent: true})
		}},
		{UsualFirst{HTTP: start().HTTP, Sockets: start().Sockets}, func(s *spec.Spec) {
			s.HTTP, s.Sockets = append(s.HTTP, s.HTTP...), append(s.Sockets, s.Sockets...)
			s.HTTP[0].First, s.Sockets[0].First = true, true
		}},
	} {
		got, want := start(), start()
		c.edit.Apply(&got)
		c.want(&want)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%#v gives\n%+v, want\n%+v", c.edit, got, want)
		}
	}
}

func TestAnEditRespectsWhatTheLegSets(t *testing.T) {
	s := spec.Spec{HostNetwork: true, Clock: spec.Clock{Interval: 7}, Args: []string{"/usr/bin/env", "sh"}}
	for _, edit := range []Edit{Later{1}, Sequence{}, WatchUses{}, Probe{[]string{"/bin/sh"}, "/bin/sh"}} {
		edit.Apply(&s)
	}
	if s.Clock != (spec.Clock{Interval: 7}) || s.Watch.Idle || s.Args[0] != "/bin/sh" {
		t.Errorf("got %+v", s)
	}
	s, before := spec.Spec{}, time.Now()
	Record{}.Apply(&s)
	if at := time.Unix(0, s.Clock.Start); !s.Record || !s.HostNetwork || !s.Clock.Set || !at.After(before) ||
		at.Nanosecond() != 0 || at.After(time.Now().Add(time.Second)) {
		t.Errorf("a recording has %+v", s)
	}
}

func TestARunReachesAnEditOfAnyClass(t *testing.T) {
	result := &spec.Result{Struck: true, Effects: spec.Effects{
		Requests: []spec.Request{{Stub: 2}}, Exchanges: []spec.Exchange{{Stub: 4}}, Uses: []spec.Use{{Path: "/a"}},
	}}
	usual := UsualFirst{HTTP: make([]spec.HTTPStub, 1), Sockets: make([]spec.SocketStub, 2)}
	stubs := func(class Class, places ...int) Edit { return Answer{Input: Input{Class: class, Stubs: places}} }
	file := func(path string) Input { return Input{Class: File, File: spec.Given{Path: path}} }
	for _, c := range []struct {
		edits []Edit
		want  bool
	}{
		{[]Edit{stubs(HTTP, 0, 2)}, true},
		{[]Edit{stubs(HTTP, 1), usual}, true},
		{[]Edit{usual, stubs(HTTP, 1)}, false},
		{[]Edit{stubs(Socket, 4)}, true},
		{[]Edit{stubs(Socket, 2)}, false},
		{[]Edit{stubs(Socket, 2), usual}, true},
		{[]Edit{stubs(Socket, 0), stubs(HTTP, 2)}, false},
		{[]Edit{Answer{Input: file("/a")}}, true},
		{[]Edit{Answer{Input: file("/b")}}, false},
		{[]Edit{Answer{file("/b"), Reply{Gone: true}}}, true},
		{[]Edit{Sequence{Sequence: spec.Sequence{Injected: spec.Killed}}}, true},
	} {
		if got := Reached(c.edits, result); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

// desk is a source that notes what it is asked for, and runs nothing.
type desk struct {
	evidence.Source
	asked  evidence.Request
	answer spec.Result
}

func (*desk) Level() spec.Level { return spec.Full }

func (d *desk) Result(_ context.Context, request evidence.Request) (*spec.Result, error) {
	d.asked = request
	return &d.answer, nil
}

// labFor returns a lab for a plan, and the experiment of its leg's own run.
func labFor(t *testing.T, text string) (*Lab, Experiment) {
	path := filepath.Join(sandbox.Resolve(t.TempDir()), "gate.toml")
	if err := os.WriteFile(path, []byte(text), 0o750); err != nil {
		t.Fatal(err)
	}
	p, err := plan.Load(path, vocabulary.All())
	if err != nil {
		t.Fatal(err)
	}
	reading := &lang.Reading{Path: path, Interpreter: lang.Interpreter{Path: "/bin/python3"}, Strings: []string{"/named"}}
	return &Lab{Plan: p, Secrets: redact.OfPlan(p), Source: &desk{}}, Experiment{
		Script: evidence.Script{Language: subject.Default(), Reading: reading}, Leg: &p.Legs[0], Name: "leg",
		Role: evidence.Role{Kind: evidence.Own},
	}
}

func TestThePlanReachesTheSandbox(t *testing.T) {
	accepts := func(s spec.Spec) any { return s.Accept }
	alarms := func(s spec.Spec) any { return s.Alarm != "" }
	for _, c := range []struct {
		plan string
		of   func(spec.Spec) any
		want string
	}{
		{"args = ['a']", func(s spec.Spec) any { return s.Args[len(s.Args)-1] + " " + s.Args[0] }, "a /bin/python3"},
		{"", func(s spec.Spec) any { return []any{s.Umask, s.HostNetwork, s.User, s.Writable} }, "[18 false <nil> []]"},
		{"network = 'host'", func(s spec.Spec) any { return s.HostNetwork }, "true"},
		{"timeout = 9\nruns = 3", func(s spec.Spec) any { return []any{s.Timeout, s.Runs} }, "[9s 3]"},
		{"live = '/l'\nwrites = ['/w/*']", func(s spec.Spec) any { return s.Writable }, "[/l /w]"},
		{"", accepts, "[0]"},
		{"stdout.format = 'nagios'", accepts, "[0 1 2]"},
		{"run_for = 1", accepts, "[]"},
		{"run_for = 1\nexit = 3", accepts, "[3]"},
		{"", alarms, "true"},
		{"severity.traceback = 'fail'", alarms, "true"},
		{"severity.traceback = 'warn'", alarms, "false"},
		{"file.'/o.db'.format = 'sqlite'", func(s spec.Spec) any {
			return s.Collect[0] == "/o.db" && slices.Contains(s.Collect, "/o.db-wal")
		}, "true"},
		{"env.API_TOKEN = 'x7Kq92mZp4Lw'", func(s spec.Spec) any { return s.Watch.Secrets }, "[x7Kq92mZp4Lw]"},
		{"env = {A = '1', TZ = 'UTC', PATH = '/bin', TMPDIR = '/t'}\n[[stub]]\nprogram = 'a'\nargs = []\nenv = {}",
			func(s spec.Spec) any { return s.Stubs[0].Inherits }, "[A]"},
	} {
		lab, e := labFor(t, c.plan)
		if got := fmt.Sprint(c.of(lab.Spec(e))); got != c.want {
			t.Errorf("%q gives %s, want %s", c.plan, got, c.want)
		}
	}
}

func TestAScriptRunsAsItWouldBeStarted(t *testing.T) {
	lab, e := labFor(t, "")
	script := e.Script.Reading.Path
	e.Script.Source = []byte{}
	s := lab.Spec(e.With(e.Role, Umask{1}).With(e.Role, Umask{2}, Record{}))
	if g := s.Given[0]; g.Path != script || *g.Mode&0o100 == 0 || s.Umask != 2 || !slices.Contains(s.Writable, "/named") {
		t.Errorf("got %+v", s)
	}
	e.Environment = environment.Lookup("systemd")
	e.Leg.Env = map[string]string{"PATH": "/nowhere:" + filepath.Dir(script), "A": filepath.Dir(script)}
	for searched, want := range map[string]string{"": "/bin/python3", "gate.toml": script, "other": "/usr/bin/env"} {
		e.Script.Reading.Searched = searched
		if got := lab.Spec(e).Args[0]; got != want {
			t.Errorf("%q is started by %s, want %s", searched, got, want)
		}
	}
}

func TestOnlyTheRunsThatAreJudgedWholeCollectEveryDataFile(t *testing.T) {
	lab, e := labFor(t, "")
	for _, c := range []struct {
		kind  evidence.RoleKind
		edits []Edit
		want  bool
	}{
		{evidence.Own, nil, true}, {evidence.Repeat, nil, true}, {evidence.Baseline, nil, false},
		{evidence.Healthy, []Edit{WatchUses{}}, true},
	} {
		_, err := lab.Run(t.Context(), e.With(evidence.Role{Kind: c.kind}, c.edits...))
		asked := lab.Source.(*desk).asked
		if err != nil || slices.Contains(asked.Spec.CollectSuffixes, ".log") != c.want || asked.Role.Kind != c.kind {
			t.Errorf("%+v: got %q, %v", c, asked.Spec.CollectSuffixes, err)
		}
	}
}

func TestAReportLeavesNoTrace(t *testing.T) {
	lab, e := labFor(t, "")
	run := func(paths ...string) (r spec.Result) {
		for _, path := range paths {
			r.Files = append(r.Files, spec.File{Real: path, Stream: spec.Stream{Data: []byte(path)}})
			r.Effects.Writes = append(r.Effects.Writes, spec.Write{Path: path})
			r.Effects.Uses = append(r.Effects.Uses, spec.Use{Path: path})
		}
		return r
	}
	source, want := lab.Source.(*desk), run("/out")
	source.answer, want.Earlier = run("/report", "/out"), []spec.Result{run("/out")}
	source.answer.Earlier = []spec.Result{run("/report", "/out")}
	o, err := lab.Run(t.Context(), e.With(e.Role, Report{"/report"}))
	if err != nil || string(o.Reports["/report"]) != "/report" || !reflect.DeepEqual(*o.Result, want) {
		t.Errorf("got %q in %+v, %v", o.Reports, o.Result, err)
	}
	if s := source.asked.Spec; !slices.Contains(s.Collect, "/report") || *s.Given[0].Mode != 0o666 {
		t.Errorf("it asked for %+v", s)
	}
}
