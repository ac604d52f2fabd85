package gate

import (
	"context"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/live"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// Watch compares the live paths of some targets before and after any work, such as a whole suite.
type Watch struct {
	plans  []*plan.Plan
	quick  bool
	before live.Snapshot
}

// StartWatch takes the first census of the targets' live paths, subjects and plans.
func StartWatch(ctx context.Context, o census.Options, targets ...*Target) (w *Watch, err error) {
	w = &Watch{plans: lists.Map(targets, func(t *Target) *plan.Plan { return t.plan }), quick: o.MetadataOnly}
	w.before, err = new(live.Moment).Take(ctx, o, w.plans...)
	return w, err
}

// Compare takes another census of the same kind. It returns the changes since the first, and what either census
// could not see. It leaves out `busy` paths, and the paths for which ignore is true. Both functions may be nil.
func (w *Watch) Compare(
	ctx context.Context, progress func(files int, bytes int64), ignore func(path string) bool,
) (verdict.Live, []census.Gap, error) {
	after, err := new(live.Moment).Take(ctx, census.Options{MetadataOnly: w.quick, Progress: progress}, w.plans...)
	if err != nil {
		return verdict.Live{}, nil, err
	}
	comparison := live.Compare(w.before, after, ignore)
	return comparison.Live, comparison.Gaps, nil
}
