package trace

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const auditArch = unix.AUDIT_ARCH_AARCH64

func archCalls() map[int]callShape {
	return map[int]callShape{
		unix.SYS_RENAMEAT:   {action: actRename, file: firstAt, to: operand{3, 4}, noFollow: true},
		unix.SYS_NEWFSTATAT: {action: actLook, file: firstAt, flags: 4},
	}
}

type registers struct{ unix.PtraceRegsArm64 }

func (r *registers) read(tid int) error {
	return unix.PtraceGetRegSetArm64(tid, unix.NT_PRSTATUS, &r.PtraceRegsArm64)
}

func (r *registers) number() int   { return int(r.Regs[8]) }
func (r *registers) result() int64 { return int64(r.Regs[0]) }

func (r *registers) arguments() (arguments [7]uint64) {
	copy(arguments[1:], r.Regs[:6])
	return arguments
}

func (r *registers) setResult(tid int, result int64) error {
	r.Regs[0] = uint64(result)
	return unix.PtraceSetRegSetArm64(tid, unix.NT_PRSTATUS, &r.PtraceRegsArm64)
}

// skip keeps the call that is about to run from running, and gives it this
// result. Here the kernel keeps the call's number apart from x8.
func (r *registers) skip(tid int, result int64) error {
	const systemCallSet = 0x404 // NT_ARM_SYSTEM_CALL
	number := int32(-1)
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&number)), Len: 4}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(tid), systemCallSet,
		uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return errno
	}
	return r.setResult(tid, result)
}
