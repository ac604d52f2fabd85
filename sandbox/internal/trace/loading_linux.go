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

func (c *call) duplicates() bool {
	return c.action == actRecordLock && slices.Contains(duplications, uint32(c.args[2]))
}

// suspectLoading is called as a file is opened to be read.
func (t *tracer) suspectLoading(c *call, path string) {
	switch how := t.spec.Watch.Loading; {
	case how == 0, t.isForeign(c.tid), !t.began:
	case c.awaitsScript && t.isArgument(c):
		c.awaitsScript = false // Some interpreters open their own script in the same way.
	case how == model.StatAfterOpen && c.openFlags()&unix.O_CLOEXEC != 0:
	case how == model.StatBeforeOpen && c.loading.previous != path:
	default:
		c.loading.opened = path
	}
}

// settleLoading decides, from a task's next call or from its end, whether the file that it last opened was code.
func (t *tracer) settleLoading(c *call) {
	path, watch := c.loading.opened, &t.spec.Watch
	if c.loading = (loading{previous: c.loading.looked}); path == "" {
		return
	}
	isStat := c.action == actLook && c.asked == ""
	switch {
	case watch.Loading == model.StatBeforeOpen:
		if isStat {
			return
		}
	case watch.Loading == model.StatAfterOpen && !isStat, watch.Loading == model.MoveAfterOpen && !c.duplicates():
		return
	default:
		// A redirection makes the same calls, on a standard descriptor.
		if open, _ := t.anchor(c.tid, int(int32(c.args[1])), ""); c.args[1] <= 2 || open != t.resolved(c.tid, path, true) {
			return
		}
	}
	// The program of a task that has ended cannot be read.
	if program, err := os.Readlink(fmt.Sprintf("%s/%d/exe", t.at.Proc, c.tid)); err == nil &&
		program != hostfs.Resolve(t.spec.Args[0]) || err != nil && t.others[c.tid] {
		return
	}
	host := t.space.Outside(filepath.Clean(path))
	holdsIt := func(dir string) bool { return hostfs.Within(host, dir) }
	if !rootfs.KernelPath(host) && !slices.ContainsFunc(watch.Except, holdsIt) {
		delete(t.seen.nearby.members, host)
		t.noteLoad(c, path, host)
	}
}
