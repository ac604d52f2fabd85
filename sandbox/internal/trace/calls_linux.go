package trace

import (
	"maps"
	"sync"

	"golang.org/x/sys/unix"
)

// action is what a system call does, as far as the tracer cares.
type action uint8

const (
	actOpen action = iota + 1
	actOpenHow
	actCreat
	actMakeFolder
	actMakeNode
	actLink
	actRemove
	actRename
	actTruncate
	actResize // ftruncate
	actMetadata
	actSetFlags // ioctl
	actExec
	actLook
	actConnect
	actSendTo
	actSendMessage
	actBind
	actKill
	actFlock
	actRecordLock // fcntl
)

// argument is the position of an argument, from 1. Zero is none.
type argument int

// operand is where a call names a file: a descriptor, a path, or a path from a descriptor.
type operand struct{ fd, path argument }

type callShape struct {
	action   action
	file     operand
	to       operand  // the new name, for a link or a rename
	flags    argument // open's flags, or else AT_ flags
	rights   argument // those that access asks about
	noFollow bool
}

var (
	firstPath = operand{path: 1}
	firstFD   = operand{fd: 1}
	firstAt   = operand{1, 2}
)

// tracedCalls holds the calls that change things, and those that show what a command looked for.
var tracedCalls = sync.OnceValue(func() map[int]callShape {
	calls := map[int]callShape{
		unix.SYS_OPENAT:  {action: actOpen, file: firstAt, flags: 3},
		unix.SYS_OPENAT2: {action: actOpenHow, file: firstAt, flags: 3},

		unix.SYS_MKDIRAT:   {action: actMakeFolder, file: firstAt, noFollow: true},
		unix.SYS_MKNODAT:   {action: actMakeNode, file: firstAt, noFollow: true},
		unix.SYS_SYMLINKAT: {action: actMakeNode, file: operand{2, 3}, noFollow: true},
		unix.SYS_LINKAT:    {action: actLink, file: firstAt, to: operand{3, 4}, flags: 5, noFollow: true},
		unix.SYS_UNLINKAT:  {action: actRemove, file: firstAt, noFollow: true},
		unix.SYS_RENAMEAT2: {action: actRename, file: firstAt, to: operand{3, 4}, noFollow: true},
		unix.SYS_TRUNCATE:  {action: actTruncate, file: firstPath},
		unix.SYS_FTRUNCATE: {action: actResize, file: firstFD},

		unix.SYS_FCHMOD:        {action: actMetadata, file: firstFD},
		unix.SYS_FCHMODAT:      {action: actMetadata, file: firstAt},
		unix.SYS_FCHMODAT2:     {action: actMetadata, file: firstAt, flags: 4},
		unix.SYS_FCHOWN:        {action: actMetadata, file: firstFD},
		unix.SYS_FCHOWNAT:      {action: actMetadata, file: firstAt, flags: 5},
		unix.SYS_UTIMENSAT:     {action: actMetadata, file: firstAt, flags: 4},
		unix.SYS_SETXATTR:      {action: actMetadata, file: firstPath},
		unix.SYS_LSETXATTR:     {action: actMetadata, file: firstPath, noFollow: true},
		unix.SYS_FSETXATTR:     {action: actMetadata, file: firstFD},
		unix.SYS_SETXATTRAT:    {action: actMetadata, file: firstAt, flags: 3},
		unix.SYS_REMOVEXATTR:   {action: actMetadata, file: firstPath},
		unix.SYS_LREMOVEXATTR:  {action: actMetadata, file: firstPath, noFollow: true},
		unix.SYS_FREMOVEXATTR:  {action: actMetadata, file: firstFD},
		unix.SYS_REMOVEXATTRAT: {action: actMetadata, file: firstAt, flags: 3},
		unix.SYS_FILE_SETATTR:  {action: actMetadata, file: firstAt, flags: 5},
		unix.SYS_IOCTL:         {action: actSetFlags, file: firstFD},

		unix.SYS_EXECVE:     {action: actExec, file: firstPath},
		unix.SYS_EXECVEAT:   {action: actExec, file: firstAt},
		unix.SYS_STATX:      {action: actLook, file: firstAt, flags: 3},
		unix.SYS_FACCESSAT:  {action: actLook, file: firstAt, rights: 3},
		unix.SYS_FACCESSAT2: {action: actLook, file: firstAt, rights: 3},

		unix.SYS_CONNECT:  {action: actConnect},
		unix.SYS_SENDTO:   {action: actSendTo},
		unix.SYS_SENDMSG:  {action: actSendMessage},
		unix.SYS_SENDMMSG: {action: actSendMessage},
		unix.SYS_BIND:     {action: actBind},
		unix.SYS_KILL:     {action: actKill},
		unix.SYS_FLOCK:    {action: actFlock, file: firstFD},
		unix.SYS_FCNTL:    {action: actRecordLock, file: firstFD},
	}
	maps.Copy(calls, archCalls())
	return calls
})
