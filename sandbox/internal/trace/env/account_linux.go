package env

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// CommandUID returns the command's user id, or -1 if that is not mapped in its user namespace.
func (e *Env) CommandUID() int {
	if e.Spec.User != nil {
		return int(e.Spec.User.UID)
	}
	if uid := os.Geteuid(); uid != overflowID || e.Level != spec.User {
		return uid
	}
	return -1
}

// overflowID is what every other owner's id reads as in a user namespace.
const overflowID = 65534

// IsRoot reports whether a task would have all of root's privileges on the host.
func (e *Env) IsRoot(c *tracee.Call) bool {
	if e.CommandUID() != 0 {
		return false
	}
	// A process's folder belongs to its effective user. The script may have given root up.
	info, err := os.Stat(fmt.Sprintf("%s/%d", e.At.Proc, c.TID))
	if err != nil {
		return true
	}
	uid, _ := hostfs.Owner(info)
	return uid == 0
}

// IsOwnAccounts reports whether one of the host's processes belongs to the command's account.
func (e *Env) IsOwnAccounts(pid int) bool {
	// Only its owner can read this file. In a user namespace that is the one way to tell, if the ids are not mapped.
	private := fmt.Sprintf("%s/%d/environ", e.At.HostProc, pid)
	if e.Spec.User == nil {
		return unix.Access(private, unix.R_OK) == nil
	}
	var stat unix.Stat_t
	return unix.Stat(private, &stat) == nil && stat.Uid == e.Spec.User.UID
}

// WatchPrivilege records an obstacle if root is denied a call.
func (e *Env) WatchPrivilege(c *tracee.Call, name, path string) {
	if e.CommandUID() != 0 || e.Spec.Record && e.Level != spec.User {
		return
	}
	// In a user namespace, an id that is not mapped is invalid.
	setsID := e.Level == spec.User && strings.HasPrefix(name, "set")
	c.AtExit = func(c *tracee.Call) {
		if errno := c.Errno(); (errno == unix.EPERM || errno == unix.EACCES || errno == unix.EINVAL && setsID) &&
			e.IsRoot(c) {
			e.NoteObstacle(spec.ObstaclePrivilege, name, path)
		}
	}
}
