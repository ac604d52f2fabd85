package helper

import (
	"fmt"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

const (
	// idlePolls is how many polls in a row must find every process asleep.
	idlePolls = 3
	// usageSamples is how many are taken over RunFor, if the polls are that frequent.
	usageSamples = 120
)

// watch stops the command when it passes one of its limits or the budget, and returns its usage when it has ended. It
// polls, because a cgroup would be a change to the host, and an rlimit is per process and gives the command an error
// that it may swallow.
func (h *helper) watch(t *tree) (usage []model.Usage) {
	limits, started, idle := h.Spec.Limits, time.Now(), 0
	// The overlay fills the disk for a moment when it tries to copy a file that is over the cap. That is reported as
	// a denied write, so the disk must be full at two polls in a row.
	var full, wasFull bool
	var written int64
	defer func() { h.charge(nil, 0, written) }()
	for pause := pollPeriod; ; {
		select {
		case <-t.empty:
			return usage
		case <-time.After(pause):
		}
		began := time.Now()
		members, zombies := h.processes(t)
		var tasks int
		var resident int64
		for _, member := range members {
			tasks += member.threads
			resident += member.resident
		}
		written = h.space.Used()
		wasFull, full = full, written > limits.Disk
		switch {
		case tasks > limits.Tasks:
			t.stop(model.StopTasks)
		case resident > limits.Memory && h.proportionalMemory(members) > limits.Memory:
			t.stop(model.StopMemory)
		case full && wasFull:
			t.stop(model.StopDisk)
		}
		// What a stopped command holds is counted until it has really been given back.
		if !t.hostShort.Load() {
			h.charge(members, zombies, written)
			h.enforceBudget(t)
		}
		if idle++; !allAsleep(members) {
			idle = 0
		} else if idle >= idlePolls && h.Spec.Watch.Idle {
			h.reportIdle()
		}
		if elapsed := began.Sub(started); elapsed < h.Spec.RunFor &&
			elapsed >= h.Spec.RunFor/usageSamples*time.Duration(len(usage)) {
			usage = append(usage, model.Usage{Memory: resident, Descriptors: h.countDescriptors(members)})
		}
		pause = max(pollPeriod, min(10*time.Since(began), h.safePause()))
	}
}

func allAsleep(members []member) bool {
	return !slices.ContainsFunc(members, func(p member) bool { return !p.asleep })
}

func (h *helper) countDescriptors(members []member) (count int64) {
	for _, member := range members {
		names, _ := hostfs.ListNames(fmt.Sprintf("%s/%d/fd", h.space.Places().Proc, member.pid))
		count += int64(len(names))
	}
	return count
}
