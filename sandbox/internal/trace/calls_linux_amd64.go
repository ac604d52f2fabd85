package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

func archCalls() map[int]callShape {
	return map[int]callShape{
		unix.SYS_OPEN:       {action: actOpen, file: firstPath, flags: 2},
		unix.SYS_CREAT:      {action: actCreat, file: firstPath},
		unix.SYS_MKDIR:      {action: actMakeFolder, file: firstPath, noFollow: true},
		unix.SYS_MKNOD:      {action: actMakeNode, file: firstPath, noFollow: true},
		unix.SYS_SYMLINK:    {action: actMakeNode, file: operand{path: 2}, noFollow: true},
		unix.SYS_LINK:       {action: actLink, file: firstPath, to: operand{path: 2}, noFollow: true},
		unix.SYS_UNLINK:     {action: actRemove, file: firstPath, noFollow: true},
		unix.SYS_RMDIR:      {action: actRemove, file: firstPath, noFollow: true},
		unix.SYS_RENAME:     {action: actRename, file: firstPath, to: operand{path: 2}, noFollow: true},
		unix.SYS_RENAMEAT:   {action: actRename, file: firstAt, to: operand{3, 4}, noFollow: true},
		unix.SYS_CHMOD:      {action: actMetadata, file: firstPath},
		unix.SYS_CHOWN:      {action: actMetadata, file: firstPath},
		unix.SYS_LCHOWN:     {action: actMetadata, file: firstPath, noFollow: true},
		unix.SYS_UTIME:      {action: actMetadata, file: firstPath, times: true},
		unix.SYS_UTIMES:     {action: actMetadata, file: firstPath, times: true},
		unix.SYS_FUTIMESAT:  {action: actMetadata, file: firstAt, times: true},
		unix.SYS_STAT:       {action: actLook, file: firstPath, status: 2},
		unix.SYS_LSTAT:      {action: actLook, file: firstPath, noFollow: true, status: 2},
		unix.SYS_READLINK:   {action: actReadLink, file: firstPath, noFollow: true},
		unix.SYS_IOPERM:     {action: actPrivileged, name: "ioperm"},
		unix.SYS_TIME:       {action: actTime, status: 1, name: "time"},
		unix.SYS_POLL:       {action: actWait, status: 3, limit: inMilliseconds},
		unix.SYS_SELECT:     {action: actWait, status: 5, limit: inMicroseconds, name: "select"},
		unix.SYS_EPOLL_WAIT: {action: actWait, status: 4, limit: inMilliseconds},
		unix.SYS_ALARM:      {action: actTimer, name: "alarm"},
		unix.SYS_IOPL:       {action: actPrivileged, name: "iopl"},
		unix.SYS_ACCESS:     {action: actLook, file: firstPath, rights: 2},
		unix.SYS_NEWFSTATAT: {action: actLook, file: firstAt, flags: 4, status: 3},
	}
}

type registers struct{ unix.PtraceRegs }

func (r *registers) read(tid int) error { return unix.PtraceGetRegs(tid, &r.PtraceRegs) }
func (r *registers) number() int        { return int(r.Orig_rax) }
func (r *registers) result() int64      { return int64(r.Rax) }

func (r *registers) stackPointer() uint64 { return r.Rsp }

func (r *registers) arguments() [7]uint64 {
	return [7]uint64{0, r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

func (r *registers) setResult(tid int, result int64) error {
	r.Rax = uint64(result)
	return unix.PtraceSetRegs(tid, &r.PtraceRegs)
}

// skip keeps the call that is about to run from running, and gives it this result.
func (r *registers) skip(tid int, result int64) error {
	r.Orig_rax = ^uint64(0)
	return r.setResult(tid, result)
}

// setArguments changes the arguments of the call that is about to run.
func (r *registers) setArguments(tid int, a [7]uint64) error {
	r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = a[1], a[2], a[3], a[4], a[5], a[6]
	return unix.PtraceSetRegs(tid, &r.PtraceRegs)
}

// restoreArguments undoes that after the call, since a program may rely on those registers.
func (r *registers) restoreArguments(tid int, a [7]uint64) error { return r.setArguments(tid, a) }

// setCall has another call run in place of the one that is about to.
func (r *registers) setCall(tid, number int, a [7]uint64) error {
	r.Orig_rax = uint64(number)
	return r.setArguments(tid, a)
}

// repeat is called after a call, on the registers from before it, and has the task make that call again.
func (r *registers) repeat(tid int) error {
	const instructionBytes = 2
	r.Rip, r.Rax = r.Rip-instructionBytes, r.Orig_rax
	return unix.PtraceSetRegs(tid, &r.PtraceRegs)
}
