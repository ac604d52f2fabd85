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
func (t *tracer) aimOf(c *call) (target aim, ok bool) {
	first, second := int32(c.args[1]), uint32(c.args[2])
	switch {
	case c.name == "pidfd_send_signal":
		target = t.aimOfDescriptor(c.tid, int(first))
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
func (t *tracer) aimOfDescriptor(tid, fd int) aim {
	link, err := os.Readlink(fmt.Sprintf("%s/%d/fd/%d", t.at.Proc, tid, fd))
	if err != nil {
		return aim{everyone: fd >= 0 && !os.IsNotExist(err)}
	}
	// This is -1 once the process has been reaped, and 0 for one in another pid namespace.
	if pid, isPidfd := hostfs.ProcField(fmt.Sprintf("%s/%d/fdinfo/%d", t.at.Proc, tid, fd), "Pid"); isPidfd {
		return aim{id: max(int(pid), 0), everyone: pid == 0}
	}
	pid, _ := strconv.Atoi(filepath.Base(link))
	return aim{id: max(pid, 0)}
}

func (t *tracer) holderOfAim(target aim) holder {
	switch {
	case target.everyone:
		return stranger
	case target.id == 0:
		return theCommand
	case target.group:
		return t.holderOfGroup(target.id)
	}
	return t.holderOf(target.id)
}

// guardProcesses reports whether a call is one that acts on a process, and so has been dealt with.
func (t *tracer) guardProcesses(c *call) bool {
	target, ok := t.aimOf(c)
	if !ok || !t.guards() {
		return ok
	}
	name := c.name
	if name == "" {
		name = "F_SETOWN"
	}
	switch who := t.holderOfAim(target); {
	case who == theCommand && c.action == actOnProcess && name != "setpgid": // No privilege helps with that one.
		t.watchPrivilege(c, name, "")
	case who == theCommand:
	case who == nobody && t.seen.ours[target.id]:
		c.refuse(unix.ESRCH) // The id could be given out before the call was made.
	case target.signals:
		t.refuseSignal(c, target)
	case !target.everyone && !t.hostHas(target.id) && (who == nobody || !target.group):
		c.refuse(unix.ESRCH)
	default:
		c.refuse(unix.EPERM)
		t.hinder(model.ObstacleBlockedCall, name, "")
	}
	return true
}

func (t *tracer) refuseSignal(c *call, target aim) {
	pid := target.id
	if target.everyone {
		pid = -1
	} else if target.group {
		pid = -pid
	}
	switch {
	case target.probes && pid == os.Getpid() && pid == t.parentOf(c.tid):
		c.refuse(0) // It only asks whether its parent is alive.
	case target.probes && pid > 0:
		c.refuse(t.probeProcess(pid))
	default:
		c.refuse(unix.ESRCH)
		// The parent drops this obstacle if the host has no such process either.
		t.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleBlockedSignal, PID: pid})
	}
}

// errorWithNoTracer is the answer to a call on a process where ptrace is refused, or zero if the call may be made.
func (t *tracer) errorWithNoTracer(target aim) syscall.Errno {
	if target.probes {
		return 0
	}
	return map[holder]syscall.Errno{nobody: unix.ESRCH, stranger: unix.EPERM}[t.holderOfAim(target)]
}

func (t *tracer) hostHas(pid int) bool {
	if t.spec.HideProcesses {
		return t.isGiven(fmt.Sprint("/proc/", pid))
	}
	return unix.Access(fmt.Sprintf("%s/%d", t.at.HostProc, pid), unix.F_OK) == nil
}

func (t *tracer) parentOf(tid int) int {
	parent, _ := hostfs.ProcField(fmt.Sprintf("%s/%d/status", t.at.Proc, tid), "PPid")
	return int(parent)
}

// probeProcess gives the host's answer to kill(pid, 0), which is how a script checks a pid file.
func (t *tracer) probeProcess(pid int) syscall.Errno {
	switch {
	case !t.hostHas(pid):
		return unix.ESRCH
	case t.commandUID() == 0 || t.isOwnAccounts(pid):
		return 0
	}
	return unix.EPERM
}

// isOwnAccounts reports whether one of the host's processes belongs to the command's account.
func (t *tracer) isOwnAccounts(pid int) bool {
	// Only its owner can read this file. In a user namespace that is the one way to tell, if the ids are not mapped.
	private := fmt.Sprintf("%s/%d/environ", t.at.HostProc, pid)
	if t.spec.User == nil {
		return unix.Access(private, unix.R_OK) == nil
	}
	var stat unix.Stat_t
	return unix.Stat(private, &stat) == nil && stat.Uid == t.spec.User.UID
}
