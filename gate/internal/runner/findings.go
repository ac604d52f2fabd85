package runner

import (
	"cmp"
	"os"
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// Findings are what the runs of some jobs show about the run as a whole. The zero value is empty.
type Findings struct {
	NotProven   []string
	Opened      []string // the watched files that the subject opened
	CalledStubs []int    // by plan.Stub.ID
	Untraced    bool
}

// Add merges other findings into these.
func (f *Findings) Add(other Findings) {
	f.NotProven, f.Opened = union(f.NotProven, other.NotProven), union(f.Opened, other.Opened)
	f.CalledStubs, f.Untraced = union(f.CalledStubs, other.CalledStubs), f.Untraced || other.Untraced
}

// union adds to a sorted list the items that it lacks.
func union[T cmp.Ordered](sorted, items []T) []T {
	for _, item := range items {
		if at, found := slices.BinarySearch(sorted, item); !found {
			sorted = slices.Insert(sorted, at, item)
		}
	}
	return sorted
}

// Findings goes through all the runs in a job's evidence.
func (r *Runner) Findings(job Job, e check.Evidence) (all Findings) {
	ofSubject := []*sandbox.Result{e.Result, e.Healthy}
	for _, variant := range e.Variants {
		ofSubject = append(ofSubject, variant.Result)
	}
	others := []*sandbox.Result{e.Probe, cmp.Or(e.Baseline, &check.Baseline{}).Result}
	for i, result := range slices.Concat(ofSubject, others) {
		if result == nil {
			continue
		}
		all.Add(Findings{NotProven: result.Open, Untraced: !result.Traced})
		if i < len(ofSubject) {
			all.Add(r.findInRun(job, result))
		}
	}
	all.Add(Findings{NotProven: r.assumptions(job)})
	return all
}

func (r *Runner) findInRun(job Job, result *sandbox.Result) Findings {
	found := Findings{Opened: result.Effects.Opened}
	for _, call := range result.Effects.Calls {
		found.NotProven = append(found.NotProven, r.Plan.Show(call.Program)+" was a stub")
		if call.Stub >= 0 && call.Stub < len(job.Leg.Stubs) && job.Fault == nil {
			found.CalledStubs = append(found.CalledStubs, job.Leg.Stubs[call.Stub].ID)
		}
	}
	return found
}

// assumptions says what the plan itself keeps a job from proving.
func (r *Runner) assumptions(job Job) (sentences []string) {
	for _, given := range job.Leg.Given {
		sentences = append(sentences, r.Plan.Show(given.Path)+" was given by the plan")
	}
	for id, level := range job.Leg.Severity {
		if level == "off" {
			sentences = append(sentences, "the check `"+id+"` was turned off")
		}
	}
	if job.varies() && foreignLocale() == "" {
		sentences = append(sentences, "this host has no locale but C, so `stable` tried no other language")
	}
	return sentences
}

// PlanCaveats says what a plan leaves unproven, whatever its legs do.
func PlanCaveats(p *plan.Plan) (sentences []string) {
	if len(p.Live) == 0 {
		sentences = append(sentences, "no live path was named, so the census covered only the subject and the plan")
	}
	if len(p.Busy) > 0 {
		sentences = append(sentences, "changes to the `busy` paths were not counted")
	}
	for _, leg := range p.Legs {
		for _, name := range leg.PassEnv {
			if _, set := os.LookupEnv(name); !set {
				sentences = append(sentences, "`pass_env` names "+name+", which was not set")
			}
		}
	}
	return sentences
}
