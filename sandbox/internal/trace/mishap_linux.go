package trace

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file brings about the mishaps of a sequence that happen in the middle of a run.

// findMoment is called for every traced call, once its paths have been redirected.
func (t *tracer) findMoment(c *call) {
	mishap := t.command.Mishap
	if mishap == nil {
		return
	}
	switch c.action {
	case actExec:
		if path, ok := t.named(c, c.file); ok && t.mentionsStub([]string{path}) && unix.Access(path, unix.X_OK) == nil {
			t.passMoment(c, model.MomentInput)
		}
	case actRemove, actRename:
		if path, ok := t.named(c, c.file); ok &&
			unix.Faccessat(unix.AT_FDCWD, path, unix.F_OK, unix.AT_SYMLINK_NOFOLLOW) == nil {
			t.passMoment(c, model.MomentChange)
		}
	case actWrite, actWriteVector, actWriteElsewhere:
		switch {
		case !t.writesOwnFile(c):
		case mishap.Mishap == model.FullDisk:
			mishap.Struck = true
			c.settle(unix.ENOSPC)
		default:
			t.passMoment(c, model.MomentChange)
		}
	}
}

// writesOwnFile leaves out pipes, the files of the sandbox, and the copy that stands for a rename between two layers.
func (t *tracer) writesOwnFile(c *call) bool {
	path, ok := t.named(c, c.file)
	if !ok || t.unnamed(path) || rootfs.KernelPath(t.logical(path)) ||
		hostfs.Within(path, t.at.Scratch) && !hostfs.Within(path, filepath.Join(t.at.Scratch, "tmp")) {
		return false
	}
	for _, target := range t.seen.moves {
		if target == path {
			return false
		}
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (t *tracer) passMoment(c *call, moment model.Moment) {
	mishap := t.command.Mishap
	if mishap == nil || len(mishap.Moments) >= MaxListed {
		return
	}
	if mishap.Moments = append(mishap.Moments, moment); len(mishap.Moments) != mishap.Moment {
		return
	}
	switch mishap.Struck = true; {
	case mishap.Mishap == model.Overlap:
		t.seen.mu.Unlock()
		defer t.seen.mu.Lock()
		unconfined(func() { mishap.Overlap(moment) })
	case c.action == actWrite && !t.appends(c) || c.number() == unix.SYS_PWRITE64:
		c.setArgument(3, c.args[3]/2)
		c.later(func(*call) { t.killAll() })
	default:
		c.settle(unix.EINTR)
		t.killAll()
	}
}

// appends reports whether a write adds to a file. A script may rely on that being whole, since a signal does not tear it.
func (t *tracer) appends(c *call) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/fdinfo/%d", t.at.Proc, c.tid, int32(c.args[1])))
	var position, flags int64
	fmt.Sscanf(string(text), "pos: %d\nflags: %o", &position, &flags)
	return flags&unix.O_APPEND != 0
}

// killAll keeps every known task from taking another step. The helper finds any that was forked just now.
func (t *tracer) killAll() {
	unconfined(func() {
		for tid := range t.tasks {
			t.signalProcess(tid, unix.SIGKILL)
		}
	})
	t.command.Stop("")
}
