package helper

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/process"
)

// This file sees to it that a sandbox's folder on the host is removed, even if the gate and its helper are both killed.
// The helper holds a lock on a file beside the folder, and a later gate removes any folder whose lock is free.

const lockSuffix = ".lock"

var lockName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^gate-sandbox-\w+\.lock$`) })

// claimHome is called before the folder is made. If it fails, making the folder will too, with a better message.
func claimHome(home string) (release func()) {
	lock, err := os.OpenFile(home+lockSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return func() {}
	}
	for {
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
		if err != unix.EINTR {
			break
		}
	}
	if err != nil {
		os.Remove(lock.Name()) // Unlocked, it would say that the folder is abandoned.
	}
	return func() { lock.Close() }
}

// CleanUpAfter removes what a helper that has gone may have left: its command's processes, and its folder.
func CleanUpAfter(home string) error {
	// A helper that ends by itself removes the lock last.
	if _, err := os.Lstat(home + lockSuffix); err == nil {
		process.KillMarked(filepath.Base(home))
	}
	return removeHome(home)
}

func removeHome(home string) error {
	if err := hostfs.RemoveTree(home); err != nil {
		return err
	}
	if err := os.Remove(home + lockSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveAbandonedHomes removes those of this account's sandboxes in a folder whose helpers have gone.
func RemoveAbandonedHomes(folder string) {
	names, _ := hostfs.ListNames(folder)
	for _, name := range names {
		if strings.HasSuffix(name, lockSuffix) && lockName().MatchString(name) {
			removeIfAbandoned(filepath.Join(folder, strings.TrimSuffix(name, lockSuffix)))
		}
	}
}

func removeIfAbandoned(home string) {
	for _, path := range []string{home, home + lockSuffix} {
		if info, err := os.Lstat(path); err == nil {
			if owner, _ := hostfs.Owner(info); owner != os.Geteuid() || hostfs.Special(info.Mode()) {
				return
			}
		}
	}
	lock, err := os.OpenFile(home+lockSuffix, os.O_RDWR|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer lock.Close()
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		CleanUpAfter(home)
	}
}
