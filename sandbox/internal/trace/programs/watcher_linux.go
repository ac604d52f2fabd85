package programs

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/modules"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Watcher records the programs that a command looks for, runs and misses.
type Watcher struct {
	*env.Env
	inputs     *inputs.Finder
	modules    *modules.Watcher
	reads      *files.Reads
	state      tracee.PerTask[taskState]
	notFound   *regexp.Regexp       // Watch.NotFound, once it is needed
	stubInputs map[string]time.Time // the pipes that were a stub's input, and until when each is held open
}

type taskState struct {
	program   string     // the last one that the task asked to run
	helper    string     // the helper that it has started, as it spelled the path
	unstarted *spec.Call // the missing program that it asked to run, unless it has run another since
	errorLine []byte     // what it has written to descriptor 2 since the last line's end
}

// NewWatcher returns the one for a run.
func NewWatcher(e *env.Env, finder *inputs.Finder, watcher *modules.Watcher, reads *files.Reads) *Watcher {
	return &Watcher{
		Env: e, inputs: finder, modules: watcher, reads: reads,
		state: tracee.NewPerTask[taskState](e.Tasks), stubInputs: map[string]time.Time{},
	}
}

// OnSearch sees a program being run or looked for. Shells and shutil.which
// look with stat, and never reach execve if they find nothing.
func (h *Watcher) OnSearch(c *tracee.Call) {
	path, ok := c.Named(c.File)
	if !ok {
		return
	}
	if c.Action == syscalls.Look {
		dir, name := filepath.Split(path)
		isProgram := (strings.HasSuffix(dir, "/bin/") || strings.HasSuffix(dir, "/sbin/")) &&
			!strings.Contains(name, ".")
		// A shell's searches would crowd out every other path.
		if !isProgram || !h.FollowsLaunchers() {
			h.reads.NoteAbsent(c, path, false)
		}
		if !c.Follows() {
			return
		}
		h.modules.NoteStat(c, path)
		if c.Args[c.Rights]&unix.W_OK != 0 && !h.Level.UsesCopy() {
			h.reads.AnswerAsHost(c, path)
		}
		if !isProgram {
			return
		}
	}
	path = filepath.Clean(path)
	h.state.Of(c.TID).program = path
	if unix.Access(path, unix.F_OK) == nil {
		h.Seen.Found.Add(filepath.Base(path))
		if c.Action != syscalls.Exec {
			return
		}
		h.watchStart(c, path)
		if h.modules.Watched(path) == "" && !c.StartsHelper {
			h.modules.NoteNearby(c, path)
		}
	} else {
		name := h.reportedName(path)
		h.Seen.Missing.Add(name)
		if c.Action == syscalls.Exec || h.Tasks.RunsOther(c.TID) {
			h.noteUnstarted(c, name)
		}
	}
}

// reportedName is the bare name for a program on PATH that is missing or is a stub.
func (h *Watcher) reportedName(path string) string {
	search, _ := spec.Getenv(h.Spec, "PATH")
	path = h.Space.Outside(path)
	if slices.Contains(filepath.SplitList(search), filepath.Dir(path)) {
		// Only a search begins at the start of PATH; elsewhere the name may be a whole path.
		name := filepath.Base(path)
		if strings.HasPrefix(search+":", filepath.Dir(path)+":") || h.Seen.Missing.Members[name] {
			return name
		}
	}
	return h.Space.Outside(path)
}

// ReplaceLeader is called when a thread has called execve, and so has taken its leader's id.
func (h *Watcher) ReplaceLeader(leader, thread int) {
	if h.Tasks.Live[thread] != nil {
		h.state.Of(leader).program = h.state.Of(thread).program
	}
}

