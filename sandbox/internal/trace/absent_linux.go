package trace

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file records what a command looked for and did not find, from which a failure's cause can be named.

// noteAbsent records a path if it is not there.
func (t *tracer) noteAbsent(c *call, path string, forWriting bool) {
	if !t.began && t.spec.Script != "" {
		name := filepath.Base(path)
		t.began = c.action != actLook && (name == filepath.Base(t.spec.Script) || name == t.spec.As ||
			strings.HasPrefix(name, "__main__."))
		return
	}
	if t.others[c.tid] || unix.Access(path, unix.F_OK) != unix.ENOENT {
		return
	}
	// The tracer's own /proc/self is not the task's.
	path = filepath.Clean(path)
	if !hostfs.Within(path, t.at.Scratch) && !hostfs.Within(path, "/proc/self") && !t.seen.isCache(path) {
		t.seen.addAbsent(model.Lookup{Path: t.space.Outside(path), ForWriting: forWriting})
	}
}

// noteUnstarted records the arguments of the first attempt to start a missing program.
func (t *tracer) noteUnstarted(c *call, program string) {
	const maxArguments, pointerSize = 32, 8
	seen := t.seen
	if len(seen.unstarted) >= maxLookups ||
		slices.ContainsFunc(seen.unstarted, func(call model.Call) bool { return call.Program == program }) {
		return
	}
	attempt := model.Call{Program: program, Stub: -1}
	var list []byte
	if c.action == actExec {
		// The list follows the path, and its first item is the program's own name.
		list = c.memory(c.args[c.file.path+1], (maxArguments+1)*pointerSize)
	}
	for at := 0; at+pointerSize <= len(list); at += pointerSize {
		text, ok := c.text(binary.NativeEndian.Uint64(list[at:]))
		if !ok {
			break
		} else if at > 0 {
			attempt.Args = append(attempt.Args, text)
		}
	}
	seen.unstarted = append(seen.unstarted, attempt)
}
