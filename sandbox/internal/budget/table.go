// Package budget shares what the host has free among all the sandboxes of one process.
//
// The parent measures the host, and each helper counts what its command holds. They meet in a table in shared memory,
// so that a tracer can consult it at every fork, and so that a parent that is stopped or busy delays no decision.
package budget

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Resource is something of the host's that commands can use up.
type Resource int

// Memory and Disk are counted in bytes. Tasks are processes, threads and zombies.
const (
	Memory Resource = iota
	Tasks
	Disk
	resources
)

// maxSlots is the most sandboxes that can exist at once.
const maxSlots = 4096

// Table holds what the host has free, and what each sandbox has taken.
type Table struct {
	// free is what the host had when it was last measured, and counted is what the sandboxes then said that they held.
	free, counted [resources]atomic.Int64
	// ceiling is the highest sum of those two in the last second or two.
	ceiling [resources]atomic.Int64
	slots   atomic.Int64 // how many have ever been in use
	held    [maxSlots][resources]atomic.Int64
}

// Map returns the table that is in a file from Budget.File. It stays valid after the file is closed.
func Map(file *os.File) (*Table, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, int(unsafe.Sizeof(Table{})), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*Table)(unsafe.Pointer(&memory[0])), nil
}

func (t *Table) total(r Resource) (sum int64) {
	for slot := range t.slots.Load() {
		sum += t.held[slot][r].Load()
	}
	return sum
}

// Share is one sandbox's place in a table. It is safe for concurrent use.
type Share struct {
	table *Table
	slot  int64
}

// Share returns the place that a Lease names.
func (t *Table) Share(slot int) Share { return Share{t, int64(slot)} }

// Set records how much the sandbox holds.
func (s Share) Set(r Resource, amount int64) { s.table.held[s.slot][r].Store(max(amount, 0)) }

// Add records that the sandbox has taken more.
func (s Share) Add(r Resource, amount int64) { s.table.held[s.slot][r].Add(amount) }

// Clear records that the sandbox holds nothing.
func (s Share) Clear() {
	for r := range resources {
		s.Set(r, 0)
	}
}

// Limit is the most that all sandboxes together may hold. It rests on the lower of two estimates of what would be free
// without them. Each can be too high for a moment, but not too low, so no command is stopped because a figure was late.
// The first follows the host closely. The second holds when commands grow faster than the host is measured.
func (s Share) Limit(r Resource) int64 {
	t := s.table
	latest := t.free[r].Load() + max(t.counted[r].Load(), t.total(r))
	return min(latest, t.ceiling[r].Load()) * quarters[r] / 4
}

// Left is how much more they may take.
func (s Share) Left(r Resource) int64 { return s.Limit(r) - s.table.total(r) }

// Exceeded reports whether this sandbox must stop. The smallest are served first, so a modest command is not stopped
// for its neighbour's greed, and each helper comes to the same choice by itself.
func (s Share) Exceeded(r Resource) bool {
	own := s.table.held[s.slot][r].Load()
	sum := own
	for slot := range s.table.slots.Load() {
		if other := s.table.held[slot][r].Load(); slot != s.slot && (other < own || other == own && slot < s.slot) {
			sum += other
		}
	}
	return own > 0 && sum > s.Limit(r)
}
