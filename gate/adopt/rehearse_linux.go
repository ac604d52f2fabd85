package adopt

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// whyIrremovable returns the error that rename(2) and unlink(2) give, even to root, for a file that is immutable, is
// append-only or in such a folder, or is a mount point.
func whyIrremovable(path string) error {
	for _, each := range []string{path, filepath.Dir(path)} {
		var stat unix.Statx_t
		switch err := unix.Statx(unix.AT_FDCWD, each, unix.AT_SYMLINK_NOFOLLOW, 0, &stat); {
		case err != nil:
		case stat.Attributes&(unix.STATX_ATTR_IMMUTABLE|unix.STATX_ATTR_APPEND) != 0:
			return unix.EPERM
		case each == path && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0:
			return unix.EBUSY
		}
	}
	return nil
}

// sameMount is true if it cannot be told.
func sameMount(a, b string) bool {
	var first, second unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, a, 0, unix.STATX_MNT_ID, &first) != nil ||
		unix.Statx(unix.AT_FDCWD, b, 0, unix.STATX_MNT_ID, &second) != nil || first.Mnt_id == second.Mnt_id
}

// isNoexec reports whether a path is on a mount from which the kernel starts no program.
func isNoexec(path string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(path, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0
}
