package judge

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

const crashed = "Traceback (most recent call last):\n  File \"c.py\", line 1, in <module>\n"

// row is a healthy leg that prints [1], with some changes, and the checks that must then not pass.
type row struct {
	name   string
	change func(*check.Leg, *check.Evidence, *spec.Result)
	want   string // such as "exit:fail data:unknown", in the order of the checks
}

func printed(stdout string) *spec.Result {
	return &spec.Result{Run: 1, Traced: true, Stdout: spec.Stream{Data: []byte(stdout)}}
}

func set(paths ...string) *pathset.Set {
	s := &pathset.Set{}
	for _, path := range paths {
		s.Add(path)
	}
	return s
}

func judgeRow(change func(*check.Leg, *check.Evidence, *spec.Result)) []check.Check {
	leg := check.Leg{
		Runs: 1, Language: subject.Default(), Dir: "/plan", Start: "/plan", Level: spec.Full,
		Live:   set("/plan/state/live"),
		Limits: spec.Limits{Output: 1 << 20, Disk: 1 << 20},
	}
	evidence := check.Evidence{Result: printed("[1]\n")}
	change(&leg, &evidence, evidence.Result)
	return Leg(leg, evidence).Checks
}

func runRows(t *testing.T, rows ...row) {
	t.Helper()
	for _, r := range rows {
		var got []string
		for _, c := range judgeRow(r.change) {
			// Most rows expect nothing of the data, to show what the other checks find by themselves.
			if c.ID == "data" && strings.HasPrefix(c.Detail, "nothing checks") && !strings.Contains(r.want, "data:"+string(c.Status)) {
				continue
			}
			if !slices.Contains(IDs(), c.ID) {
				t.Errorf("%s: the check %q is not in the table", r.name, c.ID)
			}
			if c.Status != check.Pass {
				got = append(got, c.ID+":"+string(c.Status))
			}
		}
		if strings.Join(got, " ") != r.want {
			t.Errorf("%s: got %q, want %q", r.name, got, r.want)
		}
	}
}

// expecting returns a change that sets what is expected of stdout, and what it holds.
func expecting(o plan.Output, stdout string) func(*check.Leg, *check.Evidence, *spec.Result) {
	return func(l *check.Leg, _ *check.Evidence, r *spec.Result) {
		o.Name = "stdout"
		l.Outputs, r.Stdout.Data = []plan.Output{o}, []byte(stdout)
	}
}

// writingFile returns a change that makes the leg write /plan/NAME, which the plan allows and names as an output.
func writingFile(name, content string, mode fs.FileMode, op spec.Op) func(*check.Leg, *check.Evidence, *spec.Result) {
	return func(l *check.Leg, _ *check.Evidence, r *spec.Result) {
		path := "/plan/" + name
		l.Outputs, l.Writes = []plan.Output{{Kind: plan.File, Name: name, Path: path, Contains: []string{"up"}}}, set(path)
		r.Files = []spec.File{
			{Path: path, Real: path, Exists: true, Mode: mode, Stream: spec.Stream{Data: []byte(content)}},
		}
		r.Effects.Writes = []spec.Write{{Path: path, Op: op}}
	}
}

func TestHowALegEnds(t *testing.T) {
	runRows(t, row{"healthy", func(*check.Leg, *check.Evidence, *spec.Result) {}, ""},
		row{"another exit", func(_ *check.Leg, _ *check.Evidence, r *spec.Result) { r.Exit = 3 }, "exit:fail"},
		row{"a stated exit", func(l *check.Leg, _ *check.Evidence, r *spec.Result) { l.Exit, r.Exit = []int{0, 3}, 3 }, ""},
		row{"a signal", func(_ *check.Leg, _ *check.Evidence, r *spec.Result) { r.Exit, r.Signal = -1, 11 }, "exit:fail"},
		row{"ended before run_for", func(l *check.Leg, _ *check.Evidence, _ *spec.Result) { l.RunFor = 1 }, "exit:fail"},
		row{"later runs skipped", func(l *check.Leg, _ *check.Evidence, _ *spec.Result) { l.Runs = 2 }, "exit:unknown"},
		row{"a timeout", func(l *check.Leg, _ *check.Evidence, r *spec.Result) {
			l.Outputs, r.Stopped = []plan.Output{{Name: "stdout", Lacks: []string{"x"}}}, spec.StopDeadline
		}, "exit:unknown deadline:fail traceback:unknown writes:unknown lacks:unknown"},
		row{"a swallowed crash", func(_ *check.Leg, _ *check.Evidence, r *spec.Result) {
			r.Stderr.Data = []byte(crashed + "KeyError: 1\n")
		}, "traceback:fail"}, row{
			"an orphan",
			func(_ *check.Leg, _ *check.Evidence, r *spec.Result) { r.Effects.Orphans = []string{"sleep"} },
			"orphans:unknown",
		}, row{"an unanswered stub", func(_ *check.Leg, _ *check.Evidence, r *spec.Result) {
			r.Effects.Calls = []spec.Call{{Program: "ctl", Stub: -1}}
		}, "stubs:fail"})
}

