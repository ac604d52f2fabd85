package locks

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file keeps a command's locks apart from the host's, as an overlay does: the command neither waits for the live
// collector nor delays it, and its own processes still keep each other out.
//
// A flock on a file that is the host's own must not be taken, so the tracer keeps it. Such a lock belongs to an open
// file, and lasts until the last descriptor of that is closed, in any process. The tracer therefore marks the open
// file with a flag, which has just that life. The file can only be read, so the flag changes nothing.

// Handler handles flock and the locks of fcntl. The flocks that it keeps are in the recorder, since the two copies
// of a command in an overlap must keep each other out.
type Handler struct {
	*env.Env
	inputs *inputs.Finder
}

// New returns the one for a run.
func New(e *env.Env, finder *inputs.Finder) *Handler {
	return &Handler{Env: e, inputs: finder}
}

// HoldsFlock is the flag that marks such an open file.
const HoldsFlock = unix.O_APPEND

// OnLock handles a call that takes, releases or asks about a lock.
func (h *Handler) OnLock(c *tracee.Call) {
	if !h.Guards() {
		return
	}
	path, ok := c.Named(c.File)
	switch {
	case !ok:
		h.OnUnreadable(c)
	case h.Spec.Record && (c.Action == syscalls.Flock || uint32(c.Args[2]) != unix.F_SETLEASE):
		// A lease is left out, since it would hold up every process that opens the file.
		h.lockOnHost(c, path)
	case h.IsUnnamed(path), AsksAboutLock(c):
	case c.Action == syscalls.Flock:
		h.keepFlock(c, path)
	case !h.Space.Isolated(path):
		c.Skip(0) // It can only be for reading, and such locks do not keep each other out.
	}
}

// flockOperation returns that of a flock without LOCK_NB, and whether the kernel would accept it.
func flockOperation(c *tracee.Call) (operation int, valid bool) {
	operation = int(int32(c.Args[2])) &^ unix.LOCK_NB
	return operation, operation == unix.LOCK_SH || operation == unix.LOCK_EX || operation == unix.LOCK_UN
}

// AsksAboutLock reports whether a call only asks which lock is in the way.
func AsksAboutLock(c *tracee.Call) bool {
	command := uint32(c.Args[2])
	return c.Action == syscalls.RecordLock && (command == unix.F_GETLK || command == unix.F_OFD_GETLK)
}

// onLockInUse makes a call wait or fail, whichever it asked for.
func (h *Handler) onLockInUse(c *tracee.Call) {
	command := uint32(c.Args[2])
	if c.Action == syscalls.Flock && command&unix.LOCK_NB == 0 ||
		c.Action == syscalls.RecordLock && (command == unix.F_SETLKW || command == unix.F_OFD_SETLKW) {
		h.WaitAndRepeat(c)
	} else {
		c.Refuse(unix.EAGAIN)
	}
}

// lockedFileOf names the file that a descriptor is open to, alike for a file of the host's and for its copy. The name
// is empty for anything but a regular file or a folder.
func (h *Handler) lockedFileOf(link string) (name string, isolated bool) {
	path, _ := os.Readlink(link)
	var stat unix.Stat_t
	if !strings.HasPrefix(path, "/") || unix.Stat(link, &stat) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return "", false
	}
	id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
	if h.Shadow != nil {
		id = h.Shadow.Original(id)
	}
	return fmt.Sprint(id), h.Space.Isolated(path)
}

// keepFlock handles a flock outside a recording. One on a copy is left to the kernel, unless one that the tracer keeps
// on the original is in its way.
func (h *Handler) keepFlock(c *tracee.Call, path string) {
	operation, valid := flockOperation(c)
	isolated := h.Space.Isolated(path)
	if isolated && (len(h.Seen.Flocks) == 0 || operation == unix.LOCK_UN) {
		return
	}
	name, _ := h.lockedFileOf(c.Descriptor())
	own := tracee.ReadOpenFile(c.Descriptor())
	kept := h.Seen.Flocks[name][0]
	setFlags := func(flags uint64, returned func(*tracee.Call)) {
		c.Substitute(unix.SYS_FCNTL, [7]uint64{1: c.Args[1], 2: unix.F_SETFL, 3: flags}, returned)
	}
	before := c.Registers
	switch marked := own.Flags&HoldsFlock != 0 && kept != 0; {
	case !valid:
		c.Refuse(unix.EINVAL)
	case own.Flags&unix.O_PATH != 0:
		c.Refuse(unix.EBADF)
	case isolated:
		if h.flockIsInTheWay(name, operation, false) {
			h.onLockInUse(c)
		}
	case name == "", marked && operation == kept, !marked && operation == unix.LOCK_UN:
		c.Skip(0)
	case marked:
		// The kernel too gives up one kind of lock before it tries for the other.
		setFlags(own.Flags&^HoldsFlock, func(c *tracee.Call) {
			if c.Errno() == 0 {
				c.RepeatCall(before, nil)
			} else {
				c.RestoreArguments(before.Arguments())
			}
		})
	case h.flockIsInTheWay(name, operation, h.Shadow != nil && (h.Shadow.Has(path) || h.Shadow.Merged(path))):
		h.onLockInUse(c)
	case kept == 0 && len(h.Seen.Flocks) >= effects.MaxListed:
		c.Skip(0)
		h.NoteObstacle(spec.ObstacleOtherAnswer, "one more flock", path)
	default:
		// Until the flag is set, the task's id stands for it.
		h.Seen.Flocks[name] = [2]int{operation, c.TID}
		setFlags(own.Flags|HoldsFlock, func(c *tracee.Call) {
			if h.Seen.Flocks[name][1] == c.TID {
				h.Seen.Flocks[name] = [2]int{operation, 0}
			}
			if c.Errno() != 0 { // The file is append-only.
				h.NoteDoubt("a flock", path)
			}
			c.RestoreArguments(before.Arguments())
			c.SetResult(0)
		})
	}
}

// flockIsInTheWay reports whether any of the command's processes holds a flock that keeps another out. It counts those
// that the tracer keeps and, if onCopy is set, those that the kernel keeps on a copy of the file.
func (h *Handler) flockIsInTheWay(name string, operation int, onCopy bool) bool {
	excludes := func(held int) bool { return held == unix.LOCK_EX || held != 0 && operation == unix.LOCK_EX }
	kept, taker := h.Seen.Flocks[name][0], h.Seen.Flocks[name][1]
	if !excludes(kept) && !onCopy {
		return false
	}
	if taker != 0 && excludes(kept) && h.Tasks.OwnerOf(taker) == tracee.TheCommand {
		return true
	}
	// The other tasks are running, and one look could miss a descriptor that is being moved.
	for range 2 {
		for tid := range h.Seen.Ours {
			folder := fmt.Sprintf("%s/%d/fd/", h.At.Proc, tid)
			descriptors, _ := hostfs.ListNames(folder)
			for _, fd := range descriptors {
				other, isolated := h.lockedFileOf(folder + fd)
				if other != name {
					continue
				}
				file := tracee.ReadOpenFile(folder + fd)
				inTheWay := isolated && onCopy && excludes(file.Flock) ||
					!isolated && file.Flags&HoldsFlock != 0 && excludes(kept)
				if inTheWay && h.Tasks.OwnerOf(tid) == tracee.TheCommand {
					return true
				}
			}
		}
	}
	return false
}
