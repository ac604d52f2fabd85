package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// environment is what every handler may know of the sandbox and of one run in it.
type environment struct {
	level  model.Level
	spec   *model.Spec
	layout *rootfs.Layout
	space  rootfs.Workspace
	shadow *rootfs.Shadow // the same workspace, if that is one
	at     rootfs.Places
	given  givenTraits
	seen   *Recorder
	tasks  *taskTable
	began  bool // the command has opened its script, so its interpreter's start-up is over
}

// newEnvironment returns that of a run which has no task yet.
func newEnvironment(level model.Level, spec *model.Spec, layout *rootfs.Layout, space rootfs.Workspace, seen *Recorder) *environment {
	shadow, _ := space.(*rootfs.Shadow)
	at := space.Places()
	return &environment{
		level: level, spec: spec, layout: layout, space: space, shadow: shadow, at: at, given: traitsOf(spec.Given),
		seen: seen, tasks: newTaskTable(at.Proc, seen.ours),
	}
}

// guards reports whether the tracer itself must keep calls from the host.
func (e *environment) guards() bool { return e.level != model.None }

func (e *environment) ownNetwork() bool { return !e.level.UsesCopy() && !e.spec.HostNetwork }

func (e *environment) followsLaunchers() bool { return len(e.spec.Watch.Launchers) > 0 }

// mentionsStub also finds a stub that is run through another wrapper, or by a shell's -c.
func (e *environment) mentionsStub(words []string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(words, " ")), func(word string) bool {
		return slices.ContainsFunc(e.spec.Stubs, func(s model.Stub) bool {
			return filepath.Base(s.Program) == filepath.Base(word)
		})
	})
}

// isArgument reports whether a child was given the path of its call as an argument, so that it looks for it on the
// command's behalf, as cat does for a shell.
func (e *environment) isArgument(c *call) bool {
	if !e.followsLaunchers() || c.asked == "" {
		return false
	}
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", e.at.Proc, c.tid))
	return bytes.Contains(text, []byte("\x00"+c.asked+"\x00"))
}

// hinder records that the sandbox denied a call, or changed its answer.
func (e *environment) hinder(kind model.ObstacleKind, call, path string) {
	e.seen.obstacles.add(model.Obstacle{Kind: kind, Call: call, Path: path})
}

func (e *environment) doubt(call, path string) {
	e.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleOtherAnswer, Call: call, Path: path, Doubt: true})
}

// doubtDescriptor records that a descriptor is open to the host's file, although the command has changed its copy.
func (e *environment) doubtDescriptor(path string) {
	e.doubt("a call through a descriptor from before a change", path)
}

// unreadable handles a call whose path cannot be read from the task's memory. The kernel usually rejects such a call
// too.
func (e *environment) unreadable(c *call) {
	if e.level == model.Landlock {
		if _, err := os.Readlink(fmt.Sprintf("%s/%d/cwd", e.at.Proc, c.tid)); errors.Is(err, fs.ErrPermission) {
			e.seen.obstacle(model.ObstaclePrivateMemory, "")
		}
		c.refuse(unix.EPERM)
		return
	}
	c.atExit = func(c *call) {
		if c.Errno() == 0 {
			e.seen.blind = true
			e.seen.caveats.add("a process kept its memory from the tracer, and its attempts were not seen")
		}
	}
}

// unconfined does some work on another thread than the tracer's, which has given up its privileges and whose filter
// stops the calls that write. That thread is also in the host's network.
func unconfined(work func()) {
	var done sync.WaitGroup
	done.Go(work)
	done.Wait()
}

func errnoOf(err error) syscall.Errno {
	if errno, is := errors.AsType[syscall.Errno](err); is || err == nil {
		return errno
	}
	return unix.EIO
}
