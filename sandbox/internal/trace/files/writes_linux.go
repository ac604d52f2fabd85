package files

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Writes records each attempt to change a file, and denies those that Landlock does not cover.
type Writes struct {
	*env.Env
	inputs *inputs.Finder
	reads  *Reads
}

// NewWrites returns one that hands the opens which only read to reads.
func NewWrites(e *env.Env, finder *inputs.Finder, reads *Reads) *Writes {
	return &Writes{Env: e, inputs: finder, reads: reads}
}

// attempt is one path that a call is about to change.
type attempt struct {
	path      string
	op        spec.Op
	before    fs.FileInfo
	folder    bool
	exclusive bool
	openOnly  bool
	// byName is true if the folder's permissions decide whether it is allowed, and not the file's.
	byName bool
	onHost syscall.Errno // the error that the host would give, if that is already known
	done   func(*rootfs.Touch)
}

func newAttempt(path string, op spec.Op, byName bool) *attempt {
	before, _ := os.Lstat(path)
	return &attempt{path: path, op: op, before: before, folder: before != nil && before.IsDir(), byName: byName}
}

// OnOpen handles every kind of open.
func (h *Writes) OnOpen(c *tracee.Call) {
	flags := c.OpenFlags()
	if flags&unix.O_PATH != 0 {
		return
	}
	if flags&syscalls.WritingOpenFlags == 0 {
		h.reads.onRead(c, flags&unix.O_DIRECTORY != 0)
		return
	}
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	path, ok := c.Locate(c.File, c.FollowsLast())
	if !ok {
		h.OnUnreadable(c)
		return
	}
	h.reads.notePrivate(c, path)
	a := newAttempt(path, spec.OpModify, false)
	if a.before != nil && a.before.Mode().IsRegular() && c.CreatesOnlyIfMissing() {
		h.reads.onRead(c, false)
		return
	}
	if flags&unix.O_TMPFILE == unix.O_TMPFILE {
		// It has no name, so it can only be a temporary file.
		a = &attempt{path: filepath.Join(path, "(unnamed file)")}
		exclusive = true
	} else if a.before == nil && flags&unix.O_CREAT == 0 || a.before != nil && hostfs.Special(a.before.Mode()) {
		h.reads.NoteAbsent(c, path, false)
		h.reads.onSpecialFile(c, path, a.before)
		return
	}
	if a.before == nil {
		a.op, a.byName, a.exclusive = spec.OpCreate, true, exclusive
	}
	a.openOnly = a.before != nil && flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_APPEND) == unix.O_RDWR
	fromStart := flags&unix.O_APPEND == 0 && (flags&unix.O_TRUNC != 0 || a.before == nil)
	likeMkstemp := exclusive && flags&unix.O_ACCMODE == unix.O_RDWR && c.Action == syscalls.Open &&
		c.Args[c.Flags+1] == 0o600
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

// OnChange handles a call that makes, removes or truncates a file, or changes its metadata.
func (h *Writes) OnChange(c *tracee.Call) {
	path, ok := c.Locate(c.File, c.Follows())
	if !ok {
		h.OnUnreadable(c)
		return
	}
	var a *attempt
	switch c.Action {
	case syscalls.MakeFolder, syscalls.MakeNode:
		a = newAttempt(path, spec.OpCreate, true)
		a.folder = c.Action == syscalls.MakeFolder
		a.done = func(touch *rootfs.Touch) { touch.Replaced = touch.Before != nil && !touch.Before.IsDir() }
	case syscalls.Remove:
		a = newAttempt(path, spec.OpRemove, true)
		a.done = func(touch *rootfs.Touch) {
			touch.Moved = false
			touch.ForgetContent()
			h.Seen.Forget(path)
		}
		h.finishMove(path)
	case syscalls.Truncate:
		a = newAttempt(path, spec.OpModify, false)
		a.done = func(touch *rootfs.Touch) { touch.InPlace, touch.Rewrote = true, true }
	default:
		a = newAttempt(path, spec.OpMetadata, false)
		a.done = func(touch *rootfs.Touch) { touch.Metadata = true }
	}
	h.watch(c, !a.byName, a)
}

// OnResize handles ftruncate. It denies nothing, since the file was judged when it was opened for writing.
func (h *Writes) OnResize(c *tracee.Call) {
	path, ok := c.Locate(c.File, false)
	if !ok {
		return
	}
	a := newAttempt(path, spec.OpModify, false)
	if a.before == nil || !a.before.Mode().IsRegular() || int64(c.Args[2]) > a.before.Size() {
		return
	}
	if c.Args[2] > 0 && isBinary(path) {
		return // A database sets its own size as a matter of course, under its own locks.
	}
	a.done = func(touch *rootfs.Touch) {
		touch.Rewrote = touch.Rewrote || !touch.InPlace && a.before.Size() > 0
		touch.InPlace = touch.InPlace || a.before.Size() > 0 || touch.Before == nil
	}
	h.watch(c, false, a)
}

func isBinary(path string) bool {
	head, _ := hostfs.ReadHead(path, 64)
	return bytes.IndexByte(head, 0) >= 0
}

