package inputs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file copies a command's inputs as it finds them, while recording.

// These bound the paths, and the entries of all folders. They leave room for those that a plan does without.
const (
	maxKept    = spec.MaxRecordedPaths + 1000
	maxEntries = 3 * spec.MaxRecordedPaths
)

// IsOverLimit reports whether the recording can no longer be whole, so that the command need not go on.
func (h *Finder) IsOverLimit() bool {
	return h.Spec.Record && (h.Seen.Captured().TooManyPaths || h.Seen.Captured().TooManyBytes)
}

// Keep keeps an input unless as much is known of its path already. It returns what is kept, if anything.
func (h *Finder) Keep(path string, input spec.Input) *spec.Input {
	c := h.Seen.Captured()
	known := c.InputsByPath[path]
	input.Path = path
	switch {
	case known == nil && len(c.InputsByPath) >= maxKept:
		c.TooManyPaths = true
	case known == nil:
		c.InputsByPath[path] = &input
	case input.Kind == spec.InputLink && known.Kind > spec.InputProgram && known.Kind < spec.InputLink &&
		!rootfs.KernelPath(path):
		// What is known is of the file that the link leads to.
		c.InputsByPath[path] = &input
		if target := hostfs.Resolve(path); target != path && h.isData(target) {
			h.Keep(target, *known)
		}
	default:
		known.Merge(input)
	}
	return c.InputsByPath[path]
}

// StatOf returns what stat says of a file, and a copy of it would not.
func StatOf(info fs.FileInfo) spec.Stat {
	raw := info.Sys().(*syscall.Stat_t)
	stat := spec.Stat{
		Group: spec.State(raw.Gid), Size: spec.State(raw.Size), Blocks: spec.State(raw.Blocks),
		Links: spec.State(raw.Nlink), Inode: spec.State(raw.Ino), Device: spec.State(raw.Dev),
	}
	if hostfs.Special(info.Mode()) {
		stat.Type = info.Mode().Type() &^ fs.ModeIrregular
	}
	return stat
}

// describe returns the input for a file of which only the metadata is known.
func (h *Finder) describe(file string, info fs.FileInfo) spec.Input {
	owner, _ := hostfs.Owner(info)
	input := spec.Input{
		Kind: spec.InputSeen, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime(), Owner: spec.State(owner),
		Stat: StatOf(info),
	}
	if toHost := h.Space.HostIdentity(file); toHost != nil {
		id := toHost(rootfs.Identity{Device: uint64(input.Stat.Device.Value), Inode: uint64(input.Stat.Inode.Value)})
		input.Stat.Device, input.Stat.Inode = spec.State(id.Device), spec.State(id.Inode)
	}
	return input
}

func (h *Finder) capturePath(c *tracee.Call, to *tracee.Target, path, file string) {
	target, err := os.Readlink(file)
	// Most of what is in /sys is reached by a link, and is easier to read and to edit under that name.
	isFlattened := rootfs.KernelPath(path) && env.ProcessFolder(path) == ""
	if err == nil && (c.Action == syscalls.ReadLink || !to.Follow && !isFlattened) {
		h.Keep(path, spec.Input{Kind: spec.InputLink, Data: []byte(h.Logical(target))})
		return
	}
	info, err := os.Stat(file)
	if h.Spec.User != nil && h.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		err = fs.ErrPermission
	}
	if errors.Is(err, fs.ErrNotExist) {
		h.Keep(path, spec.Input{Kind: spec.InputAbsent})
	} else if errors.Is(err, fs.ErrPermission) {
		h.captureClosedFolder(path, file)
	}
	if err != nil || c.Action == syscalls.ReadLink {
		return
	}
	// Once a link has been read, the same file may be known by the path that it leads to.
	if known := h.Seen.Captured().InputsByPath[path]; known != nil && known.Kind == spec.InputLink {
		if !to.Follow {
			return
		}
		path = hostfs.Resolve(path)
	}
	input := h.describe(file, info)
	input.Examined = c.Action == syscalls.Look && c.Status != 0
	if hostfs.Within(file, h.ProcessList()) && path != "/proc" {
		// It is the tracer's copy, whose permissions do not show that the original is private.
		if original, err := os.Stat(h.At.HostProc + strings.TrimPrefix(path, "/proc")); err == nil {
			input.Mode = original.Mode()
		}
	}
	switch known := h.Seen.Captured().InputsByPath[path]; {
	case c.Action == syscalls.ChangeFolder && h.accessAsCommand(file, unix.X_OK) == unix.EACCES:
		input.Kind = spec.InputDenied
	case !c.IsOpen() && c.Args[c.Rights]&unix.R_OK == 0:
	case h.accessAsCommand(file, unix.R_OK) == unix.EACCES:
		input.Kind = spec.InputDenied
	case !c.IsOpen():
	case info.IsDir() && (known == nil || known.Kind < spec.InputListed):
		input.Kind = spec.InputListed
		input.Entries, input.Cut = h.listEntries(file)
	case info.Mode().IsRegular() && rootfs.KernelPath(path):
		to.File = cmp.Or(h.CaptureKernelFile(path, file, input), to.File)
		return
	case info.Mode().IsRegular() && known != nil && known.Kind == spec.InputRead:
		known.Unread = false
	case info.Mode().IsRegular():
		h.readInto(&input, file)
	}
	h.Keep(path, input)
}

