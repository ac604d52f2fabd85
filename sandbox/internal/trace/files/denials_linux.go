package files

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides whether a write failed because of the sandbox, or would have failed on the host too.

// denied records a failed call. If c is not nil, it may replace the sandbox's errno with the host's, so that the
// command behaves as it would in production.
func (h *Writes) denied(c *tracee.Call, errno syscall.Errno, attempts []*attempt) {
	switch errno {
	case unix.EROFS, unix.EACCES, unix.EPERM, unix.EXDEV, unix.EOVERFLOW, unix.ENOSPC, unix.EDQUOT, unix.EFBIG,
		unix.EBUSY, unix.EIO:
	case unix.EINVAL, unix.EOPNOTSUPP: // from a chown to an unmapped id, or an xattr on tmpfs
		if attempts[0].op != spec.OpMetadata || h.Level == spec.None {
			return
		}
	default:
		return
	}
	onHost := attempts[0].onHost
	for _, a := range attempts {
		if onHost == 0 && !h.IsUnnamed(a.path) {
			onHost = a.hostErrno(len(attempts) == 1)
		}
	}
	if c != nil && onHost != 0 && (errno == unix.EROFS || errno == unix.EOVERFLOW) {
		errno = onHost
		c.SetResult(-int64(errno))
	}
	if onHost == unix.ENOENT || onHost == unix.ENOTDIR || onHost == unix.EEXIST ||
		errno == unix.EXDEV && h.crossesHostMounts(attempts) {
		return
	}
	if errno == unix.EXDEV && attempts[0].op == spec.OpRename && !attempts[0].folder &&
		len(h.Seen.Moves) < effects.MaxListed {
		h.Seen.Moves[attempts[0].path] = attempts[1].path
	}
	bySandbox := onHost == 0 && h.Level != spec.None
	switch errno {
	case unix.EACCES:
		bySandbox = bySandbox && h.Level == spec.Landlock && !h.Space.Isolated(attempts[0].path) ||
			bySandbox && len(attempts) > 1 && h.Level != spec.Full
	case unix.EPERM:
		bySandbox = bySandbox && (c == nil || os.Geteuid() == 0 && h.Spec.User == nil)
	}
	for _, a := range attempts {
		touch := h.Seen.Touched(a.path)
		made := touch != nil && touch.Before == nil && a.before != nil
		// A file made in this run is either temporary or is listed among the writes. For a rename, only the target is
		// reported.
		if made && (!bySandbox || len(attempts) > 1 && a == attempts[0]) || !h.ReportsWrite(a.path) {
			continue
		}
		path, setting := h.ownSetting(a.path)
		h.Seen.Denied.Add(spec.Denial{
			Path: h.Space.Outside(path), Op: a.op, Errno: errno, Folder: a.folder,
			Exclusive: a.exclusive, BySandbox: bySandbox, Own: made || setting, OpenOnly: a.openOnly,
		})
	}
}

// ownSetting reports whether a path is in the /proc folder of one of the
// command's processes, and if so names it without the pid, which varies.
func (h *Writes) ownSetting(path string) (string, bool) {
	rest, inProc := strings.CutPrefix(path, h.At.Proc+"/")
	name, rest, _ := strings.Cut(rest, "/")
	if pid, _ := strconv.Atoi(name); !inProc || !h.Seen.Ours[pid] || strings.HasPrefix(rest, "net/") {
		return path, false
	}
	return "/proc/self/" + filepath.Base(rest), true
}

// hostErrno is the error that the attempt would meet with no sandbox, or zero.
// access(2) answers for the file's permissions before it does for a read-only
// mount, and Landlock does not mediate it.
func (a *attempt) hostErrno(alone bool) syscall.Errno {
	path := a.path
	if a.byName {
		path = filepath.Dir(path)
	}
	err := unix.Access(path, unix.W_OK)
	switch {
	case err == unix.ENOENT || err == unix.ENOTDIR:
		return err.(syscall.Errno)
	case a.before == nil && a.op != spec.OpCreate:
		return unix.ENOENT
	case a.before != nil && a.op == spec.OpCreate:
		return unix.EEXIST
	case a.op == spec.OpMetadata && !alone:
		return 0
	case a.op == spec.OpMetadata:
		if uid, _ := hostfs.Owner(a.before); uid != os.Geteuid() && err == unix.EACCES {
			return unix.EPERM
		}
	case err == unix.EACCES:
		return unix.EACCES
	}
	return 0
}

// crossesHostMounts reports whether a rename or link would give EXDEV on the host too.
func (h *Writes) crossesHostMounts(attempts []*attempt) bool {
	if len(attempts) < 2 || h.Level == spec.Full || h.Level == spec.None {
		return true
	}
	return h.HostMount(attempts[0].path) != h.HostMount(attempts[1].path)
}
