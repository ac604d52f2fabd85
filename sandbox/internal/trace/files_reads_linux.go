package trace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// readHandler handles the calls that open a file to read it, or ask about one.
type readHandler struct {
	*environment
	modules *moduleWatcher
	reading perTask[string] // the last file that each task opened to read, if its type was not checked
}

// newReadHandler returns the one for a run.
func newReadHandler(e *environment, watcher *moduleWatcher) *readHandler {
	return &readHandler{environment: e, modules: watcher, reading: newPerTask[string](e.tasks)}
}

// onRead looks at a file or a folder that is being opened to be read.
func (h *readHandler) onRead(c *call, folder bool) {
	path, ok := c.named(c.file)
	if !ok {
		return
	}
	h.noteUnreadable(c, path)
	h.noteAbsent(c, path, false)
	if folder {
		return
	}
	h.noteHidden(path)
	h.notePrivate(c, path)
	if h.modules.watchRead(c, path) || !h.guards() {
		return
	}
	if h.level == model.Full && len(h.layout.Bound) == 0 {
		// No FIFO here is the host's. One that the command waits on is named if the wait is fatal.
		*h.reading.of(c.tid) = path
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		h.onSpecialFile(c, c.resolved(path, true), nil)
	}
}

// noteAbsent records a path if it is not there.
func (h *readHandler) noteAbsent(c *call, path string, forWriting bool) {
	if !h.began && h.spec.Script != "" {
		name := filepath.Base(path)
		h.began = c.action != actLook && (name == filepath.Base(h.spec.Script) || name == h.spec.As ||
			strings.HasPrefix(name, "__main__."))
		return
	}
	if h.tasks.runsOther(c.tid) && !h.followsLaunchers() || unix.Access(path, unix.F_OK) != unix.ENOENT ||
		h.tasks.runsOther(c.tid) && !forWriting && !h.isArgument(c) {
		return
	}
	// The tracer's own /proc/self is not the task's.
	path = filepath.Clean(path)
	if !hostfs.Within(path, h.at.Scratch) && !hostfs.Within(path, "/proc/self") && !h.seen.isCache(path) {
		h.seen.addAbsent(model.Lookup{Path: h.space.Outside(path), ForWriting: forWriting, Opened: c.isOpen()})
	}
}

// noteUnreadable records a file that is closed only because the reader lacks the rights that it would have on the host.
func (h *readHandler) noteUnreadable(c *call, path string) {
	switch known := h.logical(path); {
	case c.setuid != "":
		if unix.Access(path, unix.R_OK) == unix.EACCES {
			h.seen.obstacle(model.ObstacleSetuid, c.setuid)
		}
	case len(known) > len("/proc/") && hostfs.Within(known, "/proc") && unicode.IsDigit(rune(known[len("/proc/")])):
		// showProcess deals with the files of another process.
	case h.level == model.User && h.commandUID() == 0, rootfs.KernelPath(known) && !hostfs.Within(known, "/proc/self"):
		// In a user namespace, root has no rights over other owners' files. Some of the kernel's need a capability.
		if info, err := os.Stat(path); h.guards() && (err != nil || info.Mode()&0o444 != 0) {
			h.watchPrivilege(c, "reading", known)
		}
	}
}

// noteAwaitedFIFO records an obstacle if a task was killed while it waited on a FIFO whose writer is outside the
// sandbox.
func (h *readHandler) noteAwaitedFIFO(task *task) {
	reading := *h.reading.of(task.tid)
	if info, err := os.Stat(reading); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return
	}
	if path := task.resolved(reading, true); h.counts(path) && h.seen.touched(path) == nil {
		h.seen.obstacle(model.ObstacleAwaitedFIFO, path)
	}
}