// readInto adds a file's content to its input, if that can be read.
func (h *Finder) readInto(input *spec.Input, file string) {
	var ok bool
	input.Data, input.Cut, ok = h.ReadInput(file, input.Size)
	if ok {
		input.Kind = spec.InputRead
	}
}

// CaptureProbe keeps the answer of kill(pid, 0), as the files from which a replay gets it.
func (h *Finder) CaptureProbe(c *tracee.Call, pid int, answer syscall.Errno) {
	if !h.Spec.Record || !h.IsOwnLogic(c) || h.Seen.Ours[pid] {
		return
	}
	folder := fmt.Sprint("/proc/", pid)
	switch answer {
	case unix.ESRCH:
		h.Keep(folder, spec.Input{Kind: spec.InputAbsent})
	case unix.EPERM:
		h.Keep(folder+"/environ", spec.Input{Kind: spec.InputDenied})
	default:
		h.Keep(folder, spec.Input{Kind: spec.InputSeen, Mode: fs.ModeDir | 0o555})
	}
}

// captureClosedFolder finds the folder that keeps the command from a path.
func (h *Finder) captureClosedFolder(path, file string) {
	for path != "/" && file != "/" && h.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		path, file = filepath.Dir(path), filepath.Dir(file)
	}
	if h.accessAsCommand(file, unix.X_OK) == unix.EACCES {
		h.Keep(path, spec.Input{Kind: spec.InputDenied, Mode: fs.ModeDir})
	}
}

// CaptureProcessFile keeps what the tracer itself found of a file in the folder of one of the host's processes.
func (h *Finder) CaptureProcessFile(c *tracee.Call, file string, found spec.Input, err error) {
	path := "/proc" + strings.TrimPrefix(file, h.At.HostProc)
	switch {
	case !h.Spec.Record || !h.IsOwnLogic(c) || !h.mayBeInput(c, path):
	case errors.Is(err, fs.ErrPermission):
		h.Keep(path, spec.Input{Kind: spec.InputDenied})
	case err != nil:
		h.Keep(path, spec.Input{Kind: spec.InputAbsent})
	default:
		h.Keep(path, found)
	}
}

// listEntries leaves out what the command itself has put in a folder. What it has replaced there is known already.
func (h *Finder) listEntries(dir string) (entries []spec.Entry, cut bool) {
	file, err := hostfs.OpenQuietly(dir)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	c, place := h.Seen.Captured(), h.Logical(hostfs.Resolve(dir))
	all, _ := file.ReadDir(maxEntries - c.Entries + 1)
	if len(all) > spec.MaxRecordedPaths && h.isSurelyGiven(place) {
		c.TooManyPaths = true
	}
	if len(all) > maxEntries-c.Entries || c.TooManyPaths {
		return nil, true
	}
	c.Entries += len(all)
	for _, found := range all {
		entry := spec.Entry{Name: found.Name(), Type: found.Type(), Folder: found.IsDir()}
		_, changed := c.Origins[filepath.Join(place, entry.Name)]
		if pid, _ := strconv.Atoi(entry.Name); changed || dir == h.ProcessList() && (pid == 0 || h.Seen.Ours[pid]) {
			continue
		}
		if path := dir + "/" + entry.Name; entry.Type == fs.ModeSymlink {
			target, _ := os.Readlink(path)
			entry.Link = h.Logical(target)
			// A link of a process leads to any file of the host's, whose server may not answer.
			if env.ProcessFolder(place) == "" {
				info, err := os.Stat(path)
				entry.Folder = err == nil && info.IsDir()
			}
		}
		entries = append(entries, entry)
	}
	return entries, false
}

