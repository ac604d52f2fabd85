package trace

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file handles the calls that reach beyond files and sockets: keyrings, shared objects, other processes, and
// whatever needs a privilege.

// hinder records that the sandbox denied a call, or changed its answer.
func (t *tracer) hinder(kind model.ObstacleKind, call, path string) {
	t.seen.obstacles.add(model.Obstacle{Kind: kind, Call: call, Path: path})
}

// isRoot reports whether a task would have all of root's privileges on the host.
func (t *tracer) isRoot(c *call) bool {
	if t.commandUID() != 0 {
		return false
	}
	// A process's folder belongs to its effective user. The script may have given root up.
	info, err := os.Stat(fmt.Sprintf("%s/%d", t.at.Proc, c.tid))
	if err != nil {
		return true
	}
	uid, _ := hostfs.Owner(info)
	return uid == 0
}

// watchPrivilege records an obstacle if root is denied a call.
func (t *tracer) watchPrivilege(c *call, name, path string) {
	if t.commandUID() != 0 || t.spec.Record && t.level != model.User {
		return
	}
	// In a user namespace, an id that is not mapped is invalid.
	setsID := t.level == model.User && strings.HasPrefix(name, "set")
	c.atExit = func(c *call) {
		if errno := c.errno(); (errno == unix.EPERM || errno == unix.EACCES || errno == unix.EINVAL && setsID) &&
			t.isRoot(c) {
			t.hinder(model.ObstaclePrivilege, name, path)
		}
	}
}

func (t *tracer) onKeyring(c *call) {
	if t.guards() {
		c.refuse(unix.EPERM)
		t.hinder(model.ObstacleBlockedCall, c.name+" on a kernel keyring", "")
	}
}

// onSharedObject keeps System V objects and message queues from the host. Where the command has its own, one that is
// missing may be the host's.
func (t *tracer) onSharedObject(c *call) {
	name := c.name
	switch {
	case t.level == model.Landlock:
		c.refuse(unix.EPERM)
		t.hinder(model.ObstacleBlockedCall, name, "")
	case t.guards():
		t.seen.usedSharedObject = true
		c.atExit = func(c *call) {
			if c.errno() == unix.ENOENT || c.errno() == unix.EINVAL {
				t.hinder(model.ObstacleOtherAnswer, name, "")
			}
		}
	}
}

// onProcessCall lets a command change or signal only its own processes.
func (t *tracer) onProcessCall(c *call) {
	pid := int(int32(c.args[c.process]))
	// Where the id is the second argument, the first says whether it is that of a process, a group or a whole account.
	wholeAccount := c.name == "setpriority" && c.args[1] == unix.PRIO_USER || c.name == "ioprio_set" && c.args[1] == 3
	switch {
	case !t.guards():
	case !wholeAccount && (pid <= 0 || t.seen.ours[pid]):
		t.watchPrivilege(c, c.name, "")
	case !wholeAccount && !t.hostHas(pid):
		c.refuse(unix.ESRCH)
	default:
		c.refuse(unix.EPERM)
		t.hinder(model.ObstacleBlockedCall, c.name, "")
	}
}

func (t *tracer) hostHas(pid int) bool {
	if t.spec.HideProcesses {
		return t.isGiven(fmt.Sprint("/proc/", pid))
	}
	return unix.Access(fmt.Sprintf("%s/%d", t.at.HostProc, pid), unix.F_OK) == nil
}

func (t *tracer) onKill(c *call) {
	pid, signal := int(int32(c.args[1])), int32(c.args[2])
	switch {
	case !t.guards() || pid == 0 || pid != -1 && t.seen.ours[max(pid, -pid)]:
	case signal == 0 && pid == os.Getpid() && pid == t.parentOf(c.tid):
		c.refuse(0) // It only asks whether its parent is alive.
	case signal == 0 && pid > 0:
		c.refuse(t.probeProcess(pid))
	default:
		c.refuse(unix.ESRCH)
		// The parent drops this obstacle if the host has no such process either.
		t.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleBlockedSignal, PID: pid})
	}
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
