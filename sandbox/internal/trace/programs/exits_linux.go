package programs

import (
	"maps"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file follows a source that is being recorded to its end. Its output is passed on by the helper, so it is held as
// it exits until that is done. Otherwise its parent could read a file too soon, or write before it.

// longestHold bounds that wait, since a task that is already exiting takes no notice of SIGKILL.
const longestHold = 10 * time.Second

type heldExit struct {
	run   *sourceRun
	until time.Time
}

// OnExit is called when a task has stopped on its way out. The task goes on at a later ReleaseExits.
func (h *Recorder) OnExit(task *tracee.Task) {
	process := h.Tasks.LeaderOf(task.TID)
	if run := h.running[process]; run != nil && run.streams != nil {
		h.exiting[task.TID] = heldExit{run, time.Now().Add(longestHold)}
		return
	}
	if run := h.runOf(task.TID); run != nil {
		run.gone[process] = true // A signal that it has sent may not have arrived yet.
	}
	unix.PtraceCont(task.TID, 0)
}

// ReleaseExits lets those tasks go whose output has been passed on, and reports whether any is still held.
func (h *Recorder) ReleaseExits() (holds bool) {
	maps.DeleteFunc(h.exiting, func(tid int, held heldExit) bool {
		isDone := held.run.streams.CatchUp() || time.Now().After(held.until)
		if isDone {
			unix.PtraceCont(tid, 0)
		}
		return isDone
	})
	return len(h.exiting) > 0
}

// OnSignal is called before a task gets a signal. A source that the command tells to stop has not given its whole
// answer, even if it then ends in good order.
func (h *Recorder) OnSignal(task *tracee.Task, signal syscall.Signal) {
	stopping := []syscall.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGALRM}
	if len(h.running) == 0 || !slices.Contains(stopping, signal) {
		return
	}
	run := h.running[h.Tasks.LeaderOf(task.TID)]
	if sender, isSent := ptrace.SignalSender(task.TID); run != nil && isSent && !run.gone[sender] && h.runOf(sender) != run {
		run.wasStopped = true
	}
}

// noteEnd gives the status as a shell reports it.
func (h *Recorder) noteEnd(run *sourceRun, status syscall.WaitStatus) {
	if run.streams != nil {
		run.streams.End()
	}
	recorded := &h.Seen.Captured().Runs[run.number]
	recorded.Status, recorded.Ended = status.ExitStatus(), !run.wasStopped
	if signal := status.Signal(); status.Signaled() {
		// An alarm that the command has set stays set through execve.
		recorded.Status, recorded.Ended = 128+int(signal), recorded.Ended && signal != unix.SIGKILL && signal != unix.SIGALRM
	}
}
