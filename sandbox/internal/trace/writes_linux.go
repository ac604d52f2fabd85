package trace

import (
	"bytes"
	"errors"
	"fmt"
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

func (t *tracer) onOpen(c *call) {
	flags := c.openFlags()
	if flags&unix.O_PATH != 0 {
		return
	}
	if flags&writingOpenFlags == 0 {
		t.onRead(c, flags&unix.O_DIRECTORY != 0)
		return
	}
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	path, ok := t.locate(c, c.file, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	if !ok {
		t.unreadable(c)
		return
	}
	t.notePrivate(c, path)
	a := newAttempt(path, model.OpModify, false)
	if a.before != nil && a.before.Mode().IsRegular() && c.createsOnlyIfMissing() {
		t.onRead(c, false)
		return
	}
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		// It has no name, so it can only be a temporary file.
		a = &attempt{path: filepath.Join(path, "(unnamed file)")}
		exclusive = true
	} else if a.before == nil && flags&unix.O_CREAT == 0 || a.before != nil && hostfs.Special(a.before.Mode()) {
		t.noteAbsent(c, path, false)
		t.onSpecialFile(c, path, a.before)
		return
	}
	if a.before == nil {
		a.op, a.byName, a.exclusive = model.OpCreate, true, exclusive
	}
	a.openOnly = a.before != nil && flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_APPEND) == unix.O_RDWR
	fromStart := flags&unix.O_APPEND == 0 && (flags&unix.O_TRUNC != 0 || a.before == nil)
	likeMkstemp := exclusive && flags&unix.O_ACCMODE == unix.O_RDWR && c.action == actOpen && c.args[c.flags+1] == 0o600
	a.done = func(t *rootfs.Touch) {
		t.Opened, t.Temporary = true, t.Temporary || likeMkstemp
		t.Carried = t.Carried || flags&unix.O_APPEND != 0 || exclusive && !likeMkstemp
		if t.Reopened == nil && !fromStart && flags&unix.O_APPEND == 0 && a.before.Size() > 0 {
			t.Reopened = a.before
		}
		t.InPlace = t.InPlace || fromStart
		t.Rewrote = t.Rewrote || fromStart && a.before != nil && a.before.Size() > 0
		t.Replaced = t.Replaced || a.before == nil && t.Before != nil
	}
	// Before ABI 3, Landlock lets a read-only open truncate.
	t.watch(c, flags&unix.O_TRUNC != 0 && a.before != nil, a)
}

// createsOnlyIfMissing recognises the open of flock(1), which only reads a file that is there.
func (c *call) createsOnlyIfMissing() bool {
	return c.isOpen() && c.openFlags()&(writingOpenFlags|unix.O_EXCL) == unix.O_CREAT
}

// follows reports whether the call follows a link at the end of its path.
func (c *call) follows() bool { return !c.noFollow && c.args[c.flags]&unix.AT_SYMLINK_NOFOLLOW == 0 }

func (t *tracer) onChange(c *call) {
	path, ok := t.locate(c, c.file, c.follows())
	if !ok {
		t.unreadable(c)
		return
	}
	var a *attempt
	switch c.action {
	case actMakeFolder, actMakeNode:
		a = newAttempt(path, model.OpCreate, true)
		a.folder = c.action == actMakeFolder
		a.done = func(t *rootfs.Touch) { t.Replaced = t.Before != nil && !t.Before.IsDir() }
	case actRemove:
		a = newAttempt(path, model.OpRemove, true)
		a.done = func(touch *rootfs.Touch) {
			touch.Moved = false
			touch.ForgetContent()
			t.seen.forget(path)
		}
		t.finishMove(path)
	case actTruncate:
		a = newAttempt(path, model.OpModify, false)
		a.done = func(t *rootfs.Touch) { t.InPlace, t.Rewrote = true, true }
	default:
		a = newAttempt(path, model.OpMetadata, false)
		a.done = func(t *rootfs.Touch) { t.Metadata = true }
	}
	t.watch(c, !a.byName, a)
}