func TestOutputs(t *testing.T) {
	runRows(t, row{"contains", expecting(plan.Output{Contains: []string{"1", "2"}}, "[1]"), "contains:fail"},
		row{"lacks", expecting(plan.Output{Lacks: []string{"1", "2"}}, "[1]"), "lacks:fail"},
		row{"matches", expecting(plan.Output{Matches: []*regexp.Regexp{regexp.MustCompile("2")}}, "[1]"), "matches:fail"},
		row{"a missing golden file", expecting(plan.Output{Golden: "/plan/g"}, "[1]"), "golden:fail"},
		row{"bad data", expecting(plan.Output{Format: "json", Require: []string{"a"}}, "{"), "format:fail require:unknown"},
		row{"a lost key", expecting(plan.Output{Format: "json", Require: []string{"a"}}, `{"b": 1}`), "require:fail"},
		row{"no data", expecting(plan.Output{Format: "json"}, "[]"), "data:fail"},
		row{"no data, allowed", expecting(plan.Output{Format: "json", Empty: true}, "[]"), ""},
		row{"no data, guessed", expecting(plan.Output{}, "[]"), "data:unknown"},
		row{"silence", expecting(plan.Output{}, ""), "data:unknown"},
		row{"text that nothing checks", expecting(plan.Output{}, "hello"), "data:warn"},
		row{"colour in text", expecting(plan.Output{Format: "text"}, "\x1b[1mup"), "escapes:warn"},
		row{"a file", writingFile("out", "up", 0o664, spec.OpCreate), ""},
		row{"a file that anyone may write", writingFile("out", "up", 0o646, spec.OpCreate), "mode:warn"},
		row{"private metrics", writingFile("a.prom", "up 1\n", 0o600, spec.OpCreate), "mode:warn"}, row{
			"a file that it did not write",
			writingFile("out", "up", 0o644, spec.OpMetadata),
			"exists:fail contains:unknown",
		})
}

func TestWrites(t *testing.T) {
	writing := func(write spec.Write, allowed *pathset.Set) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(l *check.Leg, _ *check.Evidence, r *spec.Result) {
			l.Writes, r.Effects.Writes = allowed, []spec.Write{write}
		}
	}
	runRows(t, row{"anywhere", writing(spec.Write{Path: "/a", Op: spec.OpCreate}, nil), "writes:warn"},
		row{"outside `writes`", writing(spec.Write{Path: "/a", Op: spec.OpCreate}, set()), "writes:fail"},
		row{"live", writing(spec.Write{Path: "/plan/state/live/a", Op: spec.OpCreate}, nil), "writes:fail"}, row{
			"a live path's parent removed",
			writing(spec.Write{Path: "/plan/state", Op: spec.OpRemove}, nil),
			"writes:fail",
		}, row{
			"that parent renamed",
			writing(spec.Write{Path: "/plan/state", Op: spec.OpRename}, nil),
			"writes:fail",
		}, row{
			"that parent's mode",
			writing(spec.Write{Path: "/plan/state", Op: spec.OpMetadata}, nil),
			"writes:warn",
		}, row{
			"in place",
			writing(spec.Write{Path: "/a", Op: spec.OpModify, InPlace: true}, set("/a")),
			"atomic:warn",
		})
}

