package helper

import (
	"errors"
	"fmt"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace"
)

// launchTraced tries to start the command under the tracer. Under strace -f, or a strict Yama or seccomp policy, ptrace
// is refused. That is no error, and leaves the command to be started without it.
func (h *helper) launchTraced(t *tree) error {
	if t.traced = trace.Supported; !t.traced {
		return nil
	}
	err := h.launch(t)
	if err == nil {
		return nil
	}
	t.traced = false
	if _, ofLevel := errors.AsType[*model.SetupError](err); ofLevel || errors.Is(err, unix.ENOENT) ||
		errors.Is(err, unix.ENOTDIR) {
		return err
	}
	return nil
}

// launch starts the command from a confined thread, whose confinement the command inherits. That thread also waits for
// the command, as ptrace requires.
func (h *helper) launch(t *tree) error {
	thread, err := h.threadFor(t)
	if err != nil {
		return err
	}
	started := make(chan error)
	thread.work <- func() {
		if err := h.forkExec(t); err != nil {
			thread.end()
			started <- err
			return
		}
		started <- nil
		h.wait(t, thread)
	}
	return <-started
}

func (h *helper) traceView() trace.Sandbox {
	return trace.Sandbox{
		Level: h.Level, Spec: &h.Spec, Layout: &h.Layout, Workspace: h.space, Recorder: h.seen, HelperFlag: Flag,
		Network: h.network, Clock: h.clock,
	}
}

func (h *helper) wait(t *tree, thread *confinedThread) {
	defer close(t.empty)
	defer h.release(thread)
	command := trace.Command{
		PID: t.pid, Traced: t.traced, Start: t.released, Terminals: t.files.terminals, Delay: &t.delay,
		Ended: sendOnce(t.ended), Stop: t.stop, Mishap: t.mishap, SkipSleep: t.skipSleep,
		Charge: func() bool { return h.chargeTask(t) }, Killed: func() { t.lostProcess = true },
	}
	if thread.stopNetlink != nil {
		command.StopNetlink = thread.endNetlink
	}
	t.peak = trace.Wait(h.traceView(), command)
}

// sendOnce ignores every status after the first, since a descendant may later get the command's process id.
func sendOnce(ended chan<- syscall.WaitStatus) func(syscall.WaitStatus) {
	var once sync.Once
	return func(status syscall.WaitStatus) { once.Do(func() { ended <- status }) }
}

func (h *helper) forkExec(t *tree) (err error) {
	unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(h.TimerSlack), 0, 0, 0)
	attributes := h.attributes(t.files)
	if attributes.Sys.Ptrace = t.traced; !t.traced && h.Level.UsesCopy() {
		// With no tracer and no pid namespace, nothing else ends the command if the helper is killed.
		attributes.Sys.Pdeathsig = unix.SIGKILL
	}
	restoreScore := h.oomScore.raise()
	t.pid, err = syscall.ForkExec(h.Spec.Args[0], h.Spec.Args, attributes)
	restoreScore()
	if err != nil {
		return h.startError(err)
	}
	// Only this thread waits for the command, so until it has, the id can be nobody else's.
	t.command, err = process.Open(h.space.Places().Proc, t.pid)
	if err != nil {
		killAndReap(t.pid)
		return fmt.Errorf("cannot find the command's process in /proc: %w", err)
	}
	if h.hostProc != nil {
		var unconfined sync.WaitGroup
		unconfined.Go(func() { h.niceAutogroup(t.pid) })
		unconfined.Wait()
	}
	if h.Level == model.Landlock {
		// No tmpfs bounds a copy, and between two polls a file can grow a long way.
		size := uint64(h.Spec.Limits.Disk) + rootfs.MaxCopiedBytes
		unix.Prlimit(t.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil)
	}
	if !t.traced {
		return nil
	}
	// It has stopped at the end of its execve.
	status, err := awaitStop(t.pid)
	if err == nil && status.Stopped() && h.Spec.RaisesPrivileges() {
		status, err = attachAsRoot(t.pid)
	}
	err = errors.Join(err, unix.PtraceSetOptions(t.pid, trace.Options))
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
		if _, err = syscall.Wait4(pid, &status, unix.WALL|unix.WUNTRACED, nil); err != unix.EINTR {
			return status, err
		}
	}
}

// attachAsRoot traces a stopped child anew. A setuid program gains its rights only if whoever began the tracing had
// CAP_SYS_PTRACE, and for PTRACE_TRACEME that is the child, which had already changed its account.
func attachAsRoot(pid int) (status syscall.WaitStatus, err error) {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(pid), 0, uintptr(unix.SIGSTOP), 0, 0); errno != 0 {
		return status, errno
	}
	if status, err = awaitStop(pid); err != nil || !status.Stopped() {
		return status, err
	}
	if err := unix.PtraceAttach(pid); err != nil {
		return status, err
	}
	if status, err = awaitStop(pid); err != nil || !status.Stopped() {
		return status, err
	}
	// This cancels both stops. The child stays where it is until the tracer resumes it.
	return status, unix.Tgkill(pid, pid, unix.SIGCONT)
}

// killAndReap ends a child of this thread's that has not been reaped.
func killAndReap(pid int) {
	unix.Tgkill(pid, pid, unix.SIGKILL)
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, unix.WALL, nil)
		if err != unix.EINTR && (err != nil || !status.Stopped()) {
			return
		}
	}
}
