package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// trialsOf makes up the trials of a fault. Each is a status, and then perhaps a cause and a place, or "left-out".
func trialsOf(input string, each ...string) (trials []legOutcome) {
	fault := &vary.Fault{Input: input, Kind: &vary.Kind{Name: "zero"}, Trials: make([]vary.Trial, len(each))}
	leg := &plan.Leg{Name: "day"}
	for i, text := range each {
		words := append(strings.Fields(text), "", "")
		status, finding := verdict.Status(words[0]), check.Finding{Cause: verdict.Cause(words[1]), Place: words[2]}
		if words[1] == "left-out" {
			finding = check.Finding{LeftOut: "it was left out"}
		}
		trials = append(trials, legOutcome{
			job: runner.Job{Leg: leg, Fault: fault, Trial: i}, finding: finding,
			leg: verdict.Leg{Name: input, Status: status, Checks: []verdict.Check{
				{ID: "faults", Status: status, Detail: fmt.Sprint("#", i+1), Hint: "HINT"},
				{ID: "writes", Status: verdict.StatusPass},
			}},
		})
	}
	return trials
}

func runWithFaults() *run {
	return &run{plan: &plan.Plan{}, verdict: &verdict.Verdict{Faults: &verdict.Faults{}}}
}

func TestAFaultShowsItsWorstTrials(t *testing.T) {
	for _, c := range []struct {
		trials          string
		untried         int
		want, notProven string
	}{
		{"pass", 0, "pass #1", ""},
		{"pass, pass, pass", 0, "pass #1; likewise in 2 more trials", ""},
		{"pass, pass", 3, "pass #1; likewise in 1 more trials", "judged 2 of its 5"},
		{"unknown left-out, pass", 0, "pass #2", "judged 1 of its 2"},
		{"unknown left-out, unknown left-out", 0, "", "was left out"},
		{"pass, fail left-out", 0, "fail #2", ""},
		{"pass, warn, unknown", 0, "unknown #3", ""},
		{"unknown, fail, pass", 0, "fail #2", ""},
		{"warn says-ok, fail crashes", 0, "fail #2 #1", ""},
		{"pass, warn crashes a, warn says-ok a", 0, "warn #3 #2", ""},
		{"warn crashes a, warn crashes a, warn crashes b, warn crashes b, warn crashes c, warn crashes d", 0,
			"warn #1 #3 #5", ""},
	} {
		r, trials := runWithFaults(), trialsOf("ctl", strings.Split(c.trials, ", ")...)
		trials[0].job.Fault.Untried = c.untried
		var got []string
		for _, o := range r.foldTrials(trials) {
			r.findings.Add(o.findings)
			got = append(got, string(o.leg.Status))
			got = append(got, lists.Map(slices.Delete(o.leg.Checks, 1, 2),
				func(c verdict.Check) string { return c.Detail })...)
		}
		said := strings.Join(r.findings.NotProven, "\n")
		if strings.Join(got, " ") != c.want || !strings.Contains(said, c.notProven) ||
			len(r.findings.NotProven) != min(len(c.notProven), 1) || (r.verdict.Faults.LeftOut == 1) != (c.want == "") {
			t.Errorf("%s: got %q, with %q and %+v", c.trials, got, said, r.verdict.Faults)
		}
	}
}

func TestAFaultThatWasAskedForIsNeverLeftOut(t *testing.T) {
	r, inPlan := runWithFaults(), trialsOf("planned", "unknown left-out")
	r.options.Legs, inPlan[0].job.Leg.Fault = []string{"selected"}, "ctl zero"
	legs := r.foldTrials(slices.Concat(trialsOf("other", "unknown left-out"), inPlan,
		trialsOf("selected", "unknown left-out")))
	if got := lists.Map(legs, func(o legOutcome) string { return o.leg.Name }); !slices.Equal(got,
		[]string{"planned", "selected"}) {
		t.Errorf("got %q", got)
	}
}

