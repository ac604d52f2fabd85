package blame_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/blame"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

func after(checks ...check.Check) func(*check.Sheet) {
	return func(s *check.Sheet) {
		s.Checks = slices.Clone(checks)
		blame.Sandbox(s)
		blame.Settle(s)
	}
}

func TestWhoseFailureItIs(t *testing.T) {
	const excused, blamed = "exit:unknown sandbox:unknown | the sandbox may be the cause",
		"exit:fail sandbox:unknown | note that"
	const noFile = "FileNotFoundError: [Errno 2] No such file or directory: 'x'"
	met := func(o spec.Obstacle, exception string, more ...func(*Case)) func(*Case) {
		return func(c *Case) {
			c.Result.Exit, c.Result.Effects.Obstacles = 1, []spec.Obstacle{o}
			if exception != "" {
				c.Complains(Traceback + exception)
			}
			for _, change := range more {
				change(c)
			}
		}
	}
	untraced := func(level spec.Level, exit int, stderr string) func(*Case) {
		return func(c *Case) {
			c.Level, c.Result.Traced, c.Result.Exit = level, false, exit
			c.Complains(stderr)
		}
	}
	denied := func(bySandbox bool) func(*Case) {
		return func(c *Case) { c.Result.Effects.Denied = []spec.Denial{{BySandbox: bySandbox}} }
	}
	hidden := spec.Obstacle{Kind: spec.ObstacleHiddenPath, Path: "/dev/y"}
	doubt := spec.Obstacle{Kind: spec.ObstacleHiddenPath, Path: "/dev/y", Doubt: true}
	exit := check.Check{ID: "exit", Status: check.Fail}
	Hold(t, after(exit),
		Is("no obstacle", "exit:fail", func(c *Case) { c.Result.Exit = 1 }),
		Is("an obstacle", excused, met(hidden, "")),
		Is("a doubtful one", excused, met(doubt, "")),
		Is("a bug", blamed, met(hidden, "KeyError: 1")),
		Is("a bug after a child was hindered", excused,
			met(hidden, "KeyError: 1", func(c *Case) { c.Result.Effects.ChildHindered = true })),
		Is("a bug after another answer", excused, met(spec.Obstacle{Kind: spec.ObstacleOtherAnswer}, "KeyError: 1")),
		Is("a file that the host lacks", blamed, met(hidden, noFile, denied(false))),
		Is("one that is hidden", excused, met(spec.Obstacle{Kind: spec.ObstacleHiddenPath, Path: "/dev/x"}, noFile)),
		Is("one that it could not make", excused, met(hidden, noFile, denied(true))),
		Is("a bug at a cap", "exit:unknown sandbox:unknown | stopped at a cap", func(c *Case) {
			c.Result.Stopped = spec.StopOutput
			c.Complains(Traceback + "KeyError: 1")
		}),
		Is("the host was short", "exit:unknown sandbox:unknown | since the host was short of memory", func(c *Case) {
			c.Result.Stopped, c.Result.HostShort = spec.StopMemory, true
		}),
		Is("no tracer", excused, untraced(spec.Full, 1, "")),
		Is("no tracer, and a swallowed crash", excused, untraced(spec.Full, 0, Traceback+"OSError")),
		Is("no tracer, and a bug", "exit:fail", untraced(spec.Full, 1, Traceback+"KeyError: 1")),
		Is("no tracer, and no error", "exit:fail", untraced(spec.Full, 0, "")),
		Is("no sandbox", "exit:fail", untraced(spec.None, 1, "")),
		Is("no tracer, and a timeout", "exit:fail", func(c *Case) {
			untraced(spec.Full, -1, "")(c)
			c.Result.Stopped = spec.StopDeadline
		}),
	)
	Hold(t, after(),
		Is("a doubt, and no failure", "", met(doubt, "")),
		Is("an obstacle, and no failure", "sandbox:unknown", met(hidden, "")),
		Is("no tracer, and no failure", "", untraced(spec.Full, 1, "")),
	)
	Hold(t, after(
		check.Check{ID: "writes", Status: check.Fail, NeverBlameSandbox: true}, exit,
		check.Check{ID: "data", Status: check.Fail},
		check.Check{ID: "diagnostic", Status: check.Fail, Own: true}, check.Check{ID: "mode", Status: check.Warn},
	),
		Is("its own evidence", "writes:fail exit:unknown data:unknown diagnostic:fail mode:warn sandbox:unknown",
			met(hidden, "")),
		Is("one note", "writes:fail exit:fail data:fail diagnostic:fail mode:warn sandbox:unknown | \n: \n: \n: \n",
			met(hidden, "KeyError: 1")),
	)
}

