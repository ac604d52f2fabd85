package trace

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"
)

const auditArch = unix.AUDIT_ARCH_AARCH64

func archCalls() map[int]callShape {
	return map[int]callShape{
		unix.SYS_RENAMEAT:   {action: actRename, file: firstAt, to: operand{3, 4}, noFollow: true},
		unix.SYS_NEWFSTATAT: {action: actLook, file: firstAt, flags: 4, status: 3},
	}
}

type registers struct{ unix.PtraceRegsArm64 }

func (r *registers) read(tid int) error {
	return unix.PtraceGetRegSetArm64(tid, unix.NT_PRSTATUS, &r.PtraceRegsArm64)
}

func (r *registers) number() int   { return int(r.Regs[8]) }
func (r *registers) result() int64 { return int64(r.Regs[0]) }

func (r *registers) stackPointer() uint64 { return r.Sp }

func (r *registers) arguments() (arguments [7]uint64) {
	copy(arguments[1:], r.Regs[:6])
	return arguments
}

func (r *registers) setResult(tid int, result int64) error {
	r.Regs[0] = uint64(result)
	return r.write(tid)
}

func (r *registers) write(tid int) error {
	return unix.PtraceSetRegSetArm64(tid, unix.NT_PRSTATUS, &r.PtraceRegsArm64)
}

// setNumber changes the call that is about to run. Here the kernel keeps its number apart from x8.
func setNumber(tid int, number int32) error {
	const systemCallSet = 0x404 // NT_ARM_SYSTEM_CALL
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&number)), Len: 4}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(tid), systemCallSet,
		uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// skip keeps the call that is about to run from running, and gives it this result.
func (r *registers) skip(tid int, result int64) error {
	return cmp.Or(setNumber(tid, -1), r.setResult(tid, result))
}

// setArguments changes the arguments of the call that is about to run.
func (r *registers) setArguments(tid int, a [7]uint64) error {
	copy(r.Regs[:6], a[1:])
	return r.write(tid)
}

// restoreArguments undoes that after the call, except in the register that now holds the result.
func (r *registers) restoreArguments(tid int, a [7]uint64) error {
	a[1] = r.Regs[0]
	return r.setArguments(tid, a)
}

// setCall has another call run in place of the one that is about to.
func (r *registers) setCall(tid, number int, a [7]uint64) error {
	return cmp.Or(setNumber(tid, int32(number)), r.setArguments(tid, a))
}

// repeat is called after a call, on the registers from before it, and has the task make that call again.
func (r *registers) repeat(tid int) error {
	const instructionBytes = 4
	r.Pc -= instructionBytes
	return r.write(tid)
}
