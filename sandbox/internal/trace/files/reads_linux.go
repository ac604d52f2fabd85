package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/modules"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Reads handles the calls that open a file to read it, or ask about one.
type Reads struct {
	*env.Env
	modules *modules.Watcher
	reading tracee.PerTask[string] // the last file that each task opened to read, if its type was not checked
	// libraryFolder is where each task has just failed to find a shared library.
	libraryFolder tracee.PerTask[string]
}

// NewReads returns the one for a run.
func NewReads(e *env.Env, watcher *modules.Watcher) *Reads {
	return &Reads{
		Env: e, modules: watcher, reading: tracee.NewPerTask[string](e.Tasks),
		libraryFolder: tracee.NewPerTask[string](e.Tasks),
	}
}

// onRead looks at a file or a folder that is being opened to be read.
func (h *Reads) onRead(c *tracee.Call, folder bool) {
	path, ok := c.Named(c.File)
	if !ok {
		return
	}
	h.noteUnreadable(c, path)
	h.NoteAbsent(c, path, false)
	if folder {
		return
	}
	h.noteHidden(path)
	h.notePrivate(c, path)
	if h.modules.WatchRead(c, path) || !h.Guards() {
		return
	}
	if h.Level == spec.Full && len(h.Layout.Bound) == 0 {
		// No FIFO here is the host's. One that the command waits on is named if the wait is fatal.
		*h.reading.Of(c.TID) = path
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		h.onSpecialFile(c, c.Resolve(path, true), nil)
	}
}

// NoteAbsent records a path if it is not there.
func (h *Reads) NoteAbsent(c *tracee.Call, path string, forWriting bool) {
	if !h.ScriptStarted && h.Spec.Script != "" {
		name := filepath.Base(path)
		h.ScriptStarted = c.Action != syscalls.Look && (name == filepath.Base(h.Spec.Script) || name == h.Spec.As ||
			strings.HasPrefix(name, "__main__."))
		return
	}
	if h.Tasks.RunsOther(c.TID) && !(forWriting && h.FollowsLaunchers()) && !h.IsArgument(c) ||
		unix.Access(path, unix.F_OK) != unix.ENOENT {
		return
	}
	// The tracer's own /proc/self is not the task's.
	path = filepath.Clean(path)
	if h.isLoadersProbe(c, path) || hostfs.Within(path, h.At.Tools) {
		return
	}
	if !hostfs.Within(path, h.At.Scratch) && !hostfs.Within(path, "/proc/self") && !h.Seen.IsCache(path) {
		h.Seen.AddAbsent(spec.Lookup{Path: h.Space.Outside(path), ForWriting: forWriting, Opened: c.IsOpen()})
	}
}

// noteUnreadable records a file that is closed only because the reader lacks the rights that it would have on the host.
func (h *Reads) noteUnreadable(c *tracee.Call, path string) {
	switch known := h.Logical(path); {
	case c.Setuid != "":
		if unix.Access(path, unix.R_OK) == unix.EACCES {
			h.Seen.AddObstacle(spec.ObstacleSetuid, c.Setuid)
		}
	case len(known) > len("/proc/") && hostfs.Within(known, "/proc") && unicode.IsDigit(rune(known[len("/proc/")])):
		// showProcess deals with the files of another process.
	case h.Level == spec.User && h.CommandUID() == 0, rootfs.KernelPath(known) && !hostfs.Within(known, "/proc/self"):
		// In a user namespace, root has no rights over other owners' files. Some of the kernel's need a capability.
		if info, err := os.Stat(path); h.Guards() && (err != nil || info.Mode()&0o444 != 0) {
			h.WatchPrivilege(c, "reading", known)
		}
	}
}

// NoteAwaitedFIFO records an obstacle if a task was killed while it waited on a FIFO whose writer is outside the
// sandbox.
func (h *Reads) NoteAwaitedFIFO(task *tracee.Task) {
	reading := *h.reading.Of(task.TID)
	if info, err := os.Stat(reading); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return
	}
	if path := task.Resolve(reading, true); h.ReportsWrite(path) && h.Seen.Touched(path) == nil {
		h.Seen.AddObstacle(spec.ObstacleAwaitedFIFO, path)
	}
}

