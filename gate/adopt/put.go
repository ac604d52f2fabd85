package adopt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// This file replaces the destination atomically.
//
// The kernel can replace a file only by renaming another, so the new one needs
// a name, with its final mode, for a moment. That name is never in the folder
// that a scheduler reads: it is in a stage, a private folder on the same mount.
const (
	stageName  = ".gate-stage~" // run-parts, cron and shell globs all pass over such a name
	stagedName = "new"
)

// put replaces the destination atomically. If next is nil it removes the file.
func (d *destination) put(next *heldFile) error {
	// This is checked first, so that the error names the real cause and not a later symptom.
	if err := unix.Faccessat(int(d.folder.Fd()), ".", unix.W_OK, 0); err == unix.EACCES {
		return err
	}
	if next == nil {
		if err := d.untouched(); err != nil {
			return err
		}
		return unix.Unlinkat(int(d.folder.Fd()), filepath.Base(d.path), 0)
	}
	// A first install is made in its own folder, to inherit that folder's group and ACL.
	if state, err := os.Open(d.state.dir); err == nil {
		defer state.Close()
		if d.old != nil && sameDevice(state, d.old.info) {
			// One device may still be two mounts.
			if err := d.putThrough(state, next); !errors.Is(err, unix.EXDEV) {
				return err
			}
		}
	}
	return d.putThrough(d.folder, next)
}

func sameDevice(folder *os.File, file os.FileInfo) bool {
	info, err := folder.Stat()
	return err == nil && unixStat(info).Dev == unixStat(file).Dev
}

// putThrough installs the file by way of a staging folder in parent, which it makes as late as it can.
func (d *destination) putThrough(parent *os.File, next *heldFile) error {
	folder, name := int(d.folder.Fd()), filepath.Base(d.path)
	file := openNameless(folder, 0o600)
	if file != nil {
		defer file.Close()
		if err := d.fill(file, next); err != nil {
			return err
		}
		if d.old == nil {
			if err := linkNameless(file, folder, name); err != unix.EEXIST {
				return err
			}
		}
	}
	stage, err := makeStage(int(parent.Fd()))
	if err != nil {
		return err
	}
	defer unix.Close(stage)
	if file != nil {
		err = linkNameless(file, stage, stagedName)
	} else {
		err = d.fillNamed(stage, next)
	}
	if err == nil {
		err = d.untouched()
	}
	if err != nil {
		return err
	}
	return unix.Renameat(stage, stagedName, folder, name)
}

func (d *destination) fillNamed(stage int, next *heldFile) error {
	fd, err := unix.Openat(stage, stagedName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), d.path)
	defer file.Close()
	return d.fill(file, next)
}

// fill writes the staged file. It sets the mode last, since a change of owner or ACL can alter it.
func (d *destination) fill(file *os.File, next *heldFile) error {
	if _, err := file.Write(next.data); err != nil {
		return err
	}
	if d.old != nil {
		if err := d.copyOwner(file); err != nil {
			return err
		}
		if err := copyAttributes(d.path, int(file.Fd())); err != nil {
			return err
		}
	}
	mode := d.modeFor(next)
	if err := unix.Fchmod(int(file.Fd()), mode); err != nil {
		return err
	}
	// The kernel drops setgid, with no error, for an account outside the group.
	if info, err := file.Stat(); err == nil && d.old != nil && chmodBits(info) != mode {
		return advisedError(fmt.Sprintf("its mode %04o cannot be kept; use root, or an account in its group", mode))
	}
	if err := d.outdate(file); err != nil {
		return err
	}
	return file.Sync()
}

// outdate dates the staged file a second after the old one, if that was written a moment ago. Python would otherwise
// take the old file's cached bytecode for a new source of the same size.
func (d *destination) outdate(file *os.File) error {
	info, err := file.Stat()
	if err != nil || d.old == nil {
		return err
	}
	const recent = 60 // seconds; several changes in a row each add one
	if ahead := d.old.info.ModTime().Unix() - info.ModTime().Unix(); ahead < 0 || ahead > recent {
		return nil
	}
	later := unix.NsecToTimeval(d.old.info.ModTime().Add(time.Second).UnixNano())
	return unix.Futimes(int(file.Fd()), []unix.Timeval{later, later})
}

func (d *destination) copyOwner(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	want, got := unixStat(d.old.info), unixStat(info)
	if want.Uid == got.Uid && want.Gid == got.Gid {
		return nil
	}
	if err = file.Chown(int(want.Uid), int(want.Gid)); errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) {
		return cannotKeepOwner(want.Uid, want.Gid)
	}
	return err
}

func cannotKeepOwner(user, group uint32) error {
	return advisedError(fmt.Sprintf("its owner %d:%d cannot be kept; use root, or that account if it is in that group", user, group))
}

const errStageTaken advisedError = stageName +
	" is in the way, in its folder or the state folder; remove that, and try again"

func makeStage(parent int) (int, error) {
	if err := unix.Mkdirat(parent, stageName, 0o700); err == unix.EEXIST {
		return -1, errStageTaken
	} else if err != nil {
		return -1, err
	}
	return openStage(parent)
}

// openStage opens the staging folder. It rejects one that another account owns, since that account could swap the
// staged file.
func openStage(parent int) (int, error) {
	stage, err := unix.Openat(parent, stageName, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(stage, &stat); err == nil && int(stat.Uid) != os.Geteuid() {
		err = advisedError(
			stageName + " in its folder belongs to another account; remove that, and adopt as the folder's owner")
	}
	if err != nil {
		unix.Close(stage)
		return -1, err
	}
	return stage, nil
}

// removeStages removes leftover staging folders. The lock must be held. If one cannot be removed, makeStage reports it.
func (d *destination) removeStages() {
	removeStage(int(d.folder.Fd()))
	if state, err := os.Open(d.state.dir); err == nil {
		removeStage(int(state.Fd()))
		state.Close()
	}
}

func removeStage(parent int) {
	stage, err := unix.Openat(parent, stageName, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	unix.Unlinkat(stage, stagedName, 0)
	unix.Close(stage)
	unix.Unlinkat(parent, stageName, unix.AT_REMOVEDIR)
}
