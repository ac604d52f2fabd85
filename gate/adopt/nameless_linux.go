package adopt

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openNameless makes a file that vanishes with the process, or returns nil where that cannot be done.
func openNameless(folder int) *os.File {
	fd, err := unix.Openat(folder, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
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

func linkNameless(file *os.File, folder int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, file.Name(), folder, name, unix.AT_SYMLINK_FOLLOW)
}

// runningBinary is still this program if an upgrade has replaced its file.
func runningBinary() (string, error) { return "/proc/self/exe", nil }
