package helper

import (
	"errors"
	"fmt"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/spec"
)

// launchTraced tries to start the command under the tracer. Under strace -f, or a strict Yama or seccomp policy, ptrace
// is refused. That is no error, and leaves the command to be started without it.
func (l *launcher) launchTraced(t *tree) error {
	t.traced = trace.Supported
	if !t.traced {
		return nil
	}
	err := l.launch(t)
	if err == nil {
		return nil
	}
	t.traced = false
	if _, ofLevel := errors.AsType[*spec.SetupError](err); ofLevel || errors.Is(err, unix.ENOENT) ||
		errors.Is(err, unix.ENOTDIR) {
		return err
	}
	return nil
}

// launch starts the command from a confined thread, whose confinement the command inherits. That thread also waits for
// the command, as ptrace requires.
func (l *launcher) launch(t *tree) error {
	thread, err := l.confiner.threadFor(t)
	if err != nil {
		return err
	}
	started := make(chan error)
	thread.work <- func() {
		if err := l.forkExec(t); err != nil {
			thread.end()
			started <- err
			return
		}
		started <- nil
		l.wait(t, thread)
	}
	return <-started
}

func (l *launcher) wait(t *tree, thread *confinedThread) {
	defer close(t.empty)
	defer l.confiner.release(thread)
	command := trace.Command{
		PID: t.pid, Traced: t.traced, Start: t.released, Terminals: t.files.terminals, Delay: &t.delay,
		Ended: sendOnce(t.ended), Stop: t.stop, Injected: t.injected, SkipSleep: t.skipSleep,
		Charge: func() bool { return l.chargeTask(t) }, Killed: func() { t.lostProcess = true },
	}
	if thread.stopNetlink != nil {
		command.StopNetlink = thread.endNetlink
	}
	t.peak = trace.Wait(l.traceView(), command)
}

// sendOnce ignores every status after the first, since a descendant may later get the command's process id.
func sendOnce(ended chan<- syscall.WaitStatus) func(syscall.WaitStatus) {
	var once sync.Once
	return func(status syscall.WaitStatus) { once.Do(func() { ended <- status }) }
}

func (l *launcher) forkExec(t *tree) (err error) {
	unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(l.timerSlack), 0, 0, 0)
	attributes := l.attributes(t.files)
	attributes.Sys.Ptrace = t.traced
	if !t.traced && l.level.UsesCopy() {
		// With no tracer and no pid namespace, nothing else ends the command if the helper is killed.
		attributes.Sys.Pdeathsig = unix.SIGKILL
	}
	restoreScore, restorePipe := l.oomScore.raise(), ignorePipeSignal(l.spec.Parent.IgnoresPipe)
	t.pid, err = syscall.ForkExec(l.spec.Args[0], l.spec.Args, attributes)
	restorePipe()
	restoreScore()
	if err != nil {
		return l.startError(err)
	}
	// Only this thread waits for the command, so until it has, the id can be nobody else's.
	t.command, err = process.Open(l.space.Places().Proc, t.pid)
	if err != nil {
		killAndReap(t.pid)
		return fmt.Errorf("cannot find the command's process in /proc: %w", err)
	}
	if l.priority.hostProc != nil {
		env.Unconfined(func() { l.priority.niceAutogroup(t.pid, !l.level.UsesCopy()) })
	}
	if size := uint64(rootfs.MaxFileBytes(l.level, l.spec)); size > 0 {
		unix.Prlimit(t.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil)
	}
	if !t.traced {
		return nil
	}
	// It has stopped at the end of its execve.
	status, err := awaitStop(t.pid)
	if err == nil && status.Stopped() && l.spec.RaisesPrivileges() {
		status, err = attachAsRoot(t.pid)
	}
	err = errors.Join(err, unix.PtraceSetOptions(t.pid, ptrace.Options))
	if err != nil {
		// If it was killed before it stopped, that wait has reaped it.
		if status.Stopped() {
			killAndReap(t.pid)
		}
		t.command.Close()
	}
	return err
}

func awaitStop(pid int) (status syscall.WaitStatus, err error) {
	for {
		_, err = syscall.Wait4(pid, &status, unix.WALL|unix.WUNTRACED, nil)
		if err != unix.EINTR {
			return status, err
		}
	}
}

// attachAsRoot traces a stopped child anew. A setuid program gains its rights only if whoever began the tracing had
// CAP_SYS_PTRACE, and for PTRACE_TRACEME that is the child, which had already changed its account.
func attachAsRoot(pid int) (status syscall.WaitStatus, err error) {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(pid), 0, uintptr(unix.SIGSTOP), 0, 0)
	if errno != 0 {
		return status, errno
	}
	status, err = awaitStop(pid)
	if err != nil || !status.Stopped() {
		return status, err
	}
	if err := unix.PtraceAttach(pid); err != nil {
		return status, err
	}
	status, err = awaitStop(pid)
	if err != nil || !status.Stopped() {
		return status, err
	}
	// This cancels both stops. The child stays where it is until the tracer resumes it.
	return status, unix.Tgkill(pid, pid, unix.SIGCONT)
}

// killAndReap ends a child of this thread's that has not been reaped.
func killAndReap(pid int) {
	unix.Tgkill(pid, pid, unix.SIGKILL)
	for {
		if status, err := awaitStop(pid); err != nil || !status.Stopped() {
			return
		}
	}
}
