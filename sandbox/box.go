package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

const maxReruns = 8

// Box is one sandbox. It runs its command once.
type Box struct {
	// OnIdle, if it is set and Watch.Idle is too, is called during Run when the command has come to do nothing but wait.
	OnIdle func()
	// OnEnded, if it is set, is called during Run when the command has ended for good, and only its effects remain to be
	// found. At the User level that is not known until then, so it is never called.
	OnEnded func()

	pool    *Pool
	request helper.Request
	helper  *helperProcess // nil once the sandbox is closed
	lease   *budget.Lease  // likewise
	// answered is true if the helper has returned a result, and so will say whether it can make another sandbox.
	answered bool
}

// hostBudget is shared by every pool, since they all draw on one host.
var hostBudget = sync.OnceValues(budget.New)

// start has a helper set the sandbox up, and waits until it has.
func (b *Box) start(ctx context.Context) error {
	request := &b.request
	shared, err := hostBudget()
	if err != nil {
		return err
	}
	if err := b.admit(ctx, shared); err != nil {
		return err
	}
	if helper.MayReuse(request.Level, &request.Spec) {
		b.helper = b.pool.spares.take(ctx, kindOf(request))
		if b.helper != nil && b.setUp(ctx) == nil {
			return nil
		}
		request.Layout.RenameHome()
	}
	// A spare that failed may have been killed while it waited, so only a new helper's error is reported.
	if err := b.admit(ctx, shared); err != nil {
		return err
	}
	if b.helper, err = startHelper(request, shared.File()); err != nil {
		b.lease.Release()
		b.lease = nil
		return err
	}
	return explain(request.Level, b.setUp(ctx))
}

// admit waits for a lease, unless the box has one.
func (b *Box) admit(ctx context.Context, shared *budget.Budget) (err error) {
	if b.lease != nil {
		return nil
	}
	folder := ""
	if home := b.request.Layout.Home; home != "" {
		folder = filepath.Dir(home)
	}
	if b.lease, err = shared.Admit(ctx, folder); err != nil {
		return err
	}
	b.request.Slot = b.lease.Slot
	return nil
}

func (b *Box) setUp(ctx context.Context) error {
	if err := b.helper.conn.SetUp(ctx, b.request); err != nil {
		b.Close()
		return err
	}
	b.lease.SetBusy(false)
	b.pool.count(func(p *Pool) { p.created++ })
	return nil
}

// Run runs the command. An error is the sandbox's, never the command's.
//
// At the User level, if a write meets a read-only folder, that folder gets a layer and the command is run again
// from the start in a new sandbox.
func (b *Box) Run(ctx context.Context) (*spec.Result, error) {
	for reruns := 0; ; reruns++ {
		request := &b.request
		b.helper.conn.OnIdle, b.helper.conn.OnEnded = b.OnIdle, b.OnEnded
		if request.Level == spec.User {
			b.helper.conn.OnEnded = nil
		}
		b.lease.SetBusy(true)
		result, err := b.helper.conn.Run(ctx, request.Spec)
		b.lease.SetBusy(false)
		if err != nil {
			return nil, err
		}
		b.answered = true
		askHost(request.Level, &result.Effects)
		for i, denial := range result.Effects.Denied {
			if request.Spec.Protection.Denies(denial.Path) != "" {
				result.Effects.Denied[i].BySandbox = false // Production denies it too.
			}
		}
		rerun := false
		// What was sent on the host's network must not be sent twice.
		if request.Level == spec.User && reruns < maxReruns && !request.Spec.ReachesOut() {
			request.Spec, request.Layout, rerun = rootfs.Widen(request.Spec, request.Layout, result.Effects.Denied)
		}
		if !rerun {
			general := caveats(request.Level, result.Traced, request.Spec.HostNetwork)
			result.Open = slices.Concat(general, result.Open, request.Layout.Caveats)
			return result, nil
		}
		b.Close()
		if err := b.start(ctx); err != nil {
			return nil, err
		}
	}
}

// Close removes the sandbox in the background. Pool.Close waits for that to finish.
func (b *Box) Close() {
	h, home, pool := b.helper, b.request.Layout.Home, b.pool
	if h == nil {
		return
	}
	lease := b.lease
	b.lease = nil
	lease.SetBusy(true)
	offered, settle := b.answered && helper.MayReuse(b.request.Level, &b.request.Spec), func(*helperProcess) {}
	b.helper, b.answered = nil, false
	if offered {
		settle = pool.spares.add(kindOf(&b.request))
	}
	pool.count(func(p *Pool) { p.teardown.Add(1) })
	go func() {
		var err error
		if offered && h.conn.AwaitRemoval(removalGrace) {
			settle(h)
		} else {
			settle(nil)
			err = removeWithHelper(h, home)
		}
		lease.Release()
		pool.count(func(p *Pool) {
			if err != nil {
				p.left = append(p.left, err.Error())
			}
			p.teardown.Done()
		})
	}()
}

func removeWithHelper(h *helperProcess, home string) error {
	if err := h.end(); err != nil || home == "" {
		return err
	}
	if err := helper.CleanUpAfter(home); err != nil {
		return fmt.Errorf("cannot remove %s: %w", home, err)
	}
	return nil
}