func TestBlame(t *testing.T) {
	failingAfter := func(exception string, effects spec.Effects) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(_ *check.Leg, _ *check.Evidence, r *spec.Result) {
			r.Exit, r.Stderr.Data, r.Effects = 1, []byte(crashed+exception), effects
		}
	}
	blocked := spec.Effects{Connects: []spec.Connect{{Address: "127.0.0.1:1", Blocked: true}}}
	hidden := spec.Effects{Obstacles: []spec.Obstacle{{Kind: spec.ObstacleHiddenPath, Path: "/dev/a b"}}}
	runRows(t,
		row{"a blocked connection", failingAfter("OSError: Network is unreachable", blocked),
			"exit:unknown traceback:unknown network:unknown"},
		row{"a bug after it", failingAfter("KeyError: 'timeout'", blocked), "exit:fail traceback:fail network:unknown"},
		row{
			"a hidden device",
			failingAfter("OSError: no '/dev/a b'", hidden),
			"exit:unknown traceback:unknown sandbox:unknown",
		},
		row{
			"a file that the host lacks too", failingAfter("OSError: [Errno 2] No such file or directory: '/dev/a'",
				hidden),
			"exit:fail traceback:fail sandbox:unknown",
		},
		row{"the same words with no obstacle", failingAfter("OSError: Network is unreachable", spec.Effects{}),
			"exit:fail traceback:fail"},
	)
}

func TestComparisonsWithOtherRuns(t *testing.T) {
	const two, one = "# TYPE a gauge\na 1\nb 1\n", "# TYPE a gauge\na 1\n"
	against := func(baseline, subject string) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(_ *check.Leg, e *check.Evidence, r *spec.Result) {
			e.Baseline, r.Stdout.Data = &check.Baseline{Result: printed(baseline)}, []byte(subject)
		}
	}
	broken := func(stderr string) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(l *check.Leg, e *check.Evidence, r *spec.Result) {
			trial := vary.Trial{What: "ctl failed"}
			l.Fault, e.Healthy = &vary.Fault{Kind: &vary.Kind{Name: "failing"},
				Trials: []vary.Trial{trial}}, printed(two)
			r.Stdout.Data, r.Stderr.Data, r.Effects.Calls = []byte(one), []byte(stderr), []spec.Call{
				{Program: "ctl"},
			}
		}
	}
	probed := func(answer string) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(l *check.Leg, e *check.Evidence, r *spec.Result) {
			l.Environment, e.Probe, r.Exit = environment.Lookup("ascii"), printed(answer), 1
			l.Claims = l.Environment.Claims(subject.Default(), nil)
		}
	}
	runRows(t,
		row{"a lost series", against(two, one), "baseline:fail"},
		row{"a new series", against(one, two), "baseline:warn"},
		row{"a broken baseline", against("", one), "baseline:unknown"},
		row{"a fault in silence", broken(""), "faults:warn"},
		row{"a fault that is reported", broken("ctl failed"), ""},
		row{"a true environment", probed("encoding=ascii"), "exit:fail"},
		row{"a false environment", probed("encoding=utf-8"), "exit:unknown under:unknown"},
		row{"unstable", func(l *check.Leg, e *check.Evidence, _ *spec.Result) {
			l.Outputs = []plan.Output{{Name: "stdout", Stable: true}}
			e.Variants = []check.Variant{{Cause: vary.HashSeed, Result: printed("[1]\n")}, {Cause: vary.TimeZone, Result: printed("[2]\n")}}
		}, "stable:fail"},
	)
}

func TestSeverityAndStrict(t *testing.T) {
	orphaned := func(severity string, strict bool) func(*check.Leg, *check.Evidence, *spec.Result) {
		return func(l *check.Leg, _ *check.Evidence, r *spec.Result) {
			l.Severity, l.Strict, r.Effects.Orphans = map[string]string{"orphans": severity}, strict, []string{"sleep"}
		}
	}
	runRows(t,
		row{"off", orphaned("off", true), ""},
		row{"fail", orphaned("fail", false), "orphans:fail"},
		row{"warn, under --strict", orphaned("warn", true), "orphans:fail"},
	)
}
