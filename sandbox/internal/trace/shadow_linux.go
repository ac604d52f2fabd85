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

// use is what a call does with a path.
type use int

const (
	reads    use = iota
	enters       // chdir and access, for which a merged folder must still be the host's
	lists        // it opens a folder
	creates      // it fails if anything is there
	writes       // it keeps the content
	replaces     // it drops the content, or makes a new file
	removes
	moves
	takesName // it is the target of a rename
	marks     // it changes the metadata
)

func (c *call) uses() (first, second use) {
	switch c.action {
	case actOpen, actOpenHow, actCreat:
		switch flags := c.openFlags(); {
		case flags&unix.O_PATH != 0:
			return reads, reads
		case flags&unix.O_TMPFILE == unix.O_TMPFILE:
			return writes, reads
		case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
			return creates, reads
		case flags&unix.O_TRUNC != 0:
			return replaces, reads
		case flags&writingOpenFlags != 0:
			return writes, reads
		}
		return lists, reads
	case actMakeFolder, actMakeNode:
		return creates, reads
	case actRemove:
		return removes, reads
	case actTruncate:
		return writes, reads
	case actMetadata:
		return marks, reads
	case actLink:
		return marks, creates
	case actRename:
		if c.args[c.flags]&unix.RENAME_EXCHANGE != 0 {
			return moves, moves
		}
		return moves, takesName
	case actChangeFolder:
		return enters, reads
	}
	if c.rights != 0 {
		return enters, reads
	}
	return reads, reads
}

func (t *tracer) useShadow(c *call, targets []target) {
	first, second := c.uses()
	use := []use{first, second}
	for i := range targets {
		to := &targets[i]
		if to.asked == "" && c.lacksPath() {
			c.settle(unix.ENOENT)
			return
		}
		if to.asked == "" || to.file != "" {
			to.asked = ""
			continue
		}
		w := t.walkShadow(c.tid, to.path, to.follow)
		if c.number() == unix.SYS_INOTIFY_ADD_WATCH && !t.shadow.Has(w.path) {
			t.doubt("a watch for the script's own changes", w.path)
		}
		if !w.shadowed && !t.shadow.Merged(w.path) && (use[i] <= lists || !t.mayTakeOver(w.path)) {
			continue
		}
		if w.errno != 0 {
			if i > 0 { // The kernel finds the first path's folder first.
				w.errno = cmp.Or(t.searchError(filepath.Dir(targets[0].path)), w.errno)
			}
			c.settle(w.errno)
			return
		}
		if c.limitsResolution() {
			// Those limits would apply to the path of the copy. A program that has openat2 refused falls back on openat.
			c.settle(unix.ENOSYS)
			t.doubt("openat2", w.path)
			return
		}
		if c.action == actLook && c.status != 0 && t.shadow.Merged(w.path) {
			c.hideLinkCount()
		}
		to.path, to.file, to.dotted = w.path, w.path, w.dotted
	}
	if len(targets) == 2 && t.crossesMounts(c, targets[0], targets[1]) {
		c.settle(unix.EXDEV)
		return
	}
	for i := range targets {
		if to := &targets[i]; to.file != "" && to.asked != "" && !c.settled && t.needBuffer(c) {
			to.file = t.shadowFile(c, to.path, use[i])
			if to.dotted {
				to.file += "/." // No folder can be made, removed or renamed by such a name.
			}
		}
	}
}

// crossesMounts reports whether the host would refuse a link or a rename, which the mirror, being one mount, would not.
func (t *tracer) crossesMounts(c *call, from, to target) bool {
	if from.asked == "" {
		// It is named by its descriptor alone.
		named, ok := t.named(c, c.file)
		if !ok || c.action != actLink || c.args[c.flags]&unix.AT_EMPTY_PATH == 0 {
			return false
		}
		from.path = named
	} else if from.file == "" {
		from.path = t.walkShadow(c.tid, from.path, from.follow).path
	}
	return to.asked != "" && t.hostMount(from.path) != t.hostMount(to.path)
}

func (t *tracer) mayTakeOver(path string) bool {
	return !rootfs.KernelPath(path) && !t.space.Isolated(path) && path != "/"
}

