package hostfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenQuietly opens a file for reading. It does not block on a FIFO and, where it can, leaves the access time
// alone.
func OpenQuietly(path string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC
	fd, err := unix.Open(path, flags|unix.O_NOATIME, 0)
	if err == unix.EPERM {
		fd, err = unix.Open(path, flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// ChangeTime returns a file's ctime, in nanoseconds.
func ChangeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// NoExec reports whether a folder is known to be on a mount that runs no programs.
func NoExec(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Flags&unix.ST_NOEXEC != 0
}

// ProcField reads a number from a file of "Name: value" lines under /proc, such as a process's status.
func ProcField(path, name string) (value int64, ok bool) {
	text, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	_, err := fmt.Sscan(string(rest[:min(len(rest), 32)]), &value)
	return value, err == nil
}
