package guard

import (
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Objects keeps a command from the host's keyrings, System V objects and message queues.
type Objects struct{ *env.Env }

// NewObjects returns the one for a run.
func NewObjects(e *env.Env) *Objects { return &Objects{e} }

// OnKeyring refuses a change to a keyring, which no namespace covers.
func (h *Objects) OnKeyring(c *tracee.Call) {
	if h.Guards() {
		c.Refuse(unix.EPERM)
		h.NoteObstacle(spec.ObstacleBlockedCall, c.Name+" on a kernel keyring", "")
	}
}

// OnSharedObject keeps System V objects and message queues from the host. Where the command has its own, one that is
// missing may be the host's.
func (h *Objects) OnSharedObject(c *tracee.Call) {
	name := c.Name
	switch {
	case h.Level == spec.Landlock:
		c.Refuse(unix.EPERM)
		h.NoteObstacle(spec.ObstacleBlockedCall, name, "")
	case h.Guards():
		h.Seen.SharedObjectUsed = true
		c.AtExit = func(c *tracee.Call) {
			if c.Errno() == unix.ENOENT || c.Errno() == unix.EINVAL {
				h.NoteObstacle(spec.ObstacleOtherAnswer, name, "")
			}
		}
	}
}
