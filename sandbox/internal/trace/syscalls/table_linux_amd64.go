package syscalls

import "golang.org/x/sys/unix"

// AuditArch is the value by which seccomp names this machine.
const AuditArch = unix.AUDIT_ARCH_X86_64

func archCalls() map[int]Shape {
	return map[int]Shape{
		unix.SYS_OPEN:       {Action: Open, File: firstPath, Flags: 2},
		unix.SYS_CREAT:      {Action: Creat, File: firstPath},
		unix.SYS_MKDIR:      {Action: MakeFolder, File: firstPath, NoFollow: true},
		unix.SYS_MKNOD:      {Action: MakeNode, File: firstPath, NoFollow: true},
		unix.SYS_SYMLINK:    {Action: MakeNode, File: Operand{Path: 2}, NoFollow: true},
		unix.SYS_LINK:       {Action: Link, File: firstPath, To: Operand{Path: 2}, NoFollow: true},
		unix.SYS_UNLINK:     {Action: Remove, File: firstPath, NoFollow: true},
		unix.SYS_RMDIR:      {Action: Remove, File: firstPath, NoFollow: true},
		unix.SYS_RENAME:     {Action: Rename, File: firstPath, To: Operand{Path: 2}, NoFollow: true},
		unix.SYS_RENAMEAT:   {Action: Rename, File: firstAt, To: Operand{3, 4}, NoFollow: true},
		unix.SYS_CHMOD:      {Action: Metadata, File: firstPath},
		unix.SYS_CHOWN:      {Action: Metadata, File: firstPath},
		unix.SYS_LCHOWN:     {Action: Metadata, File: firstPath, NoFollow: true},
		unix.SYS_UTIME:      {Action: Metadata, File: firstPath, Times: true},
		unix.SYS_UTIMES:     {Action: Metadata, File: firstPath, Times: true},
		unix.SYS_FUTIMESAT:  {Action: Metadata, File: firstAt, Times: true},
		unix.SYS_STAT:       {Action: Look, File: firstPath, Status: 2},
		unix.SYS_LSTAT:      {Action: Look, File: firstPath, NoFollow: true, Status: 2},
		unix.SYS_READLINK:   {Action: ReadLink, File: firstPath, NoFollow: true},
		unix.SYS_IOPERM:     {Action: Privileged, Name: "ioperm"},
		unix.SYS_TIME:       {Action: Time, Status: 1, Name: "time"},
		unix.SYS_POLL:       {Action: Wait, Status: 3, Limit: InMilliseconds},
		unix.SYS_SELECT:     {Action: Wait, Status: 5, Limit: InMicroseconds, Name: "select"},
		unix.SYS_EPOLL_WAIT: {Action: Wait, Status: 4, Limit: InMilliseconds},
		unix.SYS_ALARM:      {Action: Timer, Name: "alarm"},
		unix.SYS_IOPL:       {Action: Privileged, Name: "iopl"},
		unix.SYS_ACCESS:     {Action: Look, File: firstPath, Rights: 2},
		unix.SYS_NEWFSTATAT: {Action: Look, File: firstAt, Flags: 4, Status: 3},
	}
}
