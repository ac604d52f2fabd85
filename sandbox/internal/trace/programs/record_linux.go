package programs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/tap"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file records the runs of a command's sources.

// Recorder follows the sources of a command that is being recorded. Its maps go by the host's paths, with links
// resolved.
type Recorder struct {
	*env.Env
	inputs   *inputs.Finder
	start    *stub.Held
	mailbox  *tap.Mailbox // nil until it is needed
	limits   tap.Limits
	starting tracee.PerTask[*handover]
	all      []*sourceRun
	running  map[int]*sourceRun // by the process that runs each
	exiting  map[int]heldExit   // by task
	written  map[string]bool    // by the command, or by a source that has ended
	created  map[string][]createdFile
	bytes    int
}

type sourceRun struct {
	number     int
	streams    *tap.Run // nil if it has none
	wasStopped bool
	gone       map[int]bool // its processes that have exited
	read       map[string]bool
	wrote      map[string]string // the path by which it knew each
}

// createdFile is the place of one in the recording.
type createdFile struct{ run, file int }

// NewRecorder returns the one for a run. start knows the variables with which the command started.
func NewRecorder(e *env.Env, finder *inputs.Finder, start *stub.Held) *Recorder {
	h := &Recorder{
		Env: e, inputs: finder, start: start, starting: tracee.NewPerTask[*handover](e.Tasks),
		running: map[int]*sourceRun{}, exiting: map[int]heldExit{}, written: map[string]bool{},
		created: map[string][]createdFile{},
	}
	h.limits.FileBytes = rootfs.MaxFileBytes(e.Level, e.Spec)
	return h
}

// RecordProgram has the streams of a source of data copied, before it lets that start.
func (h *Recorder) RecordProgram(c *tracee.Call) {
	if !h.Spec.Record || c.Action != syscalls.Exec {
		return
	}
	if h.starting[c.TID] == nil && !h.beginRun(c) {
		return
	}
	if o := *h.starting[c.TID]; len(o.steps) > 0 {
		o.next(c, func(err error) { h.giveUp(c.TID, o.run, err) })
		return
	}
	delete(h.starting, c.TID)
	h.markSource(c.TID)
	unix.PtraceSetOptions(c.TID, ptrace.Options|unix.PTRACE_O_TRACEEXIT)
}

// markSource comes before the execve, since a shell runs a file that has no shebang without one.
func (h *Recorder) markSource(tid int) {
	h.Tasks.Mark(tid, tracee.BeneathSource|tracee.Foreign)
	h.Tasks.MarkOther(tid)
}

func (h *Recorder) giveUp(tid int, run *sourceRun, err error) {
	delete(h.starting, tid)
	h.NoteObstacle(spec.ObstacleOtherAnswer, fmt.Sprintf("a program whose streams could not be copied (%v)", err),
		h.Seen.Captured().Runs[run.number].Path)
}

// beginRun reports whether a call starts a source, and has become a run in the recording.
func (h *Recorder) beginRun(c *tracee.Call) bool {
	if !h.inputs.IsOwnLogic(c) || c.StartsHelper {
		return false
	}
	named, ok := c.Named(c.File)
	path := filepath.Clean(h.Logical(named))
	info, err := os.Stat(path)
	if !ok || err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil ||
		!h.inputs.IsSource(path) || hostfs.Within(path, h.At.Scratch) || h.Seen.Touched(h.Space.Inside(path)) != nil ||
		!h.NeedBuffer(c) {
		return false
	}
	recorded, process := h.Seen.Captured(), h.Tasks.LeaderOf(c.TID)
	words := c.WholeList(c.File.Path + 1)
	if len(words) == 0 {
		return false
	} else if len(recorded.Runs) >= spec.MaxRecordedCalls {
		recorded.Overflow = true
		h.markSource(c.TID)
		return false
	}
	run := &sourceRun{number: len(recorded.Runs), gone: map[int]bool{}, read: map[string]bool{}, wrote: map[string]string{}}
	dir, _ := c.Absolute(unix.AT_FDCWD, "")
	call := spec.ProgramRun{
		Path: path, Args: words[1:], Searched: words[0] == filepath.Base(path) || wasSearched(h.Env, path), Dir: h.Logical(dir),
	}
	call.Env, call.Lacks = h.start.Changes(c.WholeList(c.File.Path + 2))
	recorded.Runs = append(recorded.Runs, call)
	for id := process; id > 1 && id != os.Getpid() && !slices.Contains(recorded.Callers, id); id = h.Tasks.ParentOf(id) {
		recorded.Callers = append(recorded.Callers, id)
	}
	if h.mailbox == nil {
		env.Unconfined(func() { h.mailbox, err = tap.NewMailbox(h.At.Scratch, h.At.Proc) })
	}
	if err != nil {
		h.giveUp(c.TID, run, err)
		return false
	}
	if earlier := h.running[process]; earlier != nil && earlier.streams != nil {
		earlier.streams.End() // Its handover failed.
	}
	h.all, h.running[process] = append(h.all, run), run
	*h.starting.Of(c.TID) = h.newHandover(run, path, streamsOf(c.Task, call.Args))
	return true
}

// Finish is called when all the command's processes are gone. It adds their streams to the runs.
func (h *Recorder) Finish() {
	if h.mailbox == nil {
		return
	}
	env.Unconfined(func() {
		h.mailbox.Close()
		for _, run := range h.all {
			if run.streams != nil {
				run.streams.AddTo(&h.Seen.Captured().Runs[run.number])
			}
		}
	})
}

// wasSearched reports whether a command that is being recorded has looked along PATH for a program's name.
func wasSearched(e *env.Env, path string) bool {
	search, _ := spec.Getenv(e.Spec, "PATH")
	return e.Spec.Record && e.Seen.Captured().Searched[filepath.Base(path)] &&
		slices.ContainsFunc(slices.Concat(filepath.SplitList(search), e.Spec.SearchPath), func(dir string) bool {
			return hostfs.Resolve(dir) == hostfs.Resolve(filepath.Dir(path))
		})
}

// runOf returns the run to which a task belongs, or nil.
func (h *Recorder) runOf(tid int) *sourceRun {
	for process := h.Tasks.LeaderOf(tid); h.Tasks.Live[process] != nil; process = h.Tasks.ParentOf(process) {
		if run := h.running[process]; run != nil {
			return run
		}
	}
	return nil
}

// OnEnd is called when a task has ended.
func (h *Recorder) OnEnd(task *tracee.Task, status syscall.WaitStatus) {
	delete(h.exiting, task.TID)
	if h.starting[task.TID] != nil {
		env.Unconfined(func() { h.mailbox.Discard(task.TID) })
	}
	run := h.running[task.TID]
	if run == nil {
		return
	}
	delete(h.running, task.TID)
	h.noteEnd(run, status)
	h.keepCreated(run)
}
