package runner

import (
	"context"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/sandbox/spec"
)

// explore runs a leg again if a connection was blocked, with every connection accepted, so that a hint can offer the
// stub for it. Nothing is judged by that run. It returns nil if there is none.
func (r *Runner) explore(ctx context.Context, job Job, s spec.Spec, own *spec.Result) (*spec.Result, error) {
	const longest = 5 * time.Second
	unreached := slices.ContainsFunc(own.Effects.Connects, func(c spec.Connect) bool {
		return c.Blocked && c.Endpoint.Kind != spec.EndpointListener ||
			c.Endpoint.Kind == spec.EndpointUnix && own.Exit != 0
	})
	if !unreached || job.Origin.Added() || job.Leg.Network != "" || job.Leg.Severity["network"] == "off" ||
		s.ReachesOut() || r.Source.Level() == spec.None {
		return nil, nil
	}
	s.Explore, s.Runs, s.Collect = true, 1, nil
	s.Timeout, s.RunFor = min(s.Timeout, longest), min(s.RunFor, longest)
	result, err := r.runJob(ctx, job, evidence.Role{Kind: evidence.Explore}, r.Subject, s)
	if err != nil {
		return nil, context.Cause(ctx) // The hint does without, as it must for an older record.
	}
	return result, nil
}
