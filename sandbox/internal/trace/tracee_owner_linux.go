package trace

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/process"
)

// This file tells the command's own processes from all others. An id says nothing by itself, since the kernel gives it
// out again once its process has been reaped.

// holder says who has an id at this moment.
type holder int

const (
	nobody holder = iota
	theCommand
	stranger
)

// holderOf also takes an id that a stranger now has out of the set of the command's.
func (t *taskTable) holderOf(pid int) holder {
	if t.live[pid] != nil {
		return theCommand // It keeps its id until this tracer has waited for it.
	}
	// What is left of the command's are its zombies, a child that has yet to report, and the other copy of an overlap.
	found, err := process.Open(t.proc, pid)
	if err != nil {
		// The option hidepid keeps other accounts' processes out of /proc.
		if _, err := unix.Getpgid(pid); err == unix.ESRCH {
			return nobody
		}
	} else {
		defer found.Close()
		if found.DescendsFrom(os.Getpid()) {
			return theCommand
		}
		if _, err := found.Stat(); err != nil {
			return nobody
		}
	}
	delete(t.ours, pid)
	return stranger
}

// holderOfGroup goes by any one member, since the command can neither join a stranger's group nor be joined by one.
func (t *taskTable) holderOfGroup(group int) holder {
	if leader := t.holderOf(group); leader != nobody {
		return leader
	}
	for _, member := range process.List(t.proc) {
		if member.Group != group {
			continue
		}
		if who := t.holderOf(member.PID); who != nobody {
			return who
		}
	}
	return nobody
}

// forgetReusedID keeps a stranger's folder in /proc from being taken for that of a child that has ended.
func (t *taskTable) forgetReusedID(c *call) {
	if c.file.path == 0 || len(t.ours) <= len(t.live) {
		return
	}
	path, _ := c.text(c.args[c.file.path])
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/proc/"), "/")
	if pid, err := strconv.Atoi(name); err == nil && t.ours[pid] {
		t.holderOf(pid)
	}
}

// signalProcess signals the process of a task, which may have ended since the tracer last heard of it.
func (t *taskTable) signalProcess(tid int, signal syscall.Signal) {
	process.SignalDescendant(t.proc, tid, signal)
}
