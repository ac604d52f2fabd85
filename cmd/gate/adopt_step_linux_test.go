package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A diskStep is a system call that changes a file, or makes a change durable.
type diskStep struct {
	call string
	path string // what its first argument, a descriptor, is open on
}

// stepThrough runs the gate under ptrace, and calls before ahead of each step.
// If that returns false the gate gets SIGKILL, and the step is never taken.
// strace cannot do this, as it counts calls for each thread, and Go moves between them.
func (s *adoptionSite) stepThrough(cmd *exec.Cmd, before func(diskStep) bool) syscall.WaitStatus {
	runtime.LockOSThread() // the tracer is one thread
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		lacking(s, "cannot trace the gate: %v", err)
	}
	defer cmd.Process.Release()
	pid, killed := cmd.Process.Pid, false
	for started := false; ; started = true {
		var status syscall.WaitStatus
		thread, err := syscall.Wait4(-pid, &status, unix.WALL, nil)
		if err == syscall.EINTR {
			continue
		}
		s.check(err)
		if !status.Stopped() && thread == pid {
			return status
		} else if !status.Stopped() || killed {
			continue
		}
		if !started {
			s.check(
				syscall.PtraceSetOptions(pid,
					unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL))
		}
		signal := status.StopSignal()
		if signal == syscall.SIGTRAP|0x80 {
			if step, is := enteredStep(thread); is && !before(step) {
				killed = true
				s.check(syscall.Kill(pid, syscall.SIGKILL))
				continue
			}
		}
		if signal&^0x80 == syscall.SIGTRAP || signal == syscall.SIGSTOP {
			signal = 0
		}
		syscall.PtraceSyscall(thread, int(signal)) // it may have ended with the process
	}
}

func enteredStep(thread int) (step diskStep, is bool) {
	var info struct {
		op   uint8
		_    [23]byte
		call uint64
		args [6]uint64
	}
	unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info),
		uintptr(unsafe.Pointer(&info)), 0, 0)
	if info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return step, false
	}
	step.call = map[uint64]string{
		unix.SYS_OPENAT: "create", unix.SYS_WRITE: "write", unix.SYS_FSYNC: "fsync", unix.SYS_MKDIRAT: "mkdir",
		unix.SYS_FCHMOD: "chmod", unix.SYS_FCHOWN: "chown", unix.SYS_LINKAT: "link", unix.SYS_UNLINKAT: "unlink",
		unix.SYS_RENAMEAT: "rename", unix.SYS_RENAMEAT2: "rename",
	}[info.call]
	if step.call == "" || step.call == "create" && info.args[2]&unix.O_ACCMODE == unix.O_RDONLY {
		return step, false
	}
	step.path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, int32(info.args[0])))
	// Go's runtime writes to wake itself, at no fixed point.
	return step, step.call != "write" || strings.Contains(step.path, "gate-test-")
}
