package files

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
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides, where there is a Shadow, which file a call uses, and takes over what the call is about to change.
// It lets a change through only if the host would.

// Copies leads a call to the copy of a file, and makes that copy when the call is about to change the file.
type Copies struct{ *env.Env }

// NewCopies returns the one for a run. The copies themselves are the workspace's.
func NewCopies(e *env.Env) *Copies { return &Copies{e} }

// UseShadow sets the file of each target that has a copy, or needs one. It may settle the call, or set its Denial.
func (h *Copies) UseShadow(c *tracee.Call, targets []tracee.Target) {
	first, second := c.Uses()
	how := []tracee.Use{first, second}
	for i := range targets {
		to := &targets[i]
		if to.Asked == "" && lacksPath(c) {
			c.Settle(unix.ENOENT)
			return
		}
		if to.Asked == "" || to.File != "" {
			to.Asked = ""
			continue
		}
		w := h.walkShadow(c.Task, to.Path, to.Follow)
		if c.Number() == unix.SYS_INOTIFY_ADD_WATCH && !h.Shadow.Has(w.path) {
			h.NoteDoubt("a watch for the script's own changes", w.path)
		}
		if !w.shadowed && !h.Shadow.Merged(w.path) && (how[i] <= tracee.Lists || !h.mayTakeOver(w.path)) {
			continue
		}
		if w.errno != 0 {
			if i > 0 { // The kernel finds the first path's folder first.
				w.errno = cmp.Or(h.searchError(filepath.Dir(targets[0].Path)), w.errno)
			}
			c.Settle(w.errno)
			return
		}
		if limitsResolution(c) {
			// Those limits would apply to the path of the copy. A program that has openat2 refused falls back on
			// openat.
			c.Settle(unix.ENOSYS)
			h.NoteDoubt("openat2", w.path)
			return
		}
		if c.Action == syscalls.Look && c.Status != 0 && h.Shadow.Merged(w.path) {
			hideLinkCount(c)
		}
		to.Path, to.File, to.Dotted = w.path, w.path, w.dotted
	}
	if len(targets) == 2 && h.crossesMounts(c, targets[0], targets[1]) {
		c.Settle(unix.EXDEV)
		return
	}
	for i := range targets {
		if to := &targets[i]; to.File != "" && to.Asked != "" && !c.Settled && h.NeedBuffer(c) {
			to.File = h.shadowFile(c, to.Path, how[i])
			if to.Dotted {
				to.File += "/." // No folder can be made, removed or renamed by such a name.
			}
		}
	}
}

// crossesMounts reports whether the host would refuse a link or a rename, which the mirror, being one mount, would not.
func (h *Copies) crossesMounts(c *tracee.Call, from, to tracee.Target) bool {
	if from.Asked == "" {
		// It is named by its descriptor alone.
		named, ok := c.Named(c.File)
		if !ok || c.Action != syscalls.Link || c.Args[c.Flags]&unix.AT_EMPTY_PATH == 0 {
			return false
		}
		from.Path = named
	} else if from.File == "" {
		from.Path = h.walkShadow(c.Task, from.Path, from.Follow).path
	}
	return to.Asked != "" && h.HostMount(from.Path) != h.HostMount(to.Path)
}

func (h *Copies) mayTakeOver(path string) bool {
	return !rootfs.KernelPath(path) && !h.Space.Isolated(path) && path != "/"
}

