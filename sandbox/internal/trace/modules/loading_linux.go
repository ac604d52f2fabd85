package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file follows Watch.Loading, which finds the code that is loaded from files with no telling name.

// loading is how far a task has got in the calls of Watch.Loading.
type loading struct {
	looked   string // the path of its last call, if that was a stat
	previous string // the same for the call before that
	opened   string // the path of its last call, if that was an open that may load code
}

// Duplications are the commands of fcntl that copy a descriptor.
var Duplications = []uint32{unix.F_DUPFD, unix.F_DUPFD_CLOEXEC}

// Duplicates reports whether a call is one of those.
func Duplicates(c *tracee.Call) bool {
	return c.Action == syscalls.RecordLock && slices.Contains(Duplications, uint32(c.Args[2]))
}

// suspectLoading is called as a file is opened to be read.
func (h *Watcher) suspectLoading(c *tracee.Call, path string) {
	state := h.state.Of(c.TID)
	switch how := h.Spec.Watch.Loading; {
	case how == 0, h.Tasks.IsForeign(c.TID), !h.ScriptStarted:
	case state.awaitsScript && h.IsArgument(c):
		state.awaitsScript = false // Some interpreters open their own script in the same way.
	case how == spec.StatAfterOpen && c.OpenFlags()&unix.O_CLOEXEC != 0:
	case how == spec.StatBeforeOpen && state.loading.previous != path:
	default:
		state.loading.opened = path
	}
}

// SettleLoading decides, from a task's next call or from its end, whether the file that it last opened was code.
func (h *Watcher) SettleLoading(c *tracee.Call) {
	state := h.state.Of(c.TID)
	path, watch := state.loading.opened, &h.Spec.Watch
	state.loading = loading{previous: state.loading.looked}
	if path == "" {
		return
	}
	isStat := c.Action == syscalls.Look && c.Asked == ""
	isOfFile := func() bool {
		open, _ := c.Absolute(int(int32(c.Args[1])), "")
		return open == c.Resolve(path, true)
	}
	switch {
	case watch.Loading == spec.StatBeforeOpen:
		// The next call that stops may come much later, as the fstat of a pipe does.
		if isStat && isOfFile() {
			return
		}
	case watch.Loading == spec.StatAfterOpen && !isStat, watch.Loading == spec.MoveAfterOpen && !Duplicates(c):
		return
	default:
		// A redirection makes the same calls, on a standard descriptor.
		if c.Args[1] <= 2 || !isOfFile() {
			return
		}
	}
	// The program of a task that has ended cannot be read.
	if program, err := os.Readlink(fmt.Sprintf("%s/%d/exe", h.At.Proc, c.TID)); err == nil &&
		program != hostfs.Resolve(h.Spec.Args[0]) || err != nil && h.Tasks.RunsOther(c.TID) {
		return
	}
	host := h.Space.Outside(filepath.Clean(path))
	if !rootfs.KernelPath(host) && !hostfs.WithinAny(host, watch.Except) {
		delete(h.Seen.Nearby.Members, host)
		h.noteLoad(c, path, host)
	}
}
