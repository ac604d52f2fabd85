package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file makes a folder that is of use only once another file, its owner, names it. Until then the folder is marked as
// unfinished, and it goes away with this process, however that ends.

const unfinishedMark = ".unfinished"

// cleanUp waits for its input to close, which it does when this process ends. Then it removes the folder, $1, unless the
// owner, $2, has come to name it as $3. It removes the folder above too if $4 says that it was made for this.
const cleanUp = `read -r _
[ -e "$1/` + unfinishedMark + `" ] || exit
if grep -qF -- "$3" "$2"; then rm -f -- "$1/` + unfinishedMark + `"; else rm -rf -- "$1"; fi
[ "$4" = false ] || rmdir -- "${1%/*}"`

// Staging is such a folder. Only its owner's account can open it.
type Staging struct {
	Root    *os.Root
	cleaner *exec.Cmd
	pipe    io.Closer
}

// mention is how an owner names a file in the folder: by the last two parts of the folder's path.
func mention(dir string) string {
	return filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir) + "/"
}

// NewStaging makes the folder, and the one above it if need be.
func NewStaging(dir, owner string) (s *Staging, err error) {
	madeParent := os.Mkdir(filepath.Dir(dir), 0o700) == nil
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make %s: %w", dir, Cause(err))
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
			err = fmt.Errorf("cannot prepare %s: %w", dir, Cause(err))
		}
	}()
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	// The cleaner holds the lock, which tells another process that the folder is still looked after.
	unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	s = &Staging{cleaner: exec.Command("/bin/sh", "-c", cleanUp, "gate", dir, owner, mention(dir), fmt.Sprint(madeParent))}
	s.cleaner.Env, s.cleaner.Dir = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, "/"
	// It has a group of its own, so that the terminal's interrupt does not reach it.
	s.cleaner.ExtraFiles, s.cleaner.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setpgid: true}
	if s.Root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	if s.pipe, err = s.cleaner.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.Root.WriteFile(unfinishedMark, []byte(owner), 0o600); err != nil {
		return nil, err
	}
	return s, s.cleaner.Start()
}

// Empty removes all that has been put in the folder.
func (s *Staging) Empty() error {
	entries, err := fs.ReadDir(s.Root.FS(), ".")
	for _, entry := range entries {
		if entry.Name() != unfinishedMark {
			err = errors.Join(err, s.Root.RemoveAll(entry.Name()))
		}
	}
	return err
}

// Close removes the folder, unless it is to be kept.
func (s *Staging) Close(keep bool) {
	if keep {
		s.Root.Remove(unfinishedMark)
	}
	s.Root.Close()
	s.pipe.Close()
	s.cleaner.Wait()
}

// ClearStaging removes an unfinished folder that nothing looks after any more, as after a power cut. It fails if anything
// else is at that path.
func ClearStaging(dir string) error {
	if lock, err := os.Open(dir); err == nil {
		defer lock.Close()
		const timeout = 2 * time.Second
		for start := time.Now(); unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK; {
			if time.Since(start) > timeout {
				return fmt.Errorf("%s is being written by another recording", dir)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	if owner, err := os.ReadFile(filepath.Join(dir, unfinishedMark)); err == nil {
		if text, _ := os.ReadFile(string(owner)); !bytes.Contains(text, []byte(mention(dir))) {
			os.RemoveAll(dir)
		}
	}
	unix.Rmdir(dir) // A kill may have come before the mark was written.
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way, and is left as it is", dir)
	}
	return nil
}

// SwapStaged puts a staged folder in the place of another, which it moves aside, and then calls commit. If any of that
// fails, both are put back.
func SwapStaged(staged, dir, aside string, commit func() error) error {
	if err := os.Rename(dir, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := os.Rename(staged, dir)
	if err == nil {
		if err = commit(); err == nil {
			return os.Remove(filepath.Join(dir, unfinishedMark))
		}
		os.Rename(dir, staged)
	}
	os.Rename(aside, dir)
	return err
}
