package runner

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// fakeSource answers each run with what a function gives, and lists them.
type fakeSource struct {
	evidence.Source
	stdout func(evidence.Request) string

	mu   sync.Mutex
	runs []evidence.Request
}

func (*fakeSource) Level() spec.Level { return spec.Full }
func (*fakeSource) Recorded() bool    { return true }

func (f *fakeSource) Result(_ context.Context, request evidence.Request) (*spec.Result, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs = append(f.runs, request)
	result := checktest.Printed(f.stdout(request))
	result.Effects.Calls = []spec.Call{{Program: "ctl"}}
	return result, nil
}

func (f *fakeSource) roles() string {
	return strings.Join(lists.Map(f.runs, func(r evidence.Request) string { return r.Role.String() }), ", ")
}

func script(path string) evidence.Script {
	return evidence.Script{Language: subject.Default(), Reading: &lang.Reading{Path: path, SHA256: path}}
}

func newRunner(leg plan.Leg, stdout func(evidence.Request) string) (*Runner, *fakeSource) {
	leg.Name, leg.Runs = "leg", 1
	p, source := plan.Empty("/plan").WithLegs(leg), &fakeSource{stdout: stdout}
	r := New(p, redact.OfPlan(p))
	r.Subject, r.Source = script("/plan/new.py"), source
	return r, source
}

func TestTheBaselineRunsAgainOnlyIfTheOutputsDiffer(t *testing.T) {
	for old, want := range map[string]string{"a 1": "baseline, subject", "a 2": "baseline, subject, baseline after"} {
		r, source := newRunner(plan.Leg{}, func(request evidence.Request) string {
			return map[string]string{"/plan/new.py": "a 1", "/plan/old.py": old}[request.Spec.Script]
		})
		r.Baseline, r.Edits = new(script("/plan/old.py")), map[string][]experiment.Edit{"leg": {experiment.Umask{Mask: 1}}}
		if _, err := r.CollectEvidence(t.Context(), plainJob(&r.Plan.Legs[0])); err != nil || source.roles() != want {
			t.Errorf("got %q, %v", source.roles(), err)
		}
		if source.runs[0].Spec.Umask == 1 || source.runs[1].Spec.Umask != 1 {
			t.Error("the edits of a leg must reach the subject, and not the baseline")
		}
	}
}

func TestTheFaultsOfAnInputShareItsOtherRuns(t *testing.T) {
	stub := plan.Stub{Stub: spec.Stub{Program: "ctl", When: "*", Out: []byte("7\n")}}
	r, source := newRunner(plan.Leg{Stubs: []plan.Stub{stub}, FaultKinds: vary.BasicFaultKinds()},
		func(evidence.Request) string { return "# TYPE n gauge; n 0" })
	b, err := r.RunHealthy(t.Context(), &r.Plan.Legs[0])
	source.runs = nil
	for _, job := range b.Jobs(vary.Faults(b.Healthy)) {
		if err == nil {
			_, err = r.CollectEvidence(t.Context(), job)
		}
	}
	if want := "subject, changed input 1, changed input 2, subject, subject"; err != nil || source.roles() != want {
		t.Errorf("got %q, %v", source.roles(), err)
	}
}

func TestALegWithRealConnectionsGetsNoFaults(t *testing.T) {
	for _, leg := range []plan.Leg{{Network: "host"}, {Connect: []spec.Address{{Host: "h", Port: 1}}}} {
		r, source := newRunner(leg, nil)
		if b, _ := r.RunHealthy(t.Context(), &r.Plan.Legs[0]); b.Healthy != nil || b.Skipped == "" || len(source.runs) > 0 {
			t.Errorf("%+v was run", leg)
		}
	}
}

func TestTheJobsOfAPlan(t *testing.T) {
	p := plan.Empty("/plan").WithLegs(plan.Leg{Name: "first", Admission: true}, plan.Leg{Name: "a", Under: []string{"cron"}},
		plan.Leg{Name: "b"}, plan.Leg{Name: "broken", Fault: "ctl silent"})
	for names, want := range map[string]string{
		"": "[first a a[cron] b]", "a": "[first a a[cron]]", "a[cron] b": "[first a[cron] b]", "broken": "[first]", "c": "[]",
	} {
		jobs, err := Jobs(p, strings.Fields(names))
		if got := fmt.Sprint(lists.Map(jobs, Job.Name)); got != want || (err != nil) != (names == "c") {
			t.Errorf("%q gives %s, %v", names, got, err)
		}
	}
}
