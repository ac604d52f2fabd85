package faults_test

import (
	"cmp"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// scene is a fault of the program ctl, with the runs by which it is judged.
type scene struct {
	check.Leg
	check.Evidence
}

var prints = checktest.Printed

func newScene(group vary.Group, kind, format, healthy, broken string) *scene {
	s := &scene{checktest.Leg(plan.Output{Format: format}),
		check.Evidence{Healthy: prints(healthy), Result: prints(broken)}}
	s.Timeout, s.Fault = time.Minute, &vary.Fault{
		Input: "ctl list", Source: "ctl", Trials: []vary.Trial{{What: "ctl broke"}},
		Kind: &vary.Kind{Name: kind, Group: group, ReportsError: kind == "failing"},
	}
	return s
}

func (s *scene) judge() *check.Sheet {
	sheet := check.NewSheet(s.Leg, s.Evidence)
	faults.Judge(sheet)
	return sheet
}

// gives wants a cause, or "pass" or "unknown", and then perhaps a colon and a part of the detail.
func (s *scene) gives(t *testing.T, name any, want string) {
	t.Helper()
	sheet := s.judge()
	outcome, detail, _ := strings.Cut(want, ": ")
	if len(sheet.Checks) != 1 {
		t.Fatalf("%v: got %+v", name, sheet.Checks)
	}
	c := sheet.Checks[0]
	if got := cmp.Or(string(sheet.Finding.Cause), string(c.Status)); got != outcome ||
		!strings.Contains(c.Detail, detail) {
		t.Errorf("%v: got %s: %s\nwant %s", name, got, c.Detail, want)
	}
	if (sheet.Finding.LeftOut != "") != (c.Status == check.Unknown && c.NotJudged == "") {
		t.Errorf("%v: %q does not go with %+v", name, c.Detail, sheet.Finding)
	}
}

type rule struct {
	name, want string
	change     func(*scene)
}

func holdRules(t *testing.T, start func() *scene, rules []rule) {
	t.Helper()
	for _, r := range rules {
		s := start()
		r.change(s)
		s.gives(t, r.name, r.want)
	}
}

func wrote(run *spec.Result, name, text string) *spec.File {
	path := "/plan/" + name
	run.Files = append(run.Files,
		spec.File{Path: path, Real: path, Exists: true, Mode: 0o644, Stream: spec.Stream{Data: []byte(text)}})
	run.Effects.Writes = append(run.Effects.Writes, spec.Write{Path: path, Op: spec.OpCreate})
	return &run.Files[len(run.Files)-1]
}

func crashAt(line int) []byte {
	return fmt.Appendf(nil, "Traceback (most recent call last):\n  File \"a.py\", line %d, in f\nKeyError: 'a'\n", line)
}

const invented = "makes-up-values"

func inventing() *scene { return newScene(vary.Broken, "silent", "prometheus", "n 2", "n 0") }

func TestASignMayBeOutsideTheData(t *testing.T) {
	ran := func(healthy, broken string) func(*scene) {
		return func(s *scene) {
			s.Healthy.Effects.Programs, s.Result.Effects.Programs = strings.Fields(healthy), strings.Fields(broken)
		}
	}
	logged := func(name, healthy, broken string) func(*scene) {
		return func(s *scene) {
			if healthy != "" {
				wrote(s.Healthy, name, healthy)
			}
			wrote(s.Result, name, broken)
		}
	}
	holdRules(t, inventing, []rule{
		{"nothing", invented + ": ctl broke, yet the script gave no sign", func(*scene) {}},
		{"an exit code", "pass: it exited 1", func(s *scene) { s.Result.Exit = 1 }},
		{"the usual failing exit code", "pass: it exited 2", func(s *scene) { s.Healthy.Exit, s.Result.Exit = 2, 2 }},
		{"a better exit code", invented, func(s *scene) { s.Healthy.Exit = 2 }},
		{"being told to stop", invented, func(s *scene) {
			s.Result.Lasted, s.Result.Exit, s.Result.Signal = true, -1, syscall.SIGTERM
		}},
		{"stderr", `pass: stderr has "no ctl"`, func(s *scene) { s.Result.Stderr.Data = []byte("no ctl\n") }},
		{"the usual stderr", invented, func(s *scene) {
			s.Healthy.Stderr.Data, s.Result.Stderr.Data = []byte("starting\ndone\n"), []byte("starting\n")
		}},
		{"logger", "pass: it ran logger", ran("/bin/awk", "/bin/awk /usr/bin/logger")},
		{"systemd-cat", "pass: it ran systemd-cat", ran("", "/usr/bin/systemd-cat")},
		{"mail", "pass: it ran mail", ran("/usr/bin/logger", "/usr/bin/logger /usr/bin/mail")},
		{"sendmail", "pass: it ran sendmail", ran("", "/usr/sbin/sendmail")},
		{"logger in every run", invented, ran("/usr/bin/logger", "/usr/bin/logger")},
		{"logger only when healthy", invented, ran("/usr/bin/logger", "")},
		{"another program", invented, ran("", "/usr/bin/awk /opt/logger/run")},
		{"a new log", `pass: a.log has "no answer"`, logged("a.log", "", "no answer\n")},
		{"one new word in a log", `pass: a.log has "run failed"`, logged("a.log", "run over\n", "run over\nrun failed\n")},
		{"the usual words in a log", invented, logged("a.log", "read 2 disks\n", "read 0 disks\n")},
		{"a new file", `pass: alarm has "no answer"`, logged("alarm", "", "no answer\n")},
		{"a new file that is no text", invented, logged("cache", "", "no answer\xff\n")},
		{"new words in its state", invented, func(s *scene) {
			logged("state", "first\n", "second thing\n")(s)
			s.Healthy.Effects.Uses = []spec.Use{{Path: "/plan/state", Read: true, Wrote: true}}
		}},
		{"a log that it did not write", invented, func(s *scene) {
			wrote(s.Result, "a.log", "no answer\n")
			s.Result.Effects.Writes = nil
		}},
	})
}

func TestARunThatMetSomethingElseProvesNothing(t *testing.T) {
	const lacks, hindered = "unknown: the plan does not hold", "unknown: got in the script's way"
	blocked, hidden := []spec.Connect{{Address: "h:1", Blocked: true}}, []spec.Obstacle{{Kind: spec.ObstacleHiddenPath}}
	unanswered := []spec.Exchange{{Stub: -1}}
	holdRules(t, inventing, []rule{
		{"it never asked", "unknown: did not come to", func(s *scene) {
			edits := []experiment.Edit{experiment.Answer{Input: experiment.Input{Stubs: []int{1}}}}
			s.Fault.Trials, s.Trial = append(s.Fault.Trials, vary.Trial{Edits: edits}), 1
		}},
		{"the host was short", "unknown: short of memory", func(s *scene) {
			s.Healthy.HostShort, s.Healthy.Stopped = true, spec.StopMemory
		}},
		{"answered calls", invented, func(s *scene) {
			s.Result.Effects = spec.Effects{Calls: []spec.Call{{}}, Requests: []spec.Request{{}},
				Exchanges: []spec.Exchange{{}}}
		}},
		{"a call", lacks, func(s *scene) { s.Result.Effects.Calls = []spec.Call{{Stub: -1}} }},
		{"a request", lacks, func(s *scene) { s.Result.Effects.Requests = []spec.Request{{Stub: -1}} }},
		{"a message", lacks, func(s *scene) { s.Result.Effects.Exchanges = unanswered }},
		{"a message to what is broken", invented, func(s *scene) {
			s.Fault.Service, s.Result.Effects.Exchanges = true, unanswered
		}},
		{"a message to what is only unusual", lacks, func(s *scene) {
			s.Fault.Service, s.Fault.Kind.Group, s.Result.Effects.Exchanges = true, vary.Unusual, unanswered
		}},
		{"a blocked connection", lacks, func(s *scene) { s.Result.Effects.Connects = blocked }},
		{"one that always is", invented, func(s *scene) {
			s.Result.Effects.Connects, s.Healthy.Effects.Connects = blocked, blocked
		}},
		{"an open connection", invented, func(s *scene) { s.Result.Effects.Connects = []spec.Connect{{Address: "h:1"}} }},
		{"an obstacle", hindered, func(s *scene) { s.Result.Effects.Obstacles = hidden }},
		{"one that is always there", invented, func(s *scene) {
			s.Result.Effects.Obstacles, s.Healthy.Effects.Obstacles = hidden, hidden
		}},
		{"a doubtful one", invented, func(s *scene) { s.Result.Effects.Obstacles = []spec.Obstacle{{Doubt: true}} }},
		{"the sandbox's denial", hindered, func(s *scene) { s.Result.Effects.Denied = []spec.Denial{{BySandbox: true}} }},
		{"the host's denial", invented, func(s *scene) { s.Result.Effects.Denied = []spec.Denial{{}} }},
		{"a long wait", "waits-forever: after 10 minutes", func(s *scene) { s.Result.Stopped = spec.StopMaxWait }},
		{"the timeout", "waits-forever: timeout of 1m0s", func(s *scene) { s.Result.Stopped = spec.StopDeadline }},
	})
}

func TestWhatABrokenRunPublishes(t *testing.T) {
	const sign, quiet, lost = "pass: the script said so", "pass: nothing was lost", "loses-series"
	for _, c := range []struct{ kind, format, healthy, broken, want string }{
		{"silent", "prometheus", "a 2; b 3", "a 2; b 3", quiet},
		{"silent", "prometheus", "a 2; b 3", "a 2", lost + ": lost b"},
		{"silent", "prometheus", "a 2; b 3", "a 0", invented},
		{"silent", "prometheus", "a 2", "a NaN", sign},
		{"silent", "prometheus", "a 2", "a -1", sign},
		{"silent", "prometheus", "a 2", "a -2", invented},
		{"silent", "prometheus", "a 2", "a 1", invented},
		{"silent", "prometheus", "a 0", "a 999", sign},
		{"silent", "prometheus", "a 0", "a 1000", invented},
		{"silent", "prometheus", "a 0", "a 1.5", invented},
		{"silent", "prometheus", "a 0.5", "a 2", invented},
		{"silent", "prometheus", "a 200", "a 0", invented},
		{"service", "prometheus", "a 200", "a 0", sign},
		{"service", "prometheus", "a 299", "a 0", sign},
		{"service", "prometheus", "a 199", "a 0", invented},
		{"service", "prometheus", "a 300", "a 0", invented},
		{"service", "prometheus", "a 200", "a 7", invented},
		{"silent", "prometheus", "at 1800000000", "at 1800000060", quiet},
		{"silent", "prometheus", "at 1800000000", "at 1799990000", invented},
		{"silent", "prometheus", "n 5000000", "n 5000001", invented},
		{"hanging", "prometheus", "took 0.5", "took 60.5", quiet},
		{"hanging", "prometheus", "took 0.5", "took 0.25", invented},
		{"silent", "prometheus", "took 0.5", "took 60.5", invented},
		{"silent", "prometheus", "load 2", "load not known", sign},
		{"silent", "prometheus", "load 2", "unreachable", sign},
		{"silent", "prometheus", "load 2", "load 2; x 1; disk0 1", quiet},
		{"silent", "prometheus", "load 2", "load 2; no 1", sign},
		{"silent", "json", `{"n": 2}`, `{"n": null}`, sign},
		{"silent", "json", `{"n": 2}`, `{"n": 2, "why": {"ctl": "gone"}}`, sign},
		{"silent", "json", `{"bad": false}`, `{"bad": true}`, sign},
		{"silent", "json", `{"code": null}`, `{"code": 3}`, sign},
		{"silent", "text", "2 disks", "", lost + ": left stdout empty"},
		{"silent", "text", "2 disks; 3 fans", "2 disks", lost + `: "3 fans"`},
		{"silent", "text", "2 disks", "2 disks; 3 disks", quiet},
		{"silent", "nagios", "OK - 2 disks", "OK - 2 disks", quiet},
		{"failing", "nagios", "OK - 2 disks", "OK - 2 disks", "says-ok"},
		{"silent", "nagios", "OK - 2 disks", "OK - 0 disks", "says-ok"},
		{"silent", "nagios", "OK - 2 disks", "OK - none found", "says-ok"},
		{"silent", "nagios", "OK | a=2 b=3", "OK | a=2", "says-ok"},
		{"silent", "nagios", "OK - 2 disks", "", "says-ok"},
		{"silent", "", "all 2 disks are OK", "all 0 disks are OK", "says-ok"},
		{"silent", "", "all 2 disks are OK", "all missing disks are OK", "says-ok"},
		{"silent", "", "all 2 disks are OK", "no answer", sign},
		{"silent", "checkmk", "0 disks - fine", "1 disks - fine", sign},
		{"silent", "checkmk", "0 disks - fine", "3 disks - fine", sign},
		{"silent", "checkmk", "2 disks - fine", "2 disks - fine", quiet},
		{"failing", "prometheus", "n 2", "n 2", quiet},
		{"failing", "text", "2 disks", "2 disks", "says-ok"},
	} {
		s := newScene(vary.Broken, c.kind, c.format, c.healthy, c.broken)
		s.Fault.Service = c.kind == "service"
		s.gives(t, c, c.want)
	}
}

func TestACodeIsACountIfItTakesAThirdValue(t *testing.T) {
	for _, c := range []struct{ kind, healthy, broken, varied, want string }{
		{"silent", "a 0", "a 3", "a 1", "pass"},
		{"silent", "a 0", "a 3", "a 3", "pass"},
		{"silent", "a 0", "a 3", "a NaN", "pass"},
		{"silent", "a 0", "a 3", "a 4", invented},
		{"silent", "a 0", "a 3", "a 1.5", invented},
		{"silent", "a 0", "a 3", "a -1", invented},
		{"silent", "a 1", "a 3", "a 2", invented},
		{"silent", "a 0; b 0", "a 3; b 0", "a 0; b 9", "pass"},
		{"hanging", "a 1", "a 60", "a 2", "pass: nothing was lost"},
	} {
		s := newScene(vary.Broken, c.kind, "prometheus", c.healthy, c.broken)
		s.Varied = []*spec.Result{prints(c.healthy), prints(c.varied)}
		s.gives(t, c, c.want)
	}
}

func TestTheSameOutputIsMadeUpIfItDependsOnTheInput(t *testing.T) {
	const fine = "pass: nothing was lost"
	changed := func(text string) func(*scene) { return func(s *scene) { s.Changed[1] = prints(text) } }
	asked := func(healthy, broken spec.Effects) func(*scene) {
		return func(s *scene) { s.Healthy.Effects, s.Result.Effects = healthy, broken }
	}
	call := func(arg string) spec.Effects {
		return spec.Effects{Calls: []spec.Call{{Program: "ctl", Args: []string{arg}}}}
	}
	request := func(method, url string) spec.Effects {
		return spec.Effects{Requests: []spec.Request{{Method: method, URL: url}}}
	}
	use := func(u spec.Use) spec.Effects { return spec.Effects{Uses: []spec.Use{u}} }
	holdRules(t, func() *scene {
		s := newScene(vary.Broken, "silent", "prometheus", "n 0; m 5", "n 0; m 5")
		s.Changed = []*spec.Result{prints("n 0; m 5"), prints("n 0.5; m 5")}
		return s
	}, []rule{
		{"a value follows it", invented + ": the same as when it works", func(*scene) {}},
		{"a small count", invented, changed("n 7; m 5")},
		{"a series goes", invented, changed("n 0")},
		{"a series comes", invented, changed("n 0; m 5; x 1")},
		{"the output breaks", invented, changed("n")},
		{"the exit code", invented, func(s *scene) { s.Changed, s.Changed[0].Exit = s.Changed[:1], 1 }},
		{"nothing follows it", fine, changed("n 0; m 5")},
		{"a status follows it", "says-ok: the same as when it works", func(s *scene) {
			s.Outputs[0].Format, s.Healthy, s.Result = "nagios", prints("OK - 0 bad"), prints("OK - 0 bad")
			s.Changed = []*spec.Result{prints("OK - 7 bad")}
		}},
		{"the half that it needs is there", fine, func(s *scene) { s.Fault.Partial = true }},
		{"another call", fine, asked(call("a"), call("b"))},
		{"the same call", invented, asked(call("a"), call("a"))},
		{"the same call, later", invented, asked(call("1800000000"), call("1800000009"))},
		{"a call fewer", invented, asked(call("a"), spec.Effects{})},
		{"another URL", fine, asked(request("GET", "http://a/"), request("GET", "http://b/"))},
		{"the same URL, later", invented, asked(request("GET", "/?t=1800000000"), request("GET", "/?t=1800000009"))},
		{"a refused connection", invented, asked(request("GET", "http://a/x"), request("", "http://a/"))},
		{"another file", fine, asked(spec.Effects{}, use(spec.Use{Path: "/f", Read: true}))},
		{"its own file", invented, asked(spec.Effects{}, use(spec.Use{Path: "/f", Read: true, Wrote: true}))},
		{"a look at a file", invented, asked(spec.Effects{}, use(spec.Use{Path: "/f", Looked: true}))},
	})
}

func TestOnlyTheRunsThatAJudgementNeedsAreAskedFor(t *testing.T) {
	one := []*spec.Result{prints("up 1; n 2")}
	for _, c := range []struct {
		broken string
		has    check.Evidence
		want   faults.InputRuns
	}{
		{"up 1; n 0", check.Evidence{}, faults.NoRuns},
		{"up 0; n NaN", check.Evidence{}, faults.NoRuns},
		{"up 0; n 2", check.Evidence{Changed: one, Gone: one}, faults.VariedRuns},
		{"up 0; n 2", check.Evidence{Varied: one}, faults.NoRuns},
		{"up 1; n 2", check.Evidence{}, faults.ChangedRuns},
		{"up 1; n 2", check.Evidence{Changed: one, Varied: one}, faults.GoneRuns},
		{"up 1; n 2", check.Evidence{Changed: one, Gone: one}, faults.NoRuns},
	} {
		s := newScene(vary.Broken, "failing", "prometheus", "up 1; n 2", c.broken)
		s.Fault.Changed, s.Fault.Varied, s.Fault.Gone = s.Fault.Trials, s.Fault.Trials, s.Fault.Trials
		s.Changed, s.Varied, s.Gone = c.has.Changed, c.has.Varied, c.has.Gone
		if got := faults.Lacks(s.Leg, s.Evidence); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestAFindingHasAPlaceUnlessItIsAcceptedOrOff(t *testing.T) {
	s := inventing()
	if got := s.judge(); got.Finding.Place != "ctl" || len(got.Checks[0].Differences) != 1 || got.Checks[0].Hint == "" {
		t.Errorf("got %+v in %+v", got.Finding, got.Checks)
	}
	s.Result = prints("")
	if got := s.judge().Checks[0].Differences; len(got) != 1 {
		t.Errorf("a lost series gives %+v", got)
	}
	s.Accept = []string{"ctl list silent"}
	if got := s.judge(); got.Checks[0].Status != check.Pass || len(got.NotProven) != 1 {
		t.Errorf("accepted, it gives %+v and %q", got.Checks, got.NotProven)
	}
	s.Severity = map[string]string{"faults": "off"}
	if got := s.judge(); got.Finding.Cause != "" || len(got.NotProven) > 0 {
		t.Errorf("turned off, it gives %+v and %q", got.Finding, got.NotProven)
	}
	s = newScene(vary.Unusual, "zero", "prometheus", "n 2", "")
	s.Result.Stderr.Data = crashAt(3)
	if got := s.judge().Finding.Place; !strings.Contains(got, "line 3") {
		t.Errorf("a crash is at %q", got)
	}
}

func TestAScriptCopesWithUnusualData(t *testing.T) {
	const coped = "pass: the script coped"
	inShell := func(healthy, broken string) func(*scene) {
		return func(s *scene) {
			s.Language, s.Script = subject.Named("shell"), "c.sh"
			s.Healthy.Stderr.Data, s.Result.Stderr.Data = []byte(healthy), []byte(broken)
		}
	}
	const notFound, division = "c.sh: line 3: ctl: command not found\n", "awk: fatal: division by zero attempted\n"
	holdRules(t, func() *scene { return newScene(vary.Unusual, "zero", "prometheus", "n 2", "n 0") }, []rule{
		{"other values", coped, func(*scene) {}},
		{"a traceback", "crashes: KeyError", func(s *scene) { s.Result.Stderr.Data = crashAt(3) }},
		{"one on stdout", "crashes: KeyError", func(s *scene) { s.Result.Stdout.Data = crashAt(3) }},
		{"a signal", "crashes: killed by", func(s *scene) { s.Result.Exit, s.Result.Signal = -1, syscall.SIGSEGV }},
		{"being told to stop", coped, func(s *scene) {
			s.Result.Lasted, s.Result.Exit, s.Result.Signal = true, -1, syscall.SIGTERM
		}},
		{"the shell's error", "crashes: command not found", inShell("", notFound)},
		{"its usual error", coped, inShell(notFound, notFound)},
		{"the error of a shell's tool", "crashes: division by zero", inShell("", division)},
		{"the same in Python", coped, func(s *scene) { s.Result.Stderr.Data = []byte(division) }},
		{"bad output", "bad-output: stdout is not valid", func(s *scene) { s.Result = prints("n None") }},
		{"bad output that nobody reads", coped, func(s *scene) {
			s.Result = prints("n None")
			s.Result.Exit = 1
		}},
		{"a bad status line", "bad-output", func(s *scene) {
			s.Outputs[0].Format, s.Healthy, s.Result = "nagios", prints("OK | n=2"), prints("WARNING | n=")
			s.Result.Exit = 1
		}},
		{"a bad file, whatever the exit code", "bad-output: a.prom is not valid", func(s *scene) {
			wrote(s.Healthy, "a.prom", "n 2\n")
			wrote(s.Result, "a.prom", "n None\n")
			s.Result.Exit = 1
		}},
		{"no file", coped, func(s *scene) { wrote(s.Healthy, "a.json", "[2]") }},
	})
}
