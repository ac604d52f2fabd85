//go:build !linux

package helper

import "os"

const hasDeletedFiles = false

func openDeletedFile() (ours, theirs *os.File, err error) { return os.Pipe() }

func stopGrowth(*os.File) {}