// shadowFile returns the file to use for a path, after taking it over if that is called for.
func (t *tracer) shadowFile(c *call, path string, how use) string {
	shadow, standIn := t.shadow, t.at.Mirror+path
	info, _ := os.Lstat(shadow.Find(path))
	if info != nil && c.createsOnlyIfMissing() {
		how = lists
	}
	if how > lists && t.mayTakeOver(path) && c.denial == 0 {
		if c.denial = t.hostDenies(c, path, info, how); c.denial == 0 && t.takeOver(c, path, info, how) {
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
		if unconfined(func() { _, err = shadow.Fill(path) }); err != nil {
			if errors.Is(err, rootfs.ErrTooLargeToCopy) {
				t.hinder(model.ObstacleOtherAnswer, "a listing", path)
			}
			return path
		}
	}
	return standIn
}

// hostDenies returns the error with which the host's permissions would refuse a change. A copy's own cannot say,
// since it may belong to this account when the original does not.
func (t *tracer) hostDenies(c *call, path string, info fs.FileInfo, how use) syscall.Errno {
	denies := func(path string, rights uint32) syscall.Errno {
		if errno := errnoOf(unix.Access(t.shadow.Rights(path), rights)); errno == unix.EACCES || errno == unix.EROFS ||
			errno == unix.EPERM {
			return errno
		}
		return 0
	}
	isOwn := func(path string) bool {
		var stat unix.Stat_t
		return os.Geteuid() == 0 || unix.Lstat(t.shadow.Find(path), &stat) == nil && int(stat.Uid) == os.Geteuid() &&
			!(t.shadow.Has(path) && t.shadow.Foreign(path))
	}
	dir := filepath.Dir(path)
	switch {
	case info == nil && !c.mayCreate(how), info != nil && how == creates:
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
	if errno := t.searchError(dir); errno == unix.ENOTDIR {
		return 0
	} else if errno := denies(dir, unix.W_OK|unix.X_OK); errno != 0 {
		return errno
	}
	if folder, err := os.Stat(t.shadow.Rights(dir)); err == nil && info != nil && folder.Mode()&fs.ModeSticky != 0 &&
		!isOwn(path) && !isOwn(dir) {
		return unix.EPERM
	}
	return 0
}

func (c *call) mayCreate(how use) bool {
	return how == creates || how == takesName || c.isOpen() && c.openFlags()&unix.O_CREAT != 0
}

// takeOver reports whether the call is to use the mirror. If not, the host's file gives the right error, or else
// Landlock denies the change.
func (t *tracer) takeOver(c *call, path string, info fs.FileInfo, how use) (taken bool) {
	shadow := t.shadow
	if shadow.Has(path) {
		return true
	}
	parent, err := os.Stat(filepath.Dir(path))
	dropsContent := how == removes || how == takesName || how == replaces
	switch {
	case err != nil || !parent.IsDir(), info == nil && !c.mayCreate(how), info != nil && how == creates:
		return false
	case info != nil && hostfs.Special(info.Mode()) && how != removes && how != takesName:
		return false
	case info != nil && slices.Contains(t.layout.Mounts, path) && how >= removes && how != marks:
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
		if c.denial, c.deniedBySandbox = unix.EACCES, true; errors.Is(err, rootfs.ErrTooLargeToCopy) ||
			errors.Is(err, unix.ENOSPC) {
			c.denial = unix.ENOSPC
		}
		return false
	}
	if info != nil && (info.IsDir() && how == moves || !info.IsDir() && (how == writes || how == replaces)) {
		t.doubtOpenFile(path)
	}
	if info != nil && !info.IsDir() && dropsContent {
		c.later(func(c *call) {
			if c.errno() != 0 {
				unconfined(func() { shadow.GiveBack(path) })
			}
		})
	}
	return true
}

// redirectSocket returns the file that a call on a Unix socket uses, and whether the call goes on.
func (t *tracer) redirectSocket(c *call, named string) (file string, goesOn bool) {
	how := reads
	if c.action == actBind {
		how = creates
	}
	w := t.walkShadow(c.tid, t.logical(named), how == reads)
	path := w.path
	if !w.shadowed && how == reads || t.space.Isolated(path) {
		return path, true
	}
	if w.errno != 0 {
		c.settle(w.errno)
		return "", false
	}
	if !t.needBuffer(c) {
		return "", false
	}
	if file = t.shadowFile(c, path, how); c.denial != 0 {
		c.refuse(c.denial)
		return file, true
	}
	// The mirror's own path may be too long for an address, so the folder is reached through a short link.
	link := fmt.Sprintf("%s/%x", t.at.Scratch, crc32.ChecksumIEEE([]byte(filepath.Dir(file))))
	unconfined(func() { os.Symlink(filepath.Dir(file), link) })
	return file, t.setSocketName(c, link+"/"+filepath.Base(file))
}

// renameAcrossFolders does the rename that the first version of Landlock, in Linux 5.13 to 5.18, always refuses.
func (t *tracer) renameAcrossFolders(c *call, from, to string) {
	if t.level != model.Landlock || c.args[c.flags] != 0 || !t.space.Isolated(from) || !t.space.Isolated(to) {
		return
	}
	move := os.Link
	if c.action == actRename {
		move = unix.Rename
	}
	// This comes first, so that the steps that follow see its result.
	c.afterwards = slices.Insert(c.afterwards, 0, func(c *call) {
		if c.errno() == unix.EXDEV {
			var err error
			unconfined(func() { err = move(from, to) })
			c.setResult(c.tid, -int64(errnoOf(err)))
		}
	})
}
