package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/starter"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// This file saves a recorded leg, and finds out whether it can be replayed.

// save writes the samples, replays the leg twice to see what moves, and only then writes the plan.
func (r *recorder) save(ctx context.Context, seen starter.Observation) (*Recording, *Verdict, error) {
	s := NewSession(r.Isolation, 2)
	defer s.Close()
	recorded := starter.Recorded{Observation: seen, Name: r.name, Env: r.env, Source: r.source, NewPlan: r.old == nil}
	if info, err := os.Stat(r.path); err == nil {
		recorded.SharedPlan = info.Mode()&0o044 != 0
	}
	leg := starter.WriteLeg(recorded)
	if err := r.saveSamples(leg.Samples); err != nil {
		return nil, nil, err
	}
	if err := r.replayTwice(ctx, s, leg, &recorded); err != nil {
		return nil, nil, err
	}
	if leg = starter.WriteLeg(recorded); len(recorded.Unreplayable)+len(recorded.Rejected) > 0 {
		if err := cmp.Or(r.undo(), r.saveSamples(leg.Samples)); err != nil {
			return nil, nil, err
		}
	}
	if err := cmp.Or(context.Cause(ctx), r.savePlan(r.planText(leg.Text))); err != nil {
		return nil, nil, err
	}
	saved := &Recording{Plan: r.path, Leg: r.name, Notes: leg.Notes}
	if len(leg.Samples) > 0 {
		saved.Samples = filepath.Join(r.dir, starter.SampleFolder(r.name))
	}
	o := r.runOptions()
	o.Legs = []string{r.name}
	return saved, s.Run(ctx, o)[0], nil
}

func (r *recorder) savePlan(text string) error {
	if r.old != nil {
		err := rewritePlan(r.old, text, "")
		r.rewritten = err == nil
		return err
	}
	// It holds the short replies, so it is as private as the samples.
	if err := files.Create(r.path, text, 0o600); err != nil {
		return fmt.Errorf("cannot write %s: %w", r.path, files.Cause(err))
	}
	r.made = append(r.made, r.path)
	return nil
}

// saveSamples makes files that only their owner can read. It works through a root, since the links among them lead
// wherever the host's did.
func (r *recorder) saveSamples(samples []starter.Sample) error {
	if len(samples) == 0 {
		return nil
	}
	folder := filepath.Join(r.dir, starter.SampleFolder(r.name))
	for _, dir := range []string{filepath.Dir(folder), folder} {
		if err := os.Mkdir(dir, 0o700); err == nil {
			r.made = append(r.made, dir)
		} else if dir == folder {
			return fmt.Errorf("cannot make %s: %w", dir, files.Cause(err))
		}
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, sample := range samples {
		switch err = root.MkdirAll(filepath.Dir(sample.Name), 0o700); {
		case err != nil:
		case sample.Folder:
			err = root.MkdirAll(sample.Name, 0o700)
		case sample.Link:
			err = root.Symlink(string(sample.Data), sample.Name)
		default:
			err = root.WriteFile(sample.Name, sample.Data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("cannot save a sample in %s: %w", folder, err)
		}
	}
	return nil
}

// undo takes back all that has been written.
func (r *recorder) undo() (err error) {
	for _, path := range slices.Backward(r.made) {
		if path == filepath.Join(r.dir, starter.SampleFolder("")) {
			os.Remove(path) // Another recording may have put its own samples there since.
		} else {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	if r.made = nil; r.rewritten {
		err = errors.Join(err, files.Save(r.path, []byte(r.oldText)))
	}
	return err
}

// replayTwice adds to a recording what moves between replays, and what cannot be replayed.
func (r *recorder) replayTwice(ctx context.Context, s *Session, leg starter.Leg, recorded *starter.Recorded) error {
	p, err := plan.Parse(r.path, r.planText(leg.Text))
	if err != nil {
		return fmt.Errorf("the recording does not make a valid plan, so nothing was saved: %w", err)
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
	var results [2]*sandbox.Result
	group, both := errgroup.WithContext(ctx)
	for i, change := range []func(*sandbox.Spec){func(*sandbox.Spec) {}, slower(leg)} {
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
	// A replay that goes wrong for some other reason would show nothing.
	if results[0].Exit == recorded.Result.Exit {
		recorded.Rejected, err = handshakeTrials{replayer, job, results[0], results[1]}.rejected(ctx, leg.Handshakes)
	}
	return err
}

// slower changes a replay as a slower host would: it gets going later, and each stub takes as long as the real thing
// did. Two replays that ran alike could agree by chance on a time or a duration.
func slower(leg starter.Leg) func(*sandbox.Spec) {
	const later, longest, margin = 1500 * time.Millisecond, 3 * time.Second, 30 * time.Millisecond
	return func(spec *sandbox.Spec) {
		spec.Clock.Start += int64(later)
		spec.Given = quote.Each(spec.Given, func(given sandbox.Given) sandbox.Given {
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
		for i := range spec.Stubs {
			delay("stub", i, &spec.Stubs[i].Delay)
		}
		for i := range spec.HTTP {
			delay("http", i, &spec.HTTP[i].Delay)
		}
		for i := range spec.Sockets {
			delay("socket", i, &spec.Sockets[i].Delay)
		}
	}
}
