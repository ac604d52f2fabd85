package compared

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

func TestBaseline(t *testing.T) {
	for _, c := range []struct {
		format, varies         string
		before, subject, after string // after is "" if it is the same as before
		want                   string
	}{
		{"prometheus", "", "a 1; b 2", "b 2; a 1", "", ""},
		{"prometheus", "", "a 1; b 2", "a 1", "", "baseline:fail"},
		{"prometheus", "b", "a 1; b 2", "a 1", "", "baseline:fail"},
		{"prometheus", "", "a 1", "a 1; b 2", "", "baseline:warn"},
		{"prometheus", "", "a 1", "a 2", "", "values:fail"},
		{"prometheus", "a", "a 1", "a 2", "", ""},
		{"prometheus", "", "a 1; b 1", "a 2; b 1", "a 3; b 1", ""},
		{"prometheus", "", "a 1; b 1", "a 2; b 2", "a 3; b 1", "values:fail"},
		{"prometheus", "", "age 9000.1", "age 0", "age 9000.2", "values:fail"},
		{"prometheus", "", `a{pid="1"} 1`, `a{pid="2"} 1`, `a{pid="3"} 1`, "baseline:fail baseline:warn"},
		{"prometheus", "", "# TYPE a gauge; a 1", "# TYPE a counter; a 1", "", "baseline:fail"},
		{"prometheus", "", "a 1", "# TYPE a counter; a 1", "", ""},
		{"prometheus", "", "# no series", "a 1", "", "baseline:unknown"},
		{"prometheus", "", "a 1", "a b c", "", "baseline:unknown"},
		{"json", "", `{"a": {"b": 1}}`, `{"a": {}}`, "", "baseline:fail"},
		{"json", "a", `{"a": {"b": 1}}`, `{"a": {}}`, "", "baseline:fail"},
		{"json", "", `{"a": [{"b": 1, "c": 1}]}`, `{"a": [{"b": 1}]}`, "", "baseline:fail"},
		{"json", "", `{"a": [1, 1]}`, `{"a": [1]}`, "", "values:fail"},
		{"json", "", `{"a": [1, 1]}`, `{"a": [1]}`, `{"a": [1, 1, 1]}`, ""},
		{"json", "a", `{"a": [{"b": 1}, {"c": 1}]}`, `{"a": [{"c": 1}, {"b": 1}]}`, "", ""},
		{"json", "a", `{"a": {"b": 1}}`, `{"a": null}`, "", "baseline:fail"},
		{"json", "a", `{"a": [{"b": 1}]}`, `{"a": []}`, "", "baseline:fail"},
		{"json", "a", `{"a": [{"b": 1}]}`, `{"a": []}`, `{"a": []}`, ""},
		{"json", "a", `{"a": [{"b": 1}, {"c": 1}]}`, `{"a": [{"b": 1}]}`, "", "baseline:fail"},
		{"json", "", `[{"b": 1}, {"b": 1}]`, `[{"b": 1}]`, "", "values:fail"},
		{"json", "", `{"a": [{"b": 1}]}`, `{"a": [{"b": 1, "c": 1}]}`, "", "baseline:warn"},
		{"jsonl", "", `{"a": 1}; {"b": 1}`, `{"a": 1}`, "", "baseline:fail values:fail"},
		{"nagios", "", "OK - took 1 ms", "OK - took 2 ms", "OK - took 3 ms", ""},
		{"nagios", "", "OK - 1 disk", "OK - 2 disks", "", "values:fail"},
		{"nagios", "", "OK | a=1s", "OK | a=1ms", "", "baseline:fail"},
		{"csv", "", "a,b; 1,2", "a; 1", "", "baseline:fail"},
		{"csv", "", "a; 1; 2", "a; 1", "", "values:fail"},
		{"text", "", "a; b", "a", "", "baseline:fail"},
		{"text", "", "a; b", "b; a", "", "values:fail"},
		{"text", "", "a; b; c", "b; a; c", "c; a; b", ""},
		{"nagios", "", "OK - 1 ms; a; b", "OK - 2 ms; b; a", "OK - 3 ms; a; b", "values:fail"},
		{"nagios", "", "OK; 1; 2", "OK; 2; 1", "OK; 3; 4", ""},
	} {
		baseline := &check.Baseline{Result: checktest.Printed(c.before), After: checktest.Printed(cmp.Or(c.after, c.before))}
		s := check.NewSheet(checktest.Leg(plan.Output{Format: c.format, Varies: strings.Fields(c.varies)}),
			check.Evidence{Result: checktest.Printed(c.subject), Baseline: baseline})
		Baseline(s)
		if got := checktest.Findings(s.Checks); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnOrderIsBlamedOnlyIfNoRunOfTheBaselineMovesIt(t *testing.T) {
	reseeded := func(spoil func(*spec.Result)) func(*checktest.Case) {
		return func(c *checktest.Case) {
			c.Baseline.Reseeded = []*spec.Result{checktest.Printed("a; b; c"), checktest.Printed("a; c; b")}
			spoil(c.Baseline.Reseeded[1])
		}
	}
	for _, c := range []struct {
		name, want string
		change     func(*checktest.Case)
	}{
		{"two runs that agree", "values:fail", func(*checktest.Case) {}},
		{"a later one that does not", "", reseeded(func(*spec.Result) {})},
		{"which was stopped", "values:fail", reseeded(func(r *spec.Result) { r.Stopped = spec.StopDeadline })},
		{"or cut short", "values:fail", reseeded(func(r *spec.Result) { r.Stdout.Truncated = true })},
		{"shuffled", "", func(c *checktest.Case) { c.Outputs[0].Shuffled = []string{plan.Lines} }},
		{"an older record", "", func(c *checktest.Case) { c.Baseline.OrderUnknown = true }},
		{"a lost line", "baseline:fail", func(c *checktest.Case) { c.Prints("a; c") }},
		{"a broken baseline", "baseline:unknown", func(c *checktest.Case) { c.Baseline.Result.Exit = 1 }},
		{"no format", "baseline:unknown", func(c *checktest.Case) { c.Outputs[0].Format = "" }},
	} {
		k := &checktest.Case{Leg: checktest.Leg(plan.Output{Format: "text"}), Evidence: check.Evidence{
			Result:   checktest.Printed("b; a; c"),
			Baseline: &check.Baseline{Result: checktest.Printed("a; b; c"), After: checktest.Printed("a; b; c")},
		}}
		c.change(k)
		s, blamed := check.NewSheet(k.Leg, k.Evidence), c.want == "values:fail"
		Baseline(s)
		if checktest.Findings(s.Checks) != c.want || HasOtherOrder(k.Leg, k.Evidence) != blamed ||
			strings.Contains(s.Checks[len(s.Checks)-1].Hint, "stdout.shuffled") != blamed ||
			(len(s.NotProven) > 0) != k.Baseline.OrderUnknown {
			t.Errorf("%s: got %+v, and %q", c.name, s.Checks, s.NotProven)
		}
	}
}

func TestABaselineThatFailsProvesNothing(t *testing.T) {
	for name, spoil := range map[string]func(*spec.Result){
		"exits 1":          func(r *spec.Result) { r.Exit = 1 },
		"is stopped":       func(r *spec.Result) { r.Stopped = spec.StopDeadline },
		"is cut short":     func(r *spec.Result) { r.Stdout.Truncated = true },
		"has no such stub": func(r *spec.Result) { r.Effects.Calls = []spec.Call{{Program: "ctl", Stub: -1}} },
		"crashes": func(r *spec.Result) {
			r.Stderr.Data = []byte("Traceback (most recent call last):\n  File \"c.py\", line 1, in f\nKeyError: 1\n")
		},
	} {
		baseline := &check.Baseline{Result: checktest.Printed("a 1")}
		spoil(baseline.Result)
		s := check.NewSheet(checktest.Leg(plan.Output{Format: "prometheus"}),
			check.Evidence{Result: checktest.Printed("a 1"), Baseline: baseline})
		Baseline(s)
		if got := checktest.Findings(s.Checks); got != "baseline:unknown" {
			t.Errorf("a baseline that %s gives %q", name, got)
		}
	}
}

func TestSameAsGivesItsDifferencesAsData(t *testing.T) {
	s := check.NewSheet(checktest.Leg(plan.Output{Format: "prometheus", SameAs: "/plan/want"}), check.Evidence{
		Result: checktest.Printed("a 2048; b 3072"), Goldens: map[string][]byte{"/plan/want": []byte("a 2\nb 3\nc 1\n")},
	})
	SameAs(s, s.Stdout)
	want := []verdict.Difference{
		{Kind: verdict.Lost, Key: "c", Want: "1", Count: 1},
		{Kind: verdict.Changed, Key: "a", Want: "2", Got: "2048", Pattern: "1,024 times larger", Count: 2, Others: []string{"b"}},
	}
	if got := s.Checks[0]; got.Status != check.Fail || !reflect.DeepEqual(got.Differences, want) {
		t.Errorf("got %+v", got)
	}
}

func TestUpdateAcceptsNoEmptyOutput(t *testing.T) {
	for printed, want := range map[string]string{"": "golden:fail same_as:fail", "a 2": ""} {
		leg := checktest.Leg(plan.Output{Format: "prometheus", SameAs: "/plan/a", Golden: "/plan/b"})
		leg.Update = true
		old := []byte("a 1\n")
		s := check.NewSheet(leg, check.Evidence{
			Result: checktest.Printed(printed), Goldens: map[string][]byte{"/plan/a": old, "/plan/b": old},
		})
		Golden(s, s.Stdout)
		SameAs(s, s.Stdout)
		if got := checktest.Findings(s.Checks); got != want || s.Checks[1].Accepted != (want == "") {
			t.Errorf("%q gives %+v", printed, s.Checks)
		}
	}
}

func TestStableNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		differing []vary.Cause
		clockSet  bool
		want      string
	}{
		{nil, false, "the same whatever"},
		{[]vary.Cause{vary.TimeZone}, false, "changes with the time zone"},
		{[]vary.Cause{vary.TimeZone, vary.Clock}, false, "changes with the clock, or from run to run"},
		{[]vary.Cause{vary.Clock}, true, "changes with the clock\n"},
		{[]vary.Cause{vary.TimeZone, vary.Chance}, true, "changes from run to run"},
	} {
		e := check.Evidence{Result: checktest.Printed("same")}
		for _, cause := range []vary.Cause{vary.HashSeed, vary.TimeZone, vary.Clock, vary.Chance} {
			if cause != vary.Chance || c.clockSet {
				text := map[bool]string{false: "same", true: "other"}[slices.Contains(c.differing, cause)]
				e.Variants = append(e.Variants, check.Variant{Cause: cause, Result: checktest.Printed(text)})
			}
		}
		s := check.NewSheet(checktest.Leg(plan.Output{Stable: true}), e)
		Stable(s, s.Stdout)
		if len(s.Checks) != 1 || !strings.HasPrefix(s.Checks[0].Detail, c.want) {
			t.Errorf("%+v: got %+v", c, s.Checks)
		}
	}
}

