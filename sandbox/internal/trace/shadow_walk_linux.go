package trace

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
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
func (t *tracer) walkShadow(tid int, path string, followLast bool) (w walk) {
	const maxLinks = 40
	// A given path under /proc stands before the links there, which lead somewhere else for each process.
	clean := filepath.Clean(path)
	if strings.HasPrefix(clean, "/proc/") && (t.shadow.Has(clean) || t.shadow.Merged(clean)) {
		return walk{path: clean, shadowed: true}
	}
	readLink, links := t.linkReader(tid), 0
	w.path = "/"
	for path != "" {
		name, rest, more := strings.Cut(path, "/")
		if path = rest; name == "" {
			continue
		}
		if w.dotted = name == "." || name == ".."; w.dotted {
			// Only a folder that may be searched has these two.
			w.errno = cmp.Or(w.errno, t.searchError(w.path))
			w.path = filepath.Join(w.path, name)
			continue
		}
		if t.shadow.Merged(w.path) && t.shadow.Rights(w.path) != w.path && t.searchError(w.path) != 0 {
			w.errno, w.shadowed = cmp.Or(w.errno, unix.EACCES), true // The command has closed this folder.
		}
		next := filepath.Join(w.path, name)
		file := t.shadow.Find(next)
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
		if links++; links > maxLinks {
			w.errno = cmp.Or(w.errno, unix.ELOOP)
			return w
		}
		if t.unnamed(next) && t.shadow.Has(target) {
			t.doubtDescriptor(target)
		}
		path = t.logical(target)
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
func (c *call) lacksPath() bool {
	changes := c.isOpen() || c.action == actTruncate || c.action == actMetadata && c.args[c.flags]&unix.AT_EMPTY_PATH == 0
	return changes && c.hasEmptyPath()
}

// limitsResolution reports whether a call is an openat2 with any of the RESOLVE_ flags.
func (c *call) limitsResolution() bool {
	if c.action != actOpenHow {
		return false
	}
	field := c.memory(c.args[c.flags]+uint64(unsafe.Offsetof(unix.OpenHow{}.Resolve)), 8)
	return len(field) == 8 && binary.NativeEndian.Uint64(field) != 0
}

// hideLinkCount has stat give a merged folder one link, as an overlay does. That tells a program that the number of
// folders in it is not known, whereas the stand-in's own count may be too low.
func (c *call) hideLinkCount() {
	offset, size := unsafe.Offsetof(unix.Stat_t{}.Nlink), unsafe.Sizeof(unix.Stat_t{}.Nlink)
	if c.number() == unix.SYS_STATX {
		offset, size = unsafe.Offsetof(unix.Statx_t{}.Nlink), unsafe.Sizeof(unix.Statx_t{}.Nlink)
	}
	field := c.args[c.status] + uint64(offset)
	c.later(func(c *call) {
		if c.errno() == 0 {
			c.store(field, binary.LittleEndian.AppendUint64(nil, 1)[:size])
		}
	})
}

// searchError returns the error that looking for a name in a folder gives, or zero. The path has no links.
func (t *tracer) searchError(folder string) syscall.Errno {
	return errnoOf(unix.Access(t.shadow.Rights(folder)+"/.", unix.F_OK))
}

// hostMount returns the mount that production would have at a path. It takes TMPDIR to be in /tmp, and a file with no
// name, as from O_TMPFILE, to be in the folder in which it was made.
func (t *tracer) hostMount(path string) string {
	if t.unnamed(path) {
		target := make([]byte, unix.PathMax)
		size, _ := unix.Readlink(strings.TrimSuffix(path, "/unnamed"), target)
		// The kernel names such a file # and its inode.
		if made := string(target[:max(size, 0)]); strings.HasPrefix(filepath.Base(made), "#") {
			path = filepath.Dir(made)
		}
	}
	if hostfs.Within(path, t.at.Scratch) {
		path = "/tmp"
	}
	return t.layout.MountOf(t.space.Outside(path))
}
