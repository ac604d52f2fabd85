package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

// Pool makes sandboxes of one level, and makes sure that none is left behind. It is safe for concurrent use.
type Pool struct {
	choice   *levelChoice
	spares   *spares
	parent   *Pool
	teardown sync.WaitGroup
	swept    sync.Map // the folders that sweep has been called for

	mu      sync.Mutex
	created int
	left    []string
}

// levelChoice is the level that a pool and its children share.
type levelChoice struct {
	probing sync.Mutex // held while Auto is being resolved
	level   atomic.Pointer[spec.Level]
}

// NewPool returns a pool of the given level. It probes nothing and makes no sandbox until Prepare is called.
func NewPool(level spec.Level) *Pool {
	p := &Pool{choice: &levelChoice{}, spares: &spares{}}
	p.choice.level.Store(&level)
	return p
}

// Child returns a pool that shares this one's level and helpers, and whose Close covers only its own sandboxes.
// They are counted in this pool too.
func (p *Pool) Child() *Pool { return &Pool{choice: p.choice, spares: p.spares, parent: p} }

// count applies an update to this pool and to each pool above it.
func (p *Pool) count(update func(*Pool)) {
	for ; p != nil; p = p.parent {
		p.mu.Lock()
		update(p)
		p.mu.Unlock()
	}
}

// Level returns the level in use. It stays Auto until a sandbox has been made.
func (p *Pool) Level() spec.Level { return *p.choice.level.Load() }

// Prepare sets a sandbox up, ready to run. The caller must close it.
func (p *Pool) Prepare(ctx context.Context, s spec.Spec) (*Box, error) {
	if !dispatched.Load() {
		return nil, errors.New("sandbox.Dispatch must be called first thing in main")
	}
	if err := checkHost(p.Level()); err != nil {
		return nil, err
	}
	p.choice.probing.Lock()
	if level := p.Level(); level != spec.Auto {
		p.choice.probing.Unlock()
		return p.open(ctx, level, s)
	}
	defer p.choice.probing.Unlock()

	// Set-up can fail at its last step, so the only sure probe is the whole of it.
	var reasons []string
	for _, level := range []spec.Level{spec.Full, spec.User, spec.Landlock} {
		box, err := p.open(ctx, level, s)
		if unavailable, ok := errors.AsType[*spec.UnavailableError](err); ok {
			reasons = append(reasons, fmt.Sprintf("%s: %s", level, unavailable.Reason))
			continue
		}
		if err == nil {
			p.choice.level.Store(&level)
		}
		return box, err
	}
	return nil, &spec.UnavailableError{
		Level: spec.Auto, Reason: strings.Join(reasons, "; "),
		Advice: "`gate doctor` says how to get a level; `--isolation none` runs with no protection",
	}
}

func (p *Pool) open(ctx context.Context, level spec.Level, spec spec.Spec) (*Box, error) {
	if err := supported(level); err != nil {
		return nil, err
	}
	spec = forLevel(spec, level)
	layout, err := rootfs.Plan(level, spec)
	if err != nil {
		return nil, explain(level, err)
	}
	if layout.Home != "" {
		p.sweep(filepath.Dir(layout.Home))
	}
	box := &Box{pool: p, request: helper.Request{
		Level: level, Spec: spec, Layout: layout, TimerSlack: timerSlack(), Nice: niceness(),
	}}
	if err := box.start(ctx); err != nil {
		return nil, err
	}
	return box, nil
}

// forLevel leaves out of a spec what it asks for only if the level can provide it.
func forLevel(s spec.Spec, level spec.Level) spec.Spec {
	if s.UserIfPossible && level != spec.Full {
		s.User = nil
	}
	return s
}

// sweep removes, in the background, what was left in a folder by gates that were killed with their helpers.
func (p *Pool) sweep(folder string) {
	for p.parent != nil {
		p = p.parent
	}
	if _, done := p.swept.LoadOrStore(folder, true); !done {
		p.teardown.Go(func() { helper.RemoveAbandonedHomes(folder) })
	}
}

// explain turns an error that rules out a whole level into an UnavailableError.
func explain(level spec.Level, err error) error {
	if setup, ok := errors.AsType[*spec.SetupError](err); ok && setup.LevelUnavailable {
		return unavailable(level, setup)
	}
	return err
}

// Close waits until every closed sandbox is gone. It returns how many were
// made, and a sentence for each that could not be removed.
func (p *Pool) Close() (created int, left []string) {
	p.teardown.Wait()
	if p.parent == nil {
		left = p.spares.close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.created, slices.Concat(p.left, left)
}
