package trace

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file keeps a command's locks apart from the host's, as an overlay does: the command neither waits for the live
// collector nor delays it, and its own processes still keep each other out.
//
// A flock on a file that is the host's own must not be taken, so the tracer keeps it. Such a lock belongs to an open
// file, and lasts until the last descriptor of that is closed, in any process. The tracer therefore marks the open
// file with a flag, which has just that life. The file can only be read, so the flag changes nothing.

// lockHandler handles flock and the locks of fcntl. The flocks that it keeps are in the recorder, since the two copies
// of a command in an overlap must keep each other out.
type lockHandler struct {
	*environment
	inputs *inputFinder
}

// newLockHandler returns the one for a run.
func newLockHandler(e *environment, finder *inputFinder) *lockHandler {
	return &lockHandler{environment: e, inputs: finder}
}

const holdsFlock = unix.O_APPEND

func (h *lockHandler) onLock(c *call) {
	if !h.guards() {
		return
	}
	path, ok := c.named(c.file)
	switch {
	case !ok:
		h.unreadable(c)
	case h.spec.Record && (c.action == actFlock || uint32(c.args[2]) != unix.F_SETLEASE):
		// A lease is left out, since it would hold up every process that opens the file.
		h.lockOnHost(c, path)
	case h.unnamed(path), asksAboutLock(c):
	case c.action == actFlock:
		h.keepFlock(c, path)
	case !h.space.Isolated(path):
		c.Skip(0) // It can only be for reading, and such locks do not keep each other out.
	}
}

// flockOperation returns that of a flock without LOCK_NB, and whether the kernel would accept it.
func flockOperation(c *call) (operation int, valid bool) {
	operation = int(int32(c.args[2])) &^ unix.LOCK_NB
	return operation, operation == unix.LOCK_SH || operation == unix.LOCK_EX || operation == unix.LOCK_UN
}

// asksAboutLock reports whether a call only asks which lock is in the way.
func asksAboutLock(c *call) bool {
	command := uint32(c.args[2])
	return c.action == actRecordLock && (command == unix.F_GETLK || command == unix.F_OFD_GETLK)
}

// onLockInUse makes a call wait or fail, whichever it asked for.
func (h *lockHandler) onLockInUse(c *call) {
	command := uint32(c.args[2])
	if c.action == actFlock && command&unix.LOCK_NB == 0 ||
		c.action == actRecordLock && (command == unix.F_SETLKW || command == unix.F_OFD_SETLKW) {
		h.waitAndRepeat(c)
	} else {
		c.refuse(unix.EAGAIN)
	}
}

// lockedFileOf names the file that a descriptor is open to, alike for a file of the host's and for its copy. The name
// is empty for anything but a regular file or a folder.
func (h *lockHandler) lockedFileOf(link string) (name string, isolated bool) {
	path, _ := os.Readlink(link)
	var stat unix.Stat_t
	if !strings.HasPrefix(path, "/") || unix.Stat(link, &stat) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return "", false
	}
	id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
	if h.shadow != nil {
		id = h.shadow.Original(id)
	}
	return fmt.Sprint(id), h.space.Isolated(path)
}

// keepFlock handles a flock outside a recording. One on a copy is left to the kernel, unless one that the tracer keeps
// on the original is in its way.
func (h *lockHandler) keepFlock(c *call, path string) {
	operation, valid := flockOperation(c)
	isolated := h.space.Isolated(path)
	if isolated && (len(h.seen.flocks) == 0 || operation == unix.LOCK_UN) {
		return
	}
	name, _ := h.lockedFileOf(c.descriptor())
	own := readOpenFile(c.descriptor())
	kept := h.seen.flocks[name][0]
	setFlags := func(flags uint64, returned func(*call)) {
		c.substitute(unix.SYS_FCNTL, [7]uint64{1: c.args[1], 2: unix.F_SETFL, 3: flags}, returned)
	}
	before := c.Registers
	switch marked := own.flags&holdsFlock != 0 && kept != 0; {
	case !valid:
		c.refuse(unix.EINVAL)
	case own.flags&unix.O_PATH != 0:
		c.refuse(unix.EBADF)
	case isolated:
		if h.flockIsInTheWay(name, operation, false) {
			h.onLockInUse(c)
		}
	case name == "", marked && operation == kept, !marked && operation == unix.LOCK_UN:
		c.Skip(0)
	case marked:
		// The kernel too gives up one kind of lock before it tries for the other.
		setFlags(own.flags&^holdsFlock, func(c *call) {
			if c.Errno() == 0 {
				c.repeatCall(before, nil)
			} else {
				c.RestoreArguments(before.Arguments())
			}
		})
	case h.flockIsInTheWay(name, operation, h.shadow != nil && (h.shadow.Has(path) || h.shadow.Merged(path))):
		h.onLockInUse(c)
	case kept == 0 && len(h.seen.flocks) >= MaxListed:
		c.Skip(0)
		h.hinder(model.ObstacleOtherAnswer, "one more flock", path)
	default:
		// Until the flag is set, the task's id stands for it.
		h.seen.flocks[name] = [2]int{operation, c.tid}
		setFlags(own.flags|holdsFlock, func(c *call) {
			if h.seen.flocks[name][1] == c.tid {
				h.seen.flocks[name] = [2]int{operation, 0}
			}
			if c.Errno() != 0 { // The file is append-only.
				h.doubt("a flock", path)
			}
			c.RestoreArguments(before.Arguments())
			c.SetResult(0)
		})
	}
}

// flockIsInTheWay reports whether any of the command's processes holds a flock that keeps another out. It counts those
// that the tracer keeps and, if onCopy is set, those that the kernel keeps on a copy of the file.
func (h *lockHandler) flockIsInTheWay(name string, operation int, onCopy bool) bool {
	excludes := func(held int) bool { return held == unix.LOCK_EX || held != 0 && operation == unix.LOCK_EX }
	kept, taker := h.seen.flocks[name][0], h.seen.flocks[name][1]
	if !excludes(kept) && !onCopy {
		return false
	}
	if taker != 0 && excludes(kept) && h.tasks.holderOf(taker) == theCommand {
		return true
	}
	// The other tasks are running, and one look could miss a descriptor that is being moved.
	for range 2 {
		for tid := range h.seen.ours {
			folder := fmt.Sprintf("%s/%d/fd/", h.at.Proc, tid)
			descriptors, _ := hostfs.ListNames(folder)
			for _, fd := range descriptors {
				other, isolated := h.lockedFileOf(folder + fd)
				if other != name {
					continue
				}
				file := readOpenFile(folder + fd)
				inTheWay := isolated && onCopy && excludes(file.flock) ||
					!isolated && file.flags&holdsFlock != 0 && excludes(kept)
				if inTheWay && h.tasks.holderOf(tid) == theCommand {
					return true
				}
			}
		}
	}
	return false
}
