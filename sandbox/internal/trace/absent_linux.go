package trace

import (
	"bytes"
	"fmt"
	"os"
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
	if t.others[c.tid] && !t.followsLaunchers() || unix.Access(path, unix.F_OK) != unix.ENOENT ||
		t.others[c.tid] && !forWriting && !t.isArgument(c) {
		return
	}
	// The tracer's own /proc/self is not the task's.
	path = filepath.Clean(path)
	if !hostfs.Within(path, t.at.Scratch) && !hostfs.Within(path, "/proc/self") && !t.seen.isCache(path) {
		t.seen.addAbsent(model.Lookup{Path: t.space.Outside(path), ForWriting: forWriting, Opened: c.isOpen()})
	}
}

// isArgument reports whether a child was given the path of its call as an argument, so that it looks for it on the
// command's behalf, as cat does for a shell.
func (t *tracer) isArgument(c *call) bool {
	if !t.followsLaunchers() || c.asked == "" {
		return false
	}
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.at.Proc, c.tid))
	return bytes.Contains(text, []byte("\x00"+c.asked+"\x00"))
}

// noteUnstarted records the arguments of the first attempt to start a missing program.
func (t *tracer) noteUnstarted(c *call, program string) {
	attempt := model.Call{Program: program, Stub: -1}
	if c.action == actExec && (c.unstarted == nil || filepath.Base(c.unstarted.Program) != filepath.Base(program)) {
		words, _ := c.commandLine(maxReportedArguments + 1)
		attempt.Args = words[min(1, len(words)):]
		c.unstarted = new(attempt)
		if len(words) > 0 && words[0] == filepath.Base(program) {
			c.unstarted.Program = words[0]
		}
	} else if c.action == actExec {
		attempt.Args = c.unstarted.Args
	}
	t.seen.unstarted = withCall(t.seen.unstarted, attempt)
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
