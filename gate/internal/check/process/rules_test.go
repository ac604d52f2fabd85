package process_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/check/process"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

func inShell(c *Case) { c.Language, c.Script = subject.Named("shell"), "c.sh" }

func TestHowARunEnded(t *testing.T) {
	ended := func(exit int, format, stdout, stderr string, more ...func(*Case)) func(*Case) {
		return func(c *Case) {
			c.Result.Exit, c.Outputs[0].Format = exit, format
			c.Prints(stdout)
			c.Complains(stderr)
			for _, change := range more {
				change(c)
			}
		}
	}
	stated := func(c *Case) { c.Exit = []int{1, 2} }
	Hold(t, process.Exit,
		Is("stderr says why", `exit:fail | : exited 1, expected 0; stderr ends "b"`, ended(1, "", "x", "a; b")),
		Is("stdout does", `exit:fail | stdout ends "y"`, ended(1, "", "x; y", "")),
		Is("a crash has its own check", "exit:fail | expected 0\n", ended(1, "", "x", Traceback+"KeyError")),
		Is("in a later run", "exit:fail | run 2 of 3 exited 1",
			func(c *Case) { c.Runs, c.Result.Run, c.Result.Exit = 3, 2, 1 }),
		Is("before the last run", "exit:unknown | run 1 of 2", func(c *Case) { c.Runs = 2 }),
		Is("in the last", "exit:pass", func(c *Case) { c.Runs, c.Result.Run = 2, 2 }),
		Is("stopped", "exit:unknown", func(c *Case) { c.Result.Stopped, c.Result.Exit = spec.StopOutput, -1 }),
		Is("told to stop", "exit:pass | still running after 1s", func(c *Case) {
			c.RunFor, c.Result.Lasted, c.Result.Exit, c.Result.Signal = time.Second, true, -1, syscall.SIGTERM
		}),
		Is("a guessed status", "exit:pass format:warn", ended(2, "", "CRITICAL - full", "")),
		Is("one that is OK", "exit:pass", ended(0, "", "OK - fine", "")),
		Is("one with data", "exit:pass", ended(2, "", "CRITICAL - full | n=1", "")),
		Is("a stated format", "exit:pass", ended(2, "nagios", "CRITICAL - full", "")),
		Is("a stated code", "exit:pass", ended(2, "", "CRITICAL - full", "", stated)),
		Is("a plugin that died", "exit:fail | no status word", ended(1, "nagios", "half", "oops", inShell)),
		Is("with a stated code", "exit:pass", ended(1, "nagios", "half", "oops", inShell, stated)),
		Is("with exit 0", "exit:pass", ended(0, "nagios", "half", "oops", inShell)),
		Is("with no complaint", "exit:pass", ended(1, "nagios", "half", "", inShell)),
		Is("with data", "exit:pass", ended(1, "nagios", "half |", "oops", inShell)),
		Is("with a status word", "exit:pass", ended(1, "nagios", "WARNING - half", "oops", inShell)),
		Is("in Python", "exit:pass", ended(1, "nagios", "half", "oops")),
	)
	Hold(t, func(s *check.Sheet) {
		process.Deadline(s)
		process.Orphans(s)
	},
		Is("healthy", "deadline:pass orphans:pass", func(*Case) {}),
		Is("late", "deadline:fail", func(c *Case) { c.Result.Stopped = spec.StopDeadline }),
		Is("at a cap", "deadline:unknown", func(c *Case) { c.Result.Stopped = spec.StopDisk }),
		Is("an orphan", "deadline:pass orphans:unknown | sleep",
			func(c *Case) { c.Result.Effects.Orphans = []string{"sleep"} }),
	)
}

// A hint that accepted an exit code of a leg with no data would lead to a pass that proves nothing.
func TestAnExitCodeIsOfferedOnlyWithDataAndNoComplaint(t *testing.T) {
	for _, c := range []struct {
		stdout, stderr string
		want           bool
	}{{"[1]", "", true}, {"[1]", "oops", false}, {"oops", "", false}, {"", "", false}} {
		run := Printed(c.stdout)
		run.Exit, run.Stderr.Data = 5, []byte(c.stderr)
		s := check.NewSheet(Leg(plan.Output{}), check.Evidence{Result: run})
		process.Exit(s)
		if hint := s.Checks[0].Hint; strings.Contains(hint, "exit = 5") != c.want {
			t.Errorf("%+v: got %q", c, hint)
		}
	}
}

