package env

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Env is what every handler may know of the sandbox and of one run in it.
type Env struct {
	Level         spec.Level
	Spec          *spec.Spec
	Layout        *rootfs.Layout
	Space         rootfs.Workspace
	Shadow        *rootfs.Shadow // the same workspace, if that is one
	At            rootfs.Places
	Given         Given
	Seen          *effects.Recorder
	Tasks         *tracee.Table
	ScriptStarted bool // the command has opened its script, so its interpreter's start-up is over
}

// New returns that of a run which has no task yet.
func New(
	level spec.Level, spec *spec.Spec, layout *rootfs.Layout, space rootfs.Workspace, seen *effects.Recorder,
) *Env {
	shadow, _ := space.(*rootfs.Shadow)
	at := space.Places()
	return &Env{
		Level: level, Spec: spec, Layout: layout, Space: space, Shadow: shadow, At: at, Given: indexGiven(spec.Given),
		Seen: seen, Tasks: tracee.NewTable(at.Proc, seen.Ours),
	}
}

// Guards reports whether the tracer itself must keep calls from the host.
func (e *Env) Guards() bool { return e.Level != spec.None }

// HasOwnNetwork reports whether the command has a network namespace of its own.
func (e *Env) HasOwnNetwork() bool { return !e.Level.UsesCopy() && !e.Spec.HostNetwork }

// FollowsLaunchers reports whether the programs that the command starts are watched as a part of it.
func (e *Env) FollowsLaunchers() bool { return len(e.Spec.Watch.Launchers) > 0 }

// MentionsStub also finds a stub that is run through another wrapper, or by a shell's -c.
func (e *Env) MentionsStub(words []string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(words, " ")), func(word string) bool {
		return slices.ContainsFunc(e.Spec.Stubs, func(s spec.Stub) bool {
			return filepath.Base(s.Program) == filepath.Base(word)
		})
	})
}

// IsArgument reports whether a child was given the path of its call as an argument, so that it looks for it on the
// command's behalf, as cat does for a shell.
func (e *Env) IsArgument(c *tracee.Call) bool {
	return e.FollowsLaunchers() && c.Asked != "" && strings.Contains("\x00"+c.ProgramArguments(), "\x00"+c.Asked+"\x00")
}

// NoteObstacle records that the sandbox denied a call, or changed its answer.
func (e *Env) NoteObstacle(kind spec.ObstacleKind, call, path string) {
	e.Seen.Obstacles.Add(spec.Obstacle{Kind: kind, Call: call, Path: path})
}

// NoteDoubt records a difference from the host that seldom matters. It counts only if the command then fails.
func (e *Env) NoteDoubt(call, path string) {
	e.Seen.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleOtherAnswer, Call: call, Path: path, Doubt: true})
}

// NoteStaleDescriptor records that a descriptor is open to the host's file, although the command has changed its copy.
func (e *Env) NoteStaleDescriptor(path string) {
	e.NoteDoubt("a call through a descriptor from before a change", path)
}

// OnUnreadable handles a call whose path cannot be read from the task's memory. The kernel usually rejects such a call
// too.
func (e *Env) OnUnreadable(c *tracee.Call) {
	if e.Level == spec.Landlock {
		if _, err := os.Readlink(c.FolderLink(unix.AT_FDCWD)); errors.Is(err, fs.ErrPermission) {
			e.Seen.AddObstacle(spec.ObstaclePrivateMemory, "")
		}
		c.Refuse(unix.EPERM)
		return
	}
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() == 0 {
			e.Seen.Blind = true
			e.Seen.CaveatTexts.Add("a process kept its memory from the tracer, and its attempts were not seen")
		}
	}
}

// Unconfined does some work on another thread than the tracer's, which has given up its privileges and whose filter
// stops the calls that write. That thread is also in the host's network.
func Unconfined(work func()) {
	var done sync.WaitGroup
	done.Go(work)
	done.Wait()
}

// ErrnoOf returns zero for nil, and EIO for an error that has no number.
func ErrnoOf(err error) syscall.Errno {
	if errno, is := errors.AsType[syscall.Errno](err); is || err == nil {
		return errno
	}
	return unix.EIO
}
