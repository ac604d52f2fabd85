package files

import (
	"encoding/binary"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file corrects the answer of stat, and cuts the cost of that call, which is most of what the tracer stops for.

// Stats corrects the answers of stat, and makes the call itself where it can.
type Stats struct {
	*env.Env
	usedPrivilege bool
}

// NewStats returns the one for a run.
func NewStats(e *env.Env) *Stats {
	return &Stats{Env: e}
}

// NoteChangedRights is called for a call that may change a task's rights, or what it sees. From then on the tracer's
// own stat may give another answer than the task's.
func (h *Stats) NoteChangedRights() { h.usedPrivilege = true }

// ShowIdentity has stat report the host's device and inode numbers.
func (h *Stats) ShowIdentity(c *tracee.Call) {
	// These are offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	const statInode, statxInode, statxDevice = 8, 32, 136
	if c.Status == 0 || h.Spec.Watch.Brief {
		return
	}
	path, ok := "/", true // At Full every path is treated alike, so there is no need to ask which it is.
	if h.Level != spec.Full {
		path, ok = c.Named(c.File)
	}
	if !ok || h.IsUnnamed(path) && c.Asked == "" {
		return
	}
	if h.Shadow != nil && c.Asked == "" && (h.Shadow.Has(path) || h.Shadow.Merged(path) && hasChangeIn(h.Env, path)) {
		h.NoteStaleDescriptor(path)
	}
	if h.Level == spec.User {
		path = c.Resolve(path, c.Follows())
	}
	toHost, buffer, isStatx := h.Space.HostIdentity(path), c.Args[c.Status], c.Number() == unix.SYS_STATX
	if toHost == nil {
		return
	}
	c.Later(func(c *tracee.Call) {
		order, answer := binary.NativeEndian, c.Memory(buffer, statxDevice+8)
		switch {
		case c.Errno() != 0 || len(answer) < statxDevice+8 && (isStatx || len(answer) < statInode+8):
		case isStatx:
			device := unix.Mkdev(order.Uint32(answer[statxDevice:]), order.Uint32(answer[statxDevice+4:]))
			id := toHost(rootfs.Identity{Device: device, Inode: order.Uint64(answer[statxInode:])})
			c.Store(buffer+statxInode, order.AppendUint64(nil, id.Inode))
			c.Store(buffer+statxDevice, order.AppendUint32(order.AppendUint32(nil, unix.Major(id.Device)),
				unix.Minor(id.Device)))
		default:
			id := toHost(rootfs.Identity{Device: order.Uint64(answer), Inode: order.Uint64(answer[statInode:])})
			c.Store(buffer, order.AppendUint64(order.AppendUint64(nil, id.Device), id.Inode))
		}
	})
}

// OwnOpenMark is passed in a register that openat2 does not use, so that the filter lets the tracer's own call through.
// The flags of that call are in memory, which a filter cannot read.
const OwnOpenMark = 0x67617465

// AnswerStat makes a call whose result is to be corrected, so that the task stops once for it and not twice. It leaves
// the call to the kernel unless it is certain to get the same result.
func (h *Stats) AnswerStat(c *tracee.Call) {
	if h.Layout.HasRemote { // While the tracer waits for a server, so does every task.
		return
	}
	if c.Settled || c.Afterwards == nil || c.AtExit != nil || c.Args != c.Original || c.Number() == unix.SYS_STATX ||
		c.Status == 0 || c.Args[c.Flags]&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0 || !h.hasCommandsRights() {
		return
	}
	var stat unix.Stat_t
	switch err := statAs(c, &stat); {
	case err == unix.ENOENT && c.Asked != "":
		c.Afterwards = nil
		c.Refuse(unix.ENOENT)
	case err == nil:
		answer := unsafe.Slice((*byte)(unsafe.Pointer(&stat)), unsafe.Sizeof(stat))
		c.Skip(0)
		c.FinishOn(answer)
		if !c.Store(c.Args[c.Status], answer) {
			c.Refuse(unix.EFAULT)
		}
	}
}

// hasCommandsRights reports whether the tracer's thread has the same account, root and mounts as every task.
func (h *Stats) hasCommandsRights() bool {
	return h.Spec.User == nil && !h.Spec.Record && !h.Seen.Blind && !h.usedPrivilege
}

func statAs(c *tracee.Call, stat *unix.Stat_t) error {
	if c.Asked == "" {
		if c.File.Path != 0 && (c.Args[c.Flags]&unix.AT_EMPTY_PATH == 0 || !c.HasEmptyPath()) ||
			c.FolderOf(c.File) < 0 {
			return unix.EINVAL
		}
		return unix.Stat(c.FolderLink(c.FolderOf(c.File)), stat)
	}
	// What is in /proc depends on who asks, and so may any link that leads there.
	if path, _ := c.Named(c.File); rootfs.KernelPath(filepath.Clean(path)) {
		return unix.EINVAL
	}
	folder := unix.AT_FDCWD
	if !filepath.IsAbs(c.Asked) {
		// The name of the task's folder would not do, since the folder may have been removed or closed off.
		var err error
		folder, err = unix.Open(c.FolderLink(c.FolderOf(c.File)), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return unix.EINVAL
		}
		defer unix.Close(folder)
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !c.Follows() {
		how.Flags |= unix.O_NOFOLLOW
	}
	name := append([]byte(c.Asked), 0)
	fd, _, errno := unix.Syscall6(unix.SYS_OPENAT2, uintptr(folder), uintptr(unsafe.Pointer(&name[0])),
		uintptr(unsafe.Pointer(&how)), unix.SizeofOpenHow, OwnOpenMark, 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	return unix.Fstat(int(fd), stat)
}
