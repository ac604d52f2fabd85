package syscalls

import "golang.org/x/sys/unix"

// AuditArch is the value by which seccomp names this machine.
const AuditArch = unix.AUDIT_ARCH_AARCH64

func archCalls() map[int]Shape {
	return map[int]Shape{
		unix.SYS_RENAMEAT:   {Action: Rename, File: firstAt, To: Operand{3, 4}, NoFollow: true},
		unix.SYS_NEWFSTATAT: {Action: Look, File: firstAt, Flags: 4, Status: 3},
	}
}
