package trace

import (
	"regexp"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// Supported reports whether the tracer knows the system calls of this machine.
const Supported = auditArch != 0

// Options are the ptrace options that the command must be given before Wait is called.
const Options = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE

// Sandbox is what the tracer needs to know of the sandbox that it watches.
type Sandbox struct {
	Level      model.Level
	Spec       *model.Spec
	Layout     *rootfs.Layout
	Workspace  rootfs.Workspace
	Recorder   *Recorder
	Network    *stub.Network // nil unless the spec needs one
	Clock      *Clock        // likewise
	HelperFlag string        // the argument by which a helper can be told from other processes
}

// Command is a process that the calling thread has started.
type Command struct {
	PID    int
	Traced bool
	// Start is closed when a traced command, which is stopped before its first instruction, may run.
	Start <-chan struct{}
	// Ended is called when the command's own process ends. Its children may still be running.
	Ended       func(syscall.WaitStatus)
	StopNetlink func()   // from ServeHostNetlink
	Terminals   []string // the command's own
	// Delay is kept at the most time that the tracer can have added, in nanoseconds.
	Delay *atomic.Int64
	// Stop asks for the command to be ended.
	Stop func(model.Stop)
	// Charge is called for each new task but the first. If it returns false, no task is let go on again.
	Charge func() bool
	// Killed is called for each task that dies of SIGKILL.
	Killed func()
	// Mishap is nil except in the run of a sequence that has it.
	Mishap *Mishap
	// SkipSleep, if it is set, is asked whether the command may be spared a sleep.
	SkipSleep func(time.Duration) bool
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

	shadow     *rootfs.Shadow // the same as space, if that is one
	network    *stub.Network
	clock      *Clock
	connecting map[int]string // the socket that each task last sent to the network
	helperFlag string
	resumed    time.Time // when the tracer last let a task go on
	tasks      map[int]*task
	// others holds the tasks that run another program than the command's, whose lookups are mostly their libraries'.
	others          map[int]bool
	lineage         map[int]lineage
	reopened        map[string]*reopening // the given files that have later contents, once they have been opened
	given           givenTraits
	notFound        *regexp.Regexp       // Watch.NotFound, once it is needed
	aliases         map[string]bool      // the paths at which a stub or sudo was shown to a look
	stubInputs      map[string]time.Time // the pipes that were a stub's input, and until when each is held open
	began           bool                 // the command has opened its script, so its interpreter's start-up is over
	usedPrivilege   bool                 // a task has made a call that may have changed its rights, or what it sees
	listedProcesses bool
	overBudget      bool
	pace            pace
	abstract        map[string]bool // the names of abstract sockets that the command has bound
	listening       map[uint16]bool // the ports that it is known to have bound
}

// task is a traced thread.
type task struct {
	tid           int
	started       bool
	program       string           // the last one that it asked to run
	reading       string           // the last file that it opened to read, if its type was not checked
	atExit        func(call *call) // set while a call's result is awaited
	looked        string           // the path in its last open or stat, if that was a watched source
	programName   string           // of the program that it runs, unless that is the command's
	buffer        uint64           // the address of memory for new arguments, if it has been given any
	afterwards    []func(*call)    // what to do, before atExit, when its call returns
	hindrances    int              // how many there had been when it started
	setuid        string           // the program that it runs, if that has lost its setuid rights
	unstarted     *model.Call      // the missing program that it asked to run, unless it has run another since
	errorLine     []byte           // what it has written to descriptor 2 since the last line's end
	loading       loading
	waiting       waiting
	openedLibrary bool // the last file that it opened is in the interpreter's library
	awaitsScript  bool // it has begun a program, which has not yet opened a file among its arguments
}

// call is a task's system call, stopped on its way in or out.
type call struct {
	*task
	callShape
	registers
	args [7]uint64 // by argument; valid on the way in

	original [7]uint64       // args as the task set them
	asked    string          // the first path, as the task gave it
	lastText memo[uint64]    // by address
	lastName memo[[2]uint64] // by the address of the path, and its descriptor
	// draft, while answerStat corrects its answer, stands for the task's memory at the call's status argument.
	draft   []byte
	inIPv6  bool // its address is in the form of IPv6, even if it is one of IPv4
	settled bool // the call has been answered, or will be made again
	// denial is the error with which a write has already been refused, because the host would refuse it or else, if
	// deniedBySandbox is set, because it could not be redirected.
	denial          syscall.Errno
	deniedBySandbox bool
}

func newTracer(s Sandbox, command Command) *tracer {
	shadow, _ := s.Workspace.(*rootfs.Shadow)
	return &tracer{
		shadow: shadow, helperFlag: s.HelperFlag, network: s.Network, clock: s.Clock, connecting: map[int]string{},
		stubInputs: map[string]time.Time{}, reopened: map[string]*reopening{}, given: traitsOf(s.Spec.Given),
		level: s.Level, spec: s.Spec, layout: s.Layout, space: s.Workspace, at: s.Workspace.Places(), seen: s.Recorder,
		command: command, tasks: map[int]*task{}, others: map[int]bool{},
		lineage: map[int]lineage{}, aliases: map[string]bool{}, abstract: map[string]bool{}, listening: map[uint16]bool{},
	}
}

// Wait returns when the command and all its descendants have ended, with the most memory that any one of them held.
// It must be called on the thread that started the command, because ptrace accepts requests from that thread only.
func Wait(s Sandbox, command Command) (peakMemory int64) {
	t := newTracer(s, command)
	if command.Traced {
		t.seen.mu.Lock()
		t.task(command.PID).started, t.task(command.PID).awaitsScript = true, true
		t.hideVDSO(t.task(command.PID))
		t.seen.traced = true
		t.seen.mu.Unlock()
		<-command.Start
		t.resumed = time.Now()
		unix.PtraceCont(command.PID, 0)
	}
	if t.spec.Clock.Patience > 0 {
		defer t.skipWaits()()
	}
	options := unix.WALL
	if command.SkipSleep != nil || command.Mishap != nil && command.Mishap.Mishap == model.Overlap {
		options |= unix.WNOTHREAD // Another thread waits for the other copy of the command.
	}
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		tid, err := t.waitAndLock(options, &status, &usage)
		if err != nil {
			return peakMemory
		}
		if status.Stopped() {
			stopped := time.Now()
			t.onStop(t.task(tid), status)
			t.chargeDelay(stopped)
		} else {
			if task := t.tasks[tid]; task != nil {
				t.onEnd(task, status)
			}
			if status.Signal() == unix.SIGKILL {
				command.Killed()
			}
			t.drop(tid)
			peakMemory = max(peakMemory, int64(usage.Maxrss)<<10)
			if tid == command.PID {
				command.Ended(status)
			}
		}
		t.seen.mu.Unlock()
	}
}

