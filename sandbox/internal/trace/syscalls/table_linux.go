package syscalls

import (
	"maps"
	"sync"

	"golang.org/x/sys/unix"
)

// Action is what a system call does, as far as the tracer cares.
type Action uint8

const (
	Open Action = iota + 1
	OpenHow
	Creat
	MakeFolder
	MakeNode
	Link
	Remove
	Rename
	Truncate
	Resize // ftruncate
	Metadata
	Ioctl
	Exec
	Look
	Connect
	SendTo
	SendMessage
	Bind
	Kill
	Flock
	RecordLock // fcntl
	Peek       // it names a path, and only needs that redirected
	ReadLink
	ChangeFolder
	GetFolder
	GetAttribute
	Disk // statfs
	Socket
	Listen
	Keyring
	SharedObject // System V IPC and message queues
	OnProcess    // it changes or signals a process that an argument names
	Privileged   // it needs a privilege that root lacks in a sandbox
	ChangeRights // it changes the rights over files in a way that needs no other care
	ListMounts
	Seccomp
	List // getdents64
	Write
	WriteVector
	Peer // it reports the address of the other end
	ReceiveMessage
	SystemName
	SystemInfo
	Time
	Wait           // it waits, for a time that it names
	Timer          // it sets a time after which something happens
	WriteElsewhere // the other calls that put bytes into a file
)

// Argument is the position of an argument, from 1. Zero is none.
type Argument int

// Operand is where a call names a file: a descriptor, a path, or a path from a descriptor.
type Operand struct{ FD, Path Argument }

// LimitForm is how a call gives a time.
type LimitForm uint8

const (
	InMilliseconds LimitForm = iota + 1 // an int, which is negative for no limit
	InMicroseconds                      // a pointer to a struct timeval
	InNanoseconds                       // a pointer to a struct timespec
)

// WritingOpenFlags are those with which an open can change a file.
const WritingOpenFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// Shape is what a system call does, and which of its arguments say what.
type Shape struct {
	Action   Action
	File     Operand
	To       Operand  // the new name, for a link or a rename
	Flags    Argument // open's flags, or else AT_ flags
	Status   Argument // where the call puts its answer, or finds a deadline
	Rights   Argument // those that access asks about
	NoFollow bool
	Times    bool      // it sets times, which anyone who may write the file can do
	Process  Argument  // the id of a process
	Name     string    // for an obstacle
	Limit    LimitForm // how Status gives the time for which it waits
}

var (
	firstPath = Operand{Path: 1}
	firstFD   = Operand{FD: 1}
	firstAt   = Operand{1, 2}
)

