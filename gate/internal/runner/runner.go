// Package runner turns a plan into jobs, and each job into the experiments that its checks need.
package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/live"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/variations"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Runner collects the evidence for the jobs of one plan. It is safe for concurrent use.
type Runner struct {
	experiment.Lab
	Subject evidence.Script
	// Others holds the subject as each of `pythons` after the first read it, by name.
	Others   map[string]evidence.Script
	Baseline *evidence.Script // nil if the plan has none
	Kept     *baseline.Kept   // set if the plan's is a kept copy, even if Baseline is nil since the subject equals it
	Live     *pathset.Set     // the live and the busy paths, which legs may not write
	Links    *live.Links
	// Edits holds, by the name of a leg, those that are made in each of the subject's runs through it.
	Edits map[string][]experiment.Edit

	*history
}

// history is what the copies of a Runner share.
type history struct {
	shared sync.Map // from the name and the role of a run that several jobs need, to a function that makes it once

	mu     sync.Mutex
	totals map[string]Totals
}

// Totals sums up the subject's runs through one leg of the plan.
type Totals struct {
	Longest time.Duration
	CutOff  bool   // one was stopped for its time or at a cap, with nothing broken
	Reports []byte // all that they wrote for an experiment.Report
}

// New returns a runner that has no script and no source yet.
func New(p *plan.Plan, secrets *redact.PlanSecrets) *Runner {
	return &Runner{Lab: experiment.Lab{Plan: p, Secrets: secrets}, history: &history{totals: map[string]Totals{}}}
}

// For returns the runner with the interpreter of a job.
func (r *Runner) For(job Job) *Runner {
	script, other := r.Others[job.Origin.Python]
	if !other {
		return r
	}
	changed := *r
	changed.Subject = script
	return &changed
}

// HasBaseline reports whether a leg is compared with the baseline. A kept copy is no judge of a leg that was recorded from
// another script.
func (r *Runner) HasBaseline(leg *plan.Leg) bool {
	return r.Baseline != nil && (r.Kept == nil || r.Kept.Covers(leg.RecordedFrom))
}

// experiment describes a job's own run, with the subject or the baseline.
func (r *Runner) experiment(job Job, script evidence.Script) experiment.Experiment {
	x := experiment.Experiment{
		Script: script, Leg: job.Leg, Environment: job.Environment,
		Name: job.RecordName(), Role: evidence.Role{Kind: evidence.Own},
	}
	if job.varies() {
		// The seed is fixed, so that it differs only in the runs that are meant to vary it.
		x.Edits = append(x.Edits, experiment.Variables{Changes: script.Language.Traits().HashSeed(1)})
	}
	if job.Fault != nil {
		x = x.With(x.Role, experiment.WatchUses{}).With(x.Role, job.Fault.Trials[job.Trial].Edits...)
	}
	return x
}

func (r *Runner) run(ctx context.Context, x experiment.Experiment) (*spec.Result, error) {
	isSubject := !slices.Contains([]evidence.RoleKind{evidence.Baseline, evidence.After, evidence.Probe, evidence.Compile},
		x.Role.Kind)
	if isSubject {
		x = x.With(x.Role, r.Edits[x.Leg.Name]...)
	}
	o, err := r.Run(ctx, x)
	if err != nil || !isSubject {
		return o.Result, err
	}
	forFaults := slices.ContainsFunc(x.Edits, func(e experiment.Edit) bool { return e == experiment.WatchUses{} })
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.totals[x.Leg.Name]
	r.totals[x.Leg.Name] = Totals{
		max(old.Longest, o.Took), old.CutOff || o.Stopped != "" && !forFaults, append(old.Reports, o.Reports[variations.ReportPath]...),
	}
	return o.Result, nil
}

// runOnce is run for an experiment that several jobs may ask for.
func (r *Runner) runOnce(ctx context.Context, x experiment.Experiment) (*spec.Result, error) {
	once, _ := r.shared.LoadOrStore([2]string{x.Name, x.Role.String()},
		sync.OnceValues(func() (*spec.Result, error) { return r.run(ctx, x) }))
	return once.(func() (*spec.Result, error))()
}

// Totals sums up the runs through a leg so far.
func (r *Runner) Totals(leg string) Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.totals[leg]
}
