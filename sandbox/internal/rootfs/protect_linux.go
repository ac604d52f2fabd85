package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// This file applies Spec.Protection and Spec.Reachable.

// protect makes folders of the new tree read-only, with bind mounts, as systemd does.
func (s *rootSpace) protect() error {
	p := s.spec.Protection
	if len(p.ReadOnly) == 0 {
		return nil
	}
	closed := slices.Clone(p.ReadOnly)
	if slices.Contains(closed, "/") {
		names, _ := hostfs.ListNames(newTree)
		for _, name := range names {
			closed = append(closed, "/"+name)
		}
	}
	// A link in the new tree would be followed out of it.
	paths := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(append(closed, p.ReadWrite...)))),
		func(path string) bool {
			_, err := os.Lstat(newTree + path)
			return err != nil || path == "/" || slices.Contains(spec.KernelFolders, path) ||
				hostfs.Resolve(newTree+path) != newTree+path
		})
	// A bind mount is as read-only as its source, so the writable ones are set aside first.
	aside := map[string]string{}
	for _, path := range paths {
		if p.Denies(path) == "" && slices.ContainsFunc(p.ReadOnly,
			func(dir string) bool { return hostfs.Within(path, dir) }) {
			stage, err := bindAside(newTree + path)
			if err != nil {
				return fmt.Errorf("cannot keep %s writable: %w", path, err)
			}
			aside[path] = stage
		}
	}
	for _, path := range paths {
		var err error
		if stage, isOpen := aside[path]; isOpen {
			err = unix.Mount(stage, newTree+path, "", unix.MS_MOVE, "")
		} else if p.Denies(path) != "" {
			err = errors.Join(unix.Mount(newTree+path, newTree+path, "", unix.MS_BIND|unix.MS_REC, ""),
				restrict(newTree+path, true, 0))
		}
		if err != nil {
			return fmt.Errorf("cannot protect %s: %w", path, err)
		}
	}
	if p.Denies("/") != "" {
		return restrict(newTree, false, 0)
	}
	return nil
}

// bindAside mounts a file, or a folder with all that is mounted in it, at a new name in the helper's store.
func bindAside(path string) (string, error) {
	stage, err := os.MkdirTemp("/", "")
	if err != nil {
		return "", err
	}
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		return stage + "/file", bindFile(path, stage+"/file")
	}
	return stage, unix.Mount(path, stage, "", unix.MS_BIND|unix.MS_REC, "")
}

// letReach lets every account read a path, and search the folders on the way to it. It is for the level Full.
func (l *Layout) letReach(path string) {
	for at, rights := path, uint32(unix.S_IROTH); at != "/"; at, rights = filepath.Dir(at), 0 {
		info, err := os.Lstat(at)
		over := l.layerOver(at)
		if err != nil || over == nil {
			continue
		}
		if info.IsDir() || info.Mode()&0o100 != 0 {
			rights |= unix.S_IXOTH
		}
		if uint32(info.Mode())&rights == rights {
			continue
		}
		over.standInFor(spec.Full, at)
		if i, found := over.standInAt[at]; found {
			over.StandIns[i].Mode |= rights
		}
	}
}
