package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/changes"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides which plans the changes since a commit could affect.

// Affected returns the plans that the changes since a commit could affect. It runs the ordinary legs of each plan whose
// own files have not changed, to see what they read, list and look for. A plan for which that cannot be known is among
// those returned. The notes say where git could not tell what has changed, and which baselines have.
func (s *Session) Affected(ctx context.Context, plans []string, commit string, o Options) (affected, notes []string) {
	here, _ := files.FollowLinks(".")
	sets, hit := map[string]*changes.Set{}, make([]bool, len(plans))
	var group errgroup.Group
	group.SetLimit(s.limit.Parallel())
	o.Faults, o.MaxFaults, o.Seed, o.Update, o.Variations = false, 0, 0, false, nil
	for i, path := range plans {
		o.Plan, hit[i] = path, true
		r := s.newRun(o)
		if r.err != nil {
			continue
		}
		top := changes.TopOf(r.plan.Dir, here)
		set, asked := sets[top]
		if !asked {
			var err error
			if set, err = changes.Since(ctx, top, commit); err != nil {
				set, notes = nil, append(notes, fmt.Sprintf("cannot tell what has changed, so every plan there is run: %v", err))
			}
			sets[top] = set
		}
		if set != nil && r.plan.Baseline != "" && set.ReachesInput(r.plan.Baseline) {
			notes = append(notes, fmt.Sprintf("the baseline of %s is not the one at %s, so no difference from that one is "+
				"shown; a reviewer must read the change", path, commit))
		}
		if set != nil {
			group.Go(func() error {
				hit[i] = r.isAffected(ctx, top, set)
				return nil
			})
		}
	}
	group.Wait()
	for i, path := range plans {
		if hit[i] {
			affected = append(affected, path)
		}
	}
	return affected, notes
}

func (r *run) isAffected(ctx context.Context, top string, set *changes.Set) bool {
	p := r.plan
	// git says nothing of a script that is outside the checkout, and a run with no isolation must not be made twice.
	if !sandbox.Within(sandbox.Resolve(p.Subject), top) || r.session.isolation == spec.None ||
		slices.ContainsFunc(slices.Concat(p.Inputs(), outputPaths(p, plan.Output.Files), p.Live), set.ReachesInput) {
		return true
	}
	jobRunner, err := r.readScripts(ctx)
	if err != nil || r.verdict.Refusal != nil {
		return true
	}
	jobRunner.Source = evidence.Sandboxes(r.session.pool, r.session.limit, r.log)
	defer jobRunner.Source.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.session.limit.Parallel())
	for _, job := range r.jobs {
		group.Go(func() error {
			visits, known := jobRunner.For(job).Visits(ctx, job)
			if !known || slices.ContainsFunc(visits, set.ReachesVisit) {
				return errAffected
			}
			return nil
		})
	}
	// A plan whose legs are all single faults has no ordinary one to go by.
	return group.Wait() != nil || len(r.jobs) == 0
}

// errAffected ends the other legs of a plan, once one has shown that it is affected.
var errAffected = errors.New("the plan is affected")
