package budget

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func budgetOf(t *testing.T, freeTasks *atomic.Int64) *Budget {
	b, err := newBudget(func([]string) amounts { return amounts{plenty, freeTasks.Load(), plenty} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.File().Close() })
	return b
}

func admit(t *testing.T, b *Budget) *Lease {
	t.Helper()
	lease, err := b.Admit(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(lease.Release)
	return lease
}

func TestTheLargestAreStoppedUntilTheRestFit(t *testing.T) {
	for _, c := range []struct{ held, stopped []int64 }{
		{[]int64{30, 30, 40}, nil},
		{[]int64{5, 96, 0}, []int64{1}},
		{[]int64{70, 5, 60, 50}, []int64{0, 2}},
		{[]int64{40, 40, 40}, []int64{2}},
		{[]int64{101}, []int64{0}},
	} {
		var table Table
		table.free[Memory].Store(plenty)
		table.ceiling[Memory].Store(134) // of which 100 may be held
		table.slots.Store(int64(len(c.held)))
		for slot, amount := range c.held {
			table.Share(slot).Set(Memory, amount)
		}
		for slot := range c.held {
			if got := table.Share(slot).Exceeded(Memory); got != slices.Contains(c.stopped, int64(slot)) {
				t.Errorf("of %v, number %d stops: %t", c.held, slot, got)
			}
		}
	}
}

func TestTheLimitFollowsTheHostAndNotTheCommands(t *testing.T) {
	var free atomic.Int64
	free.Store(1000)
	b := budgetOf(t, &free)
	table, err := Map(b.File())
	if err != nil {
		t.Fatal(err)
	}
	share := table.Share(admit(t, b).Slot)
	if got := share.Limit(Tasks); got != 500 {
		t.Errorf("the limit is %d", got)
	}
	// The command takes 400, and the host's own services 300.
	share.Set(Tasks, 400)
	free.Store(300)
	for deadline := time.Now().Add(time.Minute); share.Limit(Tasks) != 350; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the limit is %d", share.Limit(Tasks))
		}
	}
	if !share.Exceeded(Tasks) {
		t.Error("the command may go on")
	}
}

func TestAFullHostGetsOneSandboxAtATime(t *testing.T) {
	b := budgetOf(t, new(atomic.Int64))
	first := admit(t, b)
	ctx, cancel := context.WithTimeout(t.Context(), 2*measurePeriod)
	defer cancel()
	if _, err := b.Admit(ctx, ""); err != context.DeadlineExceeded {
		t.Fatalf("a second was let in: %v", err)
	}
	// A caller that holds one sandbox while it makes another must not wait for ever.
	time.AfterFunc(time.Millisecond, func() { first.SetBusy(false) })
	if second := admit(t, b); second.Slot == first.Slot {
		t.Error("two leases have one slot")
	}
}

func TestAFigureThatIsLateStopsNothing(t *testing.T) {
	var free atomic.Int64
	free.Store(1000)
	b := budgetOf(t, &free)
	share := b.table.Share(admit(t, b).Slot)
	// The host shows what the command has taken before its helper does.
	b.mu.Lock()
	defer b.mu.Unlock()
	free.Store(550)
	b.expires, b.peaksSince = time.Time{}, time.Now()
	b.refresh()
	share.Set(Tasks, 450)
	if share.Exceeded(Tasks) {
		t.Errorf("the limit is %d", share.Limit(Tasks))
	}
	// Now the helper is first.
	share.Set(Tasks, 501)
	if !share.Exceeded(Tasks) {
		t.Errorf("the limit is %d", share.Limit(Tasks))
	}
}