// isSurelyGiven reports whether a plan will hold each entry of a folder that is listed. It does without the listing of
// one that many programs share, as those near the top are, or that a leg needs.
func (h *Finder) isSurelyGiven(dir string) bool {
	home, _ := spec.Getenv(h.Spec, "HOME")
	holds := func(path string) bool { return hostfs.Within(hostfs.Resolve(path), dir) }
	return strings.Count(dir, "/") > 2 && !slices.ContainsFunc([]string{h.Spec.Script, h.Spec.Dir, home}, holds)
}

// ReadInput returns a file's content or, if that is over a limit, the last lines of it.
func (h *Finder) ReadInput(file string, size int64) (data []byte, cut, ok bool) {
	c := h.Seen.Captured()
	source, err := hostfs.OpenQuietly(file)
	if err != nil {
		return nil, false, false
	}
	defer source.Close()
	// Some of the kernel's files wait for more, and never end.
	source.SetReadDeadline(time.Now().Add(time.Second))
	cut = size > spec.MaxRecordedFile
	if cut {
		source.Seek(size-spec.RecordedTail, io.SeekStart)
	}
	data, err = io.ReadAll(io.LimitReader(source, spec.MaxRecordedFile+1))
	if err != nil {
		return nil, false, false
	}
	if cut {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	if len(data) > spec.MaxRecordedFile || cut && bytes.IndexByte(data, 0) >= 0 {
		return nil, true, true
	}
	if c.Bytes+len(data) > spec.MaxRecordedBytes {
		c.TooManyBytes = true
		return nil, true, true
	}
	c.Bytes += len(data)
	return data, cut, true
}

// A script that opens a file again after a pause is taking a second sample, as for a rate. The pause that counts in a
// replay is shorter than that in a recording, so that both see the same samples.
const (
	recordedPause = 400 * time.Millisecond
	ReplayedPause = 250 * time.Millisecond
	maxLater      = 8
)

// CaptureKernelFile returns a copy for the command to read, since the file itself changes from one read to the next.
func (h *Finder) CaptureKernelFile(path, file string, input spec.Input) (copied string) {
	c := h.Seen.Captured()
	copied = fmt.Sprintf("%s/read-%x", h.At.Scratch, sha256.Sum256([]byte(path)))
	last, known := c.LastRead[path]
	if known && time.Since(last) < recordedPause {
		c.LastRead[path] = time.Now()
		h.Keep(path, input)
		return copied
	}
	data, cut, ok := h.ReadInput(file, 0)
	if !ok || cut {
		return ""
	}
	input.Kind, input.Data = spec.InputRead, data
	kept := h.Keep(path, input)
	os.Remove(copied)
	if kept == nil || os.WriteFile(copied, data, 0o444) != nil {
		return ""
	}
	c.LastRead[path] = time.Now()
	if known && len(kept.Then) < maxLater {
		kept.Then = append(kept.Then, data)
	}
	return copied
}

// CaptureDisk records an answer of statfs.
func (h *Finder) CaptureDisk(c *tracee.Call, path string, disk *unix.Statfs_t) {
	recorded := h.Seen.Captured()
	path = h.Space.Outside(path)
	if !h.IsOwnLogic(c) || rootfs.KernelPath(path) || hostfs.Within(path, h.At.Scratch) ||
		disk.Blocks == 0 || len(recorded.Disks) >= spec.MaxRecordedCalls ||
		slices.ContainsFunc(recorded.Disks, func(d spec.Disk) bool { return d.Path == path }) {
		return
	}
	block := int64(cmp.Or(disk.Frsize, disk.Bsize))
	recorded.Disks = append(recorded.Disks, spec.Disk{
		Path: path, Size: int64(disk.Blocks) * block, Used: int64(disk.Blocks-disk.Bfree) * block,
		Free: int64(disk.Bavail) * block, Inodes: int64(disk.Files), FreeInodes: int64(disk.Ffree),
	})
}

// ShowRealDevice lets a command that is being recorded open the host's devices.
func (h *Finder) ShowRealDevice(c *tracee.Call, to *tracee.Target) {
	path := filepath.Clean(to.Path)
	if !h.Spec.Record || !c.IsOpen() || !hostfs.Within(path, "/dev") || hostfs.Within(path, h.At.Tools) {
		return
	}
	usual := []string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr", "fd", "pts",
		"ptmx"}
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/dev/"), "/")
	if info, err := os.Stat(h.At.HostRoot + path); err != nil || info.Mode()&fs.ModeDevice == 0 ||
		slices.Contains(usual, top) {
		return
	}
	to.File = h.At.HostRoot + path
	if h.IsOwnLogic(c) {
		h.Seen.Captured().DevicePaths.Add(path)
	}
}
