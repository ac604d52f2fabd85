package tracee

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

// Owner says who has an id at this moment.
type Owner int

const (
	Nobody Owner = iota
	TheCommand
	Stranger
)

// OwnerOf also takes an id that a stranger now has out of the set of the command's.
func (t *Table) OwnerOf(pid int) Owner {
	if t.Live[pid] != nil {
		return TheCommand // It keeps its id until this tracer has waited for it.
	}
	// What is left of the command's are its zombies, a child that has yet to report, and the other copy of an overlap.
	found, err := process.Open(t.proc, pid)
	if err != nil {
		// The option hidepid keeps other accounts' processes out of /proc.
		if _, err := unix.Getpgid(pid); err == unix.ESRCH {
			return Nobody
		}
	} else {
		defer found.Close()
		if found.DescendsFrom(os.Getpid()) {
			return TheCommand
		}
		if _, err := found.Stat(); err != nil {
			return Nobody
		}
	}
	delete(t.ours, pid)
	return Stranger
}

// OwnerOfGroup goes by any one member, since the command can neither join a stranger's group nor be joined by one.
func (t *Table) OwnerOfGroup(group int) Owner {
	if leader := t.OwnerOf(group); leader != Nobody {
		return leader
	}
	for _, member := range process.List(t.proc) {
		if member.Group != group {
			continue
		}
		if who := t.OwnerOf(member.PID); who != Nobody {
			return who
		}
	}
	return Nobody
}

// ForgetReusedID keeps a stranger's folder in /proc from being taken for that of a child that has ended.
func (t *Table) ForgetReusedID(c *Call) {
	if c.File.Path == 0 || len(t.ours) <= len(t.Live) {
		return
	}
	path, _ := c.Text(c.Args[c.File.Path])
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/proc/"), "/")
	if pid, err := strconv.Atoi(name); err == nil && t.ours[pid] {
		t.OwnerOf(pid)
	}
}

// SignalProcess signals the process of a task, which may have ended since it last stopped.
func (t *Table) SignalProcess(tid int, signal syscall.Signal) {
	process.SignalDescendant(t.proc, tid, signal)
}
