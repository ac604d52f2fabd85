package trace

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// Supported reports whether the tracer knows the system calls of this machine.
const Supported = auditArch != 0

// Options are the ptrace options that the command must be given before Wait is called.
const Options = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE

// Sandbox is what the tracer needs to know of the sandbox that it watches.
type Sandbox struct {
	Level     model.Level
	Spec      *model.Spec
	Layout    *rootfs.Layout
	Workspace rootfs.Workspace
	Recorder  *Recorder
}

// Command is a process that the calling thread has started.
type Command struct {
	PID    int
	Traced bool
	// Start is closed when a traced command, which is stopped before its first instruction, may run.
	Start <-chan struct{}
	// Ended is called when the command's own process ends. Its children may still be running.
	Ended func(syscall.WaitStatus)
	// TooManyTasks is called when the command has more processes and threads than its limit.
	TooManyTasks func()
}

// tracer waits for a command's processes and, if they are traced, watches their system calls. It runs on the
// confined thread that started the command, so it has the same rights over files as the command.
type tracer struct {
	level   model.Level
	spec    *model.Spec
	layout  *rootfs.Layout
	space   rootfs.Workspace
	at      rootfs.Places
	seen    *Recorder
	command Command

	tasks map[int]*task
	// others holds the tasks that run another program than the command's, whose lookups are mostly their libraries'.
	others    map[int]bool
	began     bool            // the command has opened its script, so its interpreter's start-up is over
	abstract  map[string]bool // the names of abstract sockets that the command has bound
	listening map[string]bool // the ports that it is known to have bound
}

// task is a traced thread.
type task struct {
	tid     int
	started bool
	program string           // the last one that it asked to run
	reading string           // the last file that it opened to read, if its type was not checked
	atExit  func(call *call) // set while a call's result is awaited
	looked  string           // the path in its last open or stat, if that was a watched source
	setuid  string           // the program that it runs, if that has lost its setuid rights
}

// call is a task's system call, stopped on its way in or out.
type call struct {
	*task
	callShape
	registers
	args [7]uint64 // by argument; valid on the way in
}

func newTracer(s Sandbox, command Command) *tracer {
	return &tracer{
		level: s.Level, spec: s.Spec, layout: s.Layout, space: s.Workspace, at: s.Workspace.Places(), seen: s.Recorder,
		command: command, tasks: map[int]*task{}, others: map[int]bool{},
		abstract: map[string]bool{}, listening: map[string]bool{},
	}
}

// Wait returns when the command and all its descendants have ended, with the most memory that any one of them held.
// It must be called on the thread that started the command, because ptrace accepts requests from that thread only.
func Wait(s Sandbox, command Command) (peakMemory int64) {
	t := newTracer(s, command)
	if command.Traced {
		t.task(command.PID).started = true
		<-command.Start
		unix.PtraceCont(command.PID, 0)
	}
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		tid, err := syscall.Wait4(-1, &status, unix.WALL, &usage)
		switch {
		case err == unix.EINTR:
		case err != nil:
			return peakMemory
		case status.Stopped():
			t.onStop(t.task(tid), status)
		default:
			if task := t.tasks[tid]; task != nil {
				t.onEnd(task, status)
			}
			t.drop(tid)
			peakMemory = max(peakMemory, int64(usage.Maxrss)<<10)
			if tid == command.PID {
				command.Ended(status)
			}
		}
	}
}

func (t *tracer) task(tid int) *task {
	if t.tasks[tid] == nil {
		t.tasks[tid], t.seen.ours[tid] = &task{tid: tid}, true
		if len(t.tasks) > t.spec.Limits.Tasks {
			t.command.TooManyTasks()
		}
		t.space.TrackProcess(tid, true)
	}
	return t.tasks[tid]
}

func (t *tracer) onEnd(task *task, status syscall.WaitStatus) {
	if status.Signaled() {
		t.noteAwaitedFIFO(task)
	}
	if task.setuid != "" && status.ExitStatus() != 0 {
		t.seen.obstacle(model.ObstacleSetuid, task.setuid)
	}
}

func (t *tracer) drop(tid int) {
	delete(t.others, tid)
	delete(t.tasks, tid)
	t.space.TrackProcess(tid, false)
}

func (t *tracer) onStop(task *task, status syscall.WaitStatus) {
	signal := 0
	switch stop := status.StopSignal(); {
	case stop == unix.SIGTRAP|0x80:
		finish, c := task.atExit, &call{task: task}
		if task.atExit = nil; finish != nil && c.read(task.tid) == nil {
			finish(c)
		}
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
		t.onCall(task)
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		t.onExec(task)
	case status.TrapCause() > 0:
		// A fork. The child reports itself, but its parent may signal it before that.
		if child, err := unix.PtraceGetEventMsg(task.tid); err == nil {
			t.seen.ours[int(child)] = true
			if t.others[task.tid] {
				t.others[int(child)] = true
			}
		}
	case stop == unix.SIGSTOP && !task.started:
		task.started = true
	case !groupStop(task.tid):
		signal = int(stop)
	}
	// These fail only if the task has just been killed, which wait will report.
	switch {
	case len(t.tasks) > t.spec.Limits.Tasks:
		// It stays stopped, and forks no more, until it is killed.
	case task.atExit != nil:
		unix.PtraceSyscall(task.tid, signal)
	default:
		unix.PtraceCont(task.tid, signal)
	}
}

// groupStop tells a stop that has taken effect from a signal still to be delivered.
func groupStop(tid int) bool {
	var info [128]byte
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
		uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == unix.EINVAL
}

func (t *tracer) onCall(task *task) {
	if mark, _ := unix.PtraceGetEventMsg(task.tid); mark == foreignCallMark {
		t.onForeignCall(task)
		return
	}
	c := &call{task: task}
	if c.read(task.tid) != nil {
		return
	}
	c.callShape, c.args = tracedCalls()[c.number()], c.arguments()
	switch c.action {
	case 0: // trapped by a filter of the command's own
	case actOpen, actOpenHow, actCreat:
		t.onOpen(c)
	case actExec, actLook:
		t.onSearch(c)
	case actConnect, actSendTo, actSendMessage, actBind:
		t.onSocket(c)
	case actKill:
		t.onKill(c)
	case actFlock, actRecordLock:
		t.onLock(c)
	case actResize:
		t.onResize(c)
	case actLink, actRename:
		t.onNewName(c)
	default:
		t.onChange(c)
	}
}

// onForeignCall handles a call from a 32-bit program, whose system calls have other numbers.
func (t *tracer) onForeignCall(task *task) {
	if t.level != model.Landlock {
		t.seen.caveats.add("a program for another architecture ran, and its attempts were not seen")
		return
	}
	t.seen.obstacle(model.ObstacleForeignProgram, "")
	unix.Syscall(unix.SYS_TKILL, uintptr(task.tid), uintptr(unix.SIGKILL), 0)
}

// guards reports whether the tracer itself must keep calls from the host.
func (t *tracer) guards() bool { return t.level != model.None }

func (c *call) refuse(errno syscall.Errno) { c.skip(c.tid, -int64(errno)) }

func (c *call) errno() syscall.Errno {
	if result := c.result(); result < 0 && result > -4096 {
		return syscall.Errno(-result)
	}
	return 0
}