// waitAndLock returns the next task that has stopped or ended. Unless it fails, it returns with the recorder locked.
func (t *tracer) waitAndLock(options int, status *syscall.WaitStatus, usage *syscall.Rusage) (tid int, err error) {
	for tid <= 0 {
		if t.spec.Clock.Patience > 0 {
			// Time is skipped by signals to single threads, which have no descriptor before Linux 6.9. So a task is
			// reaped only under the lock, and whoever holds that knows that each id in tasks is still the command's.
			err = unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), options|unix.WEXITED|unix.WNOWAIT, nil)
			t.seen.mu.Lock()
			if err == nil {
				tid, err = syscall.Wait4(-1, status, options|unix.WNOHANG, usage)
			}
		} else {
			tid, err = syscall.Wait4(-1, status, options, usage)
			t.seen.mu.Lock()
		}
		if tid <= 0 {
			t.seen.mu.Unlock()
		}
		if err != nil && err != unix.EINTR {
			return 0, err
		}
	}
	return tid, nil
}

// chargeDelay adds up the time for which a task was stopped, with an allowance for the two switches between it and the
// tracer, which cannot be measured from here.
func (t *tracer) chargeDelay(stopped time.Time) {
	const switchAllowance = 100 * time.Microsecond
	now := time.Now()
	handling := now.Sub(stopped)
	t.command.Delay.Add(int64(handling + min(stopped.Sub(t.resumed), max(switchAllowance, 2*handling))))
	t.resumed = now
}

func (t *tracer) task(tid int) *task {
	if t.tasks[tid] == nil {
		t.inheritEarly(tid)
		t.tasks[tid], t.seen.ours[tid] = &task{tid: tid, hindrances: t.seen.hindrances()}, true
		if len(t.tasks) > t.spec.Limits.Tasks {
			t.command.Stop(model.StopTasks)
		} else if tid != t.command.PID && !t.overBudget {
			t.overBudget = !t.command.Charge()
		}
		t.space.TrackProcess(tid, true)
	}
	return t.tasks[tid]
}

func (t *tracer) onEnd(task *task, status syscall.WaitStatus) {
	t.settleLoading(&call{task: task})
	if task.unstarted != nil {
		t.noteNotFound(task, *task.unstarted)
	}
	if status.Signaled() {
		t.noteAwaitedFIFO(task)
		if status.Signal() == unix.SIGPIPE && len(t.stubInputs) > 0 {
			t.doubt("a write to the input of a stub, which reads none,", "")
		}
	}
	if status.ExitStatus() == 0 {
		return
	}
	if task.setuid != "" {
		t.seen.obstacle(model.ObstacleSetuid, task.setuid)
	}
	if t.others[task.tid] && t.seen.hindrances() > task.hindrances {
		t.seen.childHindered = true
	}
}

