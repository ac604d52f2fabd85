package files

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file follows a path through a Shadow. The kernel is given only where the path ends, so it cannot find the faults
// on the way there, and they are found here.

// walk is where a path leads.
type walk struct {
	path     string
	shadowed bool          // the Shadow had a part in it
	dotted   bool          // its last name is . or ..
	errno    syscall.Errno // what the kernel would have said on the way
}

// walkShadow follows links as the command sees them.
func (h *Copies) walkShadow(task *tracee.Task, path string, followLast bool) (w walk) {
	const maxLinks = 40
	// A given path under /proc stands before the links there, which lead somewhere else for each process.
	clean := filepath.Clean(path)
	if strings.HasPrefix(clean, "/proc/") && (h.Shadow.Has(clean) || h.Shadow.Merged(clean)) {
		return walk{path: clean, shadowed: true}
	}
	readLink, links := task.LinkReader(), 0
	w.path = "/"
	for path != "" {
		name, rest, more := strings.Cut(path, "/")
		path = rest
		if name == "" {
			continue
		}
		w.dotted = name == "." || name == ".."
		if w.dotted {
			// Only a folder that may be searched has these two.
			w.errno = cmp.Or(w.errno, h.searchError(w.path))
			w.path = filepath.Join(w.path, name)
			continue
		}
		if h.Shadow.Merged(w.path) && h.Shadow.Rights(w.path) != w.path && h.searchError(w.path) != 0 {
			w.errno, w.shadowed = cmp.Or(w.errno, unix.EACCES), true // The command has closed this folder.
		}
		next := filepath.Join(w.path, name)
		file := h.Shadow.Find(next)
		w.shadowed = w.shadowed || file != next
		var target string
		var isLink bool
		if followLast || strings.Trim(rest, "/") != "" {
			target, isLink = readLink(file)
		}
		if !isLink {
			w.path = next
			continue
		}
		links++
		if links > maxLinks {
			w.errno = cmp.Or(w.errno, unix.ELOOP)
			return w
		}
		if h.IsUnnamed(next) && h.Shadow.Has(target) {
			h.NoteStaleDescriptor(target)
		}
		path = h.Logical(target)
		w.shadowed = w.shadowed || path != target
		if filepath.IsAbs(path) {
			w.path = "/"
		}
		if more {
			path += "/" + rest
		}
	}
	return w
}

// lacksPath reports whether a call that would change a file names it by an empty path, which is no name for its folder.
func lacksPath(c *tracee.Call) bool {
	changes := c.IsOpen() || c.Action == syscalls.Truncate ||
		c.Action == syscalls.Metadata && c.Args[c.Flags]&unix.AT_EMPTY_PATH == 0
	return changes && c.HasEmptyPath()
}

// limitsResolution reports whether a call is an openat2 with any of the RESOLVE_ flags.
func limitsResolution(c *tracee.Call) bool {
	if c.Action != syscalls.OpenHow {
		return false
	}
	field := c.Memory(c.Args[c.Flags]+uint64(unsafe.Offsetof(unix.OpenHow{}.Resolve)), 8)
	return len(field) == 8 && binary.NativeEndian.Uint64(field) != 0
}

// hideLinkCount has stat give a merged folder one link, as an overlay does. That tells a program that the number of
// folders in it is not known, whereas the stand-in's own count may be too low.
func hideLinkCount(c *tracee.Call) {
	env.CorrectStat(c, spec.Stated{}, spec.Stat{Links: spec.State(1)}, false)
}

// searchError returns the error that looking for a name in a folder gives, or zero. The path has no links.
func (h *Copies) searchError(folder string) syscall.Errno {
	return env.ErrnoOf(unix.Access(h.Shadow.Rights(folder)+"/.", unix.F_OK))
}
