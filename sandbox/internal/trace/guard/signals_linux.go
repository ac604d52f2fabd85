package guard

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file lets a command signal or change only its own processes.

// Signals refuses the calls that would signal or change a process of the host's.
type Signals struct{ *env.Env }

// NewSignals returns the one for a run.
func NewSignals(e *env.Env) *Signals { return &Signals{e} }

var (
	// OwnerCommands of fcntl, and ownerIoctls, name the process or group that is sent SIGIO and SIGURG.
	OwnerCommands = []uint32{unix.F_SETOWN, unix.F_SETOWN_EX}
	ownerIoctls   = []uint32{0x8901, unix.SIOCSPGRP} // the first is FIOSETOWN
)

// These are F_OWNER_PGRP, IOPRIO_WHO_PGRP and IOPRIO_WHO_USER.
const ownerGroup, ioprioGroup, IoprioUser = 2, 2, 3

// Target is what a call would act on.
type Target struct {
	id       int  // zero for the caller or its group, and for an argument that the kernel will reject
	group    bool // the id is that of a process group
	everyone bool // it is every process of an account, or one that cannot be named
	signals  bool // the call sends a signal now
	probes   bool // that signal is 0, which only asks whether there is such a process
}

// signedTarget reads an id whose negative stands for a group.
func signedTarget(id int32) Target { return Target{id: max(int(id), -int(id)), group: id < 0} }

// TargetOf reports false for a call that acts on no process.
func (h *Signals) TargetOf(c *tracee.Call) (target Target, ok bool) {
	first, second := int32(c.Args[1]), uint32(c.Args[2])
	switch {
	case c.Name == "pidfd_send_signal":
		target = h.targetOfDescriptor(c.TID, int(first))
		target.signals, target.probes = true, second == 0
	case c.Action == syscalls.Kill:
		target = signedTarget(first)
		target.everyone, target.signals, target.probes = first == -1, true, second == 0
	case c.Action == syscalls.OnProcess:
		target.id = max(int(int32(c.Args[c.Process])), 0)
		// Where the id is the second argument, the first says whether it is that of a process, a group or an account.
		target.group = c.Name == "setpriority" && first == unix.PRIO_PGRP ||
			c.Name == "ioprio_set" && first == ioprioGroup || c.Name == "setpgid"
		target.everyone = c.Name == "setpriority" && first == unix.PRIO_USER ||
			c.Name == "ioprio_set" && first == IoprioUser
	case c.Action == syscalls.RecordLock && second == unix.F_SETOWN:
		target = signedTarget(int32(c.Args[3]))
	case c.Action == syscalls.RecordLock && second == unix.F_SETOWN_EX:
		owner := c.Memory(c.Args[3], 8) // struct f_owner_ex
		if len(owner) < 8 {
			return Target{everyone: true}, true
		}
		target.id = max(int(int32(binary.NativeEndian.Uint32(owner[4:]))), 0)
		target.group = binary.NativeEndian.Uint32(owner) == ownerGroup
	case c.Action == syscalls.Ioctl && (second == ownerIoctls[0] || second == ownerIoctls[1]):
		owner := c.Memory(c.Args[3], 4)
		if len(owner) < 4 {
			return Target{everyone: true}, true
		}
		target = signedTarget(int32(binary.NativeEndian.Uint32(owner)))
	default:
		return Target{}, false
	}
	return target, true
}

// targetOfDescriptor finds the process behind a pidfd, or behind an open folder of /proc, which serves as one.
func (h *Signals) targetOfDescriptor(tid, fd int) Target {
	link, err := os.Readlink(fmt.Sprintf("%s/%d/fd/%d", h.At.Proc, tid, fd))
	if err != nil {
		return Target{everyone: fd >= 0 && !os.IsNotExist(err)}
	}
	// This is -1 once the process has been reaped, and 0 for one in another pid namespace.
	if pid, isPidfd := hostfs.ProcField(fmt.Sprintf("%s/%d/fdinfo/%d", h.At.Proc, tid, fd), "Pid"); isPidfd {
		return Target{id: max(int(pid), 0), everyone: pid == 0}
	}
	pid, _ := strconv.Atoi(filepath.Base(link))
	return Target{id: max(pid, 0)}
}