// onSpecialFile handles an open of a FIFO, a device, or a path that does not exist.
func (h *readHandler) onSpecialFile(c *call, path string, info fs.FileInfo) {
	if info == nil {
		info, _ = os.Lstat(path)
		if info == nil {
			h.noteHidden(path)
			return
		}
	}
	if !h.guards() || h.unnamed(path) {
		return
	}
	switch {
	case info.Mode().Type() != fs.ModeNamedPipe:
		c.atExit = func(c *call) {
			if c.Errno() == unix.EACCES && unix.Access(path, unix.W_OK) == nil {
				h.seen.obstacle(model.ObstacleClosedDevice, h.space.Outside(path))
			}
		}
	case !h.space.Isolated(path), h.seen.touched(path) == nil && !hostfs.Within(path, h.at.Scratch):
		// Neither a read-only mount nor Landlock keeps a reader from a FIFO. An
		// overlay's is a new one, whose opening would wait for ever for the other end.
		c.refuse(unix.EACCES)
		h.seen.obstacle(model.ObstacleClosedFIFO, h.space.Outside(path))
	}
}

// noteHidden marks a device that the command wants to open, and that the host may have.
func (h *readHandler) noteHidden(path string) {
	if h.level.UsesCopy() || path == "/dev/log" || hostfs.Within(path, h.at.Scratch) {
		return
	}
	if !hostfs.Within(path, "/dev") || !rootfs.KernelPath(path) || hostfs.Within(path, "/dev/fd") {
		return
	}
	gone := slices.ContainsFunc(h.spec.Given, func(g model.Given) bool { return hostfs.Within(path, g.Path) })
	if !gone && unix.Access(path, unix.F_OK) == unix.ENOENT {
		h.seen.obstacle(model.ObstacleHiddenPath, path)
	}
}

// answerAsHost makes access(2) ignore the sandbox's read-only mounts. A command that asks before it writes would
// otherwise skip its write, and pass.
func (h *readHandler) answerAsHost(c *call, path string) {
	c.atExit = func(c *call) {
		if c.Errno() != unix.EROFS {
			return
		}
		// Elsewhere EROFS comes after the permissions, but this /proc and /dev are not the host's.
		path := c.resolved(path, true)
		if (!rootfs.KernelPath(path) || h.commandUID() == 0) &&
			!slices.Contains(h.layout.ReadOnly, h.layout.MountOf(path)) {
			c.SetResult(0)
		}
	}
}

// onGetAttribute notes that a copy has lost its attributes, as it does in a tmpfs before Linux 6.6.
func (h *readHandler) onGetAttribute(c *call) {
	name, _ := c.text(c.args[max(c.file.path, c.flags)+1])
	path, ok := c.locate(c.file, c.follows())
	if !ok || !strings.HasPrefix(name, "user.") || h.seen.touched(path) == nil {
		return
	}
	c.atExit = func(c *call) {
		if c.Errno() == unix.EOPNOTSUPP && h.guards() {
			h.hinder(model.ObstacleOtherAnswer, "getxattr", h.space.Outside(path))
		}
	}
}

// notePrivate records a file that is opened to be read, if other accounts cannot read it.
func (h *readHandler) notePrivate(c *call, path string) {
	watch, host := &h.spec.Watch, h.logical(filepath.Clean(path))
	isInstalledCode := hasSuffix(path, watch.Compiled) || hasSuffix(path, watch.Suffixes) && h.modules.watched(path) == ""
	if isInstalledCode || h.seen.private.members[host] || hostfs.Within(path, h.at.Scratch) ||
		hostfs.Within(host, "/proc") || hostfs.Within(host, "/sys") ||
		slices.ContainsFunc(watch.Except, func(dir string) bool { return hostfs.Within(host, dir) }) {
		return
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && (info.Mode()&0o004 == 0 || h.isClosed(filepath.Dir(host))) {
		h.seen.private.add(host)
	}
}

// isClosed reports whether other accounts are kept out of a folder. What is above the command's own folder does not
// count for the files in that, since it depends on where a checkout happens to be.
func (h *readHandler) isClosed(dir string) bool {
	if dir == "/" || dir == h.spec.Dir {
		return false
	}
	closed, known := h.seen.closed[dir]
	if !known {
		info, err := os.Stat(dir)
		closed = err == nil && info.Mode()&0o001 == 0 || h.isClosed(filepath.Dir(dir))
		if len(h.seen.closed) < MaxListed {
			h.seen.closed[dir] = closed
		}
	}
	return closed
}
