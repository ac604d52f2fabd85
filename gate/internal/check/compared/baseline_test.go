package compared

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/check"
	. "github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// beside has the baseline old.py print one text in both of its runs, and the subject another.
func beside(format, old, now string, more ...func(*Case)) func(*Case) {
	return func(c *Case) {
		c.Outputs[0].Format = format
		c.Prints(now)
		c.Baseline = &check.Baseline{Name: "old.py", Result: Printed(old), After: Printed(old)}
		for _, change := range more {
			change(c)
		}
	}
}

func ignoring(pattern string) func(*Case) {
	return func(c *Case) { c.Outputs[0].Ignore = []*regexp.Regexp{regexp.MustCompile(plan.Multiline + pattern)} }
}

func varying(names ...string) func(*Case) { return func(c *Case) { c.Outputs[0].Varies = names } }

func after(text string) func(*Case) { return func(c *Case) { c.Baseline.After = Printed(text) } }

func updating(c *Case)   { c.Update = true }
func mayBeEmpty(c *Case) { c.Outputs[0].Empty = true }

// wrote has a run make a file in /plan.
func wrote(run *spec.Result, name, text string) *spec.File {
	return (&Case{Evidence: check.Evidence{Result: run}}).Wrote(name, text)
}

// onlyFile makes a file the leg's one output with a format.
func onlyFile(c *Case, name, format string) *plan.Output {
	c.Outputs = []plan.Output{{Kind: plan.File, Name: name, Path: "/plan/" + name, Format: format}}
	return &c.Outputs[0]
}

const agrees = "baseline:pass values:pass"

func TestAnExitCodeMustBeTheBaselines(t *testing.T) {
	exits := func(old, now, again int, more ...func(*Case)) func(*Case) {
		return beside("nagios", "disk | a=1", "disk | a=1", append(more, func(c *Case) {
			c.Baseline.Result.Exit, c.Result.Exit = old, now
			if c.Baseline.After != nil {
				c.Baseline.After.Exit = again
			}
		})...)
	}
	const differs = "values:fail " + agrees
	Hold(t, Baseline,
		Is("the same", agrees, exits(2, 2, 2)),
		Is("a false alarm", differs+" | it exited 2, and old.py exited 0", exits(0, 2, 0)),
		Is("a lost alarm", differs, exits(2, 0, 2)),
		Is("with the same text, and so one run", differs, exits(2, 0, 2, func(c *Case) { c.Baseline.After = nil })),
		Is("one that moves", agrees, exits(0, 2, 1)),
		Is("a second run that was stopped", differs,
			exits(0, 2, -1, func(c *Case) { c.Baseline.After.Stopped = spec.StopDeadline })),
		Is("one that the check exit fails", agrees, exits(0, 7, 0)),
		Is("after being told to stop", agrees, exits(0, 1, 0, func(c *Case) {
			c.RunFor, c.Exit, c.Result.Lasted, c.Baseline.Result.Lasted = time.Second, []int{0, 1}, true, true
		})),
	)
}