func (h *Signals) ownerOfTarget(target Target) tracee.Owner {
	switch {
	case target.everyone:
		return tracee.Stranger
	case target.id == 0:
		return tracee.TheCommand
	case target.group:
		return h.Tasks.OwnerOfGroup(target.id)
	}
	return h.Tasks.OwnerOf(target.id)
}

// GuardProcesses reports whether a call is one that acts on a process, and so has been dealt with.
func (h *Signals) GuardProcesses(c *tracee.Call) bool {
	target, ok := h.TargetOf(c)
	if !ok || !h.Guards() {
		return ok
	}
	name := c.Name
	if name == "" {
		name = "F_SETOWN"
	}
	switch who := h.ownerOfTarget(target); {
	case who == tracee.TheCommand && c.Action == syscalls.OnProcess && name != "setpgid": // No privilege helps that.
		h.WatchPrivilege(c, name, "")
	case who == tracee.TheCommand:
	case who == tracee.Nobody && h.Seen.Ours[target.id]:
		c.Refuse(unix.ESRCH) // The id could be given out before the call was made.
	case target.signals:
		h.refuseSignal(c, target)
	case !target.everyone && !h.hostHas(target.id) && (who == tracee.Nobody || !target.group):
		c.Refuse(unix.ESRCH)
	default:
		c.Refuse(unix.EPERM)
		h.NoteObstacle(spec.ObstacleBlockedCall, name, "")
	}
	return true
}

func (h *Signals) refuseSignal(c *tracee.Call, target Target) {
	pid := target.id
	if target.everyone {
		pid = -1
	} else if target.group {
		pid = -pid
	}
	switch {
	case target.probes && pid == os.Getpid() && pid == h.Tasks.ParentOf(c.TID):
		c.Refuse(0) // It only asks whether its parent is alive.
	case target.probes && pid > 0:
		answer := h.probeProcess(pid)
		inputs.New(h.Env).CaptureProbe(c, pid, answer)
		c.Refuse(answer)
	default:
		c.Refuse(unix.ESRCH)
		// The parent drops this obstacle if the host has no such process either.
		h.Seen.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleBlockedSignal, PID: pid})
	}
}

// ErrorWithNoTracer is the answer to a call on a process where ptrace is refused, or zero if the call may be made.
func (h *Signals) ErrorWithNoTracer(target Target) syscall.Errno {
	if target.probes {
		return 0
	}
	return map[tracee.Owner]syscall.Errno{tracee.Nobody: unix.ESRCH,
		tracee.Stranger: unix.EPERM}[h.ownerOfTarget(target)]
}

func (h *Signals) hostHas(pid int) bool {
	if h.Spec.HideProcesses {
		return h.IsGiven(fmt.Sprint("/proc/", pid))
	}
	return unix.Access(fmt.Sprintf("%s/%d", h.At.HostProc, pid), unix.F_OK) == nil
}

// probeProcess gives the host's answer to kill(pid, 0), which is how a script checks a pid file.
func (h *Signals) probeProcess(pid int) syscall.Errno {
	folder := fmt.Sprint("/proc/", pid)
	switch given := h.Given.ByPath[folder]; {
	case given != nil && given.Absent:
		return unix.ESRCH
	case (given != nil || h.Given.Above[folder]) && (!h.Spec.HideProcesses || h.Spec.HideChildren):
		// As in IsOwnAccounts, it is another's if that file is closed.
		if h.Given.Denied[folder+"/environ"] {
			return unix.EPERM
		}
		return 0
	case !h.hostHas(pid):
		return unix.ESRCH
	case h.CommandUID() == 0 || h.IsOwnAccounts(pid):
		return 0
	}
	return unix.EPERM
}
