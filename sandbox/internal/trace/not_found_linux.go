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

func (t *tracer) followsLaunchers() bool { return len(t.spec.Watch.Launchers) > 0 }

// noteLauncher is called when a task has begun to run a program.
func (t *tracer) noteLauncher(task *task, path string) {
	task.unstarted, task.errorLine, task.loading = nil, nil, loading{}
	task.awaitsScript = true
	if t.followsInputs() && t.isSource(path) {
		t.lineage[task.tid] |= beneathSource
	}
	if t.followsLaunchers() && !slices.ContainsFunc(t.spec.Watch.Launchers, func(launcher string) bool {
		return launcher == filepath.Base(path) || filepath.IsAbs(launcher) && hostfs.Within(path, launcher)
	}) {
		t.lineage[task.tid] |= foreign
	}
}

// watchStart notes a program that is there and cannot be run, as when its own interpreter is missing.
func (t *tracer) watchStart(c *call, path string) {
	if !t.followsLaunchers() {
		return
	}
	c.atExit = func(c *call) {
		if c.errno() == unix.ENOENT || c.errno() == unix.EACCES && unix.Access(path, unix.X_OK) != nil {
			c.unstarted = &model.Call{Program: t.space.Outside(path), Stub: -1, Present: true}
		}
	}
}

// noteNotFound leaves out the optional helpers that other programs try.
func (t *tracer) noteNotFound(task *task, attempt model.Call) {
	if t.followsLaunchers() && !t.isForeign(task.tid) {
		t.seen.notFound = withCall(t.seen.notFound, attempt)
	}
}

// onErrorOutput reads what a task writes to descriptor 2. A shell that finds no program on PATH makes just the calls
// that `command -v` makes, so only its message, which may go to /dev/null, shows that it meant to run one.
func (t *tracer) onErrorOutput(c *call) {
	const maxLine, maxPieces, pieceSize = 1024, 8, 16
	if c.args[1] != 2 || t.isForeign(c.tid) || t.spec.Watch.NotFound == "" {
		return
	}
	pieces := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, c.args[2]), c.args[3])
	if c.action == actWriteVector && c.args[3] > 0 {
		pieces = c.memory(c.args[2], int(min(c.args[3], maxPieces))*pieceSize)
	}
	for ; len(pieces) >= pieceSize; pieces = pieces[pieceSize:] {
		if size := min(binary.NativeEndian.Uint64(pieces[8:]), maxLine); size > 0 {
			c.errorLine = append(c.errorLine, c.memory(binary.NativeEndian.Uint64(pieces), int(size))...)
		}
	}
	for {
		line, rest, whole := bytes.Cut(c.errorLine, []byte("\n"))
		if !whole {
			break
		}
		if c.errorLine = rest; t.notFound == nil {
			t.notFound = regexp.MustCompile(t.spec.Watch.NotFound)
		}
		if match := t.notFound.FindSubmatch(line); len(match) > 1 {
			name := string(match[1])
			if path, ok := t.anchor(c.tid, unix.AT_FDCWD, name); ok && strings.Contains(name, "/") {
				name = t.space.Outside(filepath.Clean(path))
			}
			t.noteNotFound(c.task, model.Call{Program: name, Stub: -1})
		}
	}
	if len(c.errorLine) >= maxLine {
		c.errorLine = nil
	}
}