// onResize handles ftruncate. It denies nothing, since the file was judged when it was opened for writing.
func (t *tracer) onResize(c *call) {
	path, ok := t.locate(c, c.file, false)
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
	a.done = func(t *rootfs.Touch) {
		t.Rewrote = t.Rewrote || !t.InPlace && a.before.Size() > 0
		t.InPlace = t.InPlace || a.before.Size() > 0 || t.Before == nil
	}
	t.watch(c, false, a)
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
func (t *tracer) finishMove(source string) {
	target, failed := t.seen.moves[source]
	touch := t.seen.touched(target)
	if !failed || touch == nil || !touch.InPlace {
		return
	}
	delete(t.seen.moves, source)
	touch.ForgetContent()
	touch.Replaced = touch.Before != nil
	maps.DeleteFunc(t.seen.denied.members, func(d model.Denial, _ bool) bool {
		return d.Errno == unix.EXDEV && (d.Path == t.space.Outside(source) || d.Path == t.space.Outside(target))
	})
}

func (t *tracer) onNewName(c *call) {
	from, fromOK := t.locate(c, c.file, c.action == actLink && c.args[c.flags]&unix.AT_SYMLINK_FOLLOW != 0)
	to, toOK := t.locate(c, c.to, false)
	if !fromOK || !toOK {
		t.unreadable(c)
		return
	}
	source, target := newAttempt(from, model.OpRename, true), newAttempt(to, model.OpCreate, true)
	if source.before == nil && !t.unnamed(from) {
		t.watch(c, false, source)
		return
	}
	target.folder = source.folder
	target.done = func(t *rootfs.Touch) {
		t.ForgetContent()
		t.Replaced = t.Before != nil && !t.Before.IsDir()
	}
	if c.action == actLink {
		// The file's link count and ctime change.
		source.op, source.byName = model.OpMetadata, false
		source.done = func(t *rootfs.Touch) { t.Metadata = true }
	} else {
		source.done = func(touch *rootfs.Touch) {
			touch.Moved = true
			t.seen.forget(from)
		}
		if target.before != nil {
			target.op = model.OpModify
		}
	}
	t.renameAcrossFolders(c, from, to)
	t.watch(c, false, source, target)
}

// unreadable handles a call whose path cannot be read from the task's memory. The kernel usually rejects such a call
// too.
func (t *tracer) unreadable(c *call) {
	if t.level == model.Landlock {
		if _, err := os.Readlink(fmt.Sprintf("%s/%d/cwd", t.at.Proc, c.tid)); errors.Is(err, fs.ErrPermission) {
			t.seen.obstacle(model.ObstaclePrivateMemory, "")
		}
		c.refuse(unix.EPERM)
		return
	}
	c.atExit = func(c *call) {
		if c.errno() == 0 {
			t.seen.blind = true
			t.seen.caveats.add("a process kept its memory from the tracer, and its attempts were not seen")
		}
	}
}

// watch records how the attempts of one call turn out. If the call is one that
// Landlock does not cover, it is denied here.
func (t *tracer) watch(c *call, beyondLandlock bool, attempts ...*attempt) {
	first := attempts[0]
	t.doubtLinks(c, first)
	if c.denial != 0 {
		if first.onHost = c.denial; c.deniedBySandbox {
			first.onHost = 0
		}
		t.denied(nil, c.denial, attempts)
		return
	}
	if beyondLandlock && t.level == model.Landlock && !t.space.Isolated(first.path) && !t.unnamed(first.path) {
		errno := unix.EACCES
		if first.before == nil {
			_, err := os.Lstat(first.path)
			errno, _ = errors.AsType[syscall.Errno](err)
		} else if first.op == model.OpMetadata {
			errno = unix.EPERM
		}
		c.refuse(errno)
		t.denied(nil, errno, attempts)
		return
	}
	c.atExit = func(c *call) {
		if errno := c.errno(); errno != 0 {
			if last := attempts[len(attempts)-1]; errno == unix.ENOENT && last.op == model.OpCreate {
				t.noteAbsent(c, filepath.Dir(last.path), true)
			}
			t.denied(c, errno, attempts)
			return
		}
		for _, a := range attempts {
			if t.counts(a.path) {
				if t.spec.Record && t.isOwnLogic(c) {
					t.seen.captured().written.add(t.space.Outside(a.path))
				}
				touch := t.seen.touch(a.path, a.before)
				if a.done(touch); a.op != model.OpMetadata {
					touch.Run = t.seen.run
					touch.Carried = touch.Carried || slices.ContainsFunc(t.seen.absent, func(l model.Lookup) bool {
						return l.Path == t.space.Outside(a.path) && !l.ForWriting
					})
				}
			}
		}
	}
}

// counts reports whether a write to the path should be reported.
func (t *tracer) counts(path string) bool {
	return !hostfs.Within(path, t.at.Scratch) && !t.unnamed(path) && !t.seen.isCache(path) &&
		!hostfs.Within(path, "/dev/pts") &&
		path != os.DevNull
}
