package trace

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

func (e *environment) commandUID() int {
	if e.spec.User != nil {
		return int(e.spec.User.UID)
	}
	if uid := os.Geteuid(); uid != overflowID || e.level != model.User {
		return uid
	}
	return -1
}

// overflowID is what every other owner's id reads as in a user namespace.
const overflowID = 65534

// isRoot reports whether a task would have all of root's privileges on the host.
func (e *environment) isRoot(c *call) bool {
	if e.commandUID() != 0 {
		return false
	}
	// A process's folder belongs to its effective user. The script may have given root up.
	info, err := os.Stat(fmt.Sprintf("%s/%d", e.at.Proc, c.tid))
	if err != nil {
		return true
	}
	uid, _ := hostfs.Owner(info)
	return uid == 0
}

// isOwnAccounts reports whether one of the host's processes belongs to the command's account.
func (e *environment) isOwnAccounts(pid int) bool {
	// Only its owner can read this file. In a user namespace that is the one way to tell, if the ids are not mapped.
	private := fmt.Sprintf("%s/%d/environ", e.at.HostProc, pid)
	if e.spec.User == nil {
		return unix.Access(private, unix.R_OK) == nil
	}
	var stat unix.Stat_t
	return unix.Stat(private, &stat) == nil && stat.Uid == e.spec.User.UID
}

// watchPrivilege records an obstacle if root is denied a call.
func (e *environment) watchPrivilege(c *call, name, path string) {
	if e.commandUID() != 0 || e.spec.Record && e.level != model.User {
		return
	}
	// In a user namespace, an id that is not mapped is invalid.
	setsID := e.level == model.User && strings.HasPrefix(name, "set")
	c.atExit = func(c *call) {
		if errno := c.Errno(); (errno == unix.EPERM || errno == unix.EACCES || errno == unix.EINVAL && setsID) &&
			e.isRoot(c) {
			e.hinder(model.ObstaclePrivilege, name, path)
		}
	}
}
