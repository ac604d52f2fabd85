package helper

import (
	"time"

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file keeps a command within the budget that all sandboxes share.

// stopForHost ends a command that is within its own limits, because the host is short of something.
func (t *tree) stopForHost(why model.Stop) {
	t.stopOnce.Do(func() {
		t.hostShort.Store(true)
		t.stops <- why
	})
}

func countTasks(living []member, zombies int) int64 {
	for _, m := range living {
		zombies += m.threads
	}
	return int64(zombies)
}

// chargeTask is called by the tracer for each new task, since between two polls a command can make a great many. It
// reports whether the command may go on.
func (h *helper) chargeTask(t *tree) bool {
	h.share.Add(budget.Tasks, 1)
	if !h.share.Exceeded(budget.Tasks) {
		return true
	}
	// Some of those that were charged may have gone since.
	h.share.Set(budget.Tasks, countTasks(h.processes(t)))
	if !h.share.Exceeded(budget.Tasks) {
		return true
	}
	t.stopForHost(model.StopTasks)
	return false
}

// charge records what a command's processes hold, and the size of its files.
func (h *helper) charge(living []member, zombies int, written int64) {
	h.share.Set(budget.Tasks, countTasks(living, zombies))
	var resident int64
	for _, m := range living {
		resident += m.resident
	}
	// Counting each shared page once is slow, so it is done only for a sum that matters.
	if len(living) > 1 && resident > h.share.Limit(budget.Memory)/16 {
		resident = h.proportionalMemory(living)
	}
	if h.filesAreInMemory() {
		resident += written
	}
	h.share.Set(budget.Memory, resident)
	if h.Level.UsesCopy() {
		h.share.Set(budget.Disk, written)
	}
}

func (h *helper) enforceBudget(t *tree) {
	switch {
	case h.share.Exceeded(budget.Tasks):
		t.stopForHost(model.StopTasks)
	case h.share.Exceeded(budget.Memory):
		t.stopForHost(model.StopMemory)
	case h.share.Exceeded(budget.Disk):
		t.stopForHost(model.StopDisk)
	}
}

// safePause is how long a command may go unwatched before it could have taken all the memory that is left.
func (h *helper) safePause() time.Duration {
	const bytesPerMillisecond = 4 << 20
	return time.Duration(min(h.share.Left(budget.Memory)/bytesPerMillisecond, 1000)) * time.Millisecond
}
