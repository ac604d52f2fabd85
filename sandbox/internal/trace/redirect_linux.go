package trace

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file sends each path of a call to the file that stands for it. It comes before every other check of the call,
// so those see the files that are really used.

// logical is the path by which the command knows a file.
func (t *tracer) logical(path string) string {
	if rest, listed := hostfs.Relative(path, t.processList()); listed {
		return filepath.Join("/proc", rest)
	}
	return t.space.Outside(path)
}

func (t *tracer) redirect(c *call) {
	t.showListing(c)
	if c.file.path == 0 || c.args[c.file.path] == 0 {
		return
	}
	var targets []target
	for _, o := range []operand{c.file, c.to} {
		if o.path == 0 {
			continue
		}
		asked, ok := c.text(c.args[o.path])
		if o == c.file {
			c.asked = asked
		}
		if !ok || asked == "" {
			targets = append(targets, target{})
			continue
		}
		named, ok := t.named(c, o)
		if !ok {
			return
		}
		// A slash at the end has a link followed, except where the call is about the name itself.
		isName := o == c.to || slices.Contains([]action{actRemove, actRename, actMakeFolder, actMakeNode}, c.action)
		follow := o == c.file && c.followsLast()
		if strings.HasSuffix(asked, "/") {
			follow = !isName && !(c.isOpen() && c.openFlags()&unix.O_CREAT != 0)
		}
		path := t.logical(named)
		targets = append(targets, target{operand: o, asked: asked, named: named, path: path, shown: path, follow: follow})
	}
	if targets[0].asked != "" {
		t.noteRelative(c, targets[0])
	}
	t.noteUse(c, targets)
	t.catchUp(c, targets[len(targets)-1])
	if t.denyGiven(c, targets[0]); c.settled {
		return
	}
	t.showOwner(c, targets[0])
	t.showRealDevice(c, &targets[0])
	if targets[0].file == "" {
		t.showSupplied(c, &targets[0])
	}
	if targets[0].file != "" {
		t.setPath(c, c.file, targets[0].file)
		return
	}
	if !t.guards() {
		return
	}
	for i := range targets {
		if targets[i].asked != "" && !c.settled {
			t.showHost(c, &targets[i])
		}
	}
	if t.shadow != nil && !c.settled {
		t.useShadow(c, targets)
	}
	if !c.settled {
		t.noteInput(c, &targets[0])
	}
	for _, to := range targets {
		if to.file == "" && to.path != to.named {
			to.file = to.path
		}
		if to.file != "" && !c.settled {
			if strings.HasSuffix(to.asked, "/") {
				to.file += "/"
			}
			t.setPath(c, to.operand, to.file)
		}
	}
	if c.denial != 0 && !c.settled {
		c.refuse(c.denial)
	}
}

// target is one path of a call.
type target struct {
	operand
	asked  string // as the call has it
	named  string // the same, made absolute
	path   string // as the command knows it
	shown  string // the same, before any link in it is followed
	follow bool   // a link at its end is followed
	dotted bool   // it ends in . or .., which path no longer shows
	file   string // what is to be used in its place, if anything
}

func (c *call) isOpen() bool {
	return c.action == actOpen || c.action == actOpenHow || c.action == actCreat
}

// openFlags returns O_PATH, with which nothing can be read or written, if the flags cannot be read.
func (c *call) openFlags() uint64 {
	switch c.action {
	case actCreat:
		return unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	case actOpenHow:
		if how := c.memory(c.args[c.flags], 8); len(how) == 8 {
			return binary.NativeEndian.Uint64(how)
		}
		return unix.O_PATH
	}
	return c.args[c.flags]
}

// followsLast reports whether the call follows a link at the end of its first path.
func (c *call) followsLast() bool {
	switch {
	case c.isOpen():
		flags := c.openFlags()
		return flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	case c.action == actLink:
		return c.args[c.flags]&unix.AT_SYMLINK_FOLLOW != 0
	}
	return c.follows()
}

// noteRelative records that the command depends on where it starts.
func (t *tracer) noteRelative(c *call, to target) {
	if t.seen.relative || !t.began || !c.isOpen() || filepath.IsAbs(to.asked) || c.folderOf(to.operand) != unix.AT_FDCWD ||
		to.asked[0] == '<' || t.others[c.tid] && unix.Access(to.named, unix.F_OK) != nil {
		return
	}
	t.seen.relative = strings.TrimSuffix(to.path, "/"+to.asked) == hostfs.Resolve(model.StartFolder(t.spec))
}

// onReadLink keeps the sandbox's own names out of the links that the kernel makes for a process.
func (t *tracer) onReadLink(c *call) {
	path, ok := t.named(c, c.file)
	if !ok || !t.guards() || !hostfs.Within(t.logical(path), "/proc") {
		return
	}
	if target, err := os.Readlink(t.resolved(c.tid, path, false)); err == nil && t.logical(target) != target {
		c.answerText(c.file.path+1, []byte(t.logical(target)))
	}
}

func (t *tracer) onGetFolder(c *call) {
	folder, ok := t.anchor(c.tid, unix.AT_FDCWD, "")
	switch known := t.logical(folder); {
	case ok && t.shadow != nil && t.shadow.Has(folder) && t.searchError(folder) == unix.ENOENT:
		c.refuse(unix.ENOENT) // The task is in the host's folder, which the command has removed.
	case !ok || !t.guards() || known == folder:
	case uint64(len(known)) >= c.args[2]:
		c.refuse(unix.ERANGE)
	default:
		c.answerText(1, append([]byte(known), 0))
	}
}

// onDisk replaces the answer of statfs with the host's.
func (t *tracer) onDisk(c *call) {
	path, ok := t.locate(c, c.file, true)
	if hostfs.Within(path, t.processList()) {
		path = t.at.Proc
	}
	buffer := c.args[2]
	if !ok || t.unnamed(path) {
		return
	}
	c.atExit = func(c *call) {
		var disk unix.Statfs_t
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&disk)), unsafe.Sizeof(disk))
		if c.errno() != 0 {
			return
		}
		replaced := t.space.HostDisk(path, &disk) || path == t.at.Proc && unix.Statfs(path, &disk) == nil
		if !replaced && (len(t.spec.Disks) > 0 || t.spec.Record) {
			copy(raw, c.memory(buffer, len(raw)))
		}
		if t.spec.Record {
			t.captureDisk(c, path, &disk)
			replaced = true
		}
		if t.supplyDisk(path, &disk) || replaced {
			c.store(buffer, raw)
		}
	}
}

// onGetAttribute notes that a copy has lost its attributes, as it does in a tmpfs before Linux 6.6.
func (t *tracer) onGetAttribute(c *call) {
	name, _ := c.text(c.args[max(c.file.path, c.flags)+1])
	path, ok := t.locate(c, c.file, c.follows())
	if !ok || !strings.HasPrefix(name, "user.") || t.seen.touched(path) == nil {
		return
	}
	c.atExit = func(c *call) {
		if c.errno() == unix.EOPNOTSUPP && t.guards() {
			t.hinder(model.ObstacleOtherAnswer, "getxattr", t.space.Outside(path))
		}
	}
}
