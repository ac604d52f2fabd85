package trace

import (
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/clock"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/internal/trace/programs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Supported reports whether the tracer knows the system calls of this machine.
const Supported = syscalls.AuditArch != 0

// Sandbox is what the tracer needs to know of the sandbox that it watches.
type Sandbox struct {
	Level      spec.Level
	Spec       *spec.Spec
	Layout     *rootfs.Layout
	Workspace  rootfs.Workspace
	Recorder   *effects.Recorder
	Network    *stub.Network // nil unless the spec needs one
	Programs   *stub.Held    // likewise
	Clock      *clock.Clock  // likewise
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
	Stop func(spec.Stop)
	// Charge is called for each new task but the first. If it returns false, no task is let go on again.
	Charge func() bool
	// Killed is called for each task that dies of SIGKILL.
	Killed func()
	// Injected is nil except in the run of a sequence that has it.
	Injected *inject.Fault
	// SkipSleep, if it is set, is asked whether the command may be spared a sleep.
	SkipSleep func(time.Duration) bool
}

// tracer waits for a command's processes and, if they are traced, hands their system calls to the handlers. It runs on
// the confined thread that started the command, so it has the same rights over files as the command.
type tracer struct {
	*handlers
	command    Command
	held       *stub.Held
	state      tracee.PerTask[taskState]
	resumed    time.Time // when the tracer last let a task go on
	overBudget bool
}

type taskState struct {
	started       bool // the SIGSTOP with which a new task starts has come
	interferences int  // how many there had been when it started
}

func newTracer(s Sandbox, command Command) *tracer {
	h := newHandlers(s, command)
	return &tracer{handlers: h, command: command, held: s.Programs, state: tracee.NewPerTask[taskState](h.Tasks)}
}

// Wait returns when the command and all its descendants have ended, with the most memory that any one of them held.
// It must be called on the thread that started the command, because ptrace accepts requests from that thread only.
func Wait(s Sandbox, command Command) (peakMemory int64) {
	t := newTracer(s, command)
	if command.Traced {
		t.Seen.Mu.Lock()
		first := t.taskOf(command.PID)
		t.state.Of(first.TID).started = true
		t.modules.StartProgram(first)
		t.time.HideVDSO(first)
		t.Seen.Traced = true
		t.Seen.Mu.Unlock()
		<-command.Start
		t.resumed = time.Now()
		unix.PtraceCont(command.PID, 0)
	}
	if t.Spec.Clock.MaxWait > 0 {
		defer t.time.SkipWaits()()
	}
	options := unix.WALL
	if command.SkipSleep != nil || command.Injected != nil && command.Injected.Injected == spec.Overlap {
		options |= unix.WNOTHREAD // Another thread waits for the other copy of the command.
	}
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		t.awaitHeldExits(options)
		tid, err := t.waitAndLock(options, &status, &usage)
		if err != nil {
			t.sources.Finish()
			return peakMemory
		}
		if status.Stopped() {
			stopped := time.Now()
			t.onStop(t.taskOf(tid), status)
			t.chargeDelay(stopped)
		} else {
			if task := t.Tasks.Live[tid]; task != nil {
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
		t.Seen.Mu.Unlock()
	}
}

// awaitHeldExits returns when no task is held as it exits, or when another needs the tracer. Nothing could wake the
// tracer from wait4 to let such a task go, so it polls.
func (t *tracer) awaitHeldExits(options int) {
	const shortest, longest = 20 * time.Microsecond, time.Millisecond
	for pause := shortest; t.sources.ReleaseExits(); pause = min(2*pause, longest) {
		var found unix.Siginfo
		if unix.Waitid(unix.P_ALL, 0, &found, options|unix.WEXITED|unix.WNOWAIT|unix.WNOHANG, nil) != nil || found.Signo != 0 {
			return
		}
		unix.Nanosleep(new(unix.NsecToTimespec(int64(pause))), nil)
	}
}

// waitAndLock returns the next task that has stopped or ended. Unless it fails, it returns with the recorder locked.
func (t *tracer) waitAndLock(options int, status *syscall.WaitStatus, usage *syscall.Rusage) (tid int, err error) {
	for tid <= 0 {
		if t.Spec.Clock.MaxWait > 0 {
			// Time is skipped by signals to single threads, which have no descriptor before Linux 6.9. So a task is
			// reaped only under the lock, and whoever holds that knows that each id in the table is still the
			// command's.
			err = unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), options|unix.WEXITED|unix.WNOWAIT, nil)
			t.Seen.Mu.Lock()
			if err == nil {
				tid, err = syscall.Wait4(-1, status, options|unix.WNOHANG, usage)
			}
		} else {
			tid, err = syscall.Wait4(-1, status, options, usage)
			t.Seen.Mu.Lock()
		}
		if tid <= 0 {
			t.Seen.Mu.Unlock()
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

// taskOf returns the task with an id, and adds it if it is new.
func (t *tracer) taskOf(tid int) *tracee.Task {
	if known := t.Tasks.Live[tid]; known != nil {
		return known
	}
	added := t.Tasks.Add(tid)
	t.state.Of(tid).interferences = t.Seen.Interferences()
	if len(t.Tasks.Live) > t.Spec.Limits.Tasks {
		t.command.Stop(spec.StopTasks)
	} else if tid != t.command.PID && !t.overBudget {
		t.overBudget = !t.command.Charge()
	}
	t.Space.TrackProcess(tid, true)
	return added
}

func (t *tracer) drop(tid int) {
	t.Tasks.Drop(tid)
	t.Space.TrackProcess(tid, false)
}

func (t *tracer) onStop(task *tracee.Task, status syscall.WaitStatus) {
	signal := 0
	switch stop := status.StopSignal(); {
	case stop == unix.SIGTRAP|0x80:
		c := &tracee.Call{Task: task}
		if c.Read(task.TID) == nil {
			c.Finish()
		} else {
			task.AtExit, task.Afterwards = nil, nil
		}
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
		t.onSeccompStop(task)
	case status.TrapCause() == unix.PTRACE_EVENT_EXEC:
		t.onExec(task)
	case status.TrapCause() == unix.PTRACE_EVENT_EXIT:
		t.sources.OnExit(task)
		return
	case status.TrapCause() > 0:
		// A fork. The child reports itself, but its parent may signal it before that.
		if child, err := unix.PtraceGetEventMsg(task.TID); err == nil {
			t.Tasks.NoteFork(int(child), task.TID)
		}
	case stop == unix.SIGSTOP && !t.state.Of(task.TID).started:
		t.state.Of(task.TID).started = true
	case stop == unix.SIGSTOP && t.time.IsInterrupted(task.TID):
		t.time.EndInterruption(task.TID)
	case !ptrace.IsGroupStop(task.TID):
		signal = int(stop)
		t.sources.OnSignal(task, stop)
	}
	// These fail only if the task has just been killed, which wait will report.
	switch {
	case len(t.Tasks.Live) > t.Spec.Limits.Tasks || t.overBudget:
		// It stays stopped, and forks no more, until it is killed.
	case task.AtExit != nil || task.Afterwards != nil:
		unix.PtraceSyscall(task.TID, signal)
	default:
		unix.PtraceCont(task.TID, signal)
	}
}

// onSeccompStop is called when the filter has stopped a task on its way into a call.
func (t *tracer) onSeccompStop(task *tracee.Task) {
	c, err := tracee.ReadCall(task)
	if err == nil && t.passes(c) {
		return
	}
	if mark, _ := unix.PtraceGetEventMsg(task.TID); mark == foreignCallMark {
		t.onForeignCall(task)
	} else if err == nil {
		t.onCall(c)
	}
}

// onForeignCall handles a call from a 32-bit program, whose system calls have other numbers.
func (t *tracer) onForeignCall(task *tracee.Task) {
	if t.Level != spec.Landlock {
		t.Seen.Blind = true
		t.Seen.CaveatTexts.Add("a program for another architecture ran, and its attempts were not seen")
		return
	}
	t.Seen.AddObstacle(spec.ObstacleForeignProgram, "")
	t.Tasks.SignalProcess(task.TID, unix.SIGKILL)
}

func (t *tracer) onExec(task *tracee.Task) {
	// A thread that calls execve takes over its leader's id.
	if former, err := unix.PtraceGetEventMsg(task.TID); err == nil && int(former) != task.TID {
		t.programs.ReplaceLeader(task.TID, int(former))
		t.drop(int(former))
	}
	task.Restart()
	if task.TID != t.command.PID {
		t.Tasks.MarkOther(task.TID)
	}
	t.programs.OnProgramStart(task)
	programs.AnswerPrinter(t.Env, t.held, task)
	t.time.HideVDSO(task)
}

func (t *tracer) onEnd(task *tracee.Task, status syscall.WaitStatus) {
	t.modules.SettleLoading(&tracee.Call{Task: task})
	t.programs.OnProgramEnd(task, status)
	t.sources.OnEnd(task, status)
	if status.Signaled() {
		t.reads.NoteAwaitedFIFO(task)
	}
	metInterference := t.Seen.Interferences() > t.state.Of(task.TID).interferences
	if status.ExitStatus() != 0 && t.Tasks.RunsOther(task.TID) && metInterference {
		t.Seen.ChildHindered = true
	}
}
