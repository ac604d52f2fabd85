package trace

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file corrects the answer of stat, and cuts the cost of that call, which is most of what the tracer stops for.

// statHandler corrects the answers of stat, and makes the call itself where it can.
type statHandler struct {
	*environment
	openedLibrary perTask[bool] // whether the last file that each task opened is in the interpreter's library
	usedPrivilege bool
}

// newStatHandler returns the one for a run.
func newStatHandler(e *environment) *statHandler {
	return &statHandler{environment: e, openedLibrary: newPerTask[bool](e.tasks)}
}

// noteChangedRights is called for a call that may change a task's rights, or what it sees. From then on the tracer's
// own stat may give another answer than the task's.
func (h *statHandler) noteChangedRights() { h.usedPrivilege = true }

// showIdentity has stat report the host's device and inode numbers.
func (h *statHandler) showIdentity(c *call) {
	// These are offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	const statInode, statxInode, statxDevice = 8, 32, 136
	if c.status == 0 {
		return
	}
	path, ok := "/", true // At Full every path is treated alike, so there is no need to ask which it is.
	if h.level != model.Full {
		path, ok = c.named(c.file)
	}
	if !ok || h.unnamed(path) && c.asked == "" {
		return
	}
	if h.shadow != nil && c.asked == "" && (h.shadow.Has(path) || h.shadow.Merged(path) && hasChangeIn(h.environment, path)) {
		h.doubtDescriptor(path)
	}
	if h.level == model.User {
		path = c.resolved(path, c.follows())
	}
	toHost, buffer, isStatx := h.space.HostIdentity(path), c.args[c.status], c.Number() == unix.SYS_STATX
	if toHost == nil {
		return
	}
	c.later(func(c *call) {
		order, answer := binary.NativeEndian, c.memory(buffer, statxDevice+8)
		switch {
		case c.Errno() != 0 || len(answer) < statxDevice+8 && (isStatx || len(answer) < statInode+8):
		case isStatx:
			device := unix.Mkdev(order.Uint32(answer[statxDevice:]), order.Uint32(answer[statxDevice+4:]))
			id := toHost(rootfs.Identity{Device: device, Inode: order.Uint64(answer[statxInode:])})
			c.store(buffer+statxInode, order.AppendUint64(nil, id.Inode))
			c.store(buffer+statxDevice, order.AppendUint32(order.AppendUint32(nil, unix.Major(id.Device)),
				unix.Minor(id.Device)))
		default:
			id := toHost(rootfs.Identity{Device: order.Uint64(answer), Inode: order.Uint64(answer[statInode:])})
			c.store(buffer, order.AppendUint64(order.AppendUint64(nil, id.Device), id.Inode))
		}
	})
}

// isStartUp reports whether a call is an interpreter's stat of its own library, made before it has opened the script.
// No check needs such a call, and the script never sees its result.
func (h *statHandler) isStartUp(c *call) bool {
	if h.began || h.spec.Script == "" || h.level.UsesCopy() || h.spec.Record ||
		!c.isOpen() && (c.action != actLook || c.status == 0) {
		return false
	}
	var path string
	if c.file.path != 0 {
		path, _ = c.text(c.args[c.file.path])
	}
	// The loader remembers each shared library by its device and inode, so those must be what it is told later.
	inLibrary := !strings.Contains(path, ".so") && !strings.Contains(path, "..") &&
		slices.ContainsFunc(h.spec.Watch.Except, func(dir string) bool { return hostfs.Within(path, dir) }) &&
		!h.given.holds(filepath.Clean(path))
	switch {
	case c.isOpen():
		*h.openedLibrary.of(c.tid) = inLibrary
		return false
	case path == "":
		return *h.openedLibrary.of(c.tid)
	}
	return inLibrary
}

// ownOpenMark is passed in a register that openat2 does not use, so that the filter lets the tracer's own call through.
// The flags of that call are in memory, which a filter cannot read.
const ownOpenMark = 0x67617465

// answerStat makes a call whose result is to be corrected, so that the task stops once for it and not twice. It leaves
// the call to the kernel unless it is certain to get the same result.
func (h *statHandler) answerStat(c *call) {
	if h.layout.HasRemote { // While the tracer waits for a server, so does every task.
		return
	}
	if c.settled || c.afterwards == nil || c.atExit != nil || c.args != c.original || c.Number() == unix.SYS_STATX ||
		c.status == 0 || c.args[c.flags]&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0 || !h.hasCommandsRights() {
		return
	}
	var stat unix.Stat_t
	switch err := statAs(c, &stat); {
	case err == unix.ENOENT && c.asked != "":
		c.afterwards = nil
		c.refuse(unix.ENOENT)
	case err == nil:
		answer := unsafe.Slice((*byte)(unsafe.Pointer(&stat)), unsafe.Sizeof(stat))
		c.Skip(0)
		c.finishOn(answer)
		if !c.store(c.args[c.status], answer) {
			c.refuse(unix.EFAULT)
		}
	}
}

// hasCommandsRights reports whether the tracer's thread has the same account, root and mounts as every task.
func (h *statHandler) hasCommandsRights() bool {
	return h.spec.User == nil && !h.spec.Record && !h.seen.blind && !h.usedPrivilege
}

func statAs(c *call, stat *unix.Stat_t) error {
	if c.asked == "" {
		if c.file.path != 0 && (c.args[c.flags]&unix.AT_EMPTY_PATH == 0 || !c.hasEmptyPath()) || c.folderOf(c.file) < 0 {
			return unix.EINVAL
		}
		return unix.Stat(c.folderLink(c.folderOf(c.file)), stat)
	}
	// What is in /proc depends on who asks, and so may any link that leads there.
	if path, _ := c.named(c.file); rootfs.KernelPath(filepath.Clean(path)) {
		return unix.EINVAL
	}
	folder := unix.AT_FDCWD
	if !filepath.IsAbs(c.asked) {
		// The name of the task's folder would not do, since the folder may have been removed or closed off.
		var err error
		folder, err = unix.Open(c.folderLink(c.folderOf(c.file)), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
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
