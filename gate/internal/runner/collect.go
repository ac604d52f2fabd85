package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// CollectEvidence makes all the runs that a job's checks need.
func (r *Runner) CollectEvidence(ctx context.Context, job Job) (e check.Evidence, err error) {
	own := r.experiment(job, r.Subject)
	if e.Baseline, err = r.runBaselineFirst(ctx, job); err != nil {
		return e, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	start := func(result **spec.Result, x experiment.Experiment) {
		group.Go(func() (err error) {
			*result, err = r.run(groupCtx, x)
			return err
		})
	}
	start(&e.Result, own)
	if language, reading := r.Subject.Language, r.Subject.Reading; job.Origin.Environment != "" {
		start(&e.Probe, own.With(evidence.Role{Kind: evidence.Probe},
			experiment.Probe{Command: subject.ProbeCommand(language, reading), Interpreter: reading.Interpreter.Path}))
	}
	if job.varies() {
		all := vary.Stable(r.Subject.Language)
		e.Variants = make([]check.Variant, len(all))
		for i, v := range all {
			e.Variants[i].Cause = v.Cause
			start(&e.Variants[i].Result, own.With(evidence.Role{Kind: evidence.Variant, Number: i + 1}, v.Edit))
		}
	}
	if err := group.Wait(); err != nil {
		return e, err
	}
	e.Goldens = readGoldens(job.Leg.Outputs)
	r.askHost(job, &e)
	if job.Fault != nil {
		return e, r.addHealthyRuns(ctx, job, &e)
	}
	if agent := job.Environment.ForLeg(job.Leg.Agent).Agent; agent != nil {
		e.OtherAccount = agent.LackedAccount(r.Stated(job.Leg))
	}
	e.NeedsSIGPIPE = r.endsWithSIGPIPE(ctx, own, e.Result)
	if err := r.runBaselineAgain(ctx, job, &e); err != nil {
		return e, err
	}
	if e.Explored, err = r.explore(ctx, job, e.Result); err != nil || !job.varies() {
		return e, err
	}
	return e, r.addLaterRuns(ctx, job, &e)
}

// endsWithSIGPIPE reports whether a run that met its deadline with that signal ignored ends in good time without that.
func (r *Runner) endsWithSIGPIPE(ctx context.Context, own experiment.Experiment, result *spec.Result) bool {
	if result.Stopped != spec.StopDeadline {
		return false
	}
	s := r.Spec(own.With(own.Role, r.Edits[own.Leg.Name]...))
	if !s.Parent.IgnoresPipe || s.Record || s.Explore {
		return false
	}
	again, err := r.Run(ctx, own.With(evidence.Role{Kind: evidence.Signalled}, experiment.DefaultSIGPIPE{},
		experiment.TimeLimit{Most: s.Timeout / 2}))
	return err == nil && again.Stopped == "" // An older record has no such run.
}

// runBaselineFirst returns nil if the job is not one that is compared with a baseline.
func (r *Runner) runBaselineFirst(ctx context.Context, job Job) (b *check.Baseline, err error) {
	if !r.HasBaseline(job.Leg) || job.Origin.Added() || job.Leg.Admission {
		return nil, nil
	}
	b = &check.Baseline{
		Name:     r.Plan.Show(r.Baseline.Reading.Path),
		Language: r.Baseline.Language, Script: r.Baseline.Name(job.Leg.As), Kept: r.Kept != nil,
		IsSubject: r.Baseline.Reading.SHA256 == r.Subject.Reading.SHA256, Interpreter: r.Baseline.Reading.Interpreter.Path,
	}
	if refusal := r.Baseline.Reading.Refusal; refusal != nil {
		b.Problem = refusal.Reason
		return b, nil
	}
	b.Result, err = r.run(ctx, r.experiment(job, *r.Baseline).With(evidence.Role{Kind: evidence.Baseline}))
	return b, err
}

// runBaselineAgain comes after the subject's run, so that a value which moves by itself shows.
func (r *Runner) runBaselineAgain(ctx context.Context, job Job, e *check.Evidence) (err error) {
	b, same := e.Baseline, func(a, b *spec.Stream) bool { return bytes.Equal(a.Data, b.Data) }
	if b == nil || b.Result == nil || slices.EqualFunc(b.Result.Streams(), e.Result.Streams(), same) {
		return nil
	}
	b.After, err = r.run(ctx, r.experiment(job, *r.Baseline).With(evidence.Role{Kind: evidence.After}))
	if _, stale := errors.AsType[*evidence.StaleError](err); stale {
		return nil // An older record has no such run, and then its values are not compared.
	}
	return err
}

// addLaterRuns comes after every other run of `stable`, so that it sees any tick of the clock that they saw.
func (r *Runner) addLaterRuns(ctx context.Context, job Job, e *check.Evidence) error {
	const later = 1100 * time.Millisecond
	own := r.experiment(job, r.Subject)
	if job.Leg.Clock.Set {
		same, err := r.run(ctx, own.With(evidence.Role{Kind: evidence.Same}))
		if err != nil {
			return err
		}
		e.Variants = append(e.Variants, check.Variant{Cause: vary.Chance, Result: same})
	} else if !r.Source.Recorded() {
		select {
		case <-time.After(later):
		case <-ctx.Done():
		}
	}
	result, err := r.run(ctx, own.With(evidence.Role{Kind: evidence.Later}, experiment.Later{By: later}))
	e.Variants = append(e.Variants, check.Variant{Cause: vary.Clock, Result: result})
	return err
}

// explore runs a leg again if a connection was blocked, with every connection accepted, so that a hint can offer the
// stub for it. Nothing is judged by that run. It returns nil if there is none.
func (r *Runner) explore(ctx context.Context, job Job, own *spec.Result) (*spec.Result, error) {
	unreached := slices.ContainsFunc(own.Effects.Connects, func(c spec.Connect) bool {
		return c.Blocked && c.Endpoint.Kind != spec.EndpointListener ||
			c.Endpoint.Kind == spec.EndpointUnix && own.Exit != 0
	})
	if !unreached || job.Origin.Added() || job.Leg.Network != "" || job.Leg.Severity["network"] == "off" ||
		job.Leg.ReachesOut() || r.Source.Level() == spec.None {
		return nil, nil
	}
	result, err := r.run(ctx, r.experiment(job, r.Subject).With(evidence.Role{Kind: evidence.Explore}, experiment.Explore{}))
	if err != nil {
		return nil, context.Cause(ctx) // The hint does without, as it must for an older record.
	}
	return result, nil
}

// Repeat runs a job's own run again, and returns the first evidence with that result in place of the first.
func (r *Runner) Repeat(ctx context.Context, job Job, first check.Evidence, round int) (e check.Evidence, err error) {
	e = first
	role := evidence.Role{Kind: evidence.Repeat, Number: round}
	if e.Result, err = r.run(ctx, r.experiment(job, r.Subject).With(role)); err == nil {
		r.askHost(job, &e)
	}
	return e, err
}

// Expectations says what a job's evidence is judged against. The level is final only after CollectEvidence.
func (r *Runner) Expectations(job Job) check.Leg {
	leg, spec := job.Leg, r.Spec(r.experiment(job, r.Subject))
	where, stated := job.Environment.ForLeg(leg.Agent), r.Stated(leg)
	expected := check.Leg{
		Exit: leg.Exit, Timeout: leg.Timeout, RunFor: leg.RunFor, Runs: leg.Runs, Limits: leg.Limits,
		Network: leg.Network, Environment: where, Fault: job.Fault, Trial: job.Trial, Accept: leg.Accept,
		Secrets: r.Secrets.Leg(leg).Credentials(), Outputs: leg.Outputs,
		Recorded: leg.Recorded, Severity: leg.Severity, Language: r.Subject.Language, Dir: r.Plan.Dir,
		Start: cmp.Or(spec.Start, r.Plan.Dir), Level: r.Source.Level(),
		Root: os.Geteuid() == 0 && (spec.User == nil || spec.User.UID == 0), Live: r.Live,
		Script: r.Subject.Name(leg.As), Claims: where.Claims(r.Subject.Language, stated.Variables),
		Unit: leg.Unit, Command: leg.Command, Args: leg.Args,
	}
	if where.Agent != nil && where.Agent.Timeout > 0 && !leg.OwnTimeout {
		expected.Timeout = where.Agent.Timeout
	}
	if leg.Recorded && job.Fault == nil {
		expected.RecordCommand = r.recordCommand(job)
	}
	for _, given := range leg.Given {
		if given.Absent {
			expected.Absent = append(expected.Absent, given.Path)
		}
	}
	expected.ReachesOut = spec.ReachesOut()
	expected.Stubs = advice.Stubs{Programs: spec.Stubs, HTTP: spec.HTTP, Sockets: spec.Sockets}
	for _, stub := range r.Plan.AllStubs(leg) {
		expected.Stubs.Where = append(expected.Stubs.Where, stub.Where)
	}
	expected.Variables = r.describeVariables(leg, spec.Env)
	if leg.Writes != nil {
		expected.Writes = r.Plan.Globs(leg.Writes)
	}
	return expected
}
