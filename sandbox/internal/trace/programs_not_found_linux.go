package trace

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file finds the missing programs that a command meant to run, as opposed to those that it only looked for.

// noteLauncher is called when a task has begun to run a program.
func (h *programWatcher) noteLauncher(task *task, path string) {
	state := h.state.of(task.tid)
	state.unstarted, state.errorLine = nil, nil
	h.modules.startProgram(task)
	if h.inputs.followsInputs() && h.inputs.isSource(path) {
		h.tasks.mark(task.tid, beneathSource)
	}
	if h.followsLaunchers() && !slices.ContainsFunc(h.spec.Watch.Launchers, func(launcher string) bool {
		return launcher == filepath.Base(path) || filepath.IsAbs(launcher) && hostfs.Within(path, launcher)
	}) {
		h.tasks.mark(task.tid, foreign)
	}
}

// watchStart notes a program that is there and cannot be run, as when its own interpreter is missing.
func (h *programWatcher) watchStart(c *call, path string) {
	if !h.followsLaunchers() {
		return
	}
	c.atExit = func(c *call) {
		if c.Errno() == unix.ENOENT || c.Errno() == unix.EACCES && unix.Access(path, unix.X_OK) != nil {
			h.state.of(c.tid).unstarted = &model.Call{Program: h.space.Outside(path), Stub: -1, Present: true}
		}
	}
}

// noteNotFound leaves out the optional helpers that other programs try.
func (h *programWatcher) noteNotFound(task *task, attempt model.Call) {
	if h.followsLaunchers() && !h.tasks.isForeign(task.tid) {
		h.seen.notFound = withCall(h.seen.notFound, attempt)
	}
}

// onErrorOutput reads what a task writes to descriptor 2. A shell that finds no program on PATH makes just the calls
// that `command -v` makes, so only its message, which may go to /dev/null, shows that it meant to run one.
func (h *programWatcher) onErrorOutput(c *call) {
	const maxLine, maxPieces, pieceSize = 1024, 8, 16
	if c.args[1] != 2 || h.tasks.isForeign(c.tid) || h.spec.Watch.NotFound == "" {
		return
	}
	state := h.state.of(c.tid)
	pieces := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, c.args[2]), c.args[3])
	if c.action == actWriteVector && c.args[3] > 0 {
		pieces = c.memory(c.args[2], int(min(c.args[3], maxPieces))*pieceSize)
	}
	for ; len(pieces) >= pieceSize; pieces = pieces[pieceSize:] {
		if size := min(binary.NativeEndian.Uint64(pieces[8:]), maxLine); size > 0 {
			state.errorLine = append(state.errorLine, c.memory(binary.NativeEndian.Uint64(pieces), int(size))...)
		}
	}
	for {
		line, rest, whole := bytes.Cut(state.errorLine, []byte("\n"))
		if !whole {
			break
		}
		state.errorLine = rest
		if h.notFound == nil {
			h.notFound = regexp.MustCompile(h.spec.Watch.NotFound)
		}
		if match := h.notFound.FindSubmatch(line); len(match) > 1 {
			name := string(match[1])
			if path, ok := c.anchor(unix.AT_FDCWD, name); ok && strings.Contains(name, "/") {
				name = h.space.Outside(filepath.Clean(path))
			}
			h.noteNotFound(c.task, model.Call{Program: name, Stub: -1})
		}
	}
	if len(state.errorLine) >= maxLine {
		state.errorLine = nil
	}
}

// noteUnstarted records the arguments of the first attempt to start a missing program.
func (h *programWatcher) noteUnstarted(c *call, program string) {
	state := h.state.of(c.tid)
	attempt := model.Call{Program: program, Stub: -1}
	if c.action == actExec && (state.unstarted == nil || filepath.Base(state.unstarted.Program) != filepath.Base(program)) {
		words, _ := c.commandLine(maxReportedArguments + 1)
		attempt.Args = words[min(1, len(words)):]
		state.unstarted = new(attempt)
		if len(words) > 0 && words[0] == filepath.Base(program) {
			state.unstarted.Program = words[0]
		}
	} else if c.action == actExec {
		attempt.Args = state.unstarted.Args
	}
	h.seen.unstarted = withCall(h.seen.unstarted, attempt)
}

const maxReportedArguments = 32

// withCall adds a call to a short list, unless one of the same program is there.
func withCall(calls []model.Call, added model.Call) []model.Call {
	i := slices.IndexFunc(calls, func(call model.Call) bool { return call.Program == added.Program })
	if i < 0 && len(calls) < maxLookups {
		return append(calls, added)
	} else if i >= 0 && len(calls[i].Args) == 0 {
		calls[i].Args = added.Args
	}
	return calls
}
