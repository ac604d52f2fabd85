package trace

import (
	"fmt"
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

// onRead looks at a file or a folder that is being opened to be read.
func (t *tracer) onRead(c *call, folder bool) {
	path, ok := t.named(c, c.file)
	if !ok {
		return
	}
	t.noteUnreadable(c, path)
	if t.noteAbsent(c, path, false); folder {
		return
	}
	t.noteHidden(path)
	if t.watchRead(c, path) || !t.guards() {
		return
	}
	if t.level == model.Full && len(t.layout.Bound) == 0 {
		// No FIFO here is the host's. One that the command waits on is named if the wait is fatal.
		c.reading = path
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		t.onSpecialFile(c, t.resolved(c.tid, path, true), nil)
	}
}

// noteUnreadable records a file that is closed only because the reader lacks the rights that it would have on the host.
func (t *tracer) noteUnreadable(c *call, path string) {
	switch known := t.logical(path); {
	case c.setuid != "":
		if unix.Access(path, unix.R_OK) == unix.EACCES {
			t.seen.obstacle(model.ObstacleSetuid, c.setuid)
		}
	case len(known) > len("/proc/") && hostfs.Within(known, "/proc") && unicode.IsDigit(rune(known[len("/proc/")])):
		// showProcess deals with the files of another process.
	case t.level == model.User && t.commandUID() == 0, rootfs.KernelPath(known) && !hostfs.Within(known, "/proc/self"):
		// In a user namespace, root has no rights over other owners' files. Some of the kernel's need a capability.
		if info, err := os.Stat(path); t.guards() && (err != nil || info.Mode()&0o444 != 0) {
			t.watchPrivilege(c, "reading", known)
		}
	}
}

// noteAwaitedFIFO records an obstacle if a task was killed while it waited on a FIFO whose writer is outside the
// sandbox.
func (t *tracer) noteAwaitedFIFO(task *task) {
	if info, err := os.Stat(task.reading); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return
	}
	if path := t.resolved(task.tid, task.reading, true); t.counts(path) && t.seen.touched(path) == nil {
		t.seen.obstacle(model.ObstacleAwaitedFIFO, path)
	}
}

// onSpecialFile handles an open of a FIFO, a device, or a path that does not exist.
func (t *tracer) onSpecialFile(c *call, path string, info fs.FileInfo) {
	if info == nil {
		if info, _ = os.Lstat(path); info == nil {
			t.noteHidden(path)
			return
		}
	}
	if !t.guards() || t.unnamed(path) {
		return
	}
	switch {
	case info.Mode().Type() != fs.ModeNamedPipe:
		c.atExit = func(c *call) {
			if c.errno() == unix.EACCES && unix.Access(path, unix.W_OK) == nil {
				t.seen.obstacle(model.ObstacleClosedDevice, t.space.Outside(path))
			}
		}
	case !t.space.Isolated(path), t.seen.touched(path) == nil && !hostfs.Within(path, t.at.Scratch):
		// Neither a read-only mount nor Landlock keeps a reader from a FIFO. An
		// overlay's is a new one, whose opening would wait for ever for the other end.
		c.refuse(unix.EACCES)
		t.seen.obstacle(model.ObstacleClosedFIFO, t.space.Outside(path))
	}
}

// noteHidden marks a device that the command wants to open, and that the host may have.
func (t *tracer) noteHidden(path string) {
	if t.level.UsesCopy() || path == "/dev/log" || hostfs.Within(path, t.at.Scratch) {
		return
	}
	if !hostfs.Within(path, "/dev") || !rootfs.KernelPath(path) || hostfs.Within(path, "/dev/fd") {
		return
	}
	gone := slices.ContainsFunc(t.spec.Given, func(g model.Given) bool { return hostfs.Within(path, g.Path) })
	if !gone && unix.Access(path, unix.F_OK) == unix.ENOENT {
		t.seen.obstacle(model.ObstacleHiddenPath, path)
	}
}

