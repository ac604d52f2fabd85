package gate

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/live"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// Session runs any number of plans and fixtures with one pool of sandboxes and under one job limit.
// It finds the level of isolation once, and reads each plan file once. It is safe for concurrent use.
type Session struct {
	isolation spec.Level // as it was asked for
	pool      *sandbox.Pool
	limit     *evidence.Limit
	jobs      int
	spares    lang.Spares
	plans     sync.Map // from the absolute path of a plan file to a function that loads it once
}

// NewSession returns a session that runs that many legs at once. An empty level means sandbox.Auto, and zero jobs
// means one for each core, up to 16. It makes no sandbox yet.
func NewSession(isolation spec.Level, jobs int) *Session {
	if jobs <= 0 {
		jobs = min(runtime.NumCPU(), 16)
	}
	isolation = cmp.Or(isolation, spec.Auto)
	return &Session{isolation: isolation, pool: sandbox.NewPool(isolation), limit: evidence.NewLimit(jobs), jobs: jobs}
}

// Jobs returns how many legs the session runs at once.
func (s *Session) Jobs() int { return s.jobs }

// Isolated reports whether the session keeps the writes of a leg from the host.
func (s *Session) Isolated() bool { return s.pool.Level() != spec.None }

// Close waits until every sandbox of the session is gone, and returns their totals.
func (s *Session) Close() verdict.Sandboxes {
	var closing sync.WaitGroup
	closing.Go(s.spares.Close)
	created, left := s.pool.Close()
	closing.Wait()
	return verdict.Sandboxes{Created: created, Left: len(left)}
}

// Run gates a subject for each set of options, and returns the verdicts in the same order. The live paths are
// censused before the first run and after the last, and runs that name the same live paths share those censuses.
func (s *Session) Run(ctx context.Context, each ...Options) []*verdict.Verdict {
	return s.runAll(ctx, lists.Map(each, func(o Options) *run { return s.newRun(o) }), nil)
}

// runAll takes the runs through each phase together. No file is written until the second census is over.
func (s *Session) runAll(ctx context.Context, runs []*run, progress func(work string, done, total int)) []*verdict.Verdict {
	var before, after live.Moment
	guardOtherPlans(runs)
	for _, r := range runs {
		r.censusBefore(ctx, &before)
	}
	var done atomic.Int64
	var group errgroup.Group
	group.SetLimit(s.limit.Parallel())
	for _, r := range runs {
		group.Go(func() error {
			r.execute(ctx)
			if progress != nil {
				progress("plans", int(done.Add(1)), len(runs))
			}
			return nil
		})
	}
	group.Wait()
	for _, r := range runs {
		r.censusAfter(ctx, &after)
	}
	requireAgreement(runs)
	return lists.Map(runs, func(r *run) *verdict.Verdict { return r.finish(ctx) })
}

// Execute runs any command in one of the session's sandboxes. It also returns 1 if that sandbox could not be
// removed, and otherwise 0. The sandbox's own paths are taken out of the output.
func (s *Session) Execute(ctx context.Context, spec spec.Spec) (result *spec.Result, left int, err error) {
	source := evidence.Sandboxes(s.pool, s.limit, nil)
	result, err = source.Result(ctx, evidence.Request{Spec: spec})
	return result, len(source.Close().Left), err
}

func (s *Session) loadPlan(path string) (*plan.Plan, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	load, _ := s.plans.LoadOrStore(absolute, sync.OnceValues(func() (*plan.Plan, error) { return plan.Load(path, vocabulary.All()) }))
	return load.(func() (*plan.Plan, error))()
}
