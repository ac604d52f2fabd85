package trace

import (
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// objectGuard keeps a command from the host's keyrings, System V objects and message queues.
type objectGuard struct{ *environment }

// newObjectGuard returns the one for a run.
func newObjectGuard(e *environment) *objectGuard { return &objectGuard{e} }

func (h *objectGuard) onKeyring(c *call) {
	if h.guards() {
		c.refuse(unix.EPERM)
		h.hinder(model.ObstacleBlockedCall, c.name+" on a kernel keyring", "")
	}
}

// onSharedObject keeps System V objects and message queues from the host. Where the command has its own, one that is
// missing may be the host's.
func (h *objectGuard) onSharedObject(c *call) {
	name := c.name
	switch {
	case h.level == model.Landlock:
		c.refuse(unix.EPERM)
		h.hinder(model.ObstacleBlockedCall, name, "")
	case h.guards():
		h.seen.usedSharedObject = true
		c.atExit = func(c *call) {
			if c.Errno() == unix.ENOENT || c.Errno() == unix.EINVAL {
				h.hinder(model.ObstacleOtherAnswer, name, "")
			}
		}
	}
}
