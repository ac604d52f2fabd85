package adopt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/files"
)

// destination is a file in production, with its folder locked and its history read.
type destination struct {
	path   string // absolute, with no link in it
	folder *os.File
	old    *heldFile // nil if there is no file yet
	state  *stateFolder
	due    dueFiles
	notes  []string // warnings about the state in which it was found
}

// openDestination locks a destination and reads its history. Unless this is a dry run, it also cleans up after a gate
// that was killed.
func openDestination(ctx context.Context, site Site) (_ *destination, err error) {
	// Stat, unlike reading the links ourselves, obeys fs.protected_symlinks.
	info, err := os.Stat(site.Dest)
	if err == nil && info.IsDir() || strings.HasSuffix(site.Dest, "/") {
		return nil, fmt.Errorf("%s is a folder; name the file in it", site.Dest)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot reach %s: %w; %s", site.Dest, files.Cause(err), writeAdvice(err))
	}
	d := &destination{}
	if d.path, err = files.FollowLinks(site.Dest); err != nil {
		return nil, err
	}
	if d.folder, err = os.OpenFile(filepath.Dir(d.path), os.O_RDONLY|unix.O_DIRECTORY, 0); err != nil {
		return nil, fmt.Errorf("cannot open the folder %s: %w; %s", filepath.Dir(d.path), files.Cause(err),
			writeAdvice(err))
	}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	if err := d.lock(ctx, site.Waiting); err != nil {
		return nil, err
	}
	if d.old, err = holdFile(d.path, unix.O_NOFOLLOW); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot keep a copy of %s: %w; name a script that this account can read", d.path,
			files.Cause(err))
	}
	if d.state, err = openStateFolder(site.State, d.path, d.old.content()); err != nil {
		return nil, err
	}
	if unfinished := d.state.unfinished; unfinished != nil {
		if site.DryRun {
			err = d.assumeSet(unfinished)
		} else {
			err = d.completeSet(unfinished, nil)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot finish the last %s, which was cut short: %w", unfinished.Last.Command, err)
		}
		if d.old, err = d.due.hold(d.path); err != nil && !isMissing(err) {
			return nil, d.cannotChange(err)
		}
		d.notes = []string{fmt.Sprintf("the last %s of it and its modules was cut short, and is finished first",
			unfinished.Last.Command)}
	}
	if site.DryRun {
		return d, nil
	}
	d.removeStages()
	if d.state.landed != nil {
		err = syncFolder(d.folder)
	}
	if err == nil {
		err = d.state.settle()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot clear up in %s after an interrupted change: %w; %s", d.state.dir,
			files.Cause(err), writeAdvice(err))
	}
	return d, nil
}

func (d *destination) close() { d.folder.Close() }

