package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func archCalls() map[int]callShape {
	return map[int]callShape{
		unix.SYS_RENAMEAT:   {action: actRename, file: firstAt, to: operand{3, 4}, noFollow: true},
		unix.SYS_NEWFSTATAT: {action: actLook, file: firstAt, flags: 4, status: 3},
	}
}
