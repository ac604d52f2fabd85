package budget

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// amounts has a figure for each resource.
type amounts [resources]int64

// plenty stands for an amount that has no limit, or none that can be found. Sums of it do not overflow.
const plenty = math.MaxInt64 / 16

// quarters says how much the commands may hold of what would be free without them. The rest is for the host's own
// growth, and for what a command takes between two looks at it. When process ids run out the kernel has no remedy, as
// it has for memory, so more of them are left.
var quarters = amounts{Memory: 3, Tasks: 2, Disk: 3}

// sandboxCost is roughly what a helper and a small command need.
var sandboxCost = amounts{Memory: 32 << 20, Tasks: 12}

const (
	measurePeriod = 50 * time.Millisecond
	// peakLife is the longest that a helper takes to report what its command has taken.
	peakLife = time.Second
)

// Budget is the parent's side of a table. It is safe for concurrent use.
type Budget struct {
	file    *os.File
	table   *Table
	measure func(folders []string) amounts
	queue   chan struct{} // held by the one caller of Admit whose turn it is
	changed chan struct{} // tells that caller to look again

	mu         sync.Mutex
	leases     []*Lease // by slot; nil where there is none
	open, busy int
	free       amounts
	expires    time.Time // when free is to be measured again
	following  bool
	// The table's ceiling is the higher of these: the peak since peaksSince, and that of the peakLife before.
	peak, earlierPeak amounts
	peaksSince        time.Time
}

// New returns a budget that follows what this host has free.
func New() (*Budget, error) { return newBudget(newHost("/").free) }

func newBudget(measure func(folders []string) amounts) (*Budget, error) {
	b := &Budget{measure: measure, queue: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
	var err error
	b.file, err = hostfs.NamelessFile("gate-budget")
	if err == nil {
		err = b.file.Truncate(int64(unsafe.Sizeof(Table{})))
	}
	if err == nil {
		b.table, err = Map(b.file)
	}
	if err != nil {
		b.file.Close()
		return nil, fmt.Errorf("cannot share memory with the sandboxes: %w", err)
	}
	return b, nil
}

// File is to be passed to each helper, for Map.
func (b *Budget) File() *os.File { return b.file }

// Lease is the right to have one sandbox.
type Lease struct {
	Slot   int
	budget *Budget
	folder string
	busy   bool
}

// Admit waits until the host has room for another sandbox, which keeps its files in a folder, or in memory if that is
// empty. It waits only while another lease is busy, so one sandbox at a time can always be tried. The lease starts
// busy.
func (b *Budget) Admit(ctx context.Context, folder string) (*Lease, error) {
	select {
	case b.queue <- struct{}{}:
		defer func() { <-b.queue }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		if lease := b.tryAdmit(folder); lease != nil {
			return lease, nil
		}
		select {
		case <-b.changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (b *Budget) tryAdmit(folder string) *Lease {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == maxSlots || b.busy > 0 && !b.hasRoom() {
		return nil
	}
	lease := &Lease{Slot: slices.Index(b.leases, nil), budget: b, folder: folder}
	if lease.Slot < 0 {
		lease.Slot = len(b.leases)
		b.leases = append(b.leases, nil)
		b.table.slots.Store(int64(len(b.leases)))
	}
	b.leases[lease.Slot] = lease
	b.open++
	lease.setBusy(true)
	return lease
}

// hasRoom counts every sandbox as if it had yet to take its cost, since those that were just admitted have not.
func (b *Budget) hasRoom() bool {
	for r, cost := range sandboxCost {
		if int64(b.open+1)*cost > b.free[r]/2 {
			return false
		}
	}
	return true
}

// SetBusy says whether the sandbox is being made, run or removed, and so will move on without its owner's help.
func (l *Lease) SetBusy(busy bool) {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.setBusy(busy)
}

func (l *Lease) setBusy(busy bool) {
	b := l.budget
	switch {
	case busy == l.busy:
	case busy:
		b.busy++
		b.refresh()
		if !b.following {
			b.following = true
			go b.follow()
		}
	default:
		b.busy--
		b.signalChange()
	}
	l.busy = busy
}

// Release ends the lease. Its helper must have finished with the slot.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	l.setBusy(false)
	b.table.Share(l.Slot).Clear()
	b.leases[l.Slot] = nil
	b.open--
	b.signalChange()
}

func (b *Budget) signalChange() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// follow keeps the limits up to date for as long as any lease is busy. They then shrink as the host's own services
// grow, or as another gate does.
func (b *Budget) follow() {
	for following := true; following; {
		time.Sleep(measurePeriod)
		b.mu.Lock()
		following = b.busy > 0
		if following {
			b.refresh()
		}
		b.following = following
		b.mu.Unlock()
	}
}

func (b *Budget) refresh() {
	began := time.Now()
	if began.Before(b.expires) {
		return
	}
	var folders []string
	for _, lease := range b.leases {
		if lease != nil && lease.folder != "" && !slices.Contains(folders, lease.folder) {
			folders = append(folders, lease.folder)
		}
	}
	b.free = b.measure(folders)
	if age := began.Sub(b.peaksSince); age > peakLife {
		b.earlierPeak, b.peak, b.peaksSince = b.peak, amounts{}, began
		if age > 2*peakLife {
			b.earlierPeak = amounts{}
		}
	}
	for r := range resources {
		b.free[r] = max(b.free[r], 0)
		counted := b.table.total(r)
		b.peak[r] = max(b.peak[r], b.free[r]+counted)
		b.table.counted[r].Store(counted)
		b.table.free[r].Store(b.free[r])
		b.table.ceiling[r].Store(max(b.peak[r], b.earlierPeak[r]))
	}
	b.expires = began.Add(min(max(measurePeriod, 10*time.Since(began)), time.Second))
	b.signalChange()
}