// lock takes an flock on the folder itself. That needs no lock file, works across state folders and accounts, and ends
// with the process.
func (d *destination) lock(ctx context.Context, waiting func(folder string)) error {
	const timeout = time.Minute
	giveUp := time.After(timeout)
	for {
		err := unix.Flock(int(d.folder.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return nil
		} else if err != unix.EWOULDBLOCK && err != unix.EINTR {
			return fmt.Errorf("cannot lock %s: %w; adopt onto a file system that has flock", d.folder.Name(), err)
		}
		if waiting != nil {
			waiting(d.folder.Name())
			waiting = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return fmt.Errorf(
				"another process has held the lock on %s for a minute; find it with `lslocks`, and try again",
				d.folder.Name())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// describe returns the change that installing next would make. A nil file means removal.
func (d *destination) describe(next *heldFile) *Replacement {
	change := &Replacement{Path: d.path, Old: d.old.content(), New: next.content(), Mode: d.modeFor(next)}
	if change.Unchanged() {
		return change
	}
	change.Binary = bytes.Contains(d.old.bytes(), []byte{0}) ||
		bytes.Contains(next.bytes(), []byte{0})
	if !change.Binary {
		change.Added, change.Removed = countChangedLines(d.old.bytes(), next.bytes())
	}
	if d.old != nil && unixStat(d.old.info).Nlink > 1 {
		change.Warnings = append(change.Warnings, fmt.Sprintf(
			"it has %d hard links, and the others keep the old bytes; make them symbolic links if they should follow",
			unixStat(d.old.info).Nlink,
		))
	}
	return change
}

// modeFor gives a first install the script's own mode, but lets no other account write it.
func (d *destination) modeFor(next *heldFile) uint32 {
	switch {
	case d.old != nil:
		return d.old.mode
	case next != nil:
		return next.mode & 0o755
	}
	return 0
}

// transact installs next, or removes the file if that is nil. Everything that needs space in the state folder is
// written and synced first. The later steps are only renames, which the next command can finish.
func (d *destination) transact(ctx context.Context, next *heldFile, history *adoptionHistory,
	records map[string][]byte) error {
	if err := d.prepare(history, records); err != nil {
		return err
	}
	err := ctx.Err()
	if err == nil {
		err = d.put(next)
	}
	d.removeStages()
	// A network file system can report failure for a rename that it made.
	if err != nil && !d.holds(next) {
		d.state.abandon(records)
		return fmt.Errorf("%w\nthe gate left it as it was", d.cannotChange(err))
	}
	return d.land(history)
}

func (d *destination) prepare(history *adoptionHistory, records map[string][]byte) error {
	if err := d.state.prepare(history, records); err != nil {
		d.state.abandon(records)
		return d.cannotPrepare(err)
	}
	return nil
}

func (d *destination) cannotPrepare(err error) error {
	return fmt.Errorf("cannot write in the state folder %s: %w; %s, or name another with --state\n%s is unchanged",
		d.state.dir, files.Cause(err), writeAdvice(err), d.path)
}

// confirm notes that a file which was edited since the gate changed it has passed as it is, so that the next adoption
// does not take it for work that would be lost.
func (d *destination) confirm(dryRun bool) error {
	last := d.state.lastStep()
	if last == nil || d.state.accountsFor(last, d.old.SHA256) {
		return nil
	}
	var err error
	if dryRun {
		err = unix.Access(d.state.dir, unix.W_OK)
	} else {
		err = d.state.write(last.file(confirmedSuffix), []byte(d.old.SHA256))
	}
	if err != nil {
		return d.cannotPrepare(err)
	}
	return nil
}

func (d *destination) cannotChange(err error) error {
	if _, advised := errors.AsType[advisedError](err); !advised {
		err = fmt.Errorf("%w; %s", files.Cause(err), writeAdvice(err))
	}
	return fmt.Errorf("cannot change %s: %w", d.path, err)
}

// land makes a change durable, and its pending history the real one.
func (d *destination) land(history *adoptionHistory) error {
	d.state.landed = history
	err := syncFolder(d.folder)
	if err == nil {
		err = d.state.settle()
	}
	if err == nil {
		return nil
	}
	advice := writeAdvice(err)
	if d.state.landed != nil {
		advice += ", then run the same command to finish"
	}
	return fmt.Errorf("%s was changed, but that may not be on the disk yet: %w; %s", d.path, files.Cause(err), advice)
}

func (d *destination) holds(want *heldFile) bool {
	now, err := holdFile(d.path, unix.O_NOFOLLOW)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && now.content().digest() == want.content().digest()
}

// untouched returns an error if a process that does not take the lock has changed the file. Its bytes would otherwise
// be lost with no copy.
func (d *destination) untouched() error {
	now, err := os.Lstat(d.path)
	if d.old == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if d.old != nil && err == nil {
		then := d.old.info
		if os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime()) &&
			then.Mode() == now.Mode() {
			return nil
		}
	}
	return advisedError("another process changed it meanwhile; look at it, and try again")
}

// advisedError is an error whose message already says what to do next.
type advisedError string

func (e advisedError) Error() string { return string(e) }

func writeAdvice(err error) string {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case unix.ENOSPC, unix.EDQUOT:
		return "free some space"
	case unix.EACCES:
		return "use an account that may write there"
	case unix.EPERM:
		return "use the owner's account, and see that `lsattr` shows no i or a"
	case unix.EROFS:
		return "mount it for writing"
	case unix.EBUSY:
		return "a file that is a mount point cannot be replaced, so mount its folder"
	case unix.ENOENT:
		return "make the folder first"
	case unix.ENOTDIR, unix.ELOOP, unix.ENAMETOOLONG:
		return "check the path"
	}
	return "check the file system"
}

// syncFolder syncs a folder, unless its file system does not support that.
func syncFolder(folder *os.File) error {
	if err := folder.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
