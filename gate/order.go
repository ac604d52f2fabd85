package gate

import (
	"context"
	"errors"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/compared"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/runner"
)

// reseedBaseline runs the baseline with other hash seeds for as long as the subject's lines are in an order that the
// baseline's runs do not explain. The subject is blamed for its order only if none of those runs moves the baseline's.
func reseedBaseline(ctx context.Context, r *runner.Runner, job runner.Job, e check.Evidence) error {
	if e.Baseline == nil || e.Baseline.After == nil || r.WhyNotMany(job.Leg, false) != "" {
		return nil
	}
	expected, own := r.Expectations(job), r.ToVary(job.Leg, *r.Baseline, nil).Own
	for number := 1; number <= compare.OrderRuns && compared.HasOtherOrder(expected, e); number++ {
		// The first seed is that of the runs for `stable`.
		seed := experiment.Variables{Changes: r.Baseline.Language.Traits().HashSeed(number + 1)}
		o, err := r.Run(ctx, own.With(evidence.Role{Kind: evidence.After, Number: number}, seed))
		if _, stale := errors.AsType[*evidence.StaleError](err); stale {
			e.Baseline.OrderUnknown = true // An older record has no such runs.
			return nil
		} else if err != nil {
			return err
		}
		e.Baseline.Reseeded = append(e.Baseline.Reseeded, o.Result)
	}
	return nil
}
