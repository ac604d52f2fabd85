package adopt

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openNameless makes a file in a folder, with no name, so that it vanishes with the process. It returns nil where
// that cannot be done.
func openNameless(folder int, mode uint32) *os.File {
	fd, err := unix.Openat(folder, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil
	}
	// Linking it by its descriptor alone needs a capability, so /proc must be there.
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	if _, err := os.Stat(file.Name()); err != nil {
		file.Close()
		return nil
	}
	return file
}

// linkNameless gives such a file a name, which must be free.
func linkNameless(file *os.File, folder int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, file.Name(), folder, name, unix.AT_SYMLINK_FOLLOW)
}

// runningBinary names this program, even if an upgrade has replaced its file.
func runningBinary() (string, error) { return "/proc/self/exe", nil }
