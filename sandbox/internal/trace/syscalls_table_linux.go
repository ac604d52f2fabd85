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
	actIoctl
	actExec
	actLook
	actConnect
	actSendTo
	actSendMessage
	actBind
	actKill
	actFlock
	actRecordLock // fcntl
	actPeek       // it names a path, and only needs that redirected
	actReadLink
	actChangeFolder
	actGetFolder
	actGetAttribute
	actDisk // statfs
	actSocket
	actListen
	actKeyring
	actSharedObject // System V IPC and message queues
	actOnProcess    // it changes or signals a process that an argument names
	actPrivileged   // it needs a privilege that root lacks in a sandbox
	actChangeRights // it changes the rights over files in a way that needs no other care
	actListMounts
	actSeccomp
	actList // getdents64
	actWrite
	actWriteVector
	actPeer // it reports the address of the other end
	actReceiveMessage
	actSystemName
	actSystemInfo
	actTime
	actWait           // it waits, for a time that it names
	actTimer          // it sets a time after which something happens
	actWriteElsewhere // the other calls that put bytes into a file
)

// argument is the position of an argument, from 1. Zero is none.
type argument int

// operand is where a call names a file: a descriptor, a path, or a path from a descriptor.
type operand struct{ fd, path argument }

// limitForm is how a call gives a time.
type limitForm uint8

const (
	inMilliseconds limitForm = iota + 1 // an int, which is negative for no limit
	inMicroseconds                      // a pointer to a struct timeval
	inNanoseconds                       // a pointer to a struct timespec
)

// writingOpenFlags are those with which an open can change a file.
const writingOpenFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