func TestFindingsAreGroupedWithTheWorstFirst(t *testing.T) {
	legs := runWithFaults().foldTrials(slices.Concat(
		trialsOf("a", "pass", "warn crashes x"), trialsOf("b", "pass"), trialsOf("c", "warn crashes y"),
		trialsOf("d", "warn says-ok x", "pass", "pass"), trialsOf("e", "warn crashes x"),
		trialsOf("f", "warn leaves-file x"),
	))
	got := lists.Map(legs, func(o legOutcome) string {
		return fmt.Sprint(o.leg.Fault.Input, o.leg.Fault.Group, o.leg.Fault.Cause)
	})
	if want := []string{"a2crashes", "b0", "c3crashes", "d1says-ok", "e2crashes", "f4leaves-file"}; !slices.Equal(got,
		want) {
		t.Errorf("got %q", got)
	}
}

func TestAFindingOffersALegToPaste(t *testing.T) {
	for _, c := range []struct {
		trial, planned string
		implicit       bool
		legs           int
		accept         bool
	}{
		{"warn crashes", "", false, 1, true},
		{"warn crashes", "", true, 2, true},
		{"fail shows-secret", "", false, 1, false},
		{"warn crashes", "ctl zero", false, 0, false},
		{"unknown", "", false, 0, false},
	} {
		r, trials := runWithFaults(), trialsOf("ctl", c.trial)
		r.plan.Implicit, trials[0].job.Leg.Fault = c.implicit, c.planned
		hint := r.foldTrials(trials)[0].leg.Checks[0].Hint
		if !strings.HasPrefix(hint, "HINT") || strings.Count(hint, "[[leg]]") != c.legs ||
			strings.Contains(hint, `accept = ["ctl zero"]`) != c.accept ||
			strings.HasSuffix(hint, "like = \"day\"\n\tfault = \"ctl zero\"") != (c.legs > 0) {
			t.Errorf("%+v: got %s", c, hint)
		}
	}
}

func TestTheLegToPasteFollowsTheLastFindingOrSecret(t *testing.T) {
	trials := trialsOf("ctl", "fail shows-secret")
	trials[0].leg.Checks = []verdict.Check{
		{ID: "faults", Status: verdict.StatusWarn}, {ID: "secrets", Status: verdict.StatusFail},
		{ID: "faults", Status: verdict.StatusPass}, {ID: "writes", Status: verdict.StatusFail},
	}
	for i, c := range runWithFaults().foldTrials(trials)[0].leg.Checks {
		if strings.Contains(c.Hint, "a regression test") != (i == 1) {
			t.Errorf("check %d has the hint %q", i, c.Hint)
		}
	}
}

func TestTheFaultsOfAllLegsAreCountedTogether(t *testing.T) {
	r := &run{plan: &plan.Plan{}, verdict: &verdict.Verdict{}}
	chooser := faultChooser{run: r}
	for _, planned := range []string{"", "ctl missing", ""} {
		leg := &plan.Leg{Fault: planned, FaultKinds: []string{"missing"}}
		healthy := &vary.Healthy{
			Spec: spec.Spec{Stubs: []spec.Stub{{Program: "ctl"}}}, Kinds: leg.FaultKinds, Show: strings.Clone,
			Result: &spec.Result{Effects: spec.Effects{Calls: []spec.Call{{Program: "ctl"}}}},
		}
		if _, err := chooser.add(leg, runner.Breakable{Job: runner.Job{Leg: leg}, Healthy: healthy}, nil, true); err != nil {
			t.Fatal(err)
		}
	}
	if got := *r.verdict.Faults; got != (verdict.Faults{Possible: 2, Run: 2, Seed: 1}) || len(r.faultJobs) != 3 {
		t.Errorf("got %+v, in %d jobs", got, len(r.faultJobs))
	}
	why, err := chooser.add(&plan.Leg{}, runner.Breakable{}, &evidence.StaleError{}, true)
	if why == "" || err != nil || len(r.verdict.Checks) != 1 || r.verdict.Checks[0].Status != verdict.StatusUnknown {
		t.Errorf("a stale record gives %q, %v and %+v", why, err, r.verdict.Checks)
	}
}

