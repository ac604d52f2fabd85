package record

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
)

// This file amends a draft with what its replays show.

// replayTwice allows for what moves between replays, and drops what cannot be replayed.
func (r *recorder) replayTwice(ctx context.Context, s *gate.Session, p *plan.Plan, d *drafter) error {
	real := d.Plan
	p = p.With(plan.Overrides{Subject: real.Subject, Python: real.Python, Interpreter: real.Interpreter})
	replay := experiment.Experiment{
		Script: evidence.Script{Language: p.Language, Reading: d.Reading}, Name: r.name,
		Leg: &p.Legs[slices.IndexFunc(p.Legs, func(leg plan.Leg) bool { return leg.Name == r.name })],
	}
	lab := s.Lab(p, r.Debug)
	defer lab.Source.Close()
	var results [2]experiment.Observation
	group, both := errgroup.WithContext(ctx)
	for i, edits := range [][]experiment.Edit{nil, slower(d.leg)} {
		group.Go(func() (err error) {
			results[i], err = lab.Run(both, replay.With(evidence.Role{Kind: evidence.Own}, edits...))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	reader := compare.Reader{Outputs: replay.Leg.Outputs, Dir: p.Dir}
	for _, first := range reader.Whole(results[0].Result) {
		output, second := d.output(first.File.Real), reader.Counterpart(first, results[1].Result)
		if output != nil && first.SameAs != "" && second.Present() && !second.Truncated {
			d.allowMoving(output, first, second)
		}
	}
	for _, exchange := range results[0].Effects.Exchanges {
		if exchange.Stub < 0 {
			d.dropSocket(exchange.Address)
		}
	}
	return nil
}

// slower changes a replay as a slower host would: it gets going later, and each stub takes as long as the real thing
// did. Two replays that ran alike could agree by chance on a time or a duration.
func slower(leg *plan.LegDraft) []experiment.Edit {
	const later, longest, margin = 1500 * time.Millisecond, 3 * time.Second, 30 * time.Millisecond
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
			Sockets:  delays(lists.Map(leg.Sockets, func(s *plan.SocketDraft) time.Duration { return s.Took })),
		},
	}
}
