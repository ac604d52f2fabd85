package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file makes the jobs of a leg's faults, which depend on what a healthy run of it does.

// FaultLegs returns the legs that have faults. If names are given, it keeps those that they may be about.
func FaultLegs(p *plan.Plan, names []string) (legs []*plan.Leg) {
	for i := range p.Legs {
		leg := &p.Legs[i]
		named := len(names) == 0 || slices.Contains(names, leg.Name) || len(NamedFaults(leg, names)) > 0
		if named && !leg.Admission && (len(leg.FaultKinds) > 0 || leg.Fault != "") {
			legs = append(legs, leg)
		}
	}
	return legs
}

// NamedFaults picks the names of a leg's faults out of names of legs.
func NamedFaults(leg *plan.Leg, names []string) (faults []string) {
	for _, name := range names {
		if rest, ours := strings.CutPrefix(name, leg.Name+"["); ours && strings.HasSuffix(rest, "]") &&
			strings.Contains(rest, " ") {
			faults = append(faults, strings.TrimSuffix(rest, "]"))
		}
	}
	return faults
}

// Breakable is a leg that has been run with nothing broken.
type Breakable struct {
	Job     Job // the plain one
	Healthy *vary.Healthy
	// Skipped, if it is set, says why the leg has no faults.
	Skipped string
	runner  *Runner
}

// WhyNotMany says why a leg must not be run many times with other inputs, if it must not. It is final only after a run,
// since only that shows the level and whether there is a tracer.
func (r *Runner) WhyNotMany(leg *plan.Leg, untraced bool) string {
	switch {
	case leg.ReachesOut():
		return "its connections are real"
	case r.Source.Level() == spec.None:
		return "there is no isolation"
	case untraced:
		return "there is no tracer"
	}
	return ""
}

// healthyRun describes a run with which the faults of a leg are compared.
func (r *Runner) healthyRun(leg *plan.Leg, role evidence.Role, edits ...experiment.Edit) experiment.Experiment {
	return r.experiment(plainJob(leg), r.Subject).With(role, experiment.WatchUses{}).With(role, edits...)
}

// RunHealthy makes the runs with which a leg's faults are compared. Healthy is nil if it can have none.
func (r *Runner) RunHealthy(ctx context.Context, leg *plan.Leg) (b Breakable, err error) {
	b = Breakable{Job: plainJob(leg), runner: r}
	s := r.Spec(r.healthyRun(leg, evidence.Role{}))
	run := func(kind evidence.RoleKind, edits ...experiment.Edit) (*spec.Result, error) {
		return r.run(ctx, r.healthyRun(leg, evidence.Role{Kind: kind}, edits...))
	}
	b.Skipped = r.WhyNotMany(leg, false)
	if b.Skipped != "" {
		return b, nil
	}
	h := r.describe(leg, s)
	var group errgroup.Group
	group.Go(func() (err error) {
		h.Again, err = run(evidence.Again)
		return err
	})
	h.Result, err = run(evidence.Healthy)
	err = cmp.Or(err, group.Wait())
	if err != nil {
		return b, err
	}
	b.Skipped = r.WhyNotMany(leg, !h.Result.Traced)
	if b.Skipped != "" {
		return b, nil
	}
	b.Healthy = h
	if h.KeepsState() {
		h.Control, err = run(evidence.Control, vary.Control())
	}
	return b, err
}

func (r *Runner) describe(leg *plan.Leg, spec spec.Spec) *vary.Healthy {
	h := &vary.Healthy{Spec: spec, Given: leg.Given, Source: r.Subject.Source, Kinds: leg.FaultKinds, Show: r.Plan.Show}
	if h.Source == nil {
		h.Source = subject.Source(r.Subject.Reading.Path)
	}
	h.Named = leg.Fault != ""
	if h.Named {
		h.Kinds = []string{leg.Fault[strings.LastIndexByte(leg.Fault, ' ')+1:]}
	}
	_, h.StatesLocale = leg.Env["LANG"]
	redactor := sync.OnceValue(func() *redact.Redactor {
		return r.Secrets.Redactor(r.Secrets.Leg(leg).Seen(true, h.Result))
	})
	var requests redact.StandIns
	h.MaskOwn = func(text string) string { return requests.Request(redactor().Name(text)) }
	h.MaskTheirs = func(text string) string { return requests.Request(redactor().Quote(text)) }
	return h
}

// Evidence returns that of the healthy run, so that it can be judged as the leg itself would be.
func (b Breakable) Evidence() check.Evidence {
	e := check.Evidence{Result: b.Healthy.Result, Goldens: readGoldens(b.Job.Leg.Outputs)}
	b.runner.askHost(b.Job, &e)
	return e
}

// Jobs returns one for each trial of each fault.
func (b Breakable) Jobs(all []*vary.Fault) (jobs []Job) {
	for _, f := range all {
		job := b.Job
		job.Origin.Program, job.Origin.Fault, job.Fault, job.healthy = f.Input, f.Kind.Name, f, b.Healthy
		for job.Trial = range f.Trials {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// addHealthyRuns adds the runs with which a fault is compared. Of those in which its input has other data, it adds
// only what the judgement asks for. The faults of one input share them.
func (r *Runner) addHealthyRuns(ctx context.Context, job Job, e *check.Evidence) (err error) {
	e.Healthy, e.Again, e.Control = job.healthy.Result, job.healthy.Again, job.healthy.Control
	runAll := func(kind evidence.RoleKind, trials []vary.Trial) ([]*spec.Result, error) {
		results := make([]*spec.Result, len(trials))
		for i, trial := range trials {
			role := evidence.Role{Kind: kind, Number: (job.Fault.Number-1)*len(trials) + i + 1}
			if results[i], err = r.runOnce(ctx, r.healthyRun(job.Leg, role, trial.Edits...)); err != nil {
				return nil, err
			}
		}
		return results, nil
	}
	for expected := r.Expectations(job); err == nil && job.Fault.Changed != nil; {
		switch faults.Lacks(expected, *e) {
		case faults.ChangedRuns:
			e.Changed, err = runAll(evidence.Changed, job.Fault.Changed)
		case faults.VariedRuns:
			e.Varied, err = runAll(evidence.Varied, job.Fault.Varied)
		case faults.GoneRuns:
			e.Gone, err = runAll(evidence.Gone, job.Fault.Gone)
		default:
			return nil
		}
	}
	return err
}