func TestWhichFaultsOfALegAreRun(t *testing.T) {
	same, two := func(text string) string { return text }, []string{"failing", "missing"}
	for _, c := range []struct {
		name     string
		leg      plan.Leg
		options  Options
		kinds    []string
		want     string // the faults that are run, or a part of the reason why none is
		possible int
	}{
		{"all", plan.Leg{}, Options{}, two, "ctl failing, ctl missing", 2},
		{"a plan's own", plan.Leg{Fault: "ctl missing"}, Options{}, two, "ctl missing", 0},
		{"a plan's own, misspelt", plan.Leg{Fault: "ctl mising"}, Options{}, two, `no fault is named "ctl mising"`, 0},
		{"a whole leg", plan.Leg{}, Options{Legs: []string{"day"}}, two, "ctl failing, ctl missing", 2},
		{"a bound", plan.Leg{}, Options{MaxFaults: 1, Seed: 7}, two, "only 1 of the 2 faults", 2},
		{"no input of that kind", plan.Leg{}, Options{}, []string{"refused"}, "no input of those kinds", 0},
	} {
		r := &run{plan: &plan.Plan{}, options: c.options, verdict: &verdict.Verdict{}}
		c.leg.Name, c.leg.FaultKinds = "day", c.kinds
		healthy := &vary.Healthy{
			Spec: spec.Spec{Stubs: []spec.Stub{{Program: "ctl"}}}, Kinds: c.kinds, Show: same, MaskOwn: same,
			MaskTheirs: same,
			Result:     &spec.Result{Effects: spec.Effects{Calls: []spec.Call{{Program: "ctl"}}}},
		}
		chooser := faultChooser{run: r, accepted: map[string]bool{}}
		why, err := chooser.add(&c.leg, runner.Breakable{Job: runner.Job{Leg: &c.leg}, Healthy: healthy}, nil, true)
		names := lists.Map(r.faultJobs, func(j runner.Job) string { return j.Fault.Name() })
		if said := why + strings.Join(r.findings.NotProven, ""); err != nil ||
			said == "" && strings.Join(names, ", ") != c.want || said != "" && !strings.Contains(said, c.want) {
			t.Errorf("%s: got %q, %q, %v", c.name, names, said, err)
		}
		want := &verdict.Faults{Possible: c.possible, Run: len(names), Seed: cmp.Or(c.options.Seed, 1)}
		if c.leg.Fault != "" {
			want = nil
		}
		if fmt.Sprint(r.verdict.Faults) != fmt.Sprint(want) {
			t.Errorf("%s: the summary is %+v, want %+v", c.name, r.verdict.Faults, want)
		}
	}
}

func TestAnAcceptIsUnusedOnlyIfNoLegHasItsFault(t *testing.T) {
	same := func(text string) string { return text }
	for _, c := range []struct {
		programs, kinds, selected []string
		unused                    int
	}{
		{[]string{"df"}, vary.FaultKinds(), nil, 1},
		{[]string{"ctl", "df"}, vary.FaultKinds(), nil, 0},
		{[]string{"df"}, []string{"failing"}, nil, 0},
		{[]string{"df"}, vary.FaultKinds(), []string{"day"}, 0},
	} {
		r := runWithFaults()
		r.options.Legs = c.selected
		chooser, leg := faultChooser{run: r, accepted: map[string]bool{}},
			&plan.Leg{Name: "day", Accept: []string{"ctl missing"}}
		for _, program := range c.programs {
			healthy := &vary.Healthy{
				Spec: spec.Spec{Stubs: []spec.Stub{{Program: program}}}, Kinds: c.kinds, Show: same, StatesLocale: true,
				Result: &spec.Result{Effects: spec.Effects{Calls: []spec.Call{{Program: program}}}},
			}
			if _, err := chooser.add(leg, runner.Breakable{Job: runner.Job{Leg: leg}, Healthy: healthy}, nil,
				true); err != nil {
				t.Fatal(err)
			}
		}
		chooser.checkAccepted()
		if len(r.verdict.Checks) != c.unused {
			t.Errorf("%+v: got %+v", c, r.verdict.Checks)
		}
	}
}
