package programs

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the missing programs that a command meant to run, as opposed to those that it only looked for.

// noteLauncher is called when a task has begun to run a program.
func (h *Watcher) noteLauncher(task *tracee.Task, path string) {
	state := h.state.Of(task.TID)
	state.unstarted, state.errorLine = nil, nil
	h.modules.StartProgram(task)
	if task.StartsHelper {
		h.Tasks.Mark(task.TID, tracee.InHelper)
	} else if h.inputs.FollowsInputs() && h.inputs.IsSource(path) {
		h.Tasks.Mark(task.TID, tracee.BeneathSource)
	}
	if h.FollowsLaunchers() && !slices.ContainsFunc(h.Spec.Watch.Launchers, func(launcher string) bool {
		return launcher == filepath.Base(path) || filepath.IsAbs(launcher) && hostfs.Within(path, launcher)
	}) {
		h.Tasks.Mark(task.TID, tracee.Foreign)
	}
}

// watchStart notes a program that is there and cannot be run, as when its own interpreter is missing.
func (h *Watcher) watchStart(c *tracee.Call, path string) {
	if !h.FollowsLaunchers() {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() == unix.ENOENT || c.Errno() == unix.EACCES && unix.Access(path, unix.X_OK) != nil {
			h.state.Of(c.TID).unstarted = &spec.Call{Program: h.Space.Outside(path), Stub: -1, Present: true}
		}
	}
}

// noteNotFound leaves out the optional helpers that other programs try.
func (h *Watcher) noteNotFound(task *tracee.Task, attempt spec.Call) {
	if h.FollowsLaunchers() && !h.Tasks.IsForeign(task.TID) {
		h.Seen.NotFound = withCall(h.Seen.NotFound, attempt)
	}
}

// OnErrorOutput reads what a task writes to descriptor 2. A shell that finds no program on PATH makes just the calls
// that `command -v` makes, so only its message, which may go to /dev/null, shows that it meant to run one.
func (h *Watcher) OnErrorOutput(c *tracee.Call) {
	const maxLine, maxPieces, pieceSize = 1024, 8, 16
	if c.Args[1] != 2 || h.Tasks.IsForeign(c.TID) || h.Spec.Watch.NotFound == "" {
		return
	}
	state := h.state.Of(c.TID)
	pieces := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, c.Args[2]), c.Args[3])
	if c.Action == syscalls.WriteVector && c.Args[3] > 0 {
		pieces = c.Memory(c.Args[2], int(min(c.Args[3], maxPieces))*pieceSize)
	}
	for ; len(pieces) >= pieceSize; pieces = pieces[pieceSize:] {
		if size := min(binary.NativeEndian.Uint64(pieces[8:]), maxLine); size > 0 {
			state.errorLine = append(state.errorLine, c.Memory(binary.NativeEndian.Uint64(pieces), int(size))...)
		}
	}
	for {
		line, rest, whole := bytes.Cut(state.errorLine, []byte("\n"))
		if !whole {
			break
		}
		state.errorLine = rest
		if h.notFound == nil {
			h.notFound = regexp.MustCompile(h.Spec.Watch.NotFound)
		}
		if match := h.notFound.FindSubmatch(line); len(match) > 1 {
			name := string(match[1])
			if path, ok := c.Absolute(unix.AT_FDCWD, name); ok && strings.Contains(name, "/") {
				name = h.Space.Outside(filepath.Clean(path))
			}
			h.noteNotFound(c.Task, spec.Call{Program: name, Stub: -1})
		}
	}
	if len(state.errorLine) >= maxLine {
		state.errorLine = nil
	}
}

// noteUnstarted records the arguments of the first attempt to start a missing program.
func (h *Watcher) noteUnstarted(c *tracee.Call, program string) {
	state := h.state.Of(c.TID)
	attempt := spec.Call{Program: program, Stub: -1}
	if c.Action == syscalls.Exec && (state.unstarted == nil ||
		filepath.Base(state.unstarted.Program) != filepath.Base(program)) {
		words, _ := c.CommandLine(maxReportedArguments + 1)
		attempt.Args = words[min(1, len(words)):]
		state.unstarted = new(attempt)
		if len(words) > 0 && words[0] == filepath.Base(program) {
			state.unstarted.Program = words[0]
		}
	} else if c.Action == syscalls.Exec {
		attempt.Args = state.unstarted.Args
	}
	h.Seen.Unstarted = withCall(h.Seen.Unstarted, attempt)
}

const maxReportedArguments = 32

// withCall adds a call to a short list, unless one of the same program is there.
func withCall(calls []spec.Call, added spec.Call) []spec.Call {
	i := slices.IndexFunc(calls, func(call spec.Call) bool { return call.Program == added.Program })
	if i < 0 && len(calls) < effects.MaxLookups {
		return append(calls, added)
	} else if i >= 0 && len(calls[i].Args) == 0 {
		calls[i].Args = added.Args
	}
	return calls
}
