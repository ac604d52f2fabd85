package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/fault"
	"github.com/gate/gate/gate/internal/redact"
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

// watchForFaults asks for what the rules on faults compare.
func watchForFaults(spec *spec.Spec) {
	const writtenBytes = 4 << 20
	spec.Watch.Uses, spec.Watch.Idle, spec.CollectWritten = true, !spec.ReachesOut(), writtenBytes
}

// Breakable is a leg that has been run with nothing broken.
type Breakable struct {
	Job     Job // the plain one
	Healthy *fault.Healthy
	// Skipped, if it is set, says why the leg has no faults.
	Skipped string
	runner  *Runner
}

// whyNotMany must be asked again after a run, since only that shows the level and whether there is a tracer.
func (r *Runner) whyNotMany(s spec.Spec, result *spec.Result) string {
	switch {
	case s.ReachesOut():
		return "its connections are real"
	case r.Source.Level() == spec.None:
		return "there is no isolation"
	case result != nil && !result.Traced:
		return "there is no tracer"
	}
	return ""
}

// RunHealthy makes the runs with which a leg's faults are compared. Healthy is nil if it can have none.
func (r *Runner) RunHealthy(ctx context.Context, leg *plan.Leg) (b Breakable, err error) {
	b = Breakable{Job: plainJob(leg), runner: r}
	s := r.spec(b.Job, r.Subject)
	watchForFaults(&s)
	run := func(kind evidence.RoleKind, s spec.Spec) (*spec.Result, error) {
		return r.runJob(ctx, b.Job, evidence.Role{Kind: kind}, r.Subject, s)
	}
	b.Skipped = r.whyNotMany(s, nil)
	if b.Skipped != "" {
		return b, nil
	}
	h := r.describe(leg, s)
	var group errgroup.Group
	group.Go(func() (err error) {
		h.Again, err = run(evidence.Again, s)
		return err
	})
	h.Result, err = run(evidence.Healthy, s)
	err = cmp.Or(err, group.Wait())
	if err != nil {
		return b, err
	}
	b.Skipped = r.whyNotMany(s, h.Result)
	if b.Skipped != "" {
		return b, nil
	}
	b.Healthy = h
	if h.KeepsState() {
		fault.ApplyControl(&s)
		h.Control, err = run(evidence.Control, s)
	}
	return b, err
}

func (r *Runner) describe(leg *plan.Leg, spec spec.Spec) *fault.Healthy {
	h := &fault.Healthy{Spec: spec, Given: leg.Given, Source: r.Subject.Source, Kinds: leg.FaultKinds, Show: r.Plan.Show}
	if h.Source == nil {
		h.Source = subject.Source(r.Subject.Reading.Path)
	}
	h.Named = leg.Fault != ""
	if h.Named {
		h.Kinds = []string{leg.Fault[strings.LastIndexByte(leg.Fault, ' ')+1:]}
	}
	_, h.StatesLocale = leg.Env["LANG"]
	redactor := sync.OnceValue(func() *redact.Redactor {
		return redact.New(r.Subject.Language, r.Plan.Dir, leg.Secrets().Seen(true, h.Result), r.Plan.Shown())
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

// inputRuns makes the runs in which one input is different, each set at most once.
type inputRuns struct {
	changed, varied, gone func() ([]*spec.Result, error)
}

// Jobs returns one for each trial of each fault.
func (b Breakable) Jobs(ctx context.Context, faults []*fault.Fault) (jobs []Job) {
	inputs := map[int]*inputRuns{}
	for _, f := range faults {
		job := b.Job
		job.Origin.Program, job.Origin.Fault, job.Fault, job.healthy = f.Input, f.Kind.Name, f, b.Healthy
		if f.Changed != nil {
			if inputs[f.Number] == nil {
				inputs[f.Number] = &inputRuns{
					changed: b.runOnce(ctx, evidence.Changed, f.Number, f.Changed),
					varied:  b.runOnce(ctx, evidence.Varied, f.Number, f.Varied),
					gone:    b.runOnce(ctx, evidence.Gone, f.Number, f.Gone),
				}
			}
			job.input = inputs[f.Number]
		}
		for job.Trial = range f.Trials {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// runOnce returns a function that runs some trials of an input the first time that it is called.
func (b Breakable) runOnce(
	ctx context.Context, kind evidence.RoleKind, input int, trials []fault.Trial,
) func() ([]*spec.Result, error) {
	return sync.OnceValues(func() (results []*spec.Result, err error) {
		for i, trial := range trials {
			spec, role := b.Healthy.Spec, evidence.Role{Kind: kind, Number: (input-1)*len(trials) + i + 1}
			trial.Apply(&spec)
			result, err := b.runner.runJob(ctx, b.Job, role, b.runner.Subject, spec)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
		return results, nil
	})
}

// addInputRuns adds the runs of the broken input that the judgement of a fault asks for, until it asks for no more.
func (r *Runner) addInputRuns(job Job, e *check.Evidence) (err error) {
	expected := r.Expectations(job)
	for err == nil {
		switch expected.Lacks(*e) {
		case check.ChangedRuns:
			e.Changed, err = job.input.changed()
		case check.VariedRuns:
			e.Varied, err = job.input.varied()
		case check.GoneRuns:
			e.Gone, err = job.input.gone()
		default:
			return nil
		}
	}
	return err
}