func TestWhatTheInterpreterReported(t *testing.T) {
	earlier := func(c *Case) {
		c.Runs = 3
		c.Result.Effects.Excerpts = []spec.Excerpt{{Run: 1, Text: Traceback + "KeyError"},
			{Run: 2, Text: Traceback + "OSError"}}
	}
	Hold(t, func(s *check.Sheet) {
		process.Traceback(s)
		process.Diagnostics(s)
	},
		Is("nothing", "traceback:pass", func(*Case) {}),
		Is("on stdout", "traceback:fail | stdout: KeyError", func(c *Case) { c.Prints(Traceback + "KeyError") }),
		Is("in earlier runs", "traceback:fail | in run 1 of 3: KeyError", earlier),
		Is("and in the last", "traceback:fail | stderr: TypeError", func(c *Case) {
			earlier(c)
			c.Complains(Traceback + "TypeError")
		}),
		Is("nothing from a shell", "diagnostic:pass", inShell),
		Is("a shell's error", "diagnostic:fail | not found", func(c *Case) {
			inShell(c)
			c.Complains("c.sh: line 3: ctl: command not found")
		}),
		Is("Perl's warning", "diagnostic:warn", func(c *Case) {
			c.Language, c.Script = subject.Named("perl"), "c.pl"
			c.Complains("Use of uninitialized value $n in addition (+) at c.pl line 3.")
		}),
	)
}

func TestOnlyASteadyRiseIsGrowth(t *testing.T) {
	// Each has twelve values, of which the first four are the start-up.
	using := func(runFor time.Duration, memory, descriptors int64, values ...int64) func(*Case) {
		return func(c *Case) {
			c.RunFor, c.Result.Lasted = runFor, true
			for _, value := range values {
				c.Result.Usage = append(c.Result.Usage, spec.Usage{Memory: value * memory, Descriptors: value * descriptors})
			}
		}
	}
	rising, halfMiB := []int64{9, 9, 9, 9, 1, 9, 9, 2, 3, 3, 4, 4}, []int64{0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 5, 5}
	Hold(t, process.Growth,
		Is("a script that ended", "", func(*Case) {}),
		Is("descriptors", "growth:warn | descriptors rose", using(time.Second, 0, 1, rising...)),
		Is("memory", "growth:warn | memory rose", using(time.Second, 128<<10, 0, halfMiB...)),
		Is("a little memory", "growth:pass", using(time.Second, 127<<10, 0, halfMiB...)),
		Is("both", "growth:warn growth:warn", using(time.Second, 1<<20, 1, rising...)),
		Is("a level stage", "growth:pass", using(time.Second, 1<<20, 1, 0, 0, 0, 0, 1, 1, 1, 1, 5, 5, 9, 9)),
		Is("what is freed again", "growth:pass", using(time.Second, 1<<20, 1, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 1, 9)),
		Is("too short", "", using(time.Second-1, 0, 1, rising...)),
		Is("too few samples", "", using(time.Second, 0, 1, rising[2:]...)),
	)
}

func TestAnEnvironmentIsHeldToItsClaims(t *testing.T) {
	probed := func(answer string) func(*Case) {
		return func(c *Case) {
			c.Environment, c.Probe = environment.Lookup("ascii"), Printed(answer)
			c.Claims = []environment.Fact{{Name: "a", Value: "1"}, {Name: "b", Value: "2"}}
		}
	}
	const doubted = "exit:unknown writes:fail mode:warn under:unknown | "
	Hold(t, func(s *check.Sheet) {
		s.Checks = []check.Check{
			{ID: "exit", Status: check.Fail}, {ID: "writes", Status: check.Fail, NeverBlameSandbox: true},
			{ID: "mode", Status: check.Warn},
		}
		process.Environment(s)
	},
		Is("none", "exit:fail writes:fail mode:warn", func(*Case) {}),
		Is("true", "exit:fail writes:fail mode:warn under:pass", probed("b=2 a=1 c=3")),
		Is("false", doubted+"expected b=2, got b=3", probed("a=1 b=3")),
		Is("silent", doubted+"expected a=1, got no answer", probed("")),
	)
}

func TestRunsThatEndAtAStatusGetAHintUnlessTheCodesAreStated(t *testing.T) {
	for _, c := range []struct {
		exit   int
		stated []int
		want   bool
	}{{1, nil, true}, {1, []int{1}, false}, {0, nil, false}} {
		leg, run := Leg(plan.Output{}), Printed([]string{"OK | n=1", "WARNING | n=1"}[c.exit])
		leg.Runs, leg.Exit, run.Exit = 2, c.stated, c.exit
		s := check.NewSheet(leg, check.Evidence{Result: run})
		process.Exit(s)
		if got := s.Checks[0]; got.Status != check.Unknown || (got.Hint != "") != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
