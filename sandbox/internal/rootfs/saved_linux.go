package rootfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

// SaveHostTree lets a helper make one sandbox after another. Building a sandbox detaches the host's tree from the mount
// namespace, so this takes a copy of its mounts first. The copy is attached nowhere, and no path leads to it.
//
// The function that is returned removes the sandbox's mounts, and makes the copy the root of every thread.
func SaveHostTree() (restore func() error, err error) {
	// A copy of a shared mount would pass the next sandbox's mounts on to the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, "/", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	return func() error {
		defer unix.Close(tree)
		// A new root must be attached beneath the old one. Every sandbox has a /dev.
		if err := unix.MoveMount(tree, "", unix.AT_FDCWD, "/dev", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return err
		}
		if err := unix.Fchdir(tree); err != nil {
			return err
		}
		return enterWorkingFolder()
	}, nil
}

// enterWorkingFolder makes the mount at the working folder the root, and detaches the old root.
func enterWorkingFolder() error {
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}
