package gate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/starter"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file saves a recorded leg, and finds out whether it can be replayed.

// attempt is one way of writing the leg, and how its replay went.
type attempt struct {
	leg     starter.Leg
	verdict *verdict.Verdict
}

// save writes the plan last, once the leg has been replayed and judged. Until then its samples are unfinished, and go
// away if the gate is stopped or killed.
func (r *recorder) save(ctx context.Context, recorded starter.Recorded) (*Recording, *verdict.Verdict, error) {
	s := NewSession(r.Isolation, 2)
	defer s.Close()
	if info, err := os.Stat(r.path); err == nil {
		recorded.SharedPlan = info.Mode()&0o044 != 0
	}
	staging, err := files.NewStaging(r.samplesFolder(), r.path)
	if err != nil {
		return nil, nil, err
	}
	saved := &Recording{Plan: r.path, Leg: r.name}
	defer func() { staging.Close(saved.Samples != "") }()

	best, err := takePrecautions(func(declined map[starter.Precaution]bool) (attempt, error) {
		recorded.Declined = declined
		return r.try(ctx, s, staging, recorded)
	})
	if err == nil {
		err = cmp.Or(saveSamples(staging, best.leg.Samples), context.Cause(ctx))
	}
	if err == nil {
		err = r.savePlan(r.planText(best.leg.Text))
	}
	if err != nil {
		return nil, nil, err
	}
	saved.Notes, saved.Replaced = best.leg.Notes, best.leg.Replaced
	if len(best.leg.Samples) > 0 {
		saved.Samples = r.samplesFolder()
	}
	return saved, best.verdict, nil
}

// try replays the leg twice to see what moves, and then judges it.
func (r *recorder) try(ctx context.Context, s *Session, staging *files.Staging, recorded starter.Recorded) (a attempt,
	err error) {
	a.leg = starter.WriteLeg(recorded)
	if err := saveSamples(staging, a.leg.Samples); err != nil {
		return a, err
	}
	if err := r.replayTwice(ctx, s, a.leg, &recorded); err != nil {
		return a, err
	}
	a.leg = starter.WriteLeg(recorded)
	if err := saveSamples(staging, a.leg.Samples); err != nil {
		return a, err
	}
	p, err := r.parse(a.leg)
	if err != nil {
		return a, err
	}
	s.plans.Store(r.path, func() (*plan.Plan, error) { return p, nil })
	o := r.runOptions()
	o.Legs = []string{r.name}
	a.verdict = s.Run(ctx, o)[0]
	return a, context.Cause(ctx)
}

func (r *recorder) parse(leg starter.Leg) (*plan.Plan, error) {
	p, err := plan.Parse(r.path, r.planText(leg.Text))
	if err != nil {
		return nil, fmt.Errorf("the recording does not make a valid plan, so nothing was saved: %w", err)
	}
	p.Unsaved = true
	return p, nil
}

func (r *recorder) savePlan(text string) error {
	if r.old != nil {
		return rewritePlan(r.old, text, "")
	}
	// It holds the short replies, so it is as private as the samples.
	if err := files.Create(r.path, text, 0o600); err != nil {
		return fmt.Errorf("cannot write %s: %w", r.path, files.Cause(err))
	}
	return nil
}

// saveSamples replaces those of an earlier attempt. It works through a root, since the links among them lead wherever the
// host's did.
func saveSamples(staging *files.Staging, samples []starter.Sample) error {
	root, err := staging.Root, staging.Empty()
	for _, sample := range samples {
		switch err = cmp.Or(err, root.MkdirAll(filepath.Dir(sample.Name), 0o700)); {
		case err != nil:
		case sample.Folder:
			err = root.MkdirAll(sample.Name, 0o700)
		case sample.Link:
			err = root.Symlink(string(sample.Data), sample.Name)
		default:
			err = root.WriteFile(sample.Name, sample.Data, 0o600)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot save a sample in %s: %w", root.Name(), err)
	}
	return nil
}

// replayTwice adds to a recording what moves between replays, and what cannot be replayed.
func (r *recorder) replayTwice(ctx context.Context, s *Session, leg starter.Leg, recorded *starter.Recorded) error {
	p, err := r.parse(leg)
	if err != nil {
		return err
	}
	real := recorded.Plan
	p = p.With(plan.Overrides{Subject: real.Subject, Python: real.Python, Interpreter: real.Interpreter})
	jobs, err := runner.Jobs(p, []string{r.name})
	if err != nil {
		return err
	}
	job := jobs[slices.IndexFunc(jobs, func(job runner.Job) bool { return job.Name() == r.name })]
	replayer := &runner.Runner{
		Plan: p, Subject: evidence.Script{Language: p.Language, Reading: recorded.Reading},
		Source: evidence.Sandboxes(s.pool, s.limit, r.Debug),
	}
	defer replayer.Source.Close()
	var results [2]*spec.Result
	group, both := errgroup.WithContext(ctx)
	for i, change := range []func(*spec.Spec){func(*spec.Spec) {}, slower(leg)} {
		group.Go(func() (err error) {
			results[i], err = replayer.Try(both, job, change)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	expected := replayer.Expectations(job)
	recorded.Moving = map[string]starter.Moving{}
	others := expected.Contents(results[1])
	for _, first := range expected.Contents(results[0]) {
		path := first.Path
		if path != "" {
			path = sandbox.Resolve(path)
		}
		if i := slices.IndexFunc(others, func(c check.Content) bool { return c.Name == first.Name }); i >= 0 &&
			first.SameAs != "" {
			recorded.Moving[path] = starter.FindMoving(first, others[i], leg.Outputs[path], recorded.Result.Recording)
		}
	}
	for _, exchange := range results[0].Effects.Exchanges {
		if exchange.Stub < 0 {
			recorded.Unreplayable = append(recorded.Unreplayable, exchange.Address)
		}
	}
	return nil
}

// slower changes a replay as a slower host would: it gets going later, and each stub takes as long as the real thing
// did. Two replays that ran alike could agree by chance on a time or a duration.
func slower(leg starter.Leg) func(*spec.Spec) {
	const later, longest, margin = 1500 * time.Millisecond, 3 * time.Second, 30 * time.Millisecond
	return func(s *spec.Spec) {
		s.Clock.Start += int64(later)
		s.Given = lists.Map(s.Given, func(given spec.Given) spec.Given {
			given.Age += later
			return given
		})
		delay := func(kind string, i int, of *time.Duration) {
			if took := leg.Took[kind]; i < len(took) {
				*of += min(took[i], longest)
			}
			if i == 0 {
				*of += margin
			}
		}
		for i := range s.Stubs {
			delay("stub", i, &s.Stubs[i].Delay)
		}
		for i := range s.HTTP {
			delay("http", i, &s.HTTP[i].Delay)
		}
		for i := range s.Sockets {
			delay("socket", i, &s.Sockets[i].Delay)
		}
	}
}