// shadowFile returns the file to use for a path, after taking it over if that is called for.
func (h *Copies) shadowFile(c *tracee.Call, path string, how tracee.Use) string {
	shadow, standIn := h.Shadow, h.At.Mirror+path
	info, _ := os.Lstat(shadow.Find(path))
	if info != nil && c.CreatesOnlyIfMissing() {
		how = tracee.Lists
	}
	if how > tracee.Lists && h.mayTakeOver(path) && c.Denial == 0 {
		c.Denial = h.hostDenies(c, path, info, how)
		if c.Denial == 0 && h.takeOver(c, path, info, how) {
			if how == tracee.Removes || how == tracee.TakesName {
				shadow.Forget(path)
			}
			return standIn
		}
	}
	switch {
	case shadow.Has(path), how == tracee.Enters && shadow.Rights(path) == standIn:
		return standIn
	case !shadow.Merged(path) || how > tracee.Lists || path == "/proc":
		return path
	case how == tracee.Enters && (c.Action != syscalls.ChangeFolder || !hostfs.Within(path, "/proc")):
		return path // A working folder in the real /proc would lose the name by which it was given.
	case how == tracee.Lists:
		var err error
		env.Unconfined(func() { _, err = shadow.Fill(path) })
		if err != nil {
			if errors.Is(err, rootfs.ErrTooLargeToCopy) {
				h.NoteObstacle(spec.ObstacleOtherAnswer, "a listing", path)
			}
			return path
		}
	}
	return standIn
}

// hostDenies returns the error with which the host's permissions would refuse a change. A copy's own cannot say,
// since it may belong to this account when the original does not.
func (h *Copies) hostDenies(c *tracee.Call, path string, info fs.FileInfo, how tracee.Use) syscall.Errno {
	denies := func(path string, rights uint32) syscall.Errno {
		if errno := env.ErrnoOf(unix.Access(h.Shadow.Rights(path), rights)); errno == unix.EACCES ||
			errno == unix.EROFS ||
			errno == unix.EPERM {
			return errno
		}
		return 0
	}
	isOwn := func(path string) bool {
		var stat unix.Stat_t
		return os.Geteuid() == 0 || unix.Lstat(h.Shadow.Find(path), &stat) == nil && int(stat.Uid) == os.Geteuid() &&
			!(h.Shadow.Has(path) && h.Shadow.Foreign(path))
	}
	dir := filepath.Dir(path)
	switch {
	case info == nil && !mayCreate(c, how), info != nil && how == tracee.Creates:
		return 0 // The kernel's own error is the right one.
	case info != nil && (how == tracee.Writes || how == tracee.Replaces):
		return denies(path, unix.W_OK)
	case how == tracee.Marks:
		if errno := denies(path, unix.W_OK); errno == unix.EROFS {
			return errno
		} else if !isOwn(path) && (errno != 0 || !c.Times && c.Action != syscalls.Link) {
			return unix.EPERM
		}
		return 0
	}
	if errno := h.searchError(dir); errno == unix.ENOTDIR {
		return 0
	} else if errno := denies(dir, unix.W_OK|unix.X_OK); errno != 0 {
		return errno
	}
	if folder, err := os.Stat(h.Shadow.Rights(dir)); err == nil && info != nil && folder.Mode()&fs.ModeSticky != 0 &&
		!isOwn(path) && !isOwn(dir) {
		return unix.EPERM
	}
	return 0
}

func mayCreate(c *tracee.Call, how tracee.Use) bool {
	return how == tracee.Creates || how == tracee.TakesName || c.IsOpen() && c.OpenFlags()&unix.O_CREAT != 0
}

