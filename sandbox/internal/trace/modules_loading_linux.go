package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file follows Watch.Loading, which finds the code that is loaded from files with no telling name.

// loading is how far a task has got in the calls of Watch.Loading.
type loading struct {
	looked   string // the path of its last call, if that was a stat
	previous string // the same for the call before that
	opened   string // the path of its last call, if that was an open that may load code
}

var duplications = []uint32{unix.F_DUPFD, unix.F_DUPFD_CLOEXEC}

func duplicates(c *call) bool {
	return c.action == actRecordLock && slices.Contains(duplications, uint32(c.args[2]))
}

// suspectLoading is called as a file is opened to be read.
func (h *moduleWatcher) suspectLoading(c *call, path string) {
	state := h.state.of(c.tid)
	switch how := h.spec.Watch.Loading; {
	case how == 0, h.tasks.isForeign(c.tid), !h.began:
	case state.awaitsScript && h.isArgument(c):
		state.awaitsScript = false // Some interpreters open their own script in the same way.
	case how == model.StatAfterOpen && c.openFlags()&unix.O_CLOEXEC != 0:
	case how == model.StatBeforeOpen && state.loading.previous != path:
	default:
		state.loading.opened = path
	}
}

// settleLoading decides, from a task's next call or from its end, whether the file that it last opened was code.
func (h *moduleWatcher) settleLoading(c *call) {
	state := h.state.of(c.tid)
	path, watch := state.loading.opened, &h.spec.Watch
	state.loading = loading{previous: state.loading.looked}
	if path == "" {
		return
	}
	isStat := c.action == actLook && c.asked == ""
	switch {
	case watch.Loading == model.StatBeforeOpen:
		if isStat {
			return
		}
	case watch.Loading == model.StatAfterOpen && !isStat, watch.Loading == model.MoveAfterOpen && !duplicates(c):
		return
	default:
		// A redirection makes the same calls, on a standard descriptor.
		if open, _ := c.anchor(int(int32(c.args[1])), ""); c.args[1] <= 2 || open != c.resolved(path, true) {
			return
		}
	}
	// The program of a task that has ended cannot be read.
	if program, err := os.Readlink(fmt.Sprintf("%s/%d/exe", h.at.Proc, c.tid)); err == nil &&
		program != hostfs.Resolve(h.spec.Args[0]) || err != nil && h.tasks.runsOther(c.tid) {
		return
	}
	host := h.space.Outside(filepath.Clean(path))
	holdsIt := func(dir string) bool { return hostfs.Within(host, dir) }
	if !rootfs.KernelPath(host) && !slices.ContainsFunc(watch.Except, holdsIt) {
		delete(h.seen.nearby.members, host)
		h.noteLoad(c, path, host)
	}
}
