package trace

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file lets a command signal or change only its own processes.

// signalGuard refuses the calls that would signal or change a process of the host's.
type signalGuard struct{ *environment }

// newSignalGuard returns the one for a run.
func newSignalGuard(e *environment) *signalGuard { return &signalGuard{e} }

var (
	// ownerCommands of fcntl, and ownerIoctls, name the process or group that is sent SIGIO and SIGURG.
	ownerCommands = []uint32{unix.F_SETOWN, unix.F_SETOWN_EX}
	ownerIoctls   = []uint32{0x8901, unix.SIOCSPGRP} // the first is FIOSETOWN
)

// These are F_OWNER_PGRP, IOPRIO_WHO_PGRP and IOPRIO_WHO_USER.
const ownerGroup, ioprioGroup, ioprioUser = 2, 2, 3

// aim is what a call would act on.
type aim struct {
	id       int  // zero for the caller or its group, and for an argument that the kernel will reject
	group    bool // the id is that of a process group
	everyone bool // it is every process of an account, or one that cannot be named
	signals  bool // the call sends a signal now
	probes   bool // that signal is 0, which only asks whether there is such a process
}

// signedAim reads an id whose negative stands for a group.
func signedAim(id int32) aim { return aim{id: max(int(id), -int(id)), group: id < 0} }

// aimOf reports false for a call that acts on no process.
func (h *signalGuard) aimOf(c *call) (target aim, ok bool) {
	first, second := int32(c.args[1]), uint32(c.args[2])
	switch {
	case c.name == "pidfd_send_signal":
		target = h.aimOfDescriptor(c.tid, int(first))
		target.signals, target.probes = true, second == 0
	case c.action == actKill:
		target = signedAim(first)
		target.everyone, target.signals, target.probes = first == -1, true, second == 0
	case c.action == actOnProcess:
		target.id = max(int(int32(c.args[c.process])), 0)
		// Where the id is the second argument, the first says whether it is that of a process, a group or an account.
		target.group = c.name == "setpriority" && first == unix.PRIO_PGRP ||
			c.name == "ioprio_set" && first == ioprioGroup || c.name == "setpgid"
		target.everyone = c.name == "setpriority" && first == unix.PRIO_USER ||
			c.name == "ioprio_set" && first == ioprioUser
	case c.action == actRecordLock && second == unix.F_SETOWN:
		target = signedAim(int32(c.args[3]))
	case c.action == actRecordLock && second == unix.F_SETOWN_EX:
		owner := c.memory(c.args[3], 8) // struct f_owner_ex
		if len(owner) < 8 {
			return aim{everyone: true}, true
		}
		target.id = max(int(int32(binary.NativeEndian.Uint32(owner[4:]))), 0)
		target.group = binary.NativeEndian.Uint32(owner) == ownerGroup
	case c.action == actIoctl && (second == ownerIoctls[0] || second == ownerIoctls[1]):
		owner := c.memory(c.args[3], 4)
		if len(owner) < 4 {
			return aim{everyone: true}, true
		}
		target = signedAim(int32(binary.NativeEndian.Uint32(owner)))
	default:
		return aim{}, false
	}
	return target, true
}

// aimOfDescriptor finds the process behind a pidfd, or behind an open folder of /proc, which serves as one.
func (h *signalGuard) aimOfDescriptor(tid, fd int) aim {
	link, err := os.Readlink(fmt.Sprintf("%s/%d/fd/%d", h.at.Proc, tid, fd))
	if err != nil {
		return aim{everyone: fd >= 0 && !os.IsNotExist(err)}
	}
	// This is -1 once the process has been reaped, and 0 for one in another pid namespace.
	if pid, isPidfd := hostfs.ProcField(fmt.Sprintf("%s/%d/fdinfo/%d", h.at.Proc, tid, fd), "Pid"); isPidfd {
		return aim{id: max(int(pid), 0), everyone: pid == 0}
	}
	pid, _ := strconv.Atoi(filepath.Base(link))
	return aim{id: max(pid, 0)}
}

func (h *signalGuard) holderOfAim(target aim) holder {
	switch {
	case target.everyone:
		return stranger
	case target.id == 0:
		return theCommand
	case target.group:
		return h.tasks.holderOfGroup(target.id)
	}
	return h.tasks.holderOf(target.id)
}

// guardProcesses reports whether a call is one that acts on a process, and so has been dealt with.
func (h *signalGuard) guardProcesses(c *call) bool {
	target, ok := h.aimOf(c)
	if !ok || !h.guards() {
		return ok
	}
	name := c.name
	if name == "" {
		name = "F_SETOWN"
	}
	switch who := h.holderOfAim(target); {
	case who == theCommand && c.action == actOnProcess && name != "setpgid": // No privilege helps with that one.
		h.watchPrivilege(c, name, "")
	case who == theCommand:
	case who == nobody && h.seen.ours[target.id]:
		c.refuse(unix.ESRCH) // The id could be given out before the call was made.
	case target.signals:
		h.refuseSignal(c, target)
	case !target.everyone && !h.hostHas(target.id) && (who == nobody || !target.group):
		c.refuse(unix.ESRCH)
	default:
		c.refuse(unix.EPERM)
		h.hinder(model.ObstacleBlockedCall, name, "")
	}
	return true
}

func (h *signalGuard) refuseSignal(c *call, target aim) {
	pid := target.id
	if target.everyone {
		pid = -1
	} else if target.group {
		pid = -pid
	}
	switch {
	case target.probes && pid == os.Getpid() && pid == h.tasks.parentOf(c.tid):
		c.refuse(0) // It only asks whether its parent is alive.
	case target.probes && pid > 0:
		c.refuse(h.probeProcess(pid))
	default:
		c.refuse(unix.ESRCH)
		// The parent drops this obstacle if the host has no such process either.
		h.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleBlockedSignal, PID: pid})
	}
}

// errorWithNoTracer is the answer to a call on a process where ptrace is refused, or zero if the call may be made.
func (h *signalGuard) errorWithNoTracer(target aim) syscall.Errno {
	if target.probes {
		return 0
	}
	return map[holder]syscall.Errno{nobody: unix.ESRCH, stranger: unix.EPERM}[h.holderOfAim(target)]
}

func (h *signalGuard) hostHas(pid int) bool {
	if h.spec.HideProcesses {
		return h.isGiven(fmt.Sprint("/proc/", pid))
	}
	return unix.Access(fmt.Sprintf("%s/%d", h.at.HostProc, pid), unix.F_OK) == nil
}

// probeProcess gives the host's answer to kill(pid, 0), which is how a script checks a pid file.
func (h *signalGuard) probeProcess(pid int) syscall.Errno {
	switch {
	case !h.hostHas(pid):
		return unix.ESRCH
	case h.commandUID() == 0 || h.isOwnAccounts(pid):
		return 0
	}
	return unix.EPERM
}