// takeOver reports whether the call is to use the mirror. If not, the host's file gives the right error, or else
// Landlock denies the change.
func (h *Copies) takeOver(c *tracee.Call, path string, info fs.FileInfo, how tracee.Use) (taken bool) {
	shadow := h.Shadow
	if shadow.Has(path) {
		return true
	}
	parent, err := os.Stat(filepath.Dir(path))
	dropsContent := how == tracee.Removes || how == tracee.TakesName || how == tracee.Replaces
	switch {
	case err != nil || !parent.IsDir(), info == nil && !mayCreate(c, how), info != nil && how == tracee.Creates:
		return false
	case info != nil && hostfs.Special(info.Mode()) && how != tracee.Removes && how != tracee.TakesName:
		return false
	case info != nil && slices.Contains(h.Layout.Mounts, path) && how >= tracee.Removes && how != tracee.Marks:
		c.Denial = unix.EBUSY
		return false
	}
	env.Unconfined(func() {
		switch {
		case info == nil || !info.IsDir():
			err = shadow.TakeOver(path, !dropsContent)
		case how == tracee.Removes || how == tracee.TakesName:
			// If it is not empty, its stand-in is not either, and gives that error.
			if empty, failed := shadow.Fill(path); empty {
				err = shadow.TakeOver(path, true)
			} else {
				err = failed
			}
		case how == tracee.Moves:
			err = shadow.TakeOver(path, true)
		case how == tracee.Marks && c.Action == syscalls.Metadata && !c.Times:
			err = shadow.TakeRights(path)
		default:
			err = shadow.Merge(path)
		}
	})
	if err != nil {
		c.Denial, c.DeniedBySandbox = unix.EACCES, true
		if errors.Is(err, rootfs.ErrTooLargeToCopy) ||
			errors.Is(err, unix.ENOSPC) {
			c.Denial = unix.ENOSPC
		}
		return false
	}
	if info != nil && (info.IsDir() && how == tracee.Moves ||
		!info.IsDir() && (how == tracee.Writes || how == tracee.Replaces)) {
		h.noteStaleFD(path)
	}
	if info != nil && !info.IsDir() && dropsContent {
		c.Later(func(c *tracee.Call) {
			if c.Errno() != 0 {
				env.Unconfined(func() { shadow.GiveBack(path) })
			}
		})
	}
	return true
}

// RedirectSocket returns the file that a call on a Unix socket uses, and whether the call goes on. If the address
// is not empty, the call must be given that in place of its own.
func (h *Copies) RedirectSocket(c *tracee.Call, named string) (file, address string, goesOn bool) {
	how := tracee.Reads
	if c.Action == syscalls.Bind {
		how = tracee.Creates
	}
	w := h.walkShadow(c.Task, h.Logical(named), how == tracee.Reads)
	path := w.path
	if !w.shadowed && how == tracee.Reads || h.Space.Isolated(path) {
		return path, "", true
	}
	if w.errno != 0 {
		c.Settle(w.errno)
		return "", "", false
	}
	if !h.NeedBuffer(c) {
		return "", "", false
	}
	file = h.shadowFile(c, path, how)
	if c.Denial != 0 {
		c.Refuse(c.Denial)
		return file, "", true
	}
	// The mirror's own path may be too long for an address, so the folder is reached through a short link.
	link := fmt.Sprintf("%s/%x", h.At.Scratch, crc32.ChecksumIEEE([]byte(filepath.Dir(file))))
	env.Unconfined(func() { os.Symlink(filepath.Dir(file), link) })
	return file, link + "/" + filepath.Base(file), true
}

// noteStaleFD records that an open descriptor, or a working folder, still points to the original after a copy.
func (h *Copies) noteStaleFD(path string) {
	for tid := range h.Tasks.Live {
		links, _ := filepath.Glob(fmt.Sprintf("%s/%d/fd/*", h.At.Proc, tid))
		for _, link := range append(links, fmt.Sprintf("%s/%d/cwd", h.At.Proc, tid)) {
			if target, _ := os.Readlink(link); hostfs.Within(target, path) {
				h.NoteStaleDescriptor(path)
				return
			}
		}
	}
}

// OnGetFolder has getcwd give the name by which the command knows its folder.
func (h *Copies) OnGetFolder(c *tracee.Call) {
	folder, ok := c.Absolute(unix.AT_FDCWD, "")
	switch known := h.Logical(folder); {
	case ok && h.Shadow != nil && h.Shadow.Has(folder) && h.searchError(folder) == unix.ENOENT:
		c.Refuse(unix.ENOENT) // The task is in the host's folder, which the command has removed.
	case !ok || !h.Guards() || known == folder:
	case uint64(len(known)) >= c.Args[2]:
		c.Refuse(unix.ERANGE)
	default:
		c.AnswerText(1, append([]byte(known), 0))
	}
}
