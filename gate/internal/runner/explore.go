package runner

import (
	"context"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/sandbox"
)

// explore runs a leg again if a connection was blocked, with every connection accepted, so that a hint can offer the
// stub for it. Nothing is judged by that run. It returns nil if there is none.
func (r *Runner) explore(ctx context.Context, job Job, spec sandbox.Spec, own *sandbox.Result) (*sandbox.Result, error) {
	const longest = 5 * time.Second
	unreached := slices.ContainsFunc(own.Effects.Connects, func(c sandbox.Connect) bool {
		return c.Blocked && c.Endpoint.Kind != sandbox.EndpointListener ||
			c.Endpoint.Kind == sandbox.EndpointUnix && own.Exit != 0
	})
	if !unreached || job.Origin.Added() || job.Leg.Network != "" || job.Leg.Severity["network"] == "off" ||
		spec.ReachesOut() || r.Source.Level() == sandbox.None {
		return nil, nil
	}
	spec.Explore, spec.Runs, spec.Collect = true, 1, nil
	spec.Timeout, spec.RunFor = min(spec.Timeout, longest), min(spec.RunFor, longest)
	result, err := r.runJob(ctx, job, evidence.Role{Kind: evidence.Explore}, r.Subject, spec)
	if err != nil {
		return nil, context.Cause(ctx) // The hint does without, as it must for an older record.
	}
	return result, nil
}
