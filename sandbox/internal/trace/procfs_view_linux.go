package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file shows a command the host's processes, mounts, network tables and devices in place of the sandbox's.
// All of it is read-only, and a link that would lead out of the sandbox leads to the same path within it.

// procView chooses the file that a path in /proc or /dev leads to.
type procView struct {
	*environment
	inputs          *inputFinder
	helperFlag      string // the argument by which a helper can be told from other processes
	listedProcesses bool
}

// newProcView returns one that hides each process which was started with the helper's flag.
func newProcView(e *environment, finder *inputFinder, helperFlag string) *procView {
	return &procView{environment: e, inputs: finder, helperFlag: helperFlag}
}

// ownLink matches the start of a path that goes through a process's working folder or one of its descriptors.
var ownLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(/dev/fd/\d+|/proc/[^/]+(/task/\d+)?/(cwd|fd/\d+))/`)
})

func (h *procView) showHost(c *call, to *target) {
	if !strings.Contains(to.path, "/proc") && !strings.Contains(to.path, "/dev") && to.path != "/etc/mtab" {
		return
	}
	path := filepath.Clean(to.path)
	if ownLink().MatchString(path) {
		// The kernel would follow such a link into the host's /proc, and go on from there unchecked.
		link := ownLink().FindString(path)
		if folder := c.resolved(link, true); h.at.HostProc != "/proc" && hostfs.Within(folder, h.at.HostProc) {
			path = filepath.Join(h.logical(folder), path[len(link):])
			to.path = path
		}
	}
	if rest, inTerminals := hostfs.Relative(path, "/dev/pts"); inTerminals && h.at.HostDev != "" &&
		(h.given.holds(path) || h.given.above[path]) {
		to.file = filepath.Join(rootfs.GivenTerminals, rest)
		return
	}
	if h.given.holds(path) {
		return
	}
	if path == "/etc/mtab" && to.follow {
		if link, _ := os.Readlink(path); strings.HasSuffix(link, "/mounts") {
			path = "/proc/mounts"
		}
	}
	if name := h.givenName(path, to.follow); name != "" {
		to.path = name
		return
	}
	if rest, inProc := hostfs.Relative(path, "/proc"); inProc && h.at.HostProc != "" {
		h.showProc(c, to, rest)
	} else if rest, inDev := hostfs.Relative(path, "/dev"); inDev && h.at.HostDev != "" {
		h.showDevice(c, to, path, rest)
	}
}

// showDevice lets the command list and examine the host's devices. It can open only the sandbox's own.
func (h *procView) showDevice(c *call, to *target, path, rest string) {
	if !rootfs.KernelPath(path) || strings.HasPrefix(rest, ".gate") || hostfs.Within(path, "/dev/fd") {
		return
	}
	hosts := filepath.Join(h.at.HostDev, rest)
	_, absent := os.Lstat(path)
	if c.readsFile() {
		if info, err := os.Stat(hosts); err == nil && info.IsDir() && !h.given.above[path] {
			to.file = hosts
		}
	} else if first, _ := c.uses(); absent != nil && first <= enters && c.action != actExec {
		to.file = hosts
	}
}

// ofThisProcess lists the files under /proc/self that describe namespaces, and not the process itself.
var ofThisProcess = []string{"net", "mounts", "mountinfo", "mountstats"}

func (h *procView) showProc(c *call, to *target, rest string) {
	first, tail, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(first)
	isOurs := first == "self" || first == "thread-self" || h.seen.ours[pid]
	switch {
	case rest == "":
		if c.readsFile() && h.needBuffer(c) {
			to.file = h.listProcesses()
		}
	case err == nil && h.given.above["/proc/"+rest] &&
		(h.shadow != nil || h.spec.HideProcesses || unix.Access(h.at.HostProc+"/"+rest, unix.F_OK) != nil):
		// The sandbox's own folder holds what is given of this process.
	case err == nil && !isOurs && h.spec.HideProcesses:
		c.settle(unix.ENOENT)
	case err == nil && !isOurs:
		h.showProcess(c, to, pid, tail)
	case h.level.UsesCopy():
	case isOurs, first == "net" || first == "mounts":
		if !isOurs {
			tail = rest
		}
		tail = withoutTask(tail)
		name, _, _ := strings.Cut(tail, "/")
		if slices.Contains(ofThisProcess, name) && (to.follow || rest != name) {
			to.file = filepath.Join(h.at.HostProc, h.layout.Parent, tail)
		}
	case rest == "locks" || rest == "loadavg":
		to.file = filepath.Join(h.at.HostProc, rest)
	case hostfs.Within(rest, "sys/net") && h.ownNetwork() && !h.given.above["/proc/"+rest]:
		h.showCopy(c, to, filepath.Join(h.at.HostProc, rest))
	case first == "sysvipc" && tail != "" && c.readsFile():
		h.hinder(model.ObstacleOtherAnswer, "a read", "/proc/"+rest)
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
func (h *procView) showProcess(c *call, to *target, pid int, tail string) {
	folder := fmt.Sprintf("%s/%d", h.at.HostProc, pid)
	hosts := filepath.Join(folder, tail)
	if hosts != to.named {
		to.file = hosts
	}
	name, beyond, more := strings.Cut(withoutTask(tail), "/")
	isLink := name == "root" || name == "cwd" || name == "exe"
	if more && (name == "fd" || name == "map_files" || name == "ns") {
		_, beyond, more = strings.Cut(beyond, "/")
		isLink = true
	}
	switch {
	case !isLink && !(slices.Contains(privateFiles, name) && c.readsFile()):
	case h.spec.User != nil && !h.isOwnAccounts(pid):
		if more || to.follow || c.action == actReadLink {
			c.settle(unix.EACCES)
		}
	case name == "environ" && c.programName == "ps" && !h.printsVariables(c.tid):
	case !isLink:
		h.showCopy(c, to, hosts)
	case more || to.follow || c.action == actReadLink:
		h.followProcessLink(c, to, strings.TrimSuffix(strings.TrimSuffix(hosts, beyond), "/"), beyond)
	}
}

// printsVariables reports whether ps was given the option e. It opens each process's variables even if it was not.
func (h *procView) printsVariables(tid int) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", h.at.Proc, tid))
	args := strings.Split(string(text), "\x00")
	return len(args) > 1 && !strings.HasPrefix(args[1], "-") && strings.Contains(args[1], "e")
}

// followProcessLink reads a link of another process. The kernel must not follow it, since it leads to the host's own
// file, past every overlay.
func (h *procView) followProcessLink(c *call, to *target, link, beyond string) {
	var target string
	var err error
	unconfined(func() { target, err = os.Readlink(link) })
	h.inputs.captureProcessFile(c, link, model.Input{Kind: model.InputLink, Data: []byte(target)}, err)
	switch {
	case err != nil:
		h.closedProcess(c, link, err)
	case beyond == "" && !to.follow:
		c.answerText(c.file.path+1, []byte(target))
	case strings.HasPrefix(target, "/") && !strings.HasSuffix(target, " (deleted)") && !hostfs.Within(target, "/proc"):
		to.path, to.file = filepath.Join(target, beyond), ""
	default:
		c.settle(unix.EACCES)
		h.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleClosedProcess, Path: h.logical(link), Doubt: !c.isOpen()})
	}
}

// closedProcess passes on an error. The parent drops the obstacle if the host denies the same.
func (h *procView) closedProcess(c *call, path string, err error) {
	c.settle(errnoOf(err))
	if errors.Is(err, fs.ErrPermission) {
		h.seen.obstacle(model.ObstacleClosedProcess, h.logical(path))
	}
}

// showCopy gives the command a copy of a file or a listing under /proc that the helper can read truly, and it cannot.
func (h *procView) showCopy(c *call, to *target, hosts string) {
	const maxBytes = 16 << 20
	if first, _ := c.uses(); first > lists || c.action == actChangeFolder || !h.needBuffer(c) {
		return
	}
	// It is kept under its path in /proc, so that a path from it as a folder is known for one there.
	dest := h.processList() + strings.TrimPrefix(hosts, h.at.HostProc)
	var err error
	unconfined(func() { err = copyFromProc(hosts, dest, maxBytes, c.readsFile()) })
	if err != nil {
		h.inputs.captureProcessFile(c, hosts, model.Input{}, err)
		h.closedProcess(c, hosts, err)
		return
	}
	to.file = dest
	c.later(func(*call) { unconfined(func() { unix.Unlink(dest) }) })
}

func copyFromProc(source, dest string, maxBytes int64, content bool) error {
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
		file, err := hostfs.OpenQuietly(source)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxBytes))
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
func (h *procView) givenName(path string, follow bool) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	if !inProc || !h.given.above["/proc"] {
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
	case first == "self" || first == "thread-self" || h.seen.ours[pid]:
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
		if h.given.holds(name) || h.given.above[name] {
			return name
		}
	}
	return ""
}

// onReadLink keeps the sandbox's own names out of the links that the kernel makes for a process.
func (h *procView) onReadLink(c *call) {
	path, ok := c.named(c.file)
	if !ok || !h.guards() || !hostfs.Within(h.logical(path), "/proc") {
		return
	}
	if target, err := os.Readlink(c.resolved(path, false)); err == nil && h.logical(target) != target {
		c.answerText(c.file.path+1, []byte(h.logical(target)))
	}
}
