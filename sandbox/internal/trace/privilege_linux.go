package trace

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file handles the calls that reach beyond files and sockets: keyrings, shared objects, and whatever needs a
// privilege.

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
