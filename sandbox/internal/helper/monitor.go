package helper

import (
	"time"

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/spec"
)

const (
	pollPeriod = 25 * time.Millisecond
	// idlePolls is how many polls in a row must find every process asleep.
	idlePolls = 3
	// usageSamples is how many are taken over RunFor, if the polls are that frequent.
	usageSamples = 120
)

// share is a sandbox's part of the budget, as a budget.Share is.
type share interface {
	Set(r budget.Resource, amount int64)
	Add(r budget.Resource, amount int64)
	Limit(r budget.Resource) int64
	Left(r budget.Resource) int64
	Exceeded(r budget.Resource) bool
}

// monitor keeps a command within its own limits, and within the budget that all sandboxes share.
type monitor struct {
	spec      *spec.Spec
	processes processTable
	share     share
	written   func() int64 // the size of the command's files
	// These say which of the host's resources those files use up. A copy in a tmpfs uses both.
	filesInMemory, filesOnDisk bool
	reportIdle                 func()
}

// watch stops the command when it passes one of its limits or the budget, and returns its usage when it has ended. It
// polls, because a cgroup would be a change to the host, and an rlimit is per process and gives the command an error
// that it may swallow.
func (m *monitor) watch(t *tree) (usage []spec.Usage) {
	limits, started, idle := m.spec.Limits, time.Now(), 0
	// The overlay fills the disk for a moment when it tries to copy a file that is over the cap. That is reported as
	// a denied write, so the disk must be full at two polls in a row.
	var full, wasFull bool
	var written int64
	defer func() { m.charge(nil, 0, written) }()
	for pause := pollPeriod; ; {
		select {
		case <-t.empty:
			return usage
		case <-time.After(pause):
		}
		began := time.Now()
		members, zombies := m.processes.list(t)
		var tasks int
		var resident int64
		for _, member := range members {
			tasks += member.threads
			resident += member.resident
		}
		written = m.written()
		wasFull, full = full, written > limits.Disk
		switch {
		case tasks > limits.Tasks:
			t.stop(spec.StopTasks)
		case resident > limits.Memory && m.processes.proportionalMemory(members) > limits.Memory:
			t.stop(spec.StopMemory)
		case full && wasFull:
			t.stop(spec.StopDisk)
		}
		// What a stopped command holds is counted until it has really been given back.
		if !t.hostShort.Load() {
			m.charge(members, zombies, written)
			m.enforceBudget(t)
		}
		idle++
		if !allAsleep(members) {
			idle = 0
		} else if idle >= idlePolls && m.spec.Watch.Idle {
			m.reportIdle()
		}
		if elapsed := began.Sub(started); elapsed < m.spec.RunFor &&
			elapsed >= m.spec.RunFor/usageSamples*time.Duration(len(usage)) {
			usage = append(usage, spec.Usage{Memory: resident, Descriptors: m.processes.countDescriptors(members)})
		}
		pause = max(pollPeriod, min(10*time.Since(began), m.safePause()))
	}
}

// chargeTask is called by the tracer for each new task, since between two polls a command can make a great many. It
// reports whether the command may go on.
func (m *monitor) chargeTask(t *tree) bool {
	m.share.Add(budget.Tasks, 1)
	if !m.share.Exceeded(budget.Tasks) {
		return true
	}
	// Some of those that were charged may have gone since.
	m.share.Set(budget.Tasks, countTasks(m.processes.list(t)))
	if !m.share.Exceeded(budget.Tasks) {
		return true
	}
	t.stopForHost(spec.StopTasks)
	return false
}

// charge records what a command's processes hold, and the size of its files.
func (m *monitor) charge(living []member, zombies int, written int64) {
	m.share.Set(budget.Tasks, countTasks(living, zombies))
	var resident int64
	for _, member := range living {
		resident += member.resident
	}
	// Counting each shared page once is slow, so it is done only for a sum that matters.
	if len(living) > 1 && resident > m.share.Limit(budget.Memory)/16 {
		resident = m.processes.proportionalMemory(living)
	}
	if m.filesInMemory {
		resident += written
	}
	m.share.Set(budget.Memory, resident)
	if m.filesOnDisk {
		m.share.Set(budget.Disk, written)
	}
}

func (m *monitor) enforceBudget(t *tree) {
	switch {
	case m.share.Exceeded(budget.Tasks):
		t.stopForHost(spec.StopTasks)
	case m.share.Exceeded(budget.Memory):
		t.stopForHost(spec.StopMemory)
	case m.share.Exceeded(budget.Disk):
		t.stopForHost(spec.StopDisk)
	}
}

// safePause is how long a command may go unwatched before it could have taken all the memory that is left.
func (m *monitor) safePause() time.Duration {
	const bytesPerMillisecond = 4 << 20
	return time.Duration(min(m.share.Left(budget.Memory)/bytesPerMillisecond, 1000)) * time.Millisecond
}