// Table holds the calls that change things, and those that show what a command looked for.
var Table = sync.OnceValue(func() map[int]Shape {
	calls := map[int]Shape{
		unix.SYS_OPENAT:  {Action: Open, File: firstAt, Flags: 3},
		unix.SYS_OPENAT2: {Action: OpenHow, File: firstAt, Flags: 3},

		unix.SYS_MKDIRAT:   {Action: MakeFolder, File: firstAt, NoFollow: true},
		unix.SYS_MKNODAT:   {Action: MakeNode, File: firstAt, NoFollow: true},
		unix.SYS_SYMLINKAT: {Action: MakeNode, File: Operand{2, 3}, NoFollow: true},
		unix.SYS_LINKAT:    {Action: Link, File: firstAt, To: Operand{3, 4}, Flags: 5, NoFollow: true},
		unix.SYS_UNLINKAT:  {Action: Remove, File: firstAt, NoFollow: true},
		unix.SYS_RENAMEAT2: {Action: Rename, File: firstAt, To: Operand{3, 4}, Flags: 5, NoFollow: true},
		unix.SYS_TRUNCATE:  {Action: Truncate, File: firstPath},
		unix.SYS_FTRUNCATE: {Action: Resize, File: firstFD},

		unix.SYS_FCHMOD:        {Action: Metadata, File: firstFD},
		unix.SYS_FCHMODAT:      {Action: Metadata, File: firstAt},
		unix.SYS_FCHMODAT2:     {Action: Metadata, File: firstAt, Flags: 4},
		unix.SYS_FCHOWN:        {Action: Metadata, File: firstFD},
		unix.SYS_FCHOWNAT:      {Action: Metadata, File: firstAt, Flags: 5},
		unix.SYS_UTIMENSAT:     {Action: Metadata, File: firstAt, Flags: 4, Times: true},
		unix.SYS_SETXATTR:      {Action: Metadata, File: firstPath},
		unix.SYS_LSETXATTR:     {Action: Metadata, File: firstPath, NoFollow: true},
		unix.SYS_FSETXATTR:     {Action: Metadata, File: firstFD},
		unix.SYS_SETXATTRAT:    {Action: Metadata, File: firstAt, Flags: 3},
		unix.SYS_REMOVEXATTR:   {Action: Metadata, File: firstPath},
		unix.SYS_LREMOVEXATTR:  {Action: Metadata, File: firstPath, NoFollow: true},
		unix.SYS_FREMOVEXATTR:  {Action: Metadata, File: firstFD},
		unix.SYS_REMOVEXATTRAT: {Action: Metadata, File: firstAt, Flags: 3},
		unix.SYS_FILE_SETATTR:  {Action: Metadata, File: firstAt, Flags: 5},
		unix.SYS_IOCTL:         {Action: Ioctl, File: firstFD},

		unix.SYS_EXECVE:     {Action: Exec, File: firstPath},
		unix.SYS_EXECVEAT:   {Action: Exec, File: firstAt},
		unix.SYS_STATX:      {Action: Look, File: firstAt, Flags: 3, Status: 5},
		unix.SYS_FSTAT:      {Action: Look, File: firstFD, Status: 2},
		unix.SYS_GETDENTS64: {Action: List, File: firstFD},
		unix.SYS_FACCESSAT:  {Action: Look, File: firstAt, Rights: 3},
		unix.SYS_FACCESSAT2: {Action: Look, File: firstAt, Rights: 3, Flags: 4},

		unix.SYS_CONNECT:     {Action: Connect},
		unix.SYS_SENDTO:      {Action: SendTo},
		unix.SYS_SENDMSG:     {Action: SendMessage},
		unix.SYS_SENDMMSG:    {Action: SendMessage},
		unix.SYS_BIND:        {Action: Bind},
		unix.SYS_RECVFROM:    {Action: Peer, Status: 5},
		unix.SYS_GETPEERNAME: {Action: Peer, Status: 2},
		unix.SYS_RECVMSG:     {Action: ReceiveMessage},
		unix.SYS_SYSINFO:     {Action: SystemInfo},
		unix.SYS_UNAME:       {Action: SystemName},
		unix.SYS_KILL:        {Action: Kill},
		unix.SYS_FLOCK:       {Action: Flock, File: firstFD},
		unix.SYS_FCNTL:       {Action: RecordLock, File: firstFD},
		unix.SYS_WRITE:       {Action: Write, File: firstFD},
		unix.SYS_WRITEV:      {Action: WriteVector, File: firstFD},

		unix.SYS_PWRITE64:        {Action: WriteElsewhere, File: firstFD},
		unix.SYS_PWRITEV:         {Action: WriteElsewhere, File: firstFD},
		unix.SYS_PWRITEV2:        {Action: WriteElsewhere, File: firstFD},
		unix.SYS_SENDFILE:        {Action: WriteElsewhere, File: firstFD},
		unix.SYS_COPY_FILE_RANGE: {Action: WriteElsewhere, File: Operand{FD: 3}},

		unix.SYS_NANOSLEEP:       {Action: Wait, Status: 1, Limit: InNanoseconds, Name: "nanosleep"},
		unix.SYS_PPOLL:           {Action: Wait, Status: 3, Limit: InNanoseconds},
		unix.SYS_PSELECT6:        {Action: Wait, Status: 5, Limit: InNanoseconds, Name: "select"},
		unix.SYS_EPOLL_PWAIT:     {Action: Wait, Status: 4, Limit: InMilliseconds},
		unix.SYS_EPOLL_PWAIT2:    {Action: Wait, Status: 4, Limit: InNanoseconds},
		unix.SYS_RT_SIGTIMEDWAIT: {Action: Wait, Status: 3, Limit: InNanoseconds, Name: "sigtimedwait"},
		unix.SYS_RESTART_SYSCALL: {Action: Wait, Name: "restart"},
		unix.SYS_SETITIMER:       {Action: Timer, Name: "setitimer"},
		unix.SYS_TIMER_CREATE:    {Action: Timer, Name: "timer_create"},
		unix.SYS_SETSOCKOPT:      {Action: Timer, Name: "setsockopt"},

		unix.SYS_READLINKAT:        {Action: ReadLink, File: firstAt, NoFollow: true},
		unix.SYS_CHDIR:             {Action: ChangeFolder, File: firstPath},
		unix.SYS_GETCWD:            {Action: GetFolder},
		unix.SYS_GETXATTR:          {Action: GetAttribute, File: firstPath},
		unix.SYS_LGETXATTR:         {Action: GetAttribute, File: firstPath, NoFollow: true},
		unix.SYS_GETXATTRAT:        {Action: GetAttribute, File: firstAt, Flags: 3},
		unix.SYS_LISTXATTR:         {Action: Peek, File: firstPath},
		unix.SYS_LLISTXATTR:        {Action: Peek, File: firstPath, NoFollow: true},
		unix.SYS_LISTXATTRAT:       {Action: Peek, File: firstAt, Flags: 3},
		unix.SYS_INOTIFY_ADD_WATCH: {Action: Peek, File: Operand{Path: 2}},
		unix.SYS_STATFS:            {Action: Disk, File: firstPath},
		unix.SYS_FSTATFS:           {Action: Disk, File: firstFD},
		unix.SYS_STATMOUNT:         {Action: ListMounts},
		unix.SYS_LISTMOUNT:         {Action: ListMounts},
		unix.SYS_CAPSET:            {Action: ChangeRights},
		unix.SYS_SETFSUID:          {Action: ChangeRights},
		unix.SYS_SETFSGID:          {Action: ChangeRights},
		unix.SYS_SECCOMP:           {Action: Seccomp},
		unix.SYS_SOCKET:            {Action: Socket},
		unix.SYS_LISTEN:            {Action: Listen, File: firstFD},

		unix.SYS_CLOCK_GETTIME:   {Action: Time, Status: 2, Name: "clock_gettime"},
		unix.SYS_GETTIMEOFDAY:    {Action: Time, Status: 1, Name: "gettimeofday"},
		unix.SYS_FUTEX:           {Action: Time, Status: 4, Limit: InNanoseconds, Name: "futex"},
		unix.SYS_CLOCK_NANOSLEEP: {Action: Time, Status: 3, Limit: InNanoseconds, Name: "clock_nanosleep"},
		unix.SYS_TIMER_SETTIME:   {Action: Time, Status: 3, Name: "timer_settime"},
		unix.SYS_TIMERFD_SETTIME: {Action: Time, Status: 3, Name: "timer_settime"},

		unix.SYS_TKILL:              {Action: OnProcess, Process: 1, Name: "tkill"},
		unix.SYS_TGKILL:             {Action: OnProcess, Process: 1, Name: "tgkill"},
		unix.SYS_RT_SIGQUEUEINFO:    {Action: OnProcess, Process: 1, Name: "sigqueue"},
		unix.SYS_RT_TGSIGQUEUEINFO:  {Action: OnProcess, Process: 1, Name: "sigqueue"},
		unix.SYS_PIDFD_OPEN:         {Action: OnProcess, Process: 1, Name: "pidfd_open"},
		unix.SYS_PIDFD_SEND_SIGNAL:  {Action: OnProcess, Name: "pidfd_send_signal"},
		unix.SYS_SETPGID:            {Action: OnProcess, Process: 2, Name: "setpgid"},
		unix.SYS_PRLIMIT64:          {Action: OnProcess, Process: 1, Name: "prlimit"},
		unix.SYS_SCHED_SETAFFINITY:  {Action: OnProcess, Process: 1, Name: "sched_setaffinity"},
		unix.SYS_SCHED_SETATTR:      {Action: OnProcess, Process: 1, Name: "sched_setattr"},
		unix.SYS_SCHED_SETPARAM:     {Action: OnProcess, Process: 1, Name: "sched_setparam"},
		unix.SYS_SCHED_SETSCHEDULER: {Action: OnProcess, Process: 1, Name: "sched_setscheduler"},
		unix.SYS_SETPRIORITY:        {Action: OnProcess, Process: 2, Name: "setpriority"},
		unix.SYS_IOPRIO_SET:         {Action: OnProcess, Process: 2, Name: "ioprio_set"},
	}
	for action, names := range map[Action]map[int]string{
		Keyring: {unix.SYS_ADD_KEY: "add_key", unix.SYS_REQUEST_KEY: "request_key", unix.SYS_KEYCTL: "keyctl"},
		SharedObject: {
			unix.SYS_SHMGET: "shmget", unix.SYS_SHMAT: "shmat", unix.SYS_SHMCTL: "shmctl", unix.SYS_SEMGET: "semget",
			unix.SYS_SEMOP: "semop", unix.SYS_SEMTIMEDOP: "semop", unix.SYS_SEMCTL: "semctl", unix.SYS_MSGGET: "msgget",
			unix.SYS_MSGSND: "msgsnd", unix.SYS_MSGRCV: "msgrcv", unix.SYS_MSGCTL: "msgctl",
			unix.SYS_MQ_OPEN:   "mq_open",
			unix.SYS_MQ_UNLINK: "mq_unlink",
		},
		Privileged: {
			unix.SYS_SYSLOG: "syslog", unix.SYS_BPF: "bpf", unix.SYS_PERF_EVENT_OPEN: "perf_event_open",
			unix.SYS_MOUNT: "mount", unix.SYS_UMOUNT2: "umount", unix.SYS_CHROOT: "chroot", unix.SYS_SETNS: "setns",
			unix.SYS_UNSHARE: "unshare", unix.SYS_SETTIMEOFDAY: "settimeofday", unix.SYS_CLOCK_SETTIME: "clock_settime",
			unix.SYS_ADJTIMEX: "adjtimex", unix.SYS_CLOCK_ADJTIME: "clock_adjtime", unix.SYS_PTRACE: "ptrace",
			unix.SYS_QUOTACTL: "quotactl", unix.SYS_MLOCKALL: "mlockall", unix.SYS_SETHOSTNAME: "sethostname",
			unix.SYS_FINIT_MODULE: "finit_module", unix.SYS_SWAPON: "swapon", unix.SYS_SWAPOFF: "swapoff",
			unix.SYS_SETUID: "setuid", unix.SYS_SETGID: "setgid", unix.SYS_SETREUID: "setuid",
			unix.SYS_SETREGID:  "setgid",
			unix.SYS_SETRESUID: "setuid", unix.SYS_SETRESGID: "setgid", unix.SYS_SETGROUPS: "setgroups",
		},
	} {
		for number, name := range names {
			calls[number] = Shape{Action: action, Name: name}
		}
	}
	maps.Copy(calls, archCalls())
	return calls
})