func TestWhenABaselineIsNoJudge(t *testing.T) {
	same := func(more ...func(*Case)) func(*Case) { return beside("prometheus", "a 1", "a 1", more...) }
	kept := func(c *Case) { c.Baseline.Kept = true }
	complains := func(severity string) func(*Case) {
		return same(func(c *Case) {
			c.Baseline.Language, c.Baseline.Script = subject.Named("shell"), "old.sh"
			c.Baseline.Result.Stderr.Data = []byte("old.sh: line 3: ctl: command not found\n")
			c.Severity = map[string]string{"diagnostic": severity}
		})
	}
	const broken = "baseline:unknown | is itself broken here: "
	Hold(t, Baseline,
		Is("there is none", "", func(*Case) {}),
		Is("it is being replaced", "", same(kept, updating)),
		Is("it is kept", agrees, same(kept)),
		Is("--update does not replace it", agrees, same(updating)),
		Is("the leg was stopped", "baseline:unknown | the leg was stopped",
			beside("prometheus", "a 1; b 1", "a 1", func(c *Case) { c.Result.Stopped = spec.StopDeadline })),
		Is("it was refused", broken+"why", same(func(c *Case) { c.Baseline = &check.Baseline{Problem: "why"} })),
		Is("an error in its own language", broken+"old.sh: line 3", complains("")),
		Is("which the plan lets warn", agrees, complains("warn")),
		Is("or turns off", agrees, complains("off")),
		Is("it does not parse", broken+"it gives no valid prometheus", beside("prometheus", "a b c", "a 1")),
		Is("it is empty", broken, beside("json", "{}", "{}")),
		Is("which the plan allows", "baseline:pass", beside("json", "{}", "{}", mayBeEmpty)),
		Is("it has columns and no row", "baseline:pass", beside("csv", "a,b", "a,b")),
		Is("all is masked", "baseline:unknown | masks all", beside("text", "a", "b", ignoring(".*"))),
		Is("all of the baseline's is", "baseline:unknown | masks all", beside("text", "a", "1", ignoring("[A-Za-z. ]+"))),
		Is("every series is", "baseline:unknown | masks all", same(ignoring(`^\w+$`))),
		Is("the subject's was cut", "baseline:unknown | max_output",
			same(func(c *Case) { c.Result.Stdout.Truncated = true })),
		Is("nothing has a format", "baseline:unknown | no output has a format", beside("", "a", "a")),
	)
}

