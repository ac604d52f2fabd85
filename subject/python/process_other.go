//go:build !linux

package python

import (
	"os"
	"syscall"
)

// There is no such signal here. The probe ends when its stdin closes, or else by
// the alarm that it sets itself.
func dieWithParent(*syscall.SysProcAttr) {}

func awaitEnd(int) bool { return false }

func confine(pid int, memory uint64) bool { return false }

// With no cap on memory, no failure is put down to it.
func peakMemory(*os.ProcessState) uint64 { return 0 }
