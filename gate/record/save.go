package record

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// This file saves a recorded leg, and finds out whether it can be replayed.

// attempt is one way of writing the leg, and how its replay went.
type attempt struct {
	leg     Leg
	verdict *verdict.Verdict
}

// save writes the plan last, once the leg has been replayed and judged. Until then its samples are unfinished, and go
// away if the gate is stopped or killed.
func (r *recorder) save(ctx context.Context, recorded Recorded) (*Recording, *verdict.Verdict, error) {
	s := gate.NewSession(r.Isolation, 2)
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

	best, err := takePrecautions(func(declined map[Precaution]bool) (attempt, error) {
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
func (r *recorder) try(ctx context.Context, s *gate.Session, staging *files.Staging, recorded Recorded) (a attempt,
	err error) {
	a.leg = WriteLeg(recorded)
	if err := saveSamples(staging, a.leg.Samples); err != nil {
		return a, err
	}
	if err := r.replayTwice(ctx, s, a.leg, &recorded); err != nil {
		return a, err
	}
	a.leg = WriteLeg(recorded)
	if err := saveSamples(staging, a.leg.Samples); err != nil {
		return a, err
	}
	p, err := r.parse(a.leg)
	if err != nil {
		return a, err
	}
	o := r.runOptions()
	o.Legs = []string{r.name}
	if p, err = o.Apply(p); err != nil {
		return a, err
	}
	a.verdict = s.Observe(ctx, p, o, nil).Verdict
	return a, context.Cause(ctx)
}

func (r *recorder) parse(leg Leg) (*plan.Plan, error) {
	p, err := plan.Parse(r.path, r.planText(leg.Text), vocabulary.All())
	if err != nil {
		return nil, fmt.Errorf("the recording does not make a valid plan, so nothing was saved: %w", err)
	}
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
func saveSamples(staging *files.Staging, samples []Sample) error {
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
func (r *recorder) replayTwice(ctx context.Context, s *gate.Session, leg Leg, recorded *Recorded) error {
	p, err := r.parse(leg)
	if err != nil {
		return err
	}
	real := recorded.Plan
	p = p.With(plan.Overrides{Subject: real.Subject, Python: real.Python, Interpreter: real.Interpreter})
	replay := experiment.Experiment{
		Script: evidence.Script{Language: p.Language, Reading: recorded.Reading}, Name: r.name,
		Leg: &p.Legs[slices.IndexFunc(p.Legs, func(leg plan.Leg) bool { return leg.Name == r.name })],
	}
	lab := s.Lab(p, r.Debug)
	defer lab.Source.Close()
	var results [2]experiment.Observation
	group, both := errgroup.WithContext(ctx)
	for i, edits := range [][]experiment.Edit{nil, slower(leg)} {
		group.Go(func() (err error) {
			results[i], err = lab.Run(both, replay.With(evidence.Role{Kind: evidence.Own}, edits...))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	reader := compare.Reader{Outputs: replay.Leg.Outputs, Dir: p.Dir}
	recorded.Moving = map[string]Moving{}
	for _, first := range reader.Whole(results[0].Result) {
		if second := reader.Counterpart(first, results[1].Result); first.SameAs != "" && second.Present() && !second.Truncated {
			recorded.Moving[first.File.Real] = FindMoving(first, second, leg.Outputs[first.File.Real], recorded.Result.Recording)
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
func slower(leg Leg) []experiment.Edit {
	const later, longest, margin = 1500 * time.Millisecond, 3 * time.Second, 30 * time.Millisecond
	delays := func(kind string) []time.Duration {
		each := append(lists.Map(leg.Took[kind], func(took time.Duration) time.Duration { return min(took, longest) }), 0)
		each[0] += margin
		return each
	}
	return []experiment.Edit{
		experiment.Later{By: later}, experiment.OlderFiles{By: later},
		experiment.Delays{Programs: delays("stub"), HTTP: delays("http"), Sockets: delays("socket")},
	}
}
