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
		unix.SYS_UTIME:      {action: actMetadata, file: firstPath},
		unix.SYS_UTIMES:     {action: actMetadata, file: firstPath},
		unix.SYS_FUTIMESAT:  {action: actMetadata, file: firstAt},
		unix.SYS_STAT:       {action: actLook, file: firstPath},
		unix.SYS_ACCESS:     {action: actLook, file: firstPath, rights: 2},
		unix.SYS_NEWFSTATAT: {action: actLook, file: firstAt, flags: 4},
	}
}

type registers struct{ unix.PtraceRegs }

func (r *registers) read(tid int) error { return unix.PtraceGetRegs(tid, &r.PtraceRegs) }
func (r *registers) number() int        { return int(r.Orig_rax) }
func (r *registers) result() int64      { return int64(r.Rax) }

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
