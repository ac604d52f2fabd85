package trace

import (
	"fmt"
	"os"
	"strconv"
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

const holdsFlock = unix.O_APPEND

func (t *tracer) onLock(c *call) {
	if !c.asksAboutLock() {
		t.noteLock(c)
	}
	if !t.guards() {
		return
	}
	path, ok := t.named(c, c.file)
	switch {
	case !ok:
		t.unreadable(c)
	case t.spec.Record && (c.action == actFlock || uint32(c.args[2]) != unix.F_SETLEASE):
		// A lease is left out, since it would hold up every process that opens the file.
		t.lockOnHost(c, path)
	case t.unnamed(path), c.asksAboutLock():
	case c.action == actFlock:
		t.keepFlock(c, path)
	case !t.space.Isolated(path):
		c.skip(c.tid, 0) // It can only be for reading, and such locks do not keep each other out.
	}
}

// flockOperation returns that of a flock without LOCK_NB, and whether the kernel would accept it.
func (c *call) flockOperation() (operation int, valid bool) {
	operation = int(int32(c.args[2])) &^ unix.LOCK_NB
	return operation, operation == unix.LOCK_SH || operation == unix.LOCK_EX || operation == unix.LOCK_UN
}

// asksAboutLock reports whether a call only asks which lock is in the way.
func (c *call) asksAboutLock() bool {
	command := uint32(c.args[2])
	return c.action == actRecordLock && (command == unix.F_GETLK || command == unix.F_OFD_GETLK)
}

// onLockInUse makes a call wait or fail, whichever it asked for.
func (t *tracer) onLockInUse(c *call) {
	command := uint32(c.args[2])
	if c.action == actFlock && command&unix.LOCK_NB == 0 ||
		c.action == actRecordLock && (command == unix.F_SETLKW || command == unix.F_OFD_SETLKW) {
		t.waitAndRepeat(c)
	} else {
		c.refuse(unix.EAGAIN)
	}
}

// openFile is what /proc tells of a descriptor.
type openFile struct {
	position int64
	flags    uint64
	flock    int // LOCK_SH or LOCK_EX, if the kernel has given it one
}

func readOpenFile(link string) (file openFile) {
	at := strings.LastIndex(link, "/fd/")
	text, _ := os.ReadFile(link[:at] + "/fdinfo/" + link[at+len("/fd/"):])
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "pos:":
			file.position, _ = strconv.ParseInt(fields[1], 10, 64)
		case len(fields) == 2 && fields[0] == "flags:":
			file.flags, _ = strconv.ParseUint(fields[1], 8, 64)
		case len(fields) > 4 && fields[0] == "lock:" && fields[2] == "FLOCK":
			file.flock = map[string]int{"READ": unix.LOCK_SH, "WRITE": unix.LOCK_EX}[fields[4]]
		}
	}
	return file
}

// lockedFileOf names the file that a descriptor is open to, alike for a file of the host's and for its copy. The name
// is empty for anything but a regular file or a folder.
func (t *tracer) lockedFileOf(link string) (name string, isolated bool) {
	path, _ := os.Readlink(link)
	var stat unix.Stat_t
	if !strings.HasPrefix(path, "/") || unix.Stat(link, &stat) != nil ||
		stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return "", false
	}
	id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
	if t.shadow != nil {
		id = t.shadow.Original(id)
	}
	return fmt.Sprint(id), t.space.Isolated(path)
}

// keepFlock handles a flock outside a recording. One on a copy is left to the kernel, unless one that the tracer keeps
// on the original is in its way.
func (t *tracer) keepFlock(c *call, path string) {
	operation, valid := c.flockOperation()
	isolated := t.space.Isolated(path)
	if isolated && (len(t.seen.flocks) == 0 || operation == unix.LOCK_UN) {
		return
	}
	name, _ := t.lockedFileOf(t.descriptor(c))
	own := readOpenFile(t.descriptor(c))
	kept := t.seen.flocks[name][0]
	setFlags := func(flags uint64, returned func(*call)) {
		c.substitute(unix.SYS_FCNTL, [7]uint64{1: c.args[1], 2: unix.F_SETFL, 3: flags}, returned)
	}
	before := c.registers
	switch marked := own.flags&holdsFlock != 0 && kept != 0; {
	case !valid:
		c.refuse(unix.EINVAL)
	case own.flags&unix.O_PATH != 0:
		c.refuse(unix.EBADF)
	case isolated:
		if t.flockIsInTheWay(name, operation, false) {
			t.onLockInUse(c)
		}
	case name == "", marked && operation == kept, !marked && operation == unix.LOCK_UN:
		c.skip(c.tid, 0)
	case marked:
		// The kernel too gives up one kind of lock before it tries for the other.
		setFlags(own.flags&^holdsFlock, func(c *call) {
			if c.errno() == 0 {
				c.repeatCall(before, nil)
			} else {
				c.restoreArguments(c.tid, before.arguments())
			}
		})
	case t.flockIsInTheWay(name, operation, t.shadow != nil && (t.shadow.Has(path) || t.shadow.Merged(path))):
		t.onLockInUse(c)
	case kept == 0 && len(t.seen.flocks) >= MaxListed:
		c.skip(c.tid, 0)
		t.hinder(model.ObstacleOtherAnswer, "one more flock", path)
	default:
		// Until the flag is set, the task's id stands for it.
		t.seen.flocks[name] = [2]int{operation, c.tid}
		setFlags(own.flags|holdsFlock, func(c *call) {
			if t.seen.flocks[name][1] == c.tid {
				t.seen.flocks[name] = [2]int{operation, 0}
			}
			if c.errno() != 0 { // The file is append-only.
				t.doubt("a flock", path)
			}
			c.restoreArguments(c.tid, before.arguments())
			c.setResult(c.tid, 0)
		})
	}
}

// flockIsInTheWay reports whether any of the command's processes holds a flock that keeps another out. It counts those
// that the tracer keeps and, if onCopy is set, those that the kernel keeps on a copy of the file.
func (t *tracer) flockIsInTheWay(name string, operation int, onCopy bool) bool {
	excludes := func(held int) bool { return held == unix.LOCK_EX || held != 0 && operation == unix.LOCK_EX }
	kept, taker := t.seen.flocks[name][0], t.seen.flocks[name][1]
	if !excludes(kept) && !onCopy {
		return false
	}
	if taker != 0 && excludes(kept) && t.holderOf(taker) == theCommand {
		return true
	}
	// The other tasks are running, and one look could miss a descriptor that is being moved.
	for range 2 {
		for tid := range t.seen.ours {
			folder := fmt.Sprintf("%s/%d/fd/", t.at.Proc, tid)
			descriptors, _ := hostfs.ListNames(folder)
			for _, fd := range descriptors {
				other, isolated := t.lockedFileOf(folder + fd)
				if other != name {
					continue
				}
				file := readOpenFile(folder + fd)
				inTheWay := isolated && onCopy && excludes(file.flock) ||
					!isolated && file.flags&holdsFlock != 0 && excludes(kept)
				if inTheWay && t.holderOf(tid) == theCommand {
					return true
				}
			}
		}
	}
	return false
}
