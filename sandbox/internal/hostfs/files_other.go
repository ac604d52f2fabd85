//go:build !linux

package hostfs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenQuietly opens a file for reading. It does not block on a FIFO and, where it can, leaves the access time
// alone.
func OpenQuietly(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

// ChangeTime returns a file's ctime, in nanoseconds.
func ChangeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// NoExec reports whether a folder is known to be on a mount that runs no programs.
func NoExec(string) bool { return false }
