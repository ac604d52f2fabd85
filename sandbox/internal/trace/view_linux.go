package trace

import (
	"cmp"
	"encoding/binary"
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

// ownLink matches the start of a path that goes through a process's working folder or one of its descriptors.
var ownLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(/dev/fd/\d+|/proc/[^/]+(/task/\d+)?/(cwd|fd/\d+))/`)
})

func (t *tracer) showHost(c *call, to *target) {
	if !strings.Contains(to.path, "/proc") && !strings.Contains(to.path, "/dev") && to.path != "/etc/mtab" {
		return
	}
	path := filepath.Clean(to.path)
	if ownLink().MatchString(path) {
		// The kernel would follow such a link into the host's /proc, and go on from there unchecked.
		link := ownLink().FindString(path)
		if folder := t.resolved(c.tid, link, true); t.at.HostProc != "/proc" && hostfs.Within(folder, t.at.HostProc) {
			path = filepath.Join(t.logical(folder), path[len(link):])
			to.path = path
		}
	}
	if rest, inTerminals := hostfs.Relative(path, "/dev/pts"); inTerminals && t.at.HostDev != "" &&
		(t.given.holds(path) || t.given.above[path]) {
		to.file = filepath.Join(rootfs.GivenTerminals, rest)
		return
	}
	if t.given.holds(path) {
		return
	}
	if path == "/etc/mtab" && to.follow {
		if link, _ := os.Readlink(path); strings.HasSuffix(link, "/mounts") {
			path = "/proc/mounts"
		}
	}
	if name := t.givenName(path, to.follow); name != "" {
		to.path = name
		return
	}
	if rest, inProc := hostfs.Relative(path, "/proc"); inProc && t.at.HostProc != "" {
		t.showProc(c, to, rest)
	} else if rest, inDev := hostfs.Relative(path, "/dev"); inDev && t.at.HostDev != "" {
		t.showDevice(c, to, path, rest)
	}
}

// showIdentity has stat report the host's device and inode numbers.
func (t *tracer) showIdentity(c *call) {
	// These are offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	const statInode, statxInode, statxDevice = 8, 32, 136
	if c.status == 0 {
		return
	}
	path, ok := "/", true // At Full every path is treated alike, so there is no need to ask which it is.
	if t.level != model.Full {
		path, ok = t.named(c, c.file)
	}
	if !ok || t.unnamed(path) && c.asked == "" {
		return
	}
	if t.shadow != nil && c.asked == "" && (t.shadow.Has(path) || t.shadow.Merged(path) && t.hasChangeIn(path)) {
		t.doubtDescriptor(path)
	}
	if t.level == model.User {
		path = t.resolved(c.tid, path, c.follows())
	}
	toHost, buffer, isStatx := t.space.HostIdentity(path), c.args[c.status], c.number() == unix.SYS_STATX
	if toHost == nil {
		return
	}
	c.later(func(c *call) {
		order, answer := binary.NativeEndian, c.memory(buffer, statxDevice+8)
		switch {
		case c.errno() != 0 || len(answer) < statxDevice+8 && (isStatx || len(answer) < statInode+8):
		case isStatx:
			device := unix.Mkdev(order.Uint32(answer[statxDevice:]), order.Uint32(answer[statxDevice+4:]))
			id := toHost(rootfs.Identity{Device: device, Inode: order.Uint64(answer[statxInode:])})
			c.store(buffer+statxInode, order.AppendUint64(nil, id.Inode))
			c.store(buffer+statxDevice, order.AppendUint32(order.AppendUint32(nil, unix.Major(id.Device)),
				unix.Minor(id.Device)))
		default:
			id := toHost(rootfs.Identity{Device: order.Uint64(answer), Inode: order.Uint64(answer[statInode:])})
			c.store(buffer, order.AppendUint64(order.AppendUint64(nil, id.Device), id.Inode))
		}
	})
}

func (c *call) readsFile() bool {
	return c.isOpen() && c.openFlags()&(unix.O_PATH|writingOpenFlags) == 0
}

// showDevice lets the command list and examine the host's devices. It can open only the sandbox's own.
func (t *tracer) showDevice(c *call, to *target, path, rest string) {
	if !rootfs.KernelPath(path) || strings.HasPrefix(rest, ".gate") || hostfs.Within(path, "/dev/fd") {
		return
	}
	hosts := filepath.Join(t.at.HostDev, rest)
	_, absent := os.Lstat(path)
	if c.readsFile() {
		if info, err := os.Stat(hosts); err == nil && info.IsDir() && !t.given.above[path] {
			to.file = hosts
		}
	} else if first, _ := c.uses(); absent != nil && first <= enters && c.action != actExec {
		to.file = hosts
	}
}

// ofThisProcess lists the files under /proc/self that describe namespaces, and not the process itself.
var ofThisProcess = []string{"net", "mounts", "mountinfo", "mountstats"}

func (t *tracer) showProc(c *call, to *target, rest string) {
	first, tail, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(first)
	isOurs := first == "self" || first == "thread-self" || t.seen.ours[pid]
	switch {
	case rest == "":
		if c.readsFile() && t.needBuffer(c) {
			to.file = t.listProcesses()
		}
	case err == nil && t.given.above["/proc/"+rest] &&
		(t.shadow != nil || t.spec.HideProcesses || unix.Access(t.at.HostProc+"/"+rest, unix.F_OK) != nil):
		// The sandbox's own folder holds what is given of this process.
	case err == nil && !isOurs && t.spec.HideProcesses:
		c.settle(unix.ENOENT)
	case err == nil && !isOurs:
		t.showProcess(c, to, pid, tail)
	case t.level.UsesCopy():
	case isOurs, first == "net" || first == "mounts":
		if !isOurs {
			tail = rest
		}
		tail = withoutTask(tail)
		name, _, _ := strings.Cut(tail, "/")
		if slices.Contains(ofThisProcess, name) && (to.follow || rest != name) {
			to.file = filepath.Join(t.at.HostProc, t.layout.Parent, tail)
		}
	case rest == "locks" || rest == "loadavg":
		to.file = filepath.Join(t.at.HostProc, rest)
	case hostfs.Within(rest, "sys/net") && t.ownNetwork() && !t.given.above["/proc/"+rest]:
		t.showCopy(c, to, filepath.Join(t.at.HostProc, rest))
	case first == "sysvipc" && tail != "" && c.readsFile():
		t.hinder(model.ObstacleOtherAnswer, "a read", "/proc/"+rest)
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
func (t *tracer) showProcess(c *call, to *target, pid int, tail string) {
	folder := fmt.Sprintf("%s/%d", t.at.HostProc, pid)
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
	case t.spec.User != nil && !t.isOwnAccounts(pid):
		if more || to.follow || c.action == actReadLink {
			c.settle(unix.EACCES)
		}
	case name == "environ" && c.programName == "ps" && !t.printsVariables(c.tid):
	case !isLink:
		t.showCopy(c, to, hosts)
	case more || to.follow || c.action == actReadLink:
		t.followProcessLink(c, to, strings.TrimSuffix(strings.TrimSuffix(hosts, beyond), "/"), beyond)
	}
}

// printsVariables reports whether ps was given the option e. It opens each process's variables even if it was not.
func (t *tracer) printsVariables(tid int) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.at.Proc, tid))
	args := strings.Split(string(text), "\x00")
	return len(args) > 1 && !strings.HasPrefix(args[1], "-") && strings.Contains(args[1], "e")
}

// followProcessLink reads a link of another process. The kernel must not follow it, since it leads to the host's own
// file, past every overlay.
func (t *tracer) followProcessLink(c *call, to *target, link, beyond string) {
	var target string
	var err error
	unconfined(func() { target, err = os.Readlink(link) })
	t.captureProcessFile(c, link, model.Input{Kind: model.InputLink, Data: []byte(target)}, err)
	switch {
	case err != nil:
		t.closedProcess(c, link, err)
	case beyond == "" && !to.follow:
		c.answerText(c.file.path+1, []byte(target))
	case strings.HasPrefix(target, "/") && !strings.HasSuffix(target, " (deleted)") && !hostfs.Within(target, "/proc"):
		to.path, to.file = filepath.Join(target, beyond), ""
	default:
		c.settle(unix.EACCES)
		t.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleClosedProcess, Path: t.logical(link), Doubt: !c.isOpen()})
	}
}

// closedProcess passes on an error. The parent drops the obstacle if the host denies the same.
func (t *tracer) closedProcess(c *call, path string, err error) {
	if c.settle(errnoOf(err)); errors.Is(err, fs.ErrPermission) {
		t.seen.obstacle(model.ObstacleClosedProcess, t.logical(path))
	}
}

// showCopy gives the command a copy of a file or a listing under /proc that the helper can read truly, and it cannot.
func (t *tracer) showCopy(c *call, to *target, hosts string) {
	const maxBytes = 16 << 20
	if first, _ := c.uses(); first > lists || c.action == actChangeFolder || !t.needBuffer(c) {
		return
	}
	// It is kept under its path in /proc, so that a path from it as a folder is known for one there.
	dest := t.processList() + strings.TrimPrefix(hosts, t.at.HostProc)
	var err error
	unconfined(func() { err = copyFromProc(hosts, dest, maxBytes, c.readsFile()) })
	if err != nil {
		t.captureProcessFile(c, hosts, model.Input{}, err)
		t.closedProcess(c, hosts, err)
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
		if data, err = io.ReadAll(io.LimitReader(file, maxBytes)); err != nil {
			return err
		}
	}
	os.Remove(dest)
	return cmp.Or(os.MkdirAll(filepath.Dir(dest), 0o755), os.WriteFile(dest, data, 0o444), os.Chmod(dest, 0o444))
}
