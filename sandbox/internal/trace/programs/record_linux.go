package programs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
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

// This file records the runs of a command's sources, and the files that pass between it and them.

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

// NoteFiles sees each call that names a path, once the file for that has been chosen.
func (h *Recorder) NoteFiles(c *tracee.Call, targets []tracee.Target) {
	to := targets[len(targets)-1]
	if !h.Spec.Record || !h.ScriptStarted || to.Shown == "" {
		return
	}
	shown := filepath.Clean(to.Shown)
	writes := c.IsOpen() && c.OpenFlags()&syscalls.WritingOpenFlags != 0 || slices.Contains(
		[]syscalls.Action{syscalls.Rename, syscalls.Link, syscalls.MakeFolder, syscalls.MakeNode}, c.Action)
	if hostfs.Within(shown, h.At.Scratch) || rootfs.KernelPath(shown) {
		return
	}
	if writes {
		h.Seen.Captured().MadePaths.Add(shown)
	}
	hostPath := func(to tracee.Target) string { return h.Space.Outside(c.Resolve(cmp.Or(to.File, to.Named), true)) }
	if !h.Tasks.IsBeneathSource(c.TID) {
		if writes {
			h.written[hostPath(to)] = true
		}
		if len(h.created) > 0 && c.Action != syscalls.Remove {
			h.noteUse(c, hostPath(targets[0]))
		}
		return
	}
	h.noteFolder(c, targets[0], writes)
	if !writes && (!c.IsOpen() || len(h.written) == 0) {
		return
	}
	path := hostPath(to)
	if !writes && !h.written[path] {
		return
	}
	run := h.runOf(c.TID)
	if run == nil {
		return
	}
	if _, own := run.wrote[path]; c.IsOpen() && h.written[path] && !own && !run.read[path] &&
		c.OpenFlags()&unix.O_ACCMODE != unix.O_WRONLY && c.OpenFlags()&(unix.O_TRUNC|unix.O_PATH) == 0 {
		run.read[path] = true
		if file, ok := h.copyOf(path, shown); ok {
			recorded := &h.Seen.Captured().Runs[run.number]
			recorded.Reads = append(recorded.Reads, file)
		}
	}
	if writes && len(run.wrote) < spec.MaxRecordedPaths {
		run.wrote[path] = shown
	}
}

// noteFolder notes that a source's answer may depend on where it runs. Every shell looks at its own folder as it
// starts.
func (h *Recorder) noteFolder(c *tracee.Call, to tracee.Target, writes bool) {
	if to.Asked == "" || filepath.IsAbs(to.Asked) || to.Asked == "." && c.Action == syscalls.Look {
		return
	}
	if !writes && unix.Access(cmp.Or(to.File, to.Named), unix.F_OK) != nil {
		return // Many a program first tries its folder for settings or libraries.
	}
	if run := h.runOf(c.TID); run != nil {
		recorded := &h.Seen.Captured().Runs[run.number]
		// A path may also start at a descriptor, or at a folder that the program chose.
		recorded.UsedDir = recorded.UsedDir || filepath.Clean(to.Shown) == filepath.Join(recorded.Dir, to.Asked)
	}
}

// noteUse marks the files from a source at which the command looks, or whose folder it lists.
func (h *Recorder) noteUse(c *tracee.Call, path string) {
	files := h.created[path]
	if c.IsOpen() {
		files = slices.Concat(files, h.created[path+"/"])
	}
	for _, at := range files {
		h.Seen.Captured().Runs[at.run].Creates[at.file].Used = true
	}
}

// OnEnd keeps the files that a source has left. The command cannot have got to them yet, since that takes a traced
// call.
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
	recorded := &h.Seen.Captured().Runs[run.number]
	for _, path := range slices.Sorted(maps.Keys(run.wrote)) {
		if file, ok := h.copyOf(path, run.wrote[path]); ok {
			at, folder := createdFile{run.number, len(recorded.Creates)}, filepath.Dir(path)+"/"
			h.created[path], h.created[folder] = []createdFile{at}, append(h.created[folder], at)
			recorded.Creates, h.written[path] = append(recorded.Creates, file), true
		}
	}
}

// copyOf returns false unless the path is a regular file that has been changed in this run.
func (h *Recorder) copyOf(path, shown string) (file spec.ProgramFile, ok bool) {
	inside := h.Space.Inside(path)
	if h.Seen.Touched(inside) == nil {
		return file, false
	}
	env.Unconfined(func() {
		source, err := hostfs.OpenQuietly(inside)
		if err != nil {
			return
		}
		defer source.Close()
		info, err := source.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return
		}
		file.Path, file.Cut = shown, info.Size() > int64(min(spec.MaxRecordedReply, spec.MaxRecordedBytes-h.bytes))
		file.Private = info.Mode()&0o004 == 0
		if !file.Cut {
			file.Data, err = io.ReadAll(io.LimitReader(source, info.Size()))
		}
		h.bytes, ok = h.bytes+len(file.Data), err == nil
	})
	return file, ok
}
