package record

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file amends a draft with what its replays show.

const (
	// The clock of one replay is later by the first, and that of another by the second.
	later, muchLater = 1500 * time.Millisecond, 100 * time.Second
	// Two items of a hash come in the same order in half of all runs, so a text is replayed this often if time allows.
	maxRepeats, repeatTime = 7, 10 * time.Second
	// A stub waits at most this long for what the real thing took.
	longestDelay = 3 * time.Second
)

// amend allows for what moves between replays, and drops what cannot be replayed.
func (r *recorder) amend(ctx context.Context, s *gate.Session, p *plan.Plan, d *drafter) error {
	real := d.Plan
	p = p.With(plan.Overrides{Subject: d.Reading.Path, Python: real.Python, Interpreter: real.Interpreter})
	replay := experiment.Experiment{
		Script: evidence.Script{Language: p.Language, Reading: d.Reading, Place: d.Place}, Name: r.name,
		Leg: &p.Legs[slices.IndexFunc(p.Legs, func(leg plan.Leg) bool { return leg.Name == r.name })],
	}
	lab := s.Lab(p, r.Debug)
	defer lab.Source.Close()
	runAll := func(each ...[]experiment.Edit) ([]experiment.Observation, error) {
		results := make([]experiment.Observation, len(each))
		group, together := errgroup.WithContext(ctx)
		for i, edits := range each {
			group.Go(func() (err error) {
				results[i], err = lab.Run(together, replay.With(evidence.Role{Kind: evidence.Own}, edits...))
				return err
			})
		}
		return results, group.Wait()
	}
	reader := compare.Reader{Outputs: replay.Leg.Outputs, Dir: p.Dir}
	results, err := runAll(nil, slower(d.leg, 0))
	if err == nil && !d.isAsReal(reader, results[0].Result) {
		// Only now may a value measure how long a call took, so only now is it worth waiting as long again.
		var slow []experiment.Observation
		slow, err = runAll(slower(d.leg, longestDelay))
		results[1] = slow[0]
	}
	if err != nil {
		return err
	}
	effects := replayEffects{first: results[0].Effects, slower: results[1].Effects}
	requests := slices.Concat(effects.first.Requests, effects.slower.Requests)
	if findUnsteadyHeaders(d.UnsteadyHeaders, d.leg.HTTP, requests) {
		return errDraftAgain
	}
	var rewritten []experiment.Observation
	if d.Rewrite != nil {
		other := replay
		other.Script = d.Rewrite.script
		run, err := lab.Run(ctx, other.With(evidence.Role{Kind: evidence.Own}))
		if err != nil {
			return err
		}
		rewritten, effects.rewritten = append(rewritten, run), &run.Effects
	}
	counterparts := func(first *compare.Output, runs []experiment.Observation) (all []*compare.Output) {
		for _, run := range runs {
			if other := reader.Counterpart(first, run.Result); other.Present() && !other.Truncated &&
				wasAnswered(run.Result) {
				all = append(all, other)
			}
		}
		return all
	}
	// These are made only if an output needs them.
	leaps := sync.OnceValues(func() ([]experiment.Observation, error) {
		return runAll([]experiment.Edit{experiment.Later{By: muchLater}, experiment.OlderFiles{By: muchLater}})
	})
	repeats := sync.OnceValues(func() ([]experiment.Observation, error) {
		return runAll(make([][]experiment.Edit, min(maxRepeats, repeatTime/max(results[0].Took, 1)))...)
	})
	for _, first := range reader.Whole(results[0].Result) {
		output, second := d.outputs.at(first.File.Real), counterparts(first, results[1:])
		if output == nil || first.SameAs == "" || output.SameAs.Path == "" || len(second) == 0 ||
			!wasAnswered(results[0].Result) {
			continue
		}
		all := replays{first: first, slower: second[0], took: max(results[1].Took, d.Took)}
		var more []experiment.Observation
		switch {
		case !first.HasValues() && len(bytes.Fields(first.Data)) > 1 &&
			len(bytes.Fields(first.Data)) == len(bytes.Fields(output.SameAs.Data)):
			more, err = repeats()
			all.more = counterparts(first, more)
		case first.HasValues() && !bytes.Equal(first.Data, all.slower.Data):
			more, err = leaps()
			all.muchLater = cmp.Or(counterparts(first, more)...)
		}
		if err != nil {
			return err
		}
		if d.Rewrite != nil {
			all.rewritten = cmp.Or(counterparts(first, rewritten)...)
			all.drifted = cmp.Or(counterparts(first, []experiment.Observation{{Result: d.Rewrite.again}})...)
		}
		d.outputs.allowMoving(output, all)
	}
	for _, part := range partsThatAre[source](d.parts) {
		part.amend(effects)
	}
	return nil
}

// isAsReal reports whether a replay gave the same bytes as the real run, in every output that is saved.
func (d *drafter) isAsReal(reader compare.Reader, replay *spec.Result) bool {
	return wasAnswered(replay) && !slices.ContainsFunc(reader.Whole(replay), func(given *compare.Output) bool {
		saved := d.outputs.at(given.File.Real)
		return saved != nil && given.SameAs != "" && !bytes.Equal(given.Data, saved.SameAs.Data)
	})
}

// wasAnswered is false for a replay that lacked an answer. What differs in that is a failure, and does not move by
// itself.
func wasAnswered(result *spec.Result) bool {
	effects := result.Effects
	return result.Stopped == "" && !slices.ContainsFunc(effects.Calls, func(c spec.Call) bool { return c.Stub < 0 }) &&
		!slices.ContainsFunc(effects.Requests, func(r spec.Request) bool { return r.Stub < 0 }) &&
		!slices.ContainsFunc(effects.Exchanges, func(e spec.Exchange) bool { return e.Stub < 0 })
}

// slower changes a replay as a slower host would: it gets going later, and each stub takes as long as the real thing
// did, up to a limit. Two replays that ran alike could agree by chance on a time or a duration.
func slower(leg *plan.LegDraft, longest time.Duration) []experiment.Edit {
	const margin = 30 * time.Millisecond
	delays := func(took []time.Duration) []time.Duration {
		each := append(lists.Map(took, func(t time.Duration) time.Duration { return min(t, longest) }), 0)
		each[0] += margin
		return each
	}
	return []experiment.Edit{
		experiment.Later{By: later}, experiment.OlderFiles{By: later},
		experiment.Delays{
			Programs: delays(lists.Map(leg.Stubs, func(s *plan.StubDraft) time.Duration { return s.Took })),
			HTTP:     delays(lists.Map(leg.HTTP, func(s *plan.HTTPDraft) time.Duration { return s.Took })),
			Sockets:  delays(leg.SocketTimes()),
		},
	}
}
