package trace

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file decides, where there is a Shadow, which file a call uses, and takes over what the call is about to change.
// It lets a change through only if the host would.

// copyHandler leads a call to the copy of a file, and makes that copy when the call is about to change the file.
type copyHandler struct{ *environment }

// newCopyHandler returns the one for a run. The copies themselves are the workspace's.
func newCopyHandler(e *environment) *copyHandler { return &copyHandler{e} }

func (h *copyHandler) useShadow(c *call, targets []target) {
	first, second := c.uses()
	how := []use{first, second}
	for i := range targets {
		to := &targets[i]
		if to.asked == "" && lacksPath(c) {
			c.settle(unix.ENOENT)
			return
		}
		if to.asked == "" || to.file != "" {
			to.asked = ""
			continue
		}
		w := h.walkShadow(c.task, to.path, to.follow)
		if c.Number() == unix.SYS_INOTIFY_ADD_WATCH && !h.shadow.Has(w.path) {
			h.doubt("a watch for the script's own changes", w.path)
		}
		if !w.shadowed && !h.shadow.Merged(w.path) && (how[i] <= lists || !h.mayTakeOver(w.path)) {
			continue
		}
		if w.errno != 0 {
			if i > 0 { // The kernel finds the first path's folder first.
				w.errno = cmp.Or(h.searchError(filepath.Dir(targets[0].path)), w.errno)
			}
			c.settle(w.errno)
			return
		}
		if limitsResolution(c) {
			// Those limits would apply to the path of the copy. A program that has openat2 refused falls back on openat.
			c.settle(unix.ENOSYS)
			h.doubt("openat2", w.path)
			return
		}
		if c.action == actLook && c.status != 0 && h.shadow.Merged(w.path) {
			hideLinkCount(c)
		}
		to.path, to.file, to.dotted = w.path, w.path, w.dotted
	}
	if len(targets) == 2 && h.crossesMounts(c, targets[0], targets[1]) {
		c.settle(unix.EXDEV)
		return
	}
	for i := range targets {
		if to := &targets[i]; to.file != "" && to.asked != "" && !c.settled && h.needBuffer(c) {
			to.file = h.shadowFile(c, to.path, how[i])
			if to.dotted {
				to.file += "/." // No folder can be made, removed or renamed by such a name.
			}
		}
	}
}

// crossesMounts reports whether the host would refuse a link or a rename, which the mirror, being one mount, would not.
func (h *copyHandler) crossesMounts(c *call, from, to target) bool {
	if from.asked == "" {
		// It is named by its descriptor alone.
		named, ok := c.named(c.file)
		if !ok || c.action != actLink || c.args[c.flags]&unix.AT_EMPTY_PATH == 0 {
			return false
		}
		from.path = named
	} else if from.file == "" {
		from.path = h.walkShadow(c.task, from.path, from.follow).path
	}
	return to.asked != "" && h.hostMount(from.path) != h.hostMount(to.path)
}

func (h *copyHandler) mayTakeOver(path string) bool {
	return !rootfs.KernelPath(path) && !h.space.Isolated(path) && path != "/"
}

// shadowFile returns the file to use for a path, after taking it over if that is called for.
func (h *copyHandler) shadowFile(c *call, path string, how use) string {
	shadow, standIn := h.shadow, h.at.Mirror+path
	info, _ := os.Lstat(shadow.Find(path))
	if info != nil && c.createsOnlyIfMissing() {
		how = lists
	}
	if how > lists && h.mayTakeOver(path) && c.denial == 0 {
		c.denial = h.hostDenies(c, path, info, how)
		if c.denial == 0 && h.takeOver(c, path, info, how) {
			if how == removes || how == takesName {
				shadow.Forget(path)
			}
			return standIn
		}
	}
	switch {
	case shadow.Has(path), how == enters && shadow.Rights(path) == standIn:
		return standIn
	case !shadow.Merged(path) || how > lists || path == "/proc":
		return path
	case how == enters && (c.action != actChangeFolder || !hostfs.Within(path, "/proc")):
		return path // A working folder in the real /proc would lose the name by which it was given.
	case how == lists:
		var err error
		unconfined(func() { _, err = shadow.Fill(path) })
		if err != nil {
			if errors.Is(err, rootfs.ErrTooLargeToCopy) {
				h.hinder(model.ObstacleOtherAnswer, "a listing", path)
			}
			return path
		}
	}
	return standIn
}

// hostDenies returns the error with which the host's permissions would refuse a change. A copy's own cannot say,
// since it may belong to this account when the original does not.
func (h *copyHandler) hostDenies(c *call, path string, info fs.FileInfo, how use) syscall.Errno {
	denies := func(path string, rights uint32) syscall.Errno {
		if errno := errnoOf(unix.Access(h.shadow.Rights(path), rights)); errno == unix.EACCES || errno == unix.EROFS ||
			errno == unix.EPERM {
			return errno
		}
		return 0
	}
	isOwn := func(path string) bool {
		var stat unix.Stat_t
		return os.Geteuid() == 0 || unix.Lstat(h.shadow.Find(path), &stat) == nil && int(stat.Uid) == os.Geteuid() &&
			!(h.shadow.Has(path) && h.shadow.Foreign(path))
	}
	dir := filepath.Dir(path)
	switch {
	case info == nil && !mayCreate(c, how), info != nil && how == creates:
		return 0 // The kernel's own error is the right one.
	case info != nil && (how == writes || how == replaces):
		return denies(path, unix.W_OK)
	case how == marks:
		if errno := denies(path, unix.W_OK); errno == unix.EROFS {
			return errno
		} else if !isOwn(path) && (errno != 0 || !c.times && c.action != actLink) {
			return unix.EPERM
		}
		return 0
	}
	if errno := h.searchError(dir); errno == unix.ENOTDIR {
		return 0
	} else if errno := denies(dir, unix.W_OK|unix.X_OK); errno != 0 {
		return errno
	}
	if folder, err := os.Stat(h.shadow.Rights(dir)); err == nil && info != nil && folder.Mode()&fs.ModeSticky != 0 &&
		!isOwn(path) && !isOwn(dir) {
		return unix.EPERM
	}
	return 0
}