func (t *tracer) drop(tid int) {
	delete(t.others, tid)
	delete(t.lineage, tid)
	delete(t.connecting, tid)
	delete(t.tasks, tid)
	t.space.TrackProcess(tid, false)
}

func (t *tracer) onStop(task *task, status syscall.WaitStatus) {
	signal := 0
	switch stop := status.StopSignal(); {
	case stop == unix.SIGTRAP|0x80:
		if c := (&call{task: task}); c.read(task.tid) == nil {
			c.finish()
		} else {
			task.atExit, task.afterwards = nil, nil
		}
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
		t.onCall(task)
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		t.onExec(task)
		t.hideVDSO(task)
	case status.TrapCause() > 0:
		// A fork. The child reports itself, but its parent may signal it before that.
		if child, err := unix.PtraceGetEventMsg(task.tid); err == nil {
			t.seen.ours[int(child)] = true
			if t.others[task.tid] {
				t.others[int(child)] = true
			}
			t.inherit(int(child), task.tid)
		}
	case stop == unix.SIGSTOP && !task.started:
		task.started = true
	case stop == unix.SIGSTOP && task.waiting.interrupted:
		task.waiting.interrupted = false
	case !groupStop(task.tid):
		signal = int(stop)
	}
	// These fail only if the task has just been killed, which wait will report.
	switch {
	case len(t.tasks) > t.spec.Limits.Tasks || t.overBudget:
		// It stays stopped, and forks no more, until it is killed.
	case task.atExit != nil || task.afterwards != nil:
		unix.PtraceSyscall(task.tid, signal)
	default:
		unix.PtraceCont(task.tid, signal)
	}
}

// finish does all that has waited for a call's result.
func (c *call) finish() {
	steps := append(c.afterwards, c.atExit)
	c.atExit, c.afterwards = nil, nil
	for _, step := range steps {
		if step != nil {
			step(c)
		}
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
	c.original = c.args
	if t.noteActivity(c); t.isStartUp(c) {
		c.looked = ""
		return
	}
	if t.layout.HasRemote {
		defer t.noteStall(c, time.Now())
	}
	t.forgetReusedID(c)
	t.noteNetworkUse(c)
	if t.recordProgram(c); !c.settled {
		t.routeProgram(c)
	}
	if c.settled {
		return
	}
	if t.redirect(c); c.settled {
		return
	}
	if t.findMoment(c); c.settled {
		return
	}
	t.settleLoading(c)
	switch c.action {
	case actWait:
		t.noteWait(c)
	case actTimer:
		t.noteTimer(c)
	case 0, actPeek, actChangeFolder, actWriteElsewhere: // The first was trapped by a filter of the command's own.
	case actReadLink:
		t.onReadLink(c)
	case actGetFolder:
		t.onGetFolder(c)
	case actGetAttribute:
		t.onGetAttribute(c)
	case actDisk:
		t.onDisk(c)
	case actIoctl:
		if !t.guardProcesses(c) {
			t.onIoctl(c)
		}
	case actSocket:
		t.onNewSocket(c)
	case actSeccomp:
		t.onOwnListener()
	case actListen:
		t.onListen(c)
	case actKeyring:
		t.onKeyring(c)
	case actSharedObject:
		t.onSharedObject(c)
	case actOnProcess, actKill:
		t.guardProcesses(c)
	case actPrivileged:
		t.usedPrivilege = true
		t.watchPrivilege(c, c.name, "")
	case actChangeRights:
		t.usedPrivilege = true
	case actOpen, actOpenHow, actCreat:
		t.onOpen(c)
	case actExec:
		t.onSearch(c)
	case actLook:
		t.showFileTimes(c)
		if t.showIdentity(c); c.asked != "" {
			t.onSearch(c)
		}
		t.answerStat(c)
	case actList:
		t.onList(c)
	case actWrite, actWriteVector:
		t.onErrorOutput(c)
	case actConnect, actSendTo, actSendMessage, actBind:
		t.onSocket(c)
	case actPeer, actReceiveMessage:
		t.onPeer(c)
	case actSystemName:
		t.onSystemName(c)
	case actSystemInfo:
		t.onSystemInfo(c)
	case actTime:
		if t.onTime(c); !c.settled && followsWaits(t.spec) {
			t.noteWait(c)
		}
	case actFlock, actRecordLock:
		if !c.duplicates() && !t.guardProcesses(c) {
			t.onLock(c)
		}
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
		t.seen.blind = true
		t.seen.caveats.add("a program for another architecture ran, and its attempts were not seen")
		return
	}
	t.seen.obstacle(model.ObstacleForeignProgram, "")
	t.signalProcess(task.tid, unix.SIGKILL)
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
