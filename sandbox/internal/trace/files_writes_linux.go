package trace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// writeHandler records each attempt to change a file, and denies those that Landlock does not cover.
type writeHandler struct {
	*environment
	inputs *inputFinder
	reads  *readHandler
}

// newWriteHandler returns one that hands the opens which only read to reads.
func newWriteHandler(e *environment, finder *inputFinder, reads *readHandler) *writeHandler {
	return &writeHandler{environment: e, inputs: finder, reads: reads}
}

// attempt is one path that a call is about to change.
type attempt struct {
	path      string
	op        model.Op
	before    fs.FileInfo
	folder    bool
	exclusive bool
	openOnly  bool
	// byName is true if the folder's permissions decide whether it is allowed, and not the file's.
	byName bool
	onHost syscall.Errno // the error that the host would give, if that is already known
	done   func(*rootfs.Touch)
}

func newAttempt(path string, op model.Op, byName bool) *attempt {
	before, _ := os.Lstat(path)
	return &attempt{path: path, op: op, before: before, folder: before != nil && before.IsDir(), byName: byName}
}

func (h *writeHandler) onOpen(c *call) {
	flags := c.openFlags()
	if flags&unix.O_PATH != 0 {
		return
	}
	if flags&writingOpenFlags == 0 {
		h.reads.onRead(c, flags&unix.O_DIRECTORY != 0)
		return
	}
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	path, ok := c.locate(c.file, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	if !ok {
		h.unreadable(c)
		return
	}
	h.reads.notePrivate(c, path)
	a := newAttempt(path, model.OpModify, false)
	if a.before != nil && a.before.Mode().IsRegular() && c.createsOnlyIfMissing() {
		h.reads.onRead(c, false)
		return
	}
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		// It has no name, so it can only be a temporary file.
		a = &attempt{path: filepath.Join(path, "(unnamed file)")}
		exclusive = true
	} else if a.before == nil && flags&unix.O_CREAT == 0 || a.before != nil && hostfs.Special(a.before.Mode()) {
		h.reads.noteAbsent(c, path, false)
		h.reads.onSpecialFile(c, path, a.before)
		return
	}
	if a.before == nil {
		a.op, a.byName, a.exclusive = model.OpCreate, true, exclusive
	}
	a.openOnly = a.before != nil && flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_APPEND) == unix.O_RDWR
	fromStart := flags&unix.O_APPEND == 0 && (flags&unix.O_TRUNC != 0 || a.before == nil)
	likeMkstemp := exclusive && flags&unix.O_ACCMODE == unix.O_RDWR && c.action == actOpen && c.args[c.flags+1] == 0o600
	a.done = func(touch *rootfs.Touch) {
		touch.Opened, touch.Temporary = true, touch.Temporary || likeMkstemp
		touch.Carried = touch.Carried || flags&unix.O_APPEND != 0 || exclusive && !likeMkstemp
		if touch.Reopened == nil && !fromStart && flags&unix.O_APPEND == 0 && a.before.Size() > 0 {
			touch.Reopened = a.before
		}
		touch.InPlace = touch.InPlace || fromStart
		touch.Rewrote = touch.Rewrote || fromStart && a.before != nil && a.before.Size() > 0
		touch.Replaced = touch.Replaced || a.before == nil && touch.Before != nil
	}
	// Before ABI 3, Landlock lets a read-only open truncate.
	h.watch(c, flags&unix.O_TRUNC != 0 && a.before != nil, a)
}

func (h *writeHandler) onChange(c *call) {
	path, ok := c.locate(c.file, c.follows())
	if !ok {
		h.unreadable(c)
		return
	}
	var a *attempt
	switch c.action {
	case actMakeFolder, actMakeNode:
		a = newAttempt(path, model.OpCreate, true)
		a.folder = c.action == actMakeFolder
		a.done = func(touch *rootfs.Touch) { touch.Replaced = touch.Before != nil && !touch.Before.IsDir() }
	case actRemove:
		a = newAttempt(path, model.OpRemove, true)
		a.done = func(touch *rootfs.Touch) {
			touch.Moved = false
			touch.ForgetContent()
			h.seen.forget(path)
		}
		h.finishMove(path)
	case actTruncate:
		a = newAttempt(path, model.OpModify, false)
		a.done = func(touch *rootfs.Touch) { touch.InPlace, touch.Rewrote = true, true }
	default:
		a = newAttempt(path, model.OpMetadata, false)
		a.done = func(touch *rootfs.Touch) { touch.Metadata = true }
	}
	h.watch(c, !a.byName, a)
}

// onResize handles ftruncate. It denies nothing, since the file was judged when it was opened for writing.
func (h *writeHandler) onResize(c *call) {
	path, ok := c.locate(c.file, false)
	if !ok {
		return
	}
	a := newAttempt(path, model.OpModify, false)
	if a.before == nil || !a.before.Mode().IsRegular() || int64(c.args[2]) > a.before.Size() {
		return
	}
	if c.args[2] > 0 && isBinary(path) {
		return // A database sets its own size as a matter of course, under its own locks.
	}
	a.done = func(touch *rootfs.Touch) {
		touch.Rewrote = touch.Rewrote || !touch.InPlace && a.before.Size() > 0
		touch.InPlace = touch.InPlace || a.before.Size() > 0 || touch.Before == nil
	}
	h.watch(c, false, a)
}

