package ptrace

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Options have a task report its seccomp stops, its forks and its execve, and die with its tracer.
const Options = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE

// Errno returns the error of a call that has returned or been skipped, or zero.
func (r *Registers) Errno() syscall.Errno {
	if result := r.Result(); result < 0 && result > -4096 {
		return syscall.Errno(-result)
	}
	return 0
}

// ReadMemory reads as much of a task's memory as there is, up to size.
func ReadMemory(tid int, address uint64, size int) []byte {
	buffer := make([]byte, size)
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(size)
	// process_vm_readv transfers all or nothing of each piece, so the first piece ends with its page.
	first := min(size, 4096-int(address%4096))
	remote := []unix.RemoteIovec{
		{Base: uintptr(address), Len: first},
		{Base: uintptr(address) + uintptr(first), Len: size - first},
	}
	got, _ := unix.ProcessVMReadv(tid, local, remote, 0)
	return buffer[:max(got, 0)]
}

// WriteMemory reports whether all of the data, which must not be empty, was written to a task's memory.
func WriteMemory(tid int, address uint64, data []byte) bool {
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	size, _ := unix.ProcessVMWritev(tid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return size == len(data)
}

// BlockSignals blocks every signal of a stopped task. The function that it returns must be called at a later stop.
func BlockSignals(tid int) (restore func()) {
	mask, all := uint64(0), ^uint64(0)
	signalMask(unix.PTRACE_GETSIGMASK, tid, &mask)
	signalMask(unix.PTRACE_SETSIGMASK, tid, &all)
	return func() { signalMask(unix.PTRACE_SETSIGMASK, tid, &mask) }
}

func signalMask(request, tid int, mask *uint64) {
	unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), unsafe.Sizeof(*mask),
		uintptr(unsafe.Pointer(mask)), 0, 0)
}

// IsGroupStop tells a stop that has taken effect from a signal still to be delivered.
func IsGroupStop(tid int) bool {
	var info [128]byte
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
		uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == unix.EINVAL
}

// SignalSender returns the process that sent the signal for which a task has stopped. It returns false if the kernel did.
func SignalSender(tid int) (pid int, isSent bool) {
	var info struct {
		Signal, Errno, Code, _, PID int32
		_                           [108]byte
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
		uintptr(unsafe.Pointer(&info)), 0, 0)
	const byKill, byQueue, byThreadKill = 0, -1, -6 // SI_USER, SI_QUEUE and SI_TKILL
	return int(info.PID), errno == 0 && (info.Code == byKill || info.Code == byQueue || info.Code == byThreadKill)
}