// onSearch sees a program being run or looked for. Shells and shutil.which
// look with stat, and never reach execve if they find nothing.
func (t *tracer) onSearch(c *call) {
	path, ok := t.named(c, c.file)
	if !ok {
		return
	}
	if c.action == actLook {
		dir, name := filepath.Split(path)
		isProgram := (strings.HasSuffix(dir, "/bin/") || strings.HasSuffix(dir, "/sbin/")) && !strings.Contains(name, ".")
		// A shell's searches would crowd out every other path.
		if !isProgram || !t.followsLaunchers() {
			t.noteAbsent(c, path, false)
		}
		if !c.follows() {
			return
		}
		t.noteLook(c, path)
		c.loading.looked = path
		if c.args[c.rights]&unix.W_OK != 0 && !t.level.UsesCopy() {
			t.answerAsHost(c, path)
		}
		if !isProgram {
			return
		}
	}
	path = filepath.Clean(path)
	c.program = path
	if unix.Access(path, unix.F_OK) == nil {
		if t.seen.found.add(filepath.Base(path)); c.action != actExec {
			return
		}
		if t.watchStart(c, path); t.watched(path) == "" {
			t.noteNearby(c, path)
		}
	} else {
		name := t.programName(path)
		if t.seen.missing.add(name); c.action == actExec || t.others[c.tid] {
			t.noteUnstarted(c, name)
		}
	}
}

// answerAsHost makes access(2) ignore the sandbox's read-only mounts. A command that asks before it writes would
// otherwise skip its write, and pass.
func (t *tracer) answerAsHost(c *call, path string) {
	c.atExit = func(c *call) {
		if c.errno() != unix.EROFS {
			return
		}
		// Elsewhere EROFS comes after the permissions, but this /proc and /dev are not the host's.
		path := t.resolved(c.tid, path, true)
		if (!rootfs.KernelPath(path) || t.commandUID() == 0) &&
			!slices.Contains(t.layout.ReadOnly, t.layout.MountOf(path)) {
			c.setResult(c.tid, 0)
		}
	}
}

// programName is the bare name for a program on PATH that is missing or is a stub.
func (t *tracer) programName(path string) string {
	search, _ := model.Getenv(t.spec, "PATH")
	if path = t.space.Outside(path); slices.Contains(filepath.SplitList(search), filepath.Dir(path)) {
		// Only a search begins at the start of PATH; elsewhere the name may be a whole path.
		name := filepath.Base(path)
		if strings.HasPrefix(search+":", filepath.Dir(path)+":") || t.seen.missing.members[name] {
			return name
		}
	}
	return t.space.Outside(path)
}

func (t *tracer) onExec(task *task) {
	// A thread that calls execve takes over its leader's id.
	if former, err := unix.PtraceGetEventMsg(task.tid); err == nil && int(former) != task.tid {
		if thread := t.tasks[int(former)]; thread != nil {
			task.program = thread.program
		}
		t.drop(int(former))
	}
	path := task.program
	task.program, task.atExit, task.afterwards, task.setuid, task.buffer = "", nil, nil, "", 0
	if task.tid != t.command.PID {
		t.others[task.tid] = true
	}
	if path == "" {
		if path, _ = os.Readlink(fmt.Sprintf("%s/%d/exe", t.at.Proc, task.tid)); path == "" {
			return
		}
	}
	t.noteLauncher(task, t.space.Outside(path))
	t.noteSecrets(task, path)
	if t.mentionsStub([]string{path}) {
		t.holdInput(task)
	}
	if task.programName = filepath.Base(path); hostfs.Within(path, t.at.Tools) && t.logical(path) == path {
		t.seen.programs.add(filepath.Base(path))
		return
	}
	t.seen.programs.add(t.space.Outside(path))
	if t.losesRights(path) {
		// Many such programs, as mount is, need their rights for only some of their work. It is an obstacle only if
		// the program then fails, or is denied a file.
		task.setuid = t.space.Outside(path)
		t.seen.caveats.add(model.Obstacle{Kind: model.ObstacleSetuid, Path: task.setuid}.String())
	}
}

// losesRights reports whether a program would have gained rights on the host, from its mode or from its capabilities.
func (t *tracer) losesRights(path string) bool {
	var stat unix.Stat_t
	if t.spec.RaisesPrivileges() || unix.Stat(path, &stat) != nil {
		return false
	}
	uid := t.commandUID()
	if stat.Mode&unix.S_ISUID != 0 && int(stat.Uid) != uid {
		return true
	} else if uid == 0 {
		return false
	}
	size, _ := unix.Getxattr(path, "security.capability", nil)
	return size > 0 || stat.Mode&(unix.S_ISGID|unix.S_IXGRP) == unix.S_ISGID|unix.S_IXGRP
}

func (t *tracer) commandUID() int {
	if t.spec.User != nil {
		return int(t.spec.User.UID)
	}
	if uid := os.Geteuid(); uid != overflowID || t.level != model.User {
		return uid
	}
	return -1
}

// overflowID is what every other owner's id reads as in a user namespace.
const overflowID = 65534