// finishMove is called as a file is removed. If a rename of it had failed between two layers, and the command has
// since copied it as mv does, the result is that of the rename, which is what the host would have seen.
func (h *Writes) finishMove(source string) {
	target, failed := h.Seen.Moves[source]
	touch := h.Seen.Touched(target)
	if !failed || touch == nil || !touch.InPlace {
		return
	}
	delete(h.Seen.Moves, source)
	touch.ForgetContent()
	touch.Replaced = touch.Before != nil
	maps.DeleteFunc(h.Seen.Denied.Members, func(d spec.Denial, _ bool) bool {
		return d.Errno == unix.EXDEV && (d.Path == h.Space.Outside(source) || d.Path == h.Space.Outside(target))
	})
}

// OnNewName handles link and rename.
func (h *Writes) OnNewName(c *tracee.Call) {
	from, fromOK := c.Locate(c.File, c.FollowsLast())
	to, toOK := c.Locate(c.To, false)
	if !fromOK || !toOK {
		h.OnUnreadable(c)
		return
	}
	source, target := newAttempt(from, spec.OpRename, true), newAttempt(to, spec.OpCreate, true)
	if source.before == nil && !h.IsUnnamed(from) {
		h.watch(c, false, source)
		return
	}
	target.folder = source.folder
	target.done = func(touch *rootfs.Touch) {
		touch.ForgetContent()
		touch.Replaced = touch.Before != nil && !touch.Before.IsDir()
	}
	if c.Action == syscalls.Link {
		// The file's link count and ctime change.
		source.op, source.byName = spec.OpMetadata, false
		source.done = func(touch *rootfs.Touch) { touch.Metadata = true }
	} else {
		source.done = func(touch *rootfs.Touch) {
			touch.Moved = true
			h.Seen.Forget(from)
		}
		if target.before != nil {
			target.op = spec.OpModify
		}
	}
	h.renameAcrossFolders(c, from, to)
	h.watch(c, false, source, target)
}

// watch records how the attempts of one call turn out. If the call is one that
// Landlock does not cover, it is denied here.
func (h *Writes) watch(c *tracee.Call, beyondLandlock bool, attempts ...*attempt) {
	first := attempts[0]
	h.noteHardLinks(c, first)
	if c.Denial != 0 {
		first.onHost = c.Denial
		if c.DeniedBySandbox {
			first.onHost = 0
		}
		h.denied(nil, c.Denial, attempts)
		return
	}
	if beyondLandlock && h.Level == spec.Landlock && !h.Space.Isolated(first.path) && !h.IsUnnamed(first.path) {
		errno := unix.EACCES
		if first.before == nil {
			_, err := os.Lstat(first.path)
			errno, _ = errors.AsType[syscall.Errno](err)
		} else if first.op == spec.OpMetadata {
			errno = unix.EPERM
		}
		c.Refuse(errno)
		h.denied(nil, errno, attempts)
		return
	}
	c.AtExit = func(c *tracee.Call) {
		if errno := c.Errno(); errno != 0 {
			if last := attempts[len(attempts)-1]; errno == unix.ENOENT && last.op == spec.OpCreate {
				h.reads.NoteAbsent(c, filepath.Dir(last.path), true)
			}
			h.denied(c, errno, attempts)
			return
		}
		for _, a := range attempts {
			if h.ReportsWrite(a.path) {
				if h.Spec.Record && h.inputs.IsOwnLogic(c) {
					h.Seen.Captured().WrittenPaths.Add(h.Space.Outside(a.path))
				}
				touch := h.Seen.Touch(a.path, a.before)
				a.done(touch)
				if a.op != spec.OpMetadata {
					touch.Run = h.Seen.Run
					// A recorded leg is given only what its script consulted.
					consulted := h.inputs.FollowsInputs() && h.Given.ByPath[h.Space.Outside(a.path)] != nil
					touch.Carried = touch.Carried || consulted || slices.ContainsFunc(h.Seen.Absent, func(l spec.Lookup) bool {
						return l.Path == h.Space.Outside(a.path) && !l.ForWriting
					})
				}
			}
		}
	}
}

// OnBind records the file that binding a Unix socket makes.
func (h *Writes) OnBind(c *tracee.Call, path string) {
	a := newAttempt(path, spec.OpCreate, true)
	a.done = func(*rootfs.Touch) {}
	h.watch(c, false, a)
}

// renameAcrossFolders does the rename that the first version of Landlock, in Linux 5.13 to 5.18, always refuses.
func (h *Writes) renameAcrossFolders(c *tracee.Call, from, to string) {
	if h.Level != spec.Landlock || c.Args[c.Flags] != 0 || !h.Space.Isolated(from) || !h.Space.Isolated(to) {
		return
	}
	move := os.Link
	if c.Action == syscalls.Rename {
		move = unix.Rename
	}
	// This comes first, so that the steps that follow see its result.
	c.BeforeOtherSteps(func(c *tracee.Call) {
		if c.Errno() == unix.EXDEV {
			var err error
			env.Unconfined(func() { err = move(from, to) })
			c.SetResult(-int64(env.ErrnoOf(err)))
		}
	})
}

// noteHardLinks is called for a change to a file. Only at the level Full do its other names see that.
func (h *Writes) noteHardLinks(c *tracee.Call, a *attempt) {
	if h.Level == spec.Full || !h.Guards() || a.before == nil || !a.before.Mode().IsRegular() || a.byName {
		return
	}
	host := h.Space.Outside(a.path)
	if info, err := os.Lstat(host); err == nil && hostfs.LinkCount(info) > 1 || c.Action == syscalls.Link &&
		h.Level == spec.User {
		h.NoteDoubt("a call by another hard link", host)
	}
}
