package files

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file fills Effects.Uses, Effects.Visits and Effects.Relative.

// Uses records which paths a command names, and what it does with them.
type Uses struct{ *env.Env }

// NewUses returns the one for a run.
func NewUses(e *env.Env) *Uses { return &Uses{e} }

// useOf returns the entry for a path. Past the limit it returns one that is not kept.
func (h *Uses) useOf(path string) *effects.PathUse {
	path = filepath.Clean(path)
	rest, inScratch := hostfs.Relative(path, h.At.Scratch)
	if inScratch {
		path = filepath.Join(spec.ScratchPath, rest)
	}
	u := h.Seen.PathUses[path]
	if u == nil {
		u = &effects.PathUse{Use: spec.Use{Path: path}, Given: h.Given.Holds(path)}
		if len(h.Seen.PathUses) < 5*effects.MaxListed && (!inScratch || hostfs.Within(rest, "tmp")) &&
			!h.Seen.IsCache(path) &&
			(!hostfs.Within(path, "/dev") || hostfs.Within(path, "/dev/shm") || u.Given) {
			h.Seen.PathUses[path] = u
		}
	}
	return u
}

// NoteUse is given the paths of each call, before they are redirected.
func (h *Uses) NoteUse(c *tracee.Call, targets []tracee.Target) {
	if targets[0].Asked != "" {
		h.noteRelative(c, targets[0])
	}
	h.noteVisits(c, targets)
	last := targets[len(targets)-1]
	if !h.Spec.Watch.Uses || last.Asked == "" {
		return
	}
	u := h.useOf(last.Path)
	switch c.Action {
	case syscalls.Open, syscalls.OpenHow, syscalls.Creat:
		flags := c.OpenFlags()
		u.Wrote = u.Wrote || flags&syscalls.WritingOpenFlags != 0
		switch {
		case flags&unix.O_DIRECTORY != 0:
			u.Listed = true
		case flags&unix.O_EXCL != 0:
			u.Locked = true
		case flags&(unix.O_PATH|unix.O_TRUNC|unix.O_WRONLY) == 0:
			u.Read = true
		}
	case syscalls.Look:
		u.Looked = u.Looked || !u.Wrote
	case syscalls.Rename:
		u.Wrote = true
	case syscalls.MakeFolder, syscalls.MakeNode, syscalls.Link:
		// mkdir -p tries every folder on the way, so only a success counts.
		c.Later(func(c *tracee.Call) {
			if c.Errno() == 0 {
				u.Wrote, u.Locked = true, true
			}
		})
	}
}

// NoteLock records that a call takes a lock on its file.
func (h *Uses) NoteLock(c *tracee.Call) {
	if !h.Spec.Watch.Uses {
		return
	}
	if path, ok := c.Named(c.File); ok && !h.IsUnnamed(path) {
		h.useOf(h.Logical(path)).Locked = true
	}
}

// noteVisits records the paths of a call, whether or not they exist.
func (h *Uses) noteVisits(c *tracee.Call, targets []tracee.Target) {
	if !h.Spec.Watch.Visits {
		return
	}
	for _, to := range targets {
		path := to.Path
		if hostfs.Within(path, "/proc") { // /proc/self/cwd leads back to ordinary files.
			path = h.Space.Outside(c.Resolve(to.Named, false))
		}
		if to.Asked != "" && !rootfs.KernelPath(path) && !h.Seen.IsCache(filepath.Clean(path)) {
			h.Seen.Visits.Add(spec.Visit{Path: path, Opened: c.IsOpen()})
		}
	}
}

// noteRelative records that the command depends on where it starts.
func (h *Uses) noteRelative(c *tracee.Call, to tracee.Target) {
	if h.Seen.Relative || !h.ScriptStarted || !c.IsOpen() || filepath.IsAbs(to.Asked) ||
		c.FolderOf(to.Operand) != unix.AT_FDCWD ||
		to.Asked[0] == '<' || h.Tasks.RunsOther(c.TID) && unix.Access(to.Named, unix.F_OK) != nil {
		return
	}
	h.Seen.Relative = strings.TrimSuffix(to.Path, "/"+to.Asked) == hostfs.Resolve(spec.StartFolder(h.Spec))
}