// OnProgramStart is called when an execve has succeeded.
func (h *Watcher) OnProgramStart(task *tracee.Task) {
	state := h.state.Of(task.TID)
	path := state.program
	state.program, task.Setuid = "", ""
	if path == "" {
		path, _ = os.Readlink(fmt.Sprintf("%s/%d/exe", h.At.Proc, task.TID))
	}
	if path == "" {
		return
	}
	h.noteLauncher(task, h.Space.Outside(path))
	h.noteSecrets(task, path)
	if slices.ContainsFunc(h.Spec.Stubs, func(s spec.Stub) bool {
		readsAll := s.HasStdin && !bytes.HasSuffix(s.Stdin, []byte("*"))
		return !readsAll && filepath.Base(s.Program) == filepath.Base(path)
	}) {
		h.holdInput(task)
	}
	task.ProgramName = filepath.Base(path)
	if task.StartsHelper && !h.Spec.Watch.Helpers.IsFilter(path) {
		task.ProgramName = "" // All that it reads is an input, as for the command's own program.
	}
	if hostfs.Within(path, h.At.Tools) && h.Logical(path) == path {
		h.Seen.Programs.Add(filepath.Base(path))
		return
	}
	h.Seen.Programs.Add(h.Space.Outside(path))
	if h.losesRights(path) {
		// Many such programs, as mount is, need their rights for only some of their work. It is an obstacle only if
		// the program then fails, or is denied a file.
		task.Setuid = h.Space.Outside(path)
		h.Seen.CaveatTexts.Add(spec.Obstacle{Kind: spec.ObstacleSetuid, Path: task.Setuid}.String())
	}
}

// OnProgramEnd is called when a task has ended.
func (h *Watcher) OnProgramEnd(task *tracee.Task, status syscall.WaitStatus) {
	if unstarted := h.state.Of(task.TID).unstarted; unstarted != nil {
		h.noteNotFound(task, *unstarted)
	}
	if status.Signaled() && status.Signal() == unix.SIGPIPE && len(h.stubInputs) > 0 {
		h.NoteDoubt("a write to the input of a stub, which reads none,", "")
	}
	if status.ExitStatus() != 0 && task.Setuid != "" {
		h.Seen.AddObstacle(spec.ObstacleSetuid, task.Setuid)
	}
}

// losesRights reports whether a program would have gained rights on the host, from its mode or from its capabilities.
func (h *Watcher) losesRights(path string) bool {
	var stat unix.Stat_t
	if h.Spec.RaisesPrivileges() || unix.Stat(path, &stat) != nil {
		return false
	}
	uid := h.CommandUID()
	if stat.Mode&unix.S_ISUID != 0 && int(stat.Uid) != uid {
		return true
	} else if uid == 0 {
		return false
	}
	size, _ := unix.Getxattr(path, "security.capability", nil)
	return size > 0 || stat.Mode&(unix.S_ISGID|unix.S_IXGRP) == unix.S_ISGID|unix.S_IXGRP
}

// noteSecrets is called when a task has begun to run a program.
func (h *Watcher) noteSecrets(task *tracee.Task, path string) {
	if len(h.Spec.Watch.Secrets) == 0 {
		return
	}
	line, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", h.At.Proc, task.TID))
	for i, secret := range h.Spec.Watch.Secrets {
		if bytes.Contains(line, []byte(secret)) {
			h.Seen.Exposed.Add(spec.Exposure{Program: filepath.Base(path), Secret: i})
		}
	}
}

// holdInput keeps a pipe open for a while after the stub at its end has gone, so that what feeds the stub does not die
// of SIGPIPE. Such a stub does not read the pipe itself, since that may be the input of a loop around it.
func (h *Watcher) holdInput(task *tracee.Task) {
	const holdTime, maxHeld = time.Second, 256
	link := fmt.Sprintf("%s/%d/fd/0", h.At.Proc, task.TID)
	name, _ := os.Readlink(link)
	if !strings.HasPrefix(name, "pipe:") || time.Until(h.stubInputs[name]) > holdTime/2 {
		return
	}
	maps.DeleteFunc(h.stubInputs, func(_ string, until time.Time) bool { return time.Until(until) < 0 })
	if len(h.stubInputs) >= maxHeld {
		return
	}
	if fd, err := unix.Open(link, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		h.stubInputs[name] = time.Now().Add(holdTime)
		time.AfterFunc(holdTime, func() { unix.Close(fd) })
	}
}
