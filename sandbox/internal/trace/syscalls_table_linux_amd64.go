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
