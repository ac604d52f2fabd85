package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// This file saves a recorded leg, and finds out whether it can be replayed.

// attempt is one way of writing the leg, and how its replay went.
type attempt struct {
	*drafter
	verdict *verdict.Verdict
}

// save writes the plan last, once the leg has been replayed and judged. Until then its samples are unfinished, and go
// away if the gate is stopped or killed.
func (r *recorder) save(ctx context.Context, run realRun) (*Recording, *verdict.Verdict) {
	s := gate.NewSession(r.Isolation, 2)
	defer s.Close()
	if info, err := os.Stat(r.path); err == nil {
		run.SharedPlan = info.Mode()&0o044 != 0
	}
	run.Neighbours = r.neighbours()
	staging, err := files.NewStaging(r.samplesFolder(), r.path)
	if err != nil && r.chooseSamples() == nil { // Another plan's recording has taken the folder since.
		run.Samples = r.samples
		staging, err = files.NewStaging(r.samplesFolder(), r.path)
	}
	if err != nil {
		return nil, verdict.Failure(err)
	}
	saved := &Recording{Plan: r.path, Leg: r.name}
	defer func() { staging.Close(saved.Samples != "" && r.refreshed.leg == nil) }()

	best, err := settle(run, func(run realRun) (attempt, error) { return r.try(ctx, s, staging, run) })
	if err != nil {
		return nil, verdict.Failure(err)
	}
	draft := best.draft()
	if err := cmp.Or(r.saveSamples(staging, draft), context.Cause(ctx)); err != nil {
		return nil, verdict.Failure(err)
	}
	saved.Notes, saved.Replaced = best.notes, best.replaced
	if r.refreshed.leg != nil {
		if best.troubles() > 0 || best.verdict.Error != nil || best.verdict.Refusal != nil {
			return nil, best.verdict
		}
		return r.saveAgain(ctx, s, saved, r.planText(draft), best.verdict)
	}
	saved.Copies, err = saveBeside(r.dir, best.script.beside)
	if err == nil {
		err = r.savePlan(r.planText(draft))
	}
	if err != nil {
		for _, path := range saved.Copies {
			os.Remove(path)
		}
		return nil, verdict.Failure(err)
	}
	if len(draft.Samples()) > 0 {
		saved.Samples = r.samplesFolder()
	}
	return saved, best.verdict
}

// try drafts the leg, amends it with what its replays show, and then judges it.
func (r *recorder) try(ctx context.Context, s *gate.Session, staging *files.Staging, run realRun) (attempt, error) {
	if run.UnsteadyHeaders == nil {
		run.UnsteadyHeaders = map[unsteadyHeader]bool{}
	}
	a := attempt{drafter: draftLeg(run)}
	if a.refusal != nil {
		return a, a.refusal
	}
	p, err := r.stage(staging, a.draft())
	if err != nil {
		return a, err
	}
	if err := r.amend(ctx, s, p, a.drafter); errors.Is(err, errDraftAgain) {
		return r.try(ctx, s, staging, run)
	} else if err != nil {
		return a, err
	}
	a.outputs.keepAllowances()
	if p, err = r.stage(staging, a.draft()); err != nil {
		return a, err
	}
	a.verdict, err = r.judge(ctx, s, p)
	return a, err
}

// judge runs the leg of a plan as `gate run` would.
func (r *recorder) judge(ctx context.Context, s *gate.Session, p *plan.Plan) (*verdict.Verdict, error) {
	o := r.runOptions()
	o.Legs = []string{r.name}
	p, err := o.Apply(p)
	if err != nil {
		return nil, err
	}
	return s.Observe(ctx, p, o, nil).Verdict, context.Cause(ctx)
}

// stage saves the samples of a draft, and returns the plan as `gate run` will read it.
func (r *recorder) stage(staging *files.Staging, draft *plan.Draft) (*plan.Plan, error) {
	if err := r.saveSamples(staging, draft); err != nil {
		return nil, err
	}
	p, err := plan.Parse(r.path, r.planText(draft), vocabulary.All())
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

// saveSamples replaces those of an earlier attempt. It works through a root, since the links among them lead wherever
// the host's did.
func (r *recorder) saveSamples(staging *files.Staging, draft *plan.Draft) error {
	root, err := staging.Root, staging.Empty()
	for name, text := range gitFiles {
		err = cmp.Or(err, root.WriteFile(name, []byte(text), 0o600))
	}
	for _, sample := range draft.Samples() {
		name, _ := filepath.Rel(r.samples, sample.Path)
		err = cmp.Or(err, root.MkdirAll(filepath.Dir(name), 0o700))
		switch {
		case err != nil:
		case sample.Folder:
			err = root.MkdirAll(name, 0o700)
		case sample.Link:
			err = root.Symlink(string(sample.Data), name)
		default:
			err = root.WriteFile(name, sample.Data, cmp.Or(sample.Mode, 0o600))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot save a sample in %s: %w", root.Name(), err)
	}
	return nil
}
