package trace

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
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
func (h *copyHandler) walkShadow(task *task, path string, followLast bool) (w walk) {
	const maxLinks = 40
	// A given path under /proc stands before the links there, which lead somewhere else for each process.
	clean := filepath.Clean(path)
	if strings.HasPrefix(clean, "/proc/") && (h.shadow.Has(clean) || h.shadow.Merged(clean)) {
		return walk{path: clean, shadowed: true}
	}
	readLink, links := task.linkReader(), 0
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
		if h.shadow.Merged(w.path) && h.shadow.Rights(w.path) != w.path && h.searchError(w.path) != 0 {
			w.errno, w.shadowed = cmp.Or(w.errno, unix.EACCES), true // The command has closed this folder.
		}
		next := filepath.Join(w.path, name)
		file := h.shadow.Find(next)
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
		if h.unnamed(next) && h.shadow.Has(target) {
			h.doubtDescriptor(target)
		}
		path = h.logical(target)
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
func lacksPath(c *call) bool {
	changes := c.isOpen() || c.action == actTruncate || c.action == actMetadata && c.args[c.flags]&unix.AT_EMPTY_PATH == 0
	return changes && c.hasEmptyPath()
}

// limitsResolution reports whether a call is an openat2 with any of the RESOLVE_ flags.
func limitsResolution(c *call) bool {
	if c.action != actOpenHow {
		return false
	}
	field := c.memory(c.args[c.flags]+uint64(unsafe.Offsetof(unix.OpenHow{}.Resolve)), 8)
	return len(field) == 8 && binary.NativeEndian.Uint64(field) != 0
}

// hideLinkCount has stat give a merged folder one link, as an overlay does. That tells a program that the number of
// folders in it is not known, whereas the stand-in's own count may be too low.
func hideLinkCount(c *call) {
	offset, size := unsafe.Offsetof(unix.Stat_t{}.Nlink), unsafe.Sizeof(unix.Stat_t{}.Nlink)
	if c.Number() == unix.SYS_STATX {
		offset, size = unsafe.Offsetof(unix.Statx_t{}.Nlink), unsafe.Sizeof(unix.Statx_t{}.Nlink)
	}
	field := c.args[c.status] + uint64(offset)
	c.later(func(c *call) {
		if c.Errno() == 0 {
			c.store(field, binary.LittleEndian.AppendUint64(nil, 1)[:size])
		}
	})
}

// searchError returns the error that looking for a name in a folder gives, or zero. The path has no links.
func (h *copyHandler) searchError(folder string) syscall.Errno {
	return errnoOf(unix.Access(h.shadow.Rights(folder)+"/.", unix.F_OK))
}
