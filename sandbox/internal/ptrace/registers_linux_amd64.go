package ptrace

import "golang.org/x/sys/unix"

// Registers are those of a stopped task. A copy keeps them as they were.
type Registers struct {
	tid int
	raw unix.PtraceRegs
}

// Read reads the registers of a task. The other methods then act on that task.
func (r *Registers) Read(tid int) error {
	r.tid = tid
	return unix.PtraceGetRegs(r.tid, &r.raw)
}

// Number returns that of the call.
func (r *Registers) Number() int { return int(r.raw.Orig_rax) }

// Result returns what the call has returned.
func (r *Registers) Result() int64 { return int64(r.raw.Rax) }

// ProgramCounter returns the address of the task's next instruction.
func (r *Registers) ProgramCounter() uint64 { return r.raw.Rip }

// StackPointer returns the top of the task's stack.
func (r *Registers) StackPointer() uint64 { return r.raw.Rsp }

// Arguments returns those of the call, from index 1.
func (r *Registers) Arguments() [7]uint64 {
	return [7]uint64{0, r.raw.Rdi, r.raw.Rsi, r.raw.Rdx, r.raw.R10, r.raw.R8, r.raw.R9}
}

// SetResult changes what the call returns.
func (r *Registers) SetResult(result int64) error {
	r.raw.Rax = uint64(result)
	return unix.PtraceSetRegs(r.tid, &r.raw)
}

// Skip keeps the call that is about to run from running, and gives it this result.
func (r *Registers) Skip(result int64) error {
	r.raw.Orig_rax = ^uint64(0)
	return r.SetResult(result)
}

// SetArguments changes the arguments of the call that is about to run.
func (r *Registers) SetArguments(a [7]uint64) error {
	r.raw.Rdi, r.raw.Rsi, r.raw.Rdx, r.raw.R10, r.raw.R8, r.raw.R9 = a[1], a[2], a[3], a[4], a[5], a[6]
	return unix.PtraceSetRegs(r.tid, &r.raw)
}

// RestoreArguments undoes that after the call, since a program may rely on those registers.
func (r *Registers) RestoreArguments(a [7]uint64) error { return r.SetArguments(a) }

// SetCall has another call run in place of the one that is about to.
func (r *Registers) SetCall(number int, a [7]uint64) error {
	r.raw.Orig_rax = uint64(number)
	return r.SetArguments(a)
}

// Repeat is called after a call, on the registers from before it, and has the task make that call again.
func (r *Registers) Repeat() error {
	const instructionBytes = 2
	r.raw.Rip, r.raw.Rax = r.raw.Rip-instructionBytes, r.raw.Orig_rax
	return unix.PtraceSetRegs(r.tid, &r.raw)
}
