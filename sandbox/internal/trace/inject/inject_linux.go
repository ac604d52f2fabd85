package inject

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Injector counts the points of a run at which a fault could be injected, and injects it at the chosen one.
type Injector struct {
	*env.Env
	fault *Fault // nil except in the run that has the fault
	stop  func(spec.Stop)
}

// New returns one that does nothing if the fault is nil. It calls stop once it has killed the command.
func New(e *env.Env, fault *Fault, stop func(spec.Stop)) *Injector {
	return &Injector{Env: e, fault: fault, stop: stop}
}

// FindPoint is called for every traced call, once its paths have been redirected.
func (h *Injector) FindPoint(c *tracee.Call) {
	injected := h.fault
	if injected == nil {
		return
	}
	switch c.Action {
	case syscalls.Exec:
		if path, ok := c.Named(c.File); ok && h.MentionsStub([]string{path}) && unix.Access(path, unix.X_OK) == nil {
			h.ReachPoint(c, spec.BeforeInput)
		}
	case syscalls.Remove, syscalls.Rename:
		if path, ok := c.Named(c.File); ok &&
			unix.Faccessat(unix.AT_FDCWD, path, unix.F_OK, unix.AT_SYMLINK_NOFOLLOW) == nil {
			h.ReachPoint(c, spec.BeforeChange)
		}
	case syscalls.Write, syscalls.WriteVector, syscalls.WriteElsewhere:
		switch {
		case !h.writesOwnFile(c):
		case injected.Injected == spec.FullDisk:
			injected.Struck = true
			c.Settle(unix.ENOSPC)
		default:
			h.ReachPoint(c, spec.BeforeChange)
		}
	}
}

// writesOwnFile leaves out pipes, the files of the sandbox, and the copy that stands for a rename between two layers.
func (h *Injector) writesOwnFile(c *tracee.Call) bool {
	path, ok := c.Named(c.File)
	if !ok || h.IsUnnamed(path) || rootfs.KernelPath(h.Logical(path)) ||
		hostfs.Within(path, h.At.Scratch) && !hostfs.Within(path, filepath.Join(h.At.Scratch, "tmp")) {
		return false
	}
	for _, target := range h.Seen.Moves {
		if target == path {
			return false
		}
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ReachPoint counts a point at which a fault could be injected, and injects it if this is the chosen one.
func (h *Injector) ReachPoint(c *tracee.Call, point spec.InjectionPoint) {
	injected := h.fault
	if injected == nil || len(injected.InjectionPoints) >= effects.MaxListed {
		return
	}
	injected.InjectionPoints = append(injected.InjectionPoints, point)
	if len(injected.InjectionPoints) != injected.Point {
		return
	}
	injected.Struck = true
	switch {
	case injected.Injected == spec.Overlap:
		h.Seen.Mu.Unlock()
		defer h.Seen.Mu.Lock()
		env.Unconfined(func() { injected.Overlap(point) })
	case c.Action == syscalls.Write && !appends(c) || c.Number() == unix.SYS_PWRITE64:
		c.SetArgument(3, c.Args[3]/2)
		c.Later(func(*tracee.Call) { h.killAll() })
	default:
		c.Settle(unix.EINTR)
		h.killAll()
	}
}

// appends reports whether a write adds to a file. A script may rely on that being whole, since a signal does not tear
// it.
func appends(c *tracee.Call) bool {
	return tracee.ReadOpenFile(c.Descriptor()).Flags&unix.O_APPEND != 0
}

// killAll keeps every known task from taking another step. The helper finds any that was forked just now.
func (h *Injector) killAll() {
	env.Unconfined(func() {
		for tid := range h.Tasks.Live {
			h.Tasks.SignalProcess(tid, unix.SIGKILL)
		}
	})
	h.stop("")
}