func isBinary(path string) bool {
	file, err := hostfs.OpenQuietly(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64))
	return bytes.IndexByte(head, 0) >= 0
}

// finishMove is called as a file is removed. If a rename of it had failed between two layers, and the command has
// since copied it as mv does, the result is that of the rename, which is what the host would have seen.
func (h *writeHandler) finishMove(source string) {
	target, failed := h.seen.moves[source]
	touch := h.seen.touched(target)
	if !failed || touch == nil || !touch.InPlace {
		return
	}
	delete(h.seen.moves, source)
	touch.ForgetContent()
	touch.Replaced = touch.Before != nil
	maps.DeleteFunc(h.seen.denied.members, func(d model.Denial, _ bool) bool {
		return d.Errno == unix.EXDEV && (d.Path == h.space.Outside(source) || d.Path == h.space.Outside(target))
	})
}

func (h *writeHandler) onNewName(c *call) {
	from, fromOK := c.locate(c.file, c.action == actLink && c.args[c.flags]&unix.AT_SYMLINK_FOLLOW != 0)
	to, toOK := c.locate(c.to, false)
	if !fromOK || !toOK {
		h.unreadable(c)
		return
	}
	source, target := newAttempt(from, model.OpRename, true), newAttempt(to, model.OpCreate, true)
	if source.before == nil && !h.unnamed(from) {
		h.watch(c, false, source)
		return
	}
	target.folder = source.folder
	target.done = func(touch *rootfs.Touch) {
		touch.ForgetContent()
		touch.Replaced = touch.Before != nil && !touch.Before.IsDir()
	}
	if c.action == actLink {
		// The file's link count and ctime change.
		source.op, source.byName = model.OpMetadata, false
		source.done = func(touch *rootfs.Touch) { touch.Metadata = true }
	} else {
		source.done = func(touch *rootfs.Touch) {
			touch.Moved = true
			h.seen.forget(from)
		}
		if target.before != nil {
			target.op = model.OpModify
		}
	}
	h.renameAcrossFolders(c, from, to)
	h.watch(c, false, source, target)
}

// watch records how the attempts of one call turn out. If the call is one that
// Landlock does not cover, it is denied here.
func (h *writeHandler) watch(c *call, beyondLandlock bool, attempts ...*attempt) {
	first := attempts[0]
	h.doubtLinks(c, first)
	if c.denial != 0 {
		first.onHost = c.denial
		if c.deniedBySandbox {
			first.onHost = 0
		}
		h.denied(nil, c.denial, attempts)
		return
	}
	if beyondLandlock && h.level == model.Landlock && !h.space.Isolated(first.path) && !h.unnamed(first.path) {
		errno := unix.EACCES
		if first.before == nil {
			_, err := os.Lstat(first.path)
			errno, _ = errors.AsType[syscall.Errno](err)
		} else if first.op == model.OpMetadata {
			errno = unix.EPERM
		}
		c.refuse(errno)
		h.denied(nil, errno, attempts)
		return
	}
	c.atExit = func(c *call) {
		if errno := c.Errno(); errno != 0 {
			if last := attempts[len(attempts)-1]; errno == unix.ENOENT && last.op == model.OpCreate {
				h.reads.noteAbsent(c, filepath.Dir(last.path), true)
			}
			h.denied(c, errno, attempts)
			return
		}
		for _, a := range attempts {
			if h.counts(a.path) {
				if h.spec.Record && h.inputs.isOwnLogic(c) {
					h.seen.captured().written.add(h.space.Outside(a.path))
				}
				touch := h.seen.touch(a.path, a.before)
				a.done(touch)
				if a.op != model.OpMetadata {
					touch.Run = h.seen.run
					touch.Carried = touch.Carried || slices.ContainsFunc(h.seen.absent, func(l model.Lookup) bool {
						return l.Path == h.space.Outside(a.path) && !l.ForWriting
					})
				}
			}
		}
	}
}

// onBind records the file that binding a Unix socket makes.
func (h *writeHandler) onBind(c *call, path string) {
	a := newAttempt(path, model.OpCreate, true)
	a.done = func(*rootfs.Touch) {}
	h.watch(c, false, a)
}

// renameAcrossFolders does the rename that the first version of Landlock, in Linux 5.13 to 5.18, always refuses.
func (h *writeHandler) renameAcrossFolders(c *call, from, to string) {
	if h.level != model.Landlock || c.args[c.flags] != 0 || !h.space.Isolated(from) || !h.space.Isolated(to) {
		return
	}
	move := os.Link
	if c.action == actRename {
		move = unix.Rename
	}
	// This comes first, so that the steps that follow see its result.
	c.beforeOtherSteps(func(c *call) {
		if c.Errno() == unix.EXDEV {
			var err error
			unconfined(func() { err = move(from, to) })
			c.SetResult(-int64(errnoOf(err)))
		}
	})
}

// doubtLinks is called for a change to a file. Only at the level Full do its other names see that.
func (h *writeHandler) doubtLinks(c *call, a *attempt) {
	if h.level == model.Full || !h.guards() || a.before == nil || !a.before.Mode().IsRegular() || a.byName {
		return
	}
	host := h.space.Outside(a.path)
	if info, err := os.Lstat(host); err == nil && hostfs.LinkCount(info) > 1 || c.action == actLink &&
		h.level == model.User {
		h.doubt("a call by another hard link", host)
	}
}