func TestAKeptBaselineDoesNotRepeatWhatSameAsFound(t *testing.T) {
	for _, c := range []struct {
		earlier check.Check
		kept    bool
		repeats bool
	}{
		{check.Check{ID: "same_as", On: "stdout", Status: check.Fail}, true, false},
		{check.Check{ID: "same_as", On: "stdout", Status: check.Fail}, false, true},
		{check.Check{ID: "same_as", On: "stdout", Status: check.Pass}, true, true},
		{check.Check{ID: "same_as", On: "out", Status: check.Fail}, true, true},
		{check.Check{ID: "assert", On: "stdout", Status: check.Fail}, true, true},
	} {
		s := check.NewSheet(Leg(plan.Output{Format: "prometheus"}), check.Evidence{
			Result: Printed("a 2"), Baseline: &check.Baseline{Result: Printed("a 1"), After: Printed("a 1"), Kept: c.kept},
		})
		s.Checks = []check.Check{c.earlier}
		Baseline(s)
		if got := Findings(s.Checks[1:]); got != map[bool]string{true: "values:fail"}[c.repeats] {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestFilesAreComparedWithTheBaselines(t *testing.T) {
	files := func(old, now string, change func(theirs, ours *spec.File)) func(*Case) {
		return beside("", "", "", func(c *Case) {
			onlyFile(c, "a.prom", "prometheus")
			wrote(c.Baseline.After, "a.prom", old)
			change(wrote(c.Baseline.Result, "a.prom", old), c.Wrote("a.prom", now))
		})
	}
	asIs := func(_, _ *spec.File) {}
	also := func(format, name string, change func(*Case, *spec.Write)) func(*Case) {
		return beside(format, "a 1", "a 1", func(c *Case) {
			wrote(c.Baseline.Result, name, "[1]")
			change(c, &c.Baseline.Result.Effects.Writes[0])
		})
	}
	written := func(*Case, *spec.Write) {}
	const warns = agrees + " baseline:warn | a.json: old.py writes this file"
	Hold(t, Baseline,
		Is("the same", agrees, files("a 1\n", "a 1\n", asIs)),
		Is("another value", "baseline:pass values:fail | a.prom: differs", files("a 1\n", "a 2\n", asIs)),
		Is("one that the subject left as it was", "baseline:fail | lost 1",
			files("a 1\n", "a 1\n", func(_, ours *spec.File) { ours.Stale = true })),
		Is("even if that does not parse", "baseline:fail | lost 1",
			files("a 1\n", "{", func(_, ours *spec.File) { ours.Stale = true })),
		Is("one that the baseline did", "baseline:unknown",
			files("a 1\n", "a 1\n", func(theirs, _ *spec.File) { theirs.Stale = true })),
		Is("data that the plan does not name", warns, also("prometheus", "a.json", written)),
		Is("or names with no format", warns, also("prometheus", "a.json", func(c *Case, _ *spec.Write) {
			c.Outputs = append(c.Outputs, plan.Output{Kind: plan.File, Name: "a.json", Path: "/plan/a.json"})
			c.Wrote("a.json", "")
			c.Baseline.Result.Files = nil
		})),
		Is("no data", agrees, also("prometheus", "a.bin", written)),
		Is("removed", agrees, also("prometheus", "a.json", func(_ *Case, w *spec.Write) { w.Op = spec.OpRemove })),
		Is("undone", agrees, also("prometheus", "a.json", func(_ *Case, w *spec.Write) { w.Undone = true })),
		Is("where nothing is compared", "baseline:unknown", also("", "a.json", written)),
	)
}

func TestWhatEachDifferenceFromTheBaselineCountsAs(t *testing.T) {
	const typed = "# TYPE a gauge; a 1"
	Hold(t, Baseline,
		Is("a loss", "baseline:fail values:pass | lost 2 that old.py gives: b, c", beside("prometheus", "a 1; b 1; c 1", "a 1")),
		Is("a gain", "baseline:warn values:pass | gives 1 that old.py does not: b", beside("prometheus", "a 1", "a 1; b 1")),
		Is("a type", "baseline:pass baseline:fail values:pass", beside("prometheus", typed, "# TYPE a counter; a 1")),
		Is("a unit that is new", agrees, beside("nagios", "OK | a=1", "OK | a=1s")),
		Is("a unit that is lost", "baseline:pass baseline:fail values:pass", beside("nagios", "OK | a=1s", "OK | a=1")),
		Is("the baseline's format is guessed", "baseline:pass baseline:fail values:fail", beside("", typed, "a 2")),
		Is("and the subject has none", "baseline:fail | lost 1", beside("", typed, "no such device")),
		Is("no value stands still", "baseline:pass", beside("prometheus", "a 1", "a 2", after("a 3"))),
		Is("text has no values to pass", "baseline:pass", beside("text", "a", "a")),
		Is("a masked line", "baseline:pass", beside("text", "a; pid 7", "a", ignoring(`pid \d+`))),
		Is("keys go with their item, once each", "baseline:fail values:fail | lost 2 that old.py gives: a[].b, a[].b.c\n",
			beside("json", `{"a": [{"b": {"c": 1}}, {"b": {"c": 1}}]}`, `{"a": []}`)),
		Is("and with a list in that", "baseline:fail | gives: a.b, a.b[].c\n",
			beside("json", `{"a": {"b": [{"c": 1}]}}`, `{"a": 0}`, varying("a"))),
		Is("unless they are masked", "baseline:pass",
			beside("json", `{"a": {"b": 1}}`, `{"a": 0}`, varying("a"), ignoring(`^a\.b$`))),
		Is("a key that another item has", "baseline:pass values:fail",
			beside("json", `{"a": [{"b": 1}, {"b": 1}]}`, `{"a": [{"b": 1}, {}]}`)),
		Is("or had", "baseline:pass values:fail", beside("json", `{"a": [{"b": 1}, {}]}`, `{"a": [{"b": 1}, {"b": 1}]}`)),
		Is("one point of a series", "baseline:fail values:pass",
			beside("graphite", "a 1 1800000000; a 1 1800000060", "a 1 1800000000")),
	)
}

func TestTheHintOnADifferenceFromTheBaseline(t *testing.T) {
	for now, want := range map[string]string{
		"a 1": "bring them back", "a 1; c 1": "keep their names and labels", "a 2; b 1": "name in stdout.varies",
	} {
		c := &Case{Leg: Leg(plan.Output{}), Evidence: check.Evidence{Result: Printed("")}}
		beside("prometheus", "a 1; b 1", now)(c)
		s := check.NewSheet(c.Leg, c.Evidence)
		Baseline(s)
		for _, failed := range s.Checks {
			if failed.Status == check.Fail && (!strings.Contains(failed.Hint, want) || len(failed.Differences) != 1) {
				t.Errorf("%s: got %+v", now, failed)
			}
		}
	}
}
