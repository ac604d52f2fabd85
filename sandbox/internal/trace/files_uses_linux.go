package trace

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file fills Effects.Uses, Effects.Visits and Effects.Relative.

// useHandler records which paths a command names, and what it does with them.
type useHandler struct{ *environment }

// newUseHandler returns the one for a run.
func newUseHandler(e *environment) *useHandler { return &useHandler{e} }

// useOf returns the entry for a path. Past the limit it returns one that is not kept.
func (h *useHandler) useOf(path string) *pathUse {
	path = filepath.Clean(path)
	rest, inScratch := hostfs.Relative(path, h.at.Scratch)
	if inScratch {
		path = filepath.Join(model.ScratchPath, rest)
	}
	u := h.seen.uses[path]
	if u == nil {
		u = &pathUse{Use: model.Use{Path: path}, given: h.given.holds(path)}
		if len(h.seen.uses) < 5*MaxListed && (!inScratch || hostfs.Within(rest, "tmp")) && !h.seen.isCache(path) &&
			(!hostfs.Within(path, "/dev") || hostfs.Within(path, "/dev/shm") || u.given) {
			h.seen.uses[path] = u
		}
	}
	return u
}

func (h *useHandler) noteUse(c *call, targets []target) {
	if targets[0].asked != "" {
		h.noteRelative(c, targets[0])
	}
	h.noteVisits(c, targets)
	last := targets[len(targets)-1]
	if !h.spec.Watch.Uses || last.asked == "" {
		return
	}
	u := h.useOf(last.path)
	switch c.action {
	case actOpen, actOpenHow, actCreat:
		flags := c.openFlags()
		u.Wrote = u.Wrote || flags&writingOpenFlags != 0
		switch {
		case flags&unix.O_DIRECTORY != 0:
			u.Listed = true
		case flags&unix.O_EXCL != 0:
			u.Locked = true
		case flags&(unix.O_PATH|unix.O_TRUNC|unix.O_WRONLY) == 0:
			u.Read = true
		}
	case actLook:
		u.Looked = u.Looked || !u.Wrote
	case actRename:
		u.Wrote = true
	case actMakeFolder, actMakeNode, actLink:
		// mkdir -p tries every folder on the way, so only a success counts.
		c.later(func(c *call) {
			if c.Errno() == 0 {
				u.Wrote, u.Locked = true, true
			}
		})
	}
}

func (h *useHandler) noteLock(c *call) {
	if !h.spec.Watch.Uses {
		return
	}
	if path, ok := c.named(c.file); ok && !h.unnamed(path) {
		h.useOf(h.logical(path)).Locked = true
	}
}

// noteVisits records the paths of a call, whether or not they exist.
func (h *useHandler) noteVisits(c *call, targets []target) {
	if !h.spec.Watch.Visits {
		return
	}
	for _, to := range targets {
		if to.asked != "" && !rootfs.KernelPath(to.path) && !h.seen.isCache(filepath.Clean(to.path)) {
			h.seen.visits.add(model.Visit{Path: to.path, Opened: c.isOpen()})
		}
	}
}

// noteRelative records that the command depends on where it starts.
func (h *useHandler) noteRelative(c *call, to target) {
	if h.seen.relative || !h.began || !c.isOpen() || filepath.IsAbs(to.asked) || c.folderOf(to.operand) != unix.AT_FDCWD ||
		to.asked[0] == '<' || h.tasks.runsOther(c.tid) && unix.Access(to.named, unix.F_OK) != nil {
		return
	}
	h.seen.relative = strings.TrimSuffix(to.path, "/"+to.asked) == hostfs.Resolve(model.StartFolder(h.spec))
}
