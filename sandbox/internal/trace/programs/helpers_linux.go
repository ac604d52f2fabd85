package programs

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file finds the scripts that a command starts by their paths, from its own folder. They are a part of it.

// FindHelper decides whether a call starts one: as a program, through env, or as the operand of an interpreter.
func (h *Watcher) FindHelper(c *tracee.Call) {
	helpers := &h.Spec.Watch.Helpers
	if c.Action != syscalls.Exec || helpers.Dir == "" {
		return
	}
	const maxWords = 32
	c.StartsHelper = false
	program, ok := c.Named(c.File)
	if !ok || h.Tasks.IsBeneathSource(c.TID) {
		return
	}
	words, _ := c.CommandLine(maxWords)
	if len(words) == 0 {
		return
	}
	state := h.state.Of(c.TID)
	if state.helper != "" && slices.Contains(words[1:], state.helper) {
		c.StartsHelper = true // Its shebang has env, which has now found the interpreter.
		return
	}
	script, isOperand := program, false
	if operand := helpers.ScriptOf(program, words[1:]); operand != "" {
		script, isOperand = operand, true
		if !filepath.IsAbs(script) {
			script, _ = c.Absolute(unix.AT_FDCWD, script)
		}
	} else if !strings.Contains(words[0], "/") {
		return
	}
	host := hostfs.ResolveParent(h.Logical(filepath.Clean(script)))
	if !hostfs.Within(host, helpers.Dir) || hostfs.Resolve(host) == hostfs.Resolve(h.Spec.Script) ||
		hostfs.Within(host, h.At.Scratch) || isInstalled(host) {
		return
	}
	if !isOperand && (wasSearched(h.Env, host) || stubAt(h.Spec.Stubs, host)) || !isScript(h.Space.Inside(host)) {
		return
	}
	c.StartsHelper = true
	if !isOperand {
		state.helper, _ = c.Text(c.Args[c.File.Path])
	}
	h.modules.NoteHelper(c, h.Space.Inside(host), host)
}

// isInstalled reports whether a program came with a package, into a Python environment.
func isInstalled(path string) bool {
	return unix.Access(filepath.Join(path, "../../pyvenv.cfg"), unix.F_OK) == nil
}

// isScript reports whether a file starts with a shebang or, as a shell would judge it, is text.
func isScript(path string) bool {
	start := startOf(path)
	return start != nil && (bytes.HasPrefix(start, []byte("#!")) || isText(start))
}

func isText(start []byte) bool { return bytes.IndexByte(start, 0) < 0 }

// startOf returns the first bytes of a regular file, or nil if it cannot.
func startOf(path string) []byte {
	file, err := hostfs.OpenQuietly(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	start, err := io.ReadAll(io.LimitReader(file, 128))
	if err != nil {
		return nil
	}
	return start
}
