package trace

import (
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file cuts the cost of stat, which is most of what the tracer stops for.

// isStartUp reports whether a call is an interpreter's stat of its own library, made before it has opened the script.
// No check needs such a call, and the script never sees its result.
func (t *tracer) isStartUp(c *call) bool {
	if t.began || t.spec.Script == "" || t.level.UsesCopy() || t.spec.Record ||
		!c.isOpen() && (c.action != actLook || c.status == 0) {
		return false
	}
	var path string
	if c.file.path != 0 {
		path, _ = c.text(c.args[c.file.path])
	}
	// The loader remembers each shared library by its device and inode, so those must be what it is told later.
	inLibrary := !strings.Contains(path, ".so") && !strings.Contains(path, "..") &&
		slices.ContainsFunc(t.spec.Watch.Except, func(dir string) bool { return hostfs.Within(path, dir) }) &&
		!t.given.holds(filepath.Clean(path))
	switch {
	case c.isOpen():
		c.openedLibrary = inLibrary
		return false
	case path == "":
		return c.openedLibrary
	}
	return inLibrary
}

// ownOpenMark is passed in a register that openat2 does not use, so that the filter lets the tracer's own call through.
// The flags of that call are in memory, which a filter cannot read.
const ownOpenMark = 0x67617465

// answerStat makes a call whose result is to be corrected, so that the task stops once for it and not twice. It leaves
// the call to the kernel unless it is certain to get the same result.
func (t *tracer) answerStat(c *call) {
	if t.layout.HasRemote { // While the tracer waits for a server, so does every task.
		return
	}
	if c.settled || c.afterwards == nil || c.atExit != nil || c.args != c.original || c.number() == unix.SYS_STATX ||
		c.status == 0 || c.args[c.flags]&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0 || !t.hasCommandsRights() {
		return
	}
	var stat unix.Stat_t
	switch err := t.statAs(c, &stat); {
	case err == unix.ENOENT && c.asked != "":
		c.afterwards = nil
		c.refuse(unix.ENOENT)
	case err == nil:
		answer := unsafe.Slice((*byte)(unsafe.Pointer(&stat)), unsafe.Sizeof(stat))
		c.skip(c.tid, 0)
		c.draft = answer
		c.finish()
		if c.draft = nil; !c.store(c.args[c.status], answer) {
			c.refuse(unix.EFAULT)
		}
	}
}

// hasCommandsRights reports whether the tracer's thread has the same account, root and mounts as every task.
func (t *tracer) hasCommandsRights() bool {
	return t.spec.User == nil && !t.spec.Record && !t.seen.blind && !t.usedPrivilege
}

func (t *tracer) statAs(c *call, stat *unix.Stat_t) error {
	if c.asked == "" {
		if c.file.path != 0 && (c.args[c.flags]&unix.AT_EMPTY_PATH == 0 || !c.hasEmptyPath()) || c.folderOf(c.file) < 0 {
			return unix.EINVAL
		}
		return unix.Stat(t.folderLink(c.tid, c.folderOf(c.file)), stat)
	}
	// What is in /proc depends on who asks, and so may any link that leads there.
	if path, _ := t.named(c, c.file); rootfs.KernelPath(filepath.Clean(path)) {
		return unix.EINVAL
	}
	folder := unix.AT_FDCWD
	if !filepath.IsAbs(c.asked) {
		// The name of the task's folder would not do, since the folder may have been removed or closed off.
		var err error
		if folder, err = unix.Open(t.folderLink(c.tid, c.folderOf(c.file)), unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return unix.EINVAL
		}
		defer unix.Close(folder)
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !c.follows() {
		how.Flags |= unix.O_NOFOLLOW
	}
	name := append([]byte(c.asked), 0)
	fd, _, errno := unix.Syscall6(unix.SYS_OPENAT2, uintptr(folder), uintptr(unsafe.Pointer(&name[0])),
		uintptr(unsafe.Pointer(&how)), unix.SizeofOpenHow, ownOpenMark, 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	return unix.Fstat(int(fd), stat)
}

// hasEmptyPath tells an empty path from one that could not be read.
func (c *call) hasEmptyPath() bool {
	_, ok := c.text(c.args[c.file.path])
	return ok
}
