package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// RemoveTree removes a folder and all in it, including folders that their owner has made unreadable.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// OpenQuietly opens a file for reading. It does not block on a FIFO or take over a terminal and, where it can, leaves
// the access time alone.
func OpenQuietly(path string) (*os.File, error) {
	const flags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY
	file, err := os.OpenFile(path, flags|noAtime, 0)
	if errors.Is(err, unix.EPERM) { // Only the owner may spare the access time.
		return os.OpenFile(path, flags, 0)
	}
	return file, err
}

// ReadHead reads a file quietly, up to a limit.
func ReadHead(path string, limit int64) ([]byte, error) {
	file, err := OpenQuietly(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// NamelessFile returns an empty file that no path leads to. It is in memory, if the system has such files.
func NamelessFile(label string) (*os.File, error) {
	if fd, err := memoryFile(label); err == nil {
		return os.NewFile(uintptr(fd), label), nil
	}
	return unlinkedFile(label)
}

func unlinkedFile(label string) (*os.File, error) {
	file, err := os.CreateTemp("", label+"-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// ListNames returns the names in a folder, unsorted.
func ListNames(dir string) ([]string, error) {
	file, err := OpenQuietly(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

// Owner returns the user and the group that own a file.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// Special reports whether opening a file could block, or reach a process or device.
func Special(mode fs.FileMode) bool {
	return mode&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice|fs.ModeIrregular) != 0
}

// Allocated returns the bytes of disk that a file takes up.
func Allocated(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// CopyUserAttributes copies those of a file's extended attributes that need no privilege, as far as it can.
func CopyUserAttributes(from, to string) {
	const maxSize = 64 << 10
	if size, _ := unix.Listxattr(from, nil); size <= 0 {
		return
	}
	names, value := make([]byte, maxSize), make([]byte, maxSize)
	size, _ := unix.Listxattr(from, names)
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if size, err := unix.Getxattr(from, name, value); err == nil && strings.HasPrefix(name, "user.") {
			unix.Setxattr(to, name, value[:size], 0)
		}
	}
}

// LinkCount returns how many names a file has.
func LinkCount(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