func mayCreate(c *call, how use) bool {
	return how == creates || how == takesName || c.isOpen() && c.openFlags()&unix.O_CREAT != 0
}

// takeOver reports whether the call is to use the mirror. If not, the host's file gives the right error, or else
// Landlock denies the change.
func (h *copyHandler) takeOver(c *call, path string, info fs.FileInfo, how use) (taken bool) {
	shadow := h.shadow
	if shadow.Has(path) {
		return true
	}
	parent, err := os.Stat(filepath.Dir(path))
	dropsContent := how == removes || how == takesName || how == replaces
	switch {
	case err != nil || !parent.IsDir(), info == nil && !mayCreate(c, how), info != nil && how == creates:
		return false
	case info != nil && hostfs.Special(info.Mode()) && how != removes && how != takesName:
		return false
	case info != nil && slices.Contains(h.layout.Mounts, path) && how >= removes && how != marks:
		c.denial = unix.EBUSY
		return false
	}
	unconfined(func() {
		switch {
		case info == nil || !info.IsDir():
			err = shadow.TakeOver(path, !dropsContent)
		case how == removes || how == takesName:
			// If it is not empty, its stand-in is not either, and gives that error.
			if empty, failed := shadow.Fill(path); empty {
				err = shadow.TakeOver(path, true)
			} else {
				err = failed
			}
		case how == moves:
			err = shadow.TakeOver(path, true)
		case how == marks && c.action == actMetadata && !c.times:
			err = shadow.TakeRights(path)
		default:
			err = shadow.Merge(path)
		}
	})
	if err != nil {
		c.denial, c.deniedBySandbox = unix.EACCES, true
		if errors.Is(err, rootfs.ErrTooLargeToCopy) ||
			errors.Is(err, unix.ENOSPC) {
			c.denial = unix.ENOSPC
		}
		return false
	}
	if info != nil && (info.IsDir() && how == moves || !info.IsDir() && (how == writes || how == replaces)) {
		h.doubtOpenFile(path)
	}
	if info != nil && !info.IsDir() && dropsContent {
		c.later(func(c *call) {
			if c.Errno() != 0 {
				unconfined(func() { shadow.GiveBack(path) })
			}
		})
	}
	return true
}

// redirectSocket returns the file that a call on a Unix socket uses, and whether the call goes on. If the address
// is not empty, the call must be given that in place of its own.
func (h *copyHandler) redirectSocket(c *call, named string) (file, address string, goesOn bool) {
	how := reads
	if c.action == actBind {
		how = creates
	}
	w := h.walkShadow(c.task, h.logical(named), how == reads)
	path := w.path
	if !w.shadowed && how == reads || h.space.Isolated(path) {
		return path, "", true
	}
	if w.errno != 0 {
		c.settle(w.errno)
		return "", "", false
	}
	if !h.needBuffer(c) {
		return "", "", false
	}
	file = h.shadowFile(c, path, how)
	if c.denial != 0 {
		c.refuse(c.denial)
		return file, "", true
	}
	// The mirror's own path may be too long for an address, so the folder is reached through a short link.
	link := fmt.Sprintf("%s/%x", h.at.Scratch, crc32.ChecksumIEEE([]byte(filepath.Dir(file))))
	unconfined(func() { os.Symlink(filepath.Dir(file), link) })
	return file, link + "/" + filepath.Base(file), true
}

// doubtOpenFile records that an open descriptor, or a working folder, still points to the original after a copy.
func (h *copyHandler) doubtOpenFile(path string) {
	for tid := range h.tasks.live {
		links, _ := filepath.Glob(fmt.Sprintf("%s/%d/fd/*", h.at.Proc, tid))
		for _, link := range append(links, fmt.Sprintf("%s/%d/cwd", h.at.Proc, tid)) {
			if target, _ := os.Readlink(link); hostfs.Within(target, path) {
				h.doubtDescriptor(path)
				return
			}
		}
	}
}

func (h *copyHandler) onGetFolder(c *call) {
	folder, ok := c.anchor(unix.AT_FDCWD, "")
	switch known := h.logical(folder); {
	case ok && h.shadow != nil && h.shadow.Has(folder) && h.searchError(folder) == unix.ENOENT:
		c.refuse(unix.ENOENT) // The task is in the host's folder, which the command has removed.
	case !ok || !h.guards() || known == folder:
	case uint64(len(known)) >= c.args[2]:
		c.refuse(unix.ERANGE)
	default:
		c.answerText(1, append([]byte(known), 0))
	}
}
