package hostfs

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const noAtime = unix.O_NOATIME

func memoryFile(name string) (fd int, err error) { return unix.MemfdCreate(name, unix.MFD_CLOEXEC) }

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
	return NumberAfter(string(text), name+":")
}

// NumberAfter returns the number that follows a label at the start of a line.
func NumberAfter(text, label string) (value int64, ok bool) {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	_, err := fmt.Sscan(rest, &value)
	return value, err == nil
}
