package evidence

import (
	"context"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// Limit bounds how many sandboxes run at once, across all the sources that share it.
type Limit struct {
	// Twice as many may exist as may run, so that the next sandbox is prepared while a leg runs.
	prepared, running chan struct{}
	// A command that only waits gives up its place in those for one in this, if its spec allows.
	waiting chan struct{}
}

// NewLimit returns a Limit of that many jobs.
func NewLimit(jobs int) *Limit {
	return &Limit{make(chan struct{}, 2*jobs), make(chan struct{}, jobs), make(chan struct{}, min(16*jobs, 128))}
}

// Waiting is how many more requests may be under way, while they only wait.
func (l *Limit) Waiting() int { return cap(l.waiting) }

// Parallel is how many requests at once are enough to keep every job busy.
func (l *Limit) Parallel() int { return cap(l.prepared) }

// Sandboxes returns the source that really runs things. Its Close covers only the sandboxes that it made.
func Sandboxes(pool *sandbox.Pool, limit *Limit, log Logger) Source {
	return sandboxes{pool.Child(), limit, log}
}

type sandboxes struct {
	pool  *sandbox.Pool
	limit *Limit
	log   Logger
}

func (s sandboxes) Level() spec.Level { return s.pool.Level() }
func (sandboxes) Recorded() bool      { return false }

func (s sandboxes) Result(ctx context.Context, request Request) (*spec.Result, error) {
	s.limit.prepared <- struct{}{}
	held := []chan struct{}{s.limit.prepared}
	release := func() {
		for _, place := range held {
			<-place
		}
	}
	defer release()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	began := time.Now()
	box, err := s.pool.Prepare(ctx, request.Spec)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	setUp := since(began)
	s.limit.running <- struct{}{}
	held, began = append(held, s.limit.running), time.Now()
	box.OnIdle = func() {
		select {
		case s.limit.waiting <- struct{}{}:
			release()
			held = []chan struct{}{s.limit.waiting}
		default:
		}
	}
	box.OnEnded = func() {
		if last := len(held) - 1; held[last] == s.limit.running {
			<-held[last]
			held = held[:last]
		}
	}
	result, err := box.Run(ctx)
	if err != nil {
		return nil, err
	}
	s.log.Printf("leg %q, %s run: evidence from a sandbox at level %s, traced %t; set-up %v, run %v",
		request.Leg, request.Role, s.Level(), result.Traced, setUp, since(began))
	if request.Took != nil {
		*request.Took = time.Since(began)
	}
	result.NormalizePaths()
	findRepeated(&request.Spec, result)
	return result, nil
}

func (s sandboxes) Close() (summary Summary) {
	defer s.log.Timed("waiting for the last sandbox to go")()
	summary.Created, summary.Left = s.pool.Close()
	if summary.Created > 0 {
		summary.Isolation = s.Level()
	}
	for _, trouble := range summary.Left {
		s.log.Printf("trouble in cleaning up: %s", trouble)
	}
	return summary
}
