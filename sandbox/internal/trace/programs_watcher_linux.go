package trace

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
	"github.com/gate/gate/sandbox/internal/model"
)

// programWatcher records the programs that a command looks for, runs and misses.
type programWatcher struct {
	*environment
	inputs     *inputFinder
	modules    *moduleWatcher
	reads      *readHandler
	state      perTask[programState]
	notFound   *regexp.Regexp       // Watch.NotFound, once it is needed
	stubInputs map[string]time.Time // the pipes that were a stub's input, and until when each is held open
}

type programState struct {
	program   string      // the last one that the task asked to run
	unstarted *model.Call // the missing program that it asked to run, unless it has run another since
	errorLine []byte      // what it has written to descriptor 2 since the last line's end
}

// newProgramWatcher returns the one for a run.
func newProgramWatcher(e *environment, finder *inputFinder, watcher *moduleWatcher, reads *readHandler) *programWatcher {
	return &programWatcher{
		environment: e, inputs: finder, modules: watcher, reads: reads,
		state: newPerTask[programState](e.tasks), stubInputs: map[string]time.Time{},
	}
}

// onSearch sees a program being run or looked for. Shells and shutil.which
// look with stat, and never reach execve if they find nothing.
func (h *programWatcher) onSearch(c *call) {
	path, ok := c.named(c.file)
	if !ok {
		return
	}
	if c.action == actLook {
		dir, name := filepath.Split(path)
		isProgram := (strings.HasSuffix(dir, "/bin/") || strings.HasSuffix(dir, "/sbin/")) && !strings.Contains(name, ".")
		// A shell's searches would crowd out every other path.
		if !isProgram || !h.followsLaunchers() {
			h.reads.noteAbsent(c, path, false)
		}
		if !c.follows() {
			return
		}
		h.modules.noteStat(c, path)
		if c.args[c.rights]&unix.W_OK != 0 && !h.level.UsesCopy() {
			h.reads.answerAsHost(c, path)
		}
		if !isProgram {
			return
		}
	}
	path = filepath.Clean(path)
	h.state.of(c.tid).program = path
	if unix.Access(path, unix.F_OK) == nil {
		h.seen.found.add(filepath.Base(path))
		if c.action != actExec {
			return
		}
		h.watchStart(c, path)
		if h.modules.watched(path) == "" {
			h.modules.noteNearby(c, path)
		}
	} else {
		name := h.reportedName(path)
		h.seen.missing.add(name)
		if c.action == actExec || h.tasks.runsOther(c.tid) {
			h.noteUnstarted(c, name)
		}
	}
}

// reportedName is the bare name for a program on PATH that is missing or is a stub.
func (h *programWatcher) reportedName(path string) string {
	search, _ := model.Getenv(h.spec, "PATH")
	path = h.space.Outside(path)
	if slices.Contains(filepath.SplitList(search), filepath.Dir(path)) {
		// Only a search begins at the start of PATH; elsewhere the name may be a whole path.
		name := filepath.Base(path)
		if strings.HasPrefix(search+":", filepath.Dir(path)+":") || h.seen.missing.members[name] {
			return name
		}
	}
	return h.space.Outside(path)
}

// replaceLeader is called when a thread has called execve, and so has taken its leader's id.
func (h *programWatcher) replaceLeader(leader, thread int) {
	if h.tasks.live[thread] != nil {
		h.state.of(leader).program = h.state.of(thread).program
	}
}

// onProgramStart is called when an execve has succeeded.
func (h *programWatcher) onProgramStart(task *task) {
	state := h.state.of(task.tid)
	path := state.program
	state.program, task.setuid = "", ""
	if path == "" {
		path, _ = os.Readlink(fmt.Sprintf("%s/%d/exe", h.at.Proc, task.tid))
	}
	if path == "" {
		return
	}
	h.noteLauncher(task, h.space.Outside(path))
	h.noteSecrets(task, path)
	if h.mentionsStub([]string{path}) {
		h.holdInput(task)
	}
	task.programName = filepath.Base(path)
	if hostfs.Within(path, h.at.Tools) && h.logical(path) == path {
		h.seen.programs.add(filepath.Base(path))
		return
	}
	h.seen.programs.add(h.space.Outside(path))
	if h.losesRights(path) {
		// Many such programs, as mount is, need their rights for only some of their work. It is an obstacle only if
		// the program then fails, or is denied a file.
		task.setuid = h.space.Outside(path)
		h.seen.caveats.add(model.Obstacle{Kind: model.ObstacleSetuid, Path: task.setuid}.String())
	}
}

// onProgramEnd is called when a task has ended.
func (h *programWatcher) onProgramEnd(task *task, status syscall.WaitStatus) {
	if unstarted := h.state.of(task.tid).unstarted; unstarted != nil {
		h.noteNotFound(task, *unstarted)
	}
	if status.Signaled() && status.Signal() == unix.SIGPIPE && len(h.stubInputs) > 0 {
		h.doubt("a write to the input of a stub, which reads none,", "")
	}
	if status.ExitStatus() != 0 && task.setuid != "" {
		h.seen.obstacle(model.ObstacleSetuid, task.setuid)
	}
}

// losesRights reports whether a program would have gained rights on the host, from its mode or from its capabilities.
func (h *programWatcher) losesRights(path string) bool {
	var stat unix.Stat_t
	if h.spec.RaisesPrivileges() || unix.Stat(path, &stat) != nil {
		return false
	}
	uid := h.commandUID()
	if stat.Mode&unix.S_ISUID != 0 && int(stat.Uid) != uid {
		return true
	} else if uid == 0 {
		return false
	}
	size, _ := unix.Getxattr(path, "security.capability", nil)
	return size > 0 || stat.Mode&(unix.S_ISGID|unix.S_IXGRP) == unix.S_ISGID|unix.S_IXGRP
}

// noteSecrets is called when a task has begun to run a program.
func (h *programWatcher) noteSecrets(task *task, path string) {
	if len(h.spec.Watch.Secrets) == 0 {
		return
	}
	line, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", h.at.Proc, task.tid))
	for i, secret := range h.spec.Watch.Secrets {
		if bytes.Contains(line, []byte(secret)) {
			h.seen.exposed.add(model.Exposure{Program: filepath.Base(path), Secret: i})
		}
	}
}

// holdInput keeps a pipe open for a while after the stub at its end has gone, so that what feeds the stub does not die
// of SIGPIPE. The stub cannot read the pipe itself, since that may be the input of a loop around it.
func (h *programWatcher) holdInput(task *task) {
	const holdTime, maxHeld = time.Second, 256
	link := fmt.Sprintf("%s/%d/fd/0", h.at.Proc, task.tid)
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