// onSpecialFile handles an open of a FIFO, a device, or a path that does not exist.
func (h *Reads) onSpecialFile(c *tracee.Call, path string, info fs.FileInfo) {
	if info == nil {
		info, _ = os.Lstat(path)
		if info == nil {
			h.noteHidden(path)
			return
		}
	}
	if !h.Guards() || h.IsUnnamed(path) {
		return
	}
	switch {
	case info.Mode().Type() != fs.ModeNamedPipe:
		c.AtExit = func(c *tracee.Call) {
			if c.Errno() == unix.EACCES && unix.Access(path, unix.W_OK) == nil {
				h.Seen.AddObstacle(spec.ObstacleClosedDevice, h.Space.Outside(path))
			}
		}
	case !h.Space.Isolated(path), h.Seen.Touched(path) == nil && !hostfs.Within(path, h.At.Scratch):
		// Neither a read-only mount nor Landlock keeps a reader from a FIFO. An
		// overlay's is a new one, whose opening would wait for ever for the other end.
		c.Refuse(unix.EACCES)
		h.Seen.AddObstacle(spec.ObstacleClosedFIFO, h.Space.Outside(path))
	}
}

// noteHidden marks a device that the command wants to open, and that the host may have.
func (h *Reads) noteHidden(path string) {
	if h.Level.UsesCopy() || path == "/dev/log" || hostfs.Within(path, h.At.Scratch) {
		return
	}
	if !hostfs.Within(path, "/dev") || !rootfs.KernelPath(path) || hostfs.Within(path, "/dev/fd") {
		return
	}
	if !h.Given.Holds(path) && unix.Access(path, unix.F_OK) == unix.ENOENT {
		h.Seen.AddObstacle(spec.ObstacleHiddenPath, path)
	}
}

// AnswerAsHost makes access(2) ignore the sandbox's read-only mounts. A command that asks before it writes would
// otherwise skip its write, and pass.
func (h *Reads) AnswerAsHost(c *tracee.Call, path string) {
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() != unix.EROFS {
			return
		}
		// Elsewhere EROFS comes after the permissions, but this /proc and /dev are not the host's.
		path := c.Resolve(path, true)
		if (!rootfs.KernelPath(path) || h.CommandUID() == 0) &&
			!slices.Contains(h.Layout.ReadOnly, h.Layout.MountOf(path)) {
			c.SetResult(0)
		}
	}
}

// OnGetAttribute notes that a copy has lost its attributes, as it does in a tmpfs before Linux 6.6.
func (h *Reads) OnGetAttribute(c *tracee.Call) {
	name, _ := c.Text(c.Args[max(c.File.Path, c.Flags)+1])
	path, ok := c.Locate(c.File, c.Follows())
	if !ok || !strings.HasPrefix(name, "user.") || h.Seen.Touched(path) == nil {
		return
	}
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() == unix.EOPNOTSUPP && h.Guards() {
			h.NoteObstacle(spec.ObstacleOtherAnswer, "getxattr", h.Space.Outside(path))
		}
	}
}

// notePrivate records a file that is opened to be read, if other accounts cannot read it.
func (h *Reads) notePrivate(c *tracee.Call, path string) {
	watch, host := &h.Spec.Watch, h.Logical(filepath.Clean(path))
	isInstalledCode := isSharedLibrary(path) && hostfs.WithinAny(path, []string{"/lib", "/usr/lib"}) || modules.HasSuffix(path, watch.Compiled) ||
		modules.HasSuffix(path, watch.Suffixes) && h.modules.Watched(path) == ""
	if isInstalledCode || h.Seen.Private.Members[host] || hostfs.Within(path, h.At.Scratch) ||
		hostfs.Within(host, "/proc") || hostfs.Within(host, "/sys") ||
		hostfs.WithinAny(host, watch.Except) {
		return
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && (info.Mode()&0o004 == 0 || h.isClosed(filepath.Dir(host))) {
		h.Seen.Private.Add(host)
	}
}

// isClosed reports whether other accounts are kept out of a folder. What is above the command's own folder does not
// count for the files in that, since it depends on where a checkout happens to be.
func (h *Reads) isClosed(dir string) bool {
	if dir == "/" || dir == h.Spec.Dir {
		return false
	}
	closed, known := h.Seen.Closed[dir]
	if !known {
		info, err := os.Stat(dir)
		closed = err == nil && info.Mode()&0o001 == 0 || h.isClosed(filepath.Dir(dir))
		if len(h.Seen.Closed) < effects.MaxListed {
			h.Seen.Closed[dir] = closed
		}
	}
	return closed
}