// The hints are made up, so that no row depends on the words of a real one.
func TestWhichHintsStay(t *testing.T) {
	lacks := func(path string) func(*Case) {
		return func(c *Case) { c.Result.Effects.Absent = []spec.Lookup{{Path: path, Opened: true}} }
	}
	recorded := func(c *Case) { c.RecordCommand = []string{"gate", "record"} }
	noProgram := func(c *Case) {
		c.Result.Effects.NotFound, c.Result.Effects.Missing = []spec.Call{{Program: "ctl"}}, []string{"ctl"}
	}
	exits := func(code int) func(*Case) { return func(c *Case) { c.Result.Exit = code } }
	absent := func(path string) func(*Case) { return func(c *Case) { c.Absent = []string{path} } }
	crashes := func(exception string) func(*Case) { return func(c *Case) { c.Complains(Traceback + exception) } }
	type changes = []func(*Case)
	for i, c := range []struct {
		checks  string // they fail, unless they end in ? for unknown
		changes changes
		// want says of each hint that it is kept, added to, replaced or gone. A + means that it offers a recording.
		want string
	}{
		{"golden", nil, "kept"},
		{"exit golden", nil, "kept gone"},
		{"golden stubs", nil, "gone kept"},
		{"golden network?", nil, "gone kept"},
		{"exit? golden", nil, "kept kept"},
		{"golden", changes{lacks("/data/x")}, "replaced"},
		{"golden", changes{lacks("/data/x"), recorded}, "replaced+"},
		{"golden", changes{lacks("/data/x"), absent("/data")}, "kept"},
		{"golden", changes{lacks("/etc/x.conf")}, "kept"},
		{"golden", changes{lacks("/etc/x.conf"), recorded}, "replaced+"},
		{"golden", changes{lacks("/plan/state"), func(c *Case) { c.Wrote("state/x", "") }}, "kept"},
		{"golden", changes{func(c *Case) { c.Unrecorded = []string{"/data/x"} }}, "replaced"},
		{"golden", changes{func(c *Case) { c.Result.Effects.Unstarted = []spec.Call{{Program: "ctl"}} }}, "replaced"},
		{"golden", changes{func(c *Case) { c.Result.Effects.NotFound = []spec.Call{{Program: "ctl"}} },
			absent("/bin/ctl")}, "kept"},
		{"lacks stubs stubs contains writes", nil, "kept kept kept gone kept"},
		{"exit traceback contains mode?", changes{exits(1)}, "kept kept gone kept"},
		{"traceback contains", nil, "kept kept"},
		{"exit diagnostic contains", nil, "gone kept gone"},
		{"exit", changes{lacks("/data/x"), exits(1)}, "replaced"},
		{"writes require require", changes{lacks("/data/x")}, "kept added kept"},
		{"contains", changes{lacks("/data/x")}, "kept"},
		{"contains", changes{lacks("/data/x"), func(c *Case) { c.Prints("") }}, "added"},
		{"data?", changes{lacks("/data/x"), func(c *Case) { c.Prints("") }}, "added"},
		{"exit traceback", changes{lacks("/data/x"), exits(1), crashes("IndexError")}, "kept added"},
		{"contains lacks", changes{noProgram}, "replaced kept"},
		{"contains", changes{recorded}, "kept"},
		{"network?", changes{recorded, func(c *Case) { c.Result.Effects.Connects = []spec.Connect{{Blocked: true}} }},
			"added+"},
		{"writes contains lacks", changes{func(c *Case) { c.Level = spec.User }}, "kept added kept"},
		{"data", changes{func(c *Case) { c.Result.Withheld = true }}, "added"},
	} {
		leg := &Case{Leg: Leg(plan.Output{}), Evidence: check.Evidence{Result: Printed("[1]")}}
		for _, change := range c.changes {
			change(leg)
		}
		s := check.NewSheet(leg.Leg, leg.Evidence)
		for _, name := range strings.Fields(c.checks) {
			id, isUnknown := strings.CutSuffix(name, "?")
			one := s.Add(id, "", map[bool]check.Status{false: check.Fail, true: check.Unknown}[isUnknown], "")
			one.Hint, one.OffersUpdate, one.NeverBlameSandbox = "HINT", id == "golden", id == "writes"
		}
		blame.Settle(s)
		var got []string
		for _, one := range s.Checks {
			fate := map[string]string{"HINT": "kept", "": "gone"}[one.Hint]
			if fate == "" {
				fate = map[bool]string{true: "added", false: "replaced"}[strings.Contains(one.Hint, "HINT")]
			}
			got = append(got, fmt.Sprint(fate, map[bool]string{true: "+"}[one.OffersRecording]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("row %d, %s: got %q, want %q\n%+v", i, c.checks, got, c.want, s.Checks)
		}
	}
}
