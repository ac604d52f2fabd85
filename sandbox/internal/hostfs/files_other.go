//go:build !linux

package hostfs

import (
	"errors"
	"io/fs"
	"syscall"
)

const noAtime = 0

func memoryFile(string) (fd int, err error) { return -1, errors.ErrUnsupported }

// ChangeTime returns a file's ctime, in nanoseconds.
func ChangeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// NoExec reports whether a folder is known to be on a mount that runs no programs.
func NoExec(string) bool { return false }
