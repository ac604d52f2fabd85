package ptrace

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Registers are those of a stopped task. A copy keeps them as they were.
type Registers struct {
	tid int
	raw unix.PtraceRegsArm64
}

// Read reads the registers of a task. The other methods then act on that task.
func (r *Registers) Read(tid int) error {
	r.tid = tid
	return unix.PtraceGetRegSetArm64(r.tid, unix.NT_PRSTATUS, &r.raw)
}

// Number returns that of the call.
func (r *Registers) Number() int { return int(r.raw.Regs[8]) }

// Result returns what the call has returned.
func (r *Registers) Result() int64 { return int64(r.raw.Regs[0]) }

// ProgramCounter returns the address of the task's next instruction.
func (r *Registers) ProgramCounter() uint64 { return r.raw.Pc }

// StackPointer returns the top of the task's stack.
func (r *Registers) StackPointer() uint64 { return r.raw.Sp }

// Arguments returns those of the call, from index 1.
func (r *Registers) Arguments() (arguments [7]uint64) {
	copy(arguments[1:], r.raw.Regs[:6])
	return arguments
}

// SetResult changes what the call returns.
func (r *Registers) SetResult(result int64) error {
	r.raw.Regs[0] = uint64(result)
	return r.write()
}

func (r *Registers) write() error {
	return unix.PtraceSetRegSetArm64(r.tid, unix.NT_PRSTATUS, &r.raw)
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

// Skip keeps the call that is about to run from running, and gives it this result.
func (r *Registers) Skip(result int64) error {
	return cmp.Or(setNumber(r.tid, -1), r.SetResult(result))
}

// SetArguments changes the arguments of the call that is about to run.
func (r *Registers) SetArguments(a [7]uint64) error {
	copy(r.raw.Regs[:6], a[1:])
	return r.write()
}

// RestoreArguments undoes that after the call, except in the register that now holds the result.
func (r *Registers) RestoreArguments(a [7]uint64) error {
	a[1] = r.raw.Regs[0]
	return r.SetArguments(a)
}

// SetCall has another call run in place of the one that is about to.
func (r *Registers) SetCall(number int, a [7]uint64) error {
	return cmp.Or(setNumber(r.tid, int32(number)), r.SetArguments(a))
}

// Repeat is called after a call, on the registers from before it, and has the task make that call again.
func (r *Registers) Repeat() error {
	const instructionBytes = 4
	r.raw.Pc -= instructionBytes
	return r.write()
}