type callShape struct {
	action   action
	file     operand
	to       operand  // the new name, for a link or a rename
	flags    argument // open's flags, or else AT_ flags
	status   argument // where the call puts its answer, or finds a deadline
	rights   argument // those that access asks about
	noFollow bool
	times    bool      // it sets times, which anyone who may write the file can do
	process  argument  // the id of a process
	name     string    // for an obstacle
	limit    limitForm // how status gives the time for which it waits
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
		unix.SYS_RENAMEAT2: {action: actRename, file: firstAt, to: operand{3, 4}, flags: 5, noFollow: true},
		unix.SYS_TRUNCATE:  {action: actTruncate, file: firstPath},
		unix.SYS_FTRUNCATE: {action: actResize, file: firstFD},

		unix.SYS_FCHMOD:        {action: actMetadata, file: firstFD},
		unix.SYS_FCHMODAT:      {action: actMetadata, file: firstAt},
		unix.SYS_FCHMODAT2:     {action: actMetadata, file: firstAt, flags: 4},
		unix.SYS_FCHOWN:        {action: actMetadata, file: firstFD},
		unix.SYS_FCHOWNAT:      {action: actMetadata, file: firstAt, flags: 5},
		unix.SYS_UTIMENSAT:     {action: actMetadata, file: firstAt, flags: 4, times: true},
		unix.SYS_SETXATTR:      {action: actMetadata, file: firstPath},
		unix.SYS_LSETXATTR:     {action: actMetadata, file: firstPath, noFollow: true},
		unix.SYS_FSETXATTR:     {action: actMetadata, file: firstFD},
		unix.SYS_SETXATTRAT:    {action: actMetadata, file: firstAt, flags: 3},
		unix.SYS_REMOVEXATTR:   {action: actMetadata, file: firstPath},
		unix.SYS_LREMOVEXATTR:  {action: actMetadata, file: firstPath, noFollow: true},
		unix.SYS_FREMOVEXATTR:  {action: actMetadata, file: firstFD},
		unix.SYS_REMOVEXATTRAT: {action: actMetadata, file: firstAt, flags: 3},
		unix.SYS_FILE_SETATTR:  {action: actMetadata, file: firstAt, flags: 5},
		unix.SYS_IOCTL:         {action: actIoctl, file: firstFD},

		unix.SYS_EXECVE:     {action: actExec, file: firstPath},
		unix.SYS_EXECVEAT:   {action: actExec, file: firstAt},
		unix.SYS_STATX:      {action: actLook, file: firstAt, flags: 3, status: 5},
		unix.SYS_FSTAT:      {action: actLook, file: firstFD, status: 2},
		unix.SYS_GETDENTS64: {action: actList, file: firstFD},
		unix.SYS_FACCESSAT:  {action: actLook, file: firstAt, rights: 3},
		unix.SYS_FACCESSAT2: {action: actLook, file: firstAt, rights: 3, flags: 4},

		unix.SYS_CONNECT:     {action: actConnect},
		unix.SYS_SENDTO:      {action: actSendTo},
		unix.SYS_SENDMSG:     {action: actSendMessage},
		unix.SYS_SENDMMSG:    {action: actSendMessage},
		unix.SYS_BIND:        {action: actBind},
		unix.SYS_RECVFROM:    {action: actPeer, status: 5},
		unix.SYS_GETPEERNAME: {action: actPeer, status: 2},
		unix.SYS_RECVMSG:     {action: actReceiveMessage},
		unix.SYS_SYSINFO:     {action: actSystemInfo},
		unix.SYS_UNAME:       {action: actSystemName},
		unix.SYS_KILL:        {action: actKill},
		unix.SYS_FLOCK:       {action: actFlock, file: firstFD},
		unix.SYS_FCNTL:       {action: actRecordLock, file: firstFD},
		unix.SYS_WRITE:       {action: actWrite, file: firstFD},
		unix.SYS_WRITEV:      {action: actWriteVector, file: firstFD},

		unix.SYS_PWRITE64:        {action: actWriteElsewhere, file: firstFD},
		unix.SYS_PWRITEV:         {action: actWriteElsewhere, file: firstFD},
		unix.SYS_PWRITEV2:        {action: actWriteElsewhere, file: firstFD},
		unix.SYS_SENDFILE:        {action: actWriteElsewhere, file: firstFD},
		unix.SYS_COPY_FILE_RANGE: {action: actWriteElsewhere, file: operand{fd: 3}},

		unix.SYS_NANOSLEEP:       {action: actWait, status: 1, limit: inNanoseconds, name: "nanosleep"},
		unix.SYS_PPOLL:           {action: actWait, status: 3, limit: inNanoseconds},
		unix.SYS_PSELECT6:        {action: actWait, status: 5, limit: inNanoseconds, name: "select"},
		unix.SYS_EPOLL_PWAIT:     {action: actWait, status: 4, limit: inMilliseconds},
		unix.SYS_EPOLL_PWAIT2:    {action: actWait, status: 4, limit: inNanoseconds},
		unix.SYS_RT_SIGTIMEDWAIT: {action: actWait, status: 3, limit: inNanoseconds, name: "sigtimedwait"},
		unix.SYS_RESTART_SYSCALL: {action: actWait, name: "restart"},
		unix.SYS_SETITIMER:       {action: actTimer, name: "setitimer"},
		unix.SYS_TIMER_CREATE:    {action: actTimer, name: "timer_create"},
		unix.SYS_SETSOCKOPT:      {action: actTimer, name: "setsockopt"},

		unix.SYS_READLINKAT:        {action: actReadLink, file: firstAt, noFollow: true},
		unix.SYS_CHDIR:             {action: actChangeFolder, file: firstPath},
		unix.SYS_GETCWD:            {action: actGetFolder},
		unix.SYS_GETXATTR:          {action: actGetAttribute, file: firstPath},
		unix.SYS_LGETXATTR:         {action: actGetAttribute, file: firstPath, noFollow: true},
		unix.SYS_GETXATTRAT:        {action: actGetAttribute, file: firstAt, flags: 3},
		unix.SYS_LISTXATTR:         {action: actPeek, file: firstPath},
		unix.SYS_LLISTXATTR:        {action: actPeek, file: firstPath, noFollow: true},
		unix.SYS_LISTXATTRAT:       {action: actPeek, file: firstAt, flags: 3},
		unix.SYS_INOTIFY_ADD_WATCH: {action: actPeek, file: operand{path: 2}},
		unix.SYS_STATFS:            {action: actDisk, file: firstPath},
		unix.SYS_FSTATFS:           {action: actDisk, file: firstFD},
		unix.SYS_STATMOUNT:         {action: actListMounts},
		unix.SYS_LISTMOUNT:         {action: actListMounts},
		unix.SYS_CAPSET:            {action: actChangeRights},
		unix.SYS_SETFSUID:          {action: actChangeRights},
		unix.SYS_SETFSGID:          {action: actChangeRights},
		unix.SYS_SECCOMP:           {action: actSeccomp},
		unix.SYS_SOCKET:            {action: actSocket},
		unix.SYS_LISTEN:            {action: actListen, file: firstFD},

		unix.SYS_CLOCK_GETTIME:   {action: actTime, status: 2, name: "clock_gettime"},
		unix.SYS_GETTIMEOFDAY:    {action: actTime, status: 1, name: "gettimeofday"},
		unix.SYS_FUTEX:           {action: actTime, status: 4, limit: inNanoseconds, name: "futex"},
		unix.SYS_CLOCK_NANOSLEEP: {action: actTime, status: 3, limit: inNanoseconds, name: "clock_nanosleep"},
		unix.SYS_TIMER_SETTIME:   {action: actTime, status: 3, name: "timer_settime"},
		unix.SYS_TIMERFD_SETTIME: {action: actTime, status: 3, name: "timer_settime"},

		unix.SYS_TKILL:              {action: actOnProcess, process: 1, name: "tkill"},
		unix.SYS_TGKILL:             {action: actOnProcess, process: 1, name: "tgkill"},
		unix.SYS_RT_SIGQUEUEINFO:    {action: actOnProcess, process: 1, name: "sigqueue"},
		unix.SYS_RT_TGSIGQUEUEINFO:  {action: actOnProcess, process: 1, name: "sigqueue"},
		unix.SYS_PIDFD_OPEN:         {action: actOnProcess, process: 1, name: "pidfd_open"},
		unix.SYS_PIDFD_SEND_SIGNAL:  {action: actOnProcess, name: "pidfd_send_signal"},
		unix.SYS_SETPGID:            {action: actOnProcess, process: 2, name: "setpgid"},
		unix.SYS_PRLIMIT64:          {action: actOnProcess, process: 1, name: "prlimit"},
		unix.SYS_SCHED_SETAFFINITY:  {action: actOnProcess, process: 1, name: "sched_setaffinity"},
		unix.SYS_SCHED_SETATTR:      {action: actOnProcess, process: 1, name: "sched_setattr"},
		unix.SYS_SCHED_SETPARAM:     {action: actOnProcess, process: 1, name: "sched_setparam"},
		unix.SYS_SCHED_SETSCHEDULER: {action: actOnProcess, process: 1, name: "sched_setscheduler"},
		unix.SYS_SETPRIORITY:        {action: actOnProcess, process: 2, name: "setpriority"},
		unix.SYS_IOPRIO_SET:         {action: actOnProcess, process: 2, name: "ioprio_set"},
	}
	for action, names := range map[action]map[int]string{
		actKeyring: {unix.SYS_ADD_KEY: "add_key", unix.SYS_REQUEST_KEY: "request_key", unix.SYS_KEYCTL: "keyctl"},
		actSharedObject: {
			unix.SYS_SHMGET: "shmget", unix.SYS_SHMAT: "shmat", unix.SYS_SHMCTL: "shmctl", unix.SYS_SEMGET: "semget",
			unix.SYS_SEMOP: "semop", unix.SYS_SEMTIMEDOP: "semop", unix.SYS_SEMCTL: "semctl", unix.SYS_MSGGET: "msgget",
			unix.SYS_MSGSND: "msgsnd", unix.SYS_MSGRCV: "msgrcv", unix.SYS_MSGCTL: "msgctl", unix.SYS_MQ_OPEN: "mq_open",
			unix.SYS_MQ_UNLINK: "mq_unlink",
		},
		actPrivileged: {
			unix.SYS_SYSLOG: "syslog", unix.SYS_BPF: "bpf", unix.SYS_PERF_EVENT_OPEN: "perf_event_open",
			unix.SYS_MOUNT: "mount", unix.SYS_UMOUNT2: "umount", unix.SYS_CHROOT: "chroot", unix.SYS_SETNS: "setns",
			unix.SYS_UNSHARE: "unshare", unix.SYS_SETTIMEOFDAY: "settimeofday", unix.SYS_CLOCK_SETTIME: "clock_settime",
			unix.SYS_ADJTIMEX: "adjtimex", unix.SYS_CLOCK_ADJTIME: "clock_adjtime", unix.SYS_PTRACE: "ptrace",
			unix.SYS_QUOTACTL: "quotactl", unix.SYS_MLOCKALL: "mlockall", unix.SYS_SETHOSTNAME: "sethostname",
			unix.SYS_FINIT_MODULE: "finit_module", unix.SYS_SWAPON: "swapon", unix.SYS_SWAPOFF: "swapoff",
			unix.SYS_SETUID: "setuid", unix.SYS_SETGID: "setgid", unix.SYS_SETREUID: "setuid", unix.SYS_SETREGID: "setgid",
			unix.SYS_SETRESUID: "setuid", unix.SYS_SETRESGID: "setgid", unix.SYS_SETGROUPS: "setgroups",
		},
	} {
		for number, name := range names {
			calls[number] = callShape{action: action, name: name}
		}
	}
	maps.Copy(calls, archCalls())
	return calls
})
