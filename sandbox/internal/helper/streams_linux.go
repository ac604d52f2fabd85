package helper

import (
	"os"

	"golang.org/x/sys/unix"
)

const hasDeletedFiles = true

// openDeletedFile returns two descriptors of a file in memory that only its owner can open.
func openDeletedFile() (ours, theirs *os.File, err error) {
	fd, err := unix.MemfdCreate("output", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, err
	}
	ours = os.NewFile(uintptr(fd), "output")
	other, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		ours.Close()
		return nil, nil, err
	}
	return ours, os.NewFile(uintptr(other), "output"), ours.Chmod(0o600)
}

func stopGrowth(file *os.File) { unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_GROW) }