func TestALegWithNothingLeftToCompareIsUnknown(t *testing.T) {
	for _, c := range []struct {
		keys         plan.Output
		stdout, want string
	}{
		{plan.Output{Format: "prometheus", Exact: true}, "a 1", "same_as:unknown"},
		{plan.Output{Format: "prometheus"}, "a 1", ""},
		{plan.Output{Format: "prometheus", Exact: true}, "a 1; b 2", ""},
		{plan.Output{Format: "prometheus", Exact: true, Asserts: []plan.Assertion{{}}}, "a 1", ""},
		{plan.Output{Format: "nagios", Exact: true}, "OK | a=1", ""},
	} {
		c.keys.SameAs, c.keys.Varies = "saved", []string{"a"}
		result := checktest.Printed(c.stdout)
		s := check.NewSheet(checktest.Leg(c.keys),
			check.Evidence{Result: result, Goldens: map[string][]byte{"saved": result.Stdout.Data}})
		SameAs(s, s.Stdout)
		SomethingIsLeft(s)
		if got := checktest.Findings(s.Checks); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestIgnoreAppliesToKeysOnlyBesideABaseline(t *testing.T) {
	const old, now = `{"500": 1, "p1": {"a": 1}, "up": 1}`, `{"p2": {"a": 1}, "up": 1}`
	leg := checktest.Leg(plan.Output{Format: "json", SameAs: "/plan/a", Ignore: []*regexp.Regexp{regexp.MustCompile(`\d+`)}})
	s := check.NewSheet(leg, check.Evidence{
		Result: checktest.Printed(now), Goldens: map[string][]byte{"/plan/a": []byte(old)},
		Baseline: &check.Baseline{Result: checktest.Printed(old), After: checktest.Printed(old)},
	})
	Baseline(s)
	SameAs(s, s.Stdout)
	if got := checktest.Findings(s.Checks); got != "same_as:fail" {
		t.Errorf("got %+v", s.Checks)
	}
}

func TestValuesAreNotBlamedWithoutASecondRunOfTheBaseline(t *testing.T) {
	for _, after := range []*spec.Result{nil, {Stopped: spec.StopDeadline}, checktest.Printed("a b c")} {
		s := check.NewSheet(checktest.Leg(plan.Output{Format: "prometheus"}), check.Evidence{
			Result: checktest.Printed("a 2"), Baseline: &check.Baseline{Result: checktest.Printed("a 1"), After: after},
		})
		Baseline(s)
		if len(s.Checks) != 1 || s.Checks[0].Status != check.Pass || len(s.NotProven) != 1 {
			t.Errorf("got %+v, and %q", s.Checks, s.NotProven)
		}
	}
}

func TestStableSeesMoreThanTheText(t *testing.T) {
	for want, spoil := range map[string]func(*spec.Result){
		"stable:fail":    func(r *spec.Result) { r.Exit = 1 },
		"stable:unknown": func(r *spec.Result) { r.Stopped = spec.StopDeadline },
		"":               func(r *spec.Result) { r.Stdout.Data = []byte("at 2\n") },
	} {
		variant := check.Variant{Cause: vary.Locale, Result: checktest.Printed("at 1")}
		spoil(variant.Result)
		leg := checktest.Leg(plan.Output{Stable: true, Ignore: []*regexp.Regexp{regexp.MustCompile(`\d`)}})
		s := check.NewSheet(leg, check.Evidence{Result: checktest.Printed("at 1"), Variants: []check.Variant{variant}})
		Stable(s, s.Stdout)
		if got := checktest.Findings(s.Checks); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGoldenFileIsComparedByItsBytes(t *testing.T) {
	for golden, want := range map[string]string{
		"at 1\nb\n": "", "at 7\nb\n": "", "b\nat 1\n": "golden:fail", "at 1\nb": "golden:fail", "at 1\nB\n": "golden:fail",
	} {
		leg := checktest.Leg(plan.Output{Golden: "/plan/a", Ignore: []*regexp.Regexp{regexp.MustCompile(`\d`)}})
		s := check.NewSheet(leg, check.Evidence{Result: checktest.Printed("at 1; b"), Goldens: map[string][]byte{"/plan/a": []byte(golden)}})
		Golden(s, s.Stdout)
		if got := checktest.Findings(s.Checks); got != want {
			t.Errorf("%q gives %q", golden, got)
		}
	}
}
