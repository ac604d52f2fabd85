package trace

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// injector counts the points of a run at which a fault could be injected, and injects it at the chosen one.
type injector struct {
	*environment
	mishap *Mishap // nil except in the run that has the fault
	stop   func(model.Stop)
}

// newInjector returns one that does nothing if the fault is nil. It calls stop once it has killed the command.
func newInjector(e *environment, fault *Mishap, stop func(model.Stop)) *injector {
	return &injector{environment: e, mishap: fault, stop: stop}
}

// findMoment is called for every traced call, once its paths have been redirected.
func (h *injector) findMoment(c *call) {
	mishap := h.mishap
	if mishap == nil {
		return
	}
	switch c.action {
	case actExec:
		if path, ok := c.named(c.file); ok && h.mentionsStub([]string{path}) && unix.Access(path, unix.X_OK) == nil {
			h.passMoment(c, model.MomentInput)
		}
	case actRemove, actRename:
		if path, ok := c.named(c.file); ok &&
			unix.Faccessat(unix.AT_FDCWD, path, unix.F_OK, unix.AT_SYMLINK_NOFOLLOW) == nil {
			h.passMoment(c, model.MomentChange)
		}
	case actWrite, actWriteVector, actWriteElsewhere:
		switch {
		case !h.writesOwnFile(c):
		case mishap.Mishap == model.FullDisk:
			mishap.Struck = true
			c.settle(unix.ENOSPC)
		default:
			h.passMoment(c, model.MomentChange)
		}
	}
}

// writesOwnFile leaves out pipes, the files of the sandbox, and the copy that stands for a rename between two layers.
func (h *injector) writesOwnFile(c *call) bool {
	path, ok := c.named(c.file)
	if !ok || h.unnamed(path) || rootfs.KernelPath(h.logical(path)) ||
		hostfs.Within(path, h.at.Scratch) && !hostfs.Within(path, filepath.Join(h.at.Scratch, "tmp")) {
		return false
	}
	for _, target := range h.seen.moves {
		if target == path {
			return false
		}
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (h *injector) passMoment(c *call, moment model.Moment) {
	mishap := h.mishap
	if mishap == nil || len(mishap.Moments) >= MaxListed {
		return
	}
	mishap.Moments = append(mishap.Moments, moment)
	if len(mishap.Moments) != mishap.Moment {
		return
	}
	mishap.Struck = true
	switch {
	case mishap.Mishap == model.Overlap:
		h.seen.mu.Unlock()
		defer h.seen.mu.Lock()
		unconfined(func() { mishap.Overlap(moment) })
	case c.action == actWrite && !appends(c) || c.Number() == unix.SYS_PWRITE64:
		c.setArgument(3, c.args[3]/2)
		c.later(func(*call) { h.killAll() })
	default:
		c.settle(unix.EINTR)
		h.killAll()
	}
}

// appends reports whether a write adds to a file. A script may rely on that being whole, since a signal does not tear it.
func appends(c *call) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/fdinfo/%d", c.proc, c.tid, int32(c.args[1])))
	var position, flags int64
	fmt.Sscanf(string(text), "pos: %d\nflags: %o", &position, &flags)
	return flags&unix.O_APPEND != 0
}

// killAll keeps every known task from taking another step. The helper finds any that was forked just now.
func (h *injector) killAll() {
	unconfined(func() {
		for tid := range h.tasks.live {
			h.tasks.signalProcess(tid, unix.SIGKILL)
		}
	})
	h.stop("")
}
