package procfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file shows a command the host's processes, mounts, network tables and devices in place of the sandbox's.
// All of it is read-only, and a link that would lead out of the sandbox leads to the same path within it.

// View chooses the file that a path in /proc or /dev leads to.
type View struct {
	*env.Env
	inputs     *inputs.Finder
	helperFlag string // the argument by which a helper can be told from other processes
}

// New returns one that hides each process which was started with the helper's flag.
func New(e *env.Env, finder *inputs.Finder, helperFlag string) *View {
	return &View{Env: e, inputs: finder, helperFlag: helperFlag}
}

// ownLink matches the start of a path that goes through a process's working folder or one of its descriptors.
var ownLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(/dev/fd/\d+|/proc/[^/]+(/task/\d+)?/(cwd|fd/\d+))/`)
})

// ShowHost may choose another file for a path in /proc or /dev, or settle the call.
func (h *View) ShowHost(c *tracee.Call, to *tracee.Target) {
	if !strings.Contains(to.Path, "/proc") && !strings.Contains(to.Path, "/dev") && to.Path != "/etc/mtab" {
		return
	}
	path := filepath.Clean(to.Path)
	if ownLink().MatchString(path) {
		// The kernel would follow such a link into the host's /proc, and go on from there unchecked.
		link := ownLink().FindString(path)
		if folder := c.Resolve(link, true); h.At.HostProc != "/proc" && hostfs.Within(folder, h.At.HostProc) {
			path = filepath.Join(h.Logical(folder), path[len(link):])
			to.Path = path
		}
	}
	if rest, inTerminals := hostfs.Relative(path, "/dev/pts"); inTerminals && h.At.HostDev != "" &&
		(h.Given.Holds(path) || h.Given.Above[path]) {
		to.File = filepath.Join(rootfs.GivenTerminals, rest)
		return
	}
	if h.Given.Holds(path) {
		h.followGivenLink(c, to, path)
		return
	}
	if path == "/etc/mtab" && to.Follow {
		if link, _ := os.Readlink(path); strings.HasSuffix(link, "/mounts") {
			path = "/proc/mounts"
		}
	}
	if name := h.givenName(path, to.Follow); name != "" {
		to.Path = name
		return
	}
	if rest, inProc := hostfs.Relative(path, "/proc"); inProc && h.At.HostProc != "" {
		h.showProc(c, to, rest)
		h.hideMirrorLink(to, path)
	} else if rest, inDev := hostfs.Relative(path, "/dev"); inDev && h.At.HostDev != "" {
		h.showDevice(c, to, path, rest)
	}
}

// showDevice lets the command list and examine the host's devices. It can open only the sandbox's own.
func (h *View) showDevice(c *tracee.Call, to *tracee.Target, path, rest string) {
	if !rootfs.KernelPath(path) || strings.HasPrefix(rest, ".gate") || hostfs.Within(path, "/dev/fd") {
		return
	}
	hosts := filepath.Join(h.At.HostDev, rest)
	_, absent := os.Lstat(path)
	if c.ReadsFile() {
		if info, err := os.Stat(hosts); err == nil && info.IsDir() && !h.Given.Above[path] {
			to.File = hosts
		}
	} else if first, _ := c.Uses(); absent != nil && first <= tracee.Enters && c.Action != syscalls.Exec {
		to.File = hosts
	}
}

// ofThisProcess lists the files under /proc/self that describe namespaces, and not the process itself.
var ofThisProcess = []string{"net", "mounts", "mountinfo", "mountstats"}

func (h *View) showProc(c *tracee.Call, to *tracee.Target, rest string) {
	first, tail, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(first)
	isOurs := first == "self" || first == "thread-self" || h.Seen.Ours[pid]
	switch {
	case rest == "":
		if c.ReadsFile() && h.NeedBuffer(c) {
			to.File = h.listProcesses()
		}
	case err == nil && h.Given.Above["/proc/"+rest] &&
		(h.Shadow != nil || h.Spec.HideProcesses || unix.Access(h.At.HostProc+"/"+rest, unix.F_OK) != nil):
		// The sandbox's own folder holds what is given of this process.
	case err == nil && !isOurs && h.Spec.HideProcesses:
		c.Settle(unix.ENOENT)
	case err == nil && !isOurs:
		h.showProcess(c, to, pid, tail)
	case isOurs && strings.HasPrefix(tail, "map_files/") && h.inputs.FollowsInputs():
		h.followOwnMapping(c, to)
	case h.Level.UsesCopy():
	case isOurs, first == "net" || first == "mounts":
		if !isOurs {
			tail = rest
		}
		tail = withoutTask(tail)
		name, _, _ := strings.Cut(tail, "/")
		if slices.Contains(ofThisProcess, name) && (to.Follow || rest != name) {
			to.File = filepath.Join(h.At.HostProc, h.Layout.Parent, tail)
		}
	case rest == "locks" || rest == "loadavg":
		to.File = filepath.Join(h.At.HostProc, rest)
	case hostfs.Within(rest, "sys/net") && h.HasOwnNetwork() && !h.Given.Above["/proc/"+rest]:
		h.showCopy(c, to, filepath.Join(h.At.HostProc, rest))
	case first == "sysvipc" && tail != "" && c.ReadsFile():
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a read", "/proc/"+rest)
	}
}

// withoutTask turns a path in the folder of a thread into the same in that of its process.
func withoutTask(tail string) string {
	if rest, inTask := strings.CutPrefix(tail, "task/"); inTask {
		_, tail, _ = strings.Cut(rest, "/")
	}
	return tail
}

// privateFiles are those of a process that only one which could trace it may read.
var privateFiles = []string{
	"auxv", "environ", "fdinfo", "io", "maps", "numa_maps", "personality", "smaps", "smaps_rollup", "stack", "syscall",
}

// showProcess handles a path in the folder of one of the host's processes.
func (h *View) showProcess(c *tracee.Call, to *tracee.Target, pid int, tail string) {
	folder := fmt.Sprintf("%s/%d", h.At.HostProc, pid)
	hosts := filepath.Join(folder, tail)
	if hosts != to.Named || hosts != to.Path {
		to.File = hosts
	}
	name, beyond, more := strings.Cut(withoutTask(tail), "/")
	isLink := name == "root" || name == "cwd" || name == "exe"
	if more && (name == "fd" || name == "map_files" || name == "ns") {
		_, beyond, more = strings.Cut(beyond, "/")
		isLink = true
	}
	switch {
	case !isLink && !(slices.Contains(privateFiles, name) && c.ReadsFile()):
	case h.Spec.User != nil && !h.IsOwnAccounts(pid):
		if more || to.Follow || c.Action == syscalls.ReadLink {
			c.Settle(unix.EACCES)
		}
	case name == "environ" && c.ProgramName == "ps" && !printsVariables(c):
	case !isLink:
		h.showCopy(c, to, hosts)
	case more || to.Follow || c.Action == syscalls.ReadLink:
		h.followProcessLink(c, to, strings.TrimSuffix(strings.TrimSuffix(hosts, beyond), "/"), beyond)
	}
}

// printsVariables reports whether ps was given the option e. It opens each process's variables even if it was not.
func printsVariables(c *tracee.Call) bool {
	first, _, _ := strings.Cut(c.ProgramArguments(), "\x00")
	return !strings.HasPrefix(first, "-") && strings.Contains(first, "e")
}

// closedProcess passes on an error. The parent drops the obstacle if the host denies the same.
func (h *View) closedProcess(c *tracee.Call, path string, err error) {
	c.Settle(env.ErrnoOf(err))
	if errors.Is(err, fs.ErrPermission) {
		h.Seen.AddObstacle(spec.ObstacleClosedProcess, h.Logical(path))
	}
}

// showCopy gives the command a copy of a file or a listing under /proc that the helper can read truly, and it cannot.
func (h *View) showCopy(c *tracee.Call, to *tracee.Target, hosts string) {
	if first, _ := c.Uses(); first > tracee.Lists || c.Action == syscalls.ChangeFolder || !h.NeedBuffer(c) {
		return
	}
	// It is kept under its path in /proc, so that a path from it as a folder is known for one there.
	dest := h.ProcessList() + strings.TrimPrefix(hosts, h.At.HostProc)
	var err error
	env.Unconfined(func() { err = copyFromProc(hosts, dest, c.ReadsFile()) })
	if err != nil {
		h.inputs.CaptureProcessFile(c, hosts, spec.Input{}, err)
		h.closedProcess(c, hosts, err)
		return
	}
	to.File = dest
	c.Later(func(*tracee.Call) { env.Unconfined(func() { unix.Unlink(dest) }) })
}

func copyFromProc(source, dest string, content bool) error {
	const maxCopiedBytes = 16 << 20
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := os.ReadDir(source)
		err = cmp.Or(err, os.MkdirAll(dest, 0o755))
		for _, entry := range entries {
			if path := filepath.Join(dest, entry.Name()); entry.IsDir() {
				os.Mkdir(path, 0o755)
			} else {
				unix.Mknod(path, unix.S_IFREG|0o444, 0)
			}
		}
		return err
	}
	var data []byte
	if content {
		data, err = hostfs.ReadHead(source, maxCopiedBytes)
		if err != nil {
			return err
		}
	}
	os.Remove(dest)
	return cmp.Or(os.MkdirAll(filepath.Dir(dest), 0o755), os.WriteFile(dest, data, 0o444), os.Chmod(dest, 0o444))
}

// givenName returns the name under which the spec gives a path in /proc, or something beneath it. The kernel has
// several for each file of a process: /proc/net/dev is also /proc/self/net/dev and /proc/PID/net/dev. It returns "" if
// the spec gives none of them.
func (h *View) givenName(path string, follow bool) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	if !inProc || !h.Given.Above["/proc"] {
		return ""
	}
	first, tail, _ := strings.Cut(rest, "/")
	pid, _ := strconv.Atoi(first)
	switch {
	case first == "net" || first == "mounts":
		if tail == "" && !follow {
			return "" // It is the link itself that is meant.
		}
		tail = rest
	case first == "self" || first == "thread-self" || h.Seen.Ours[pid]:
		tail = withoutTask(tail)
	default:
		return ""
	}
	var names []string
	top, _, _ := strings.Cut(tail, "/")
	if top == "net" || top == "mounts" {
		names = append(names, "/proc/"+tail)
	}
	if tail != "" {
		names = append(names, "/proc/self/"+tail)
	}
	for _, name := range names {
		if h.Given.Holds(name) || h.Given.Above[name] {
			return name
		}
	}
	return ""
}

// OnReadLink keeps the sandbox's own names out of the links that the kernel makes for a process.
func (h *View) OnReadLink(c *tracee.Call) {
	path, ok := c.Named(c.File)
	if !ok || !h.Guards() || !hostfs.Within(h.Logical(path), "/proc") {
		return
	}
	if target, err := os.Readlink(c.Resolve(path, false)); err == nil && h.Logical(target) != target {
		c.AnswerText(c.File.Path+1, []byte(h.Logical(target)))
	}
}
