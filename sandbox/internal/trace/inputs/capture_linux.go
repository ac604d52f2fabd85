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
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file copies a command's inputs as it finds them, while recording.

// Keep keeps an input unless as much is known of its path already. It returns what is kept, if anything.
func (h *Finder) Keep(path string, input spec.Input) *spec.Input {
	c := h.Seen.Captured()
	known := c.InputsByPath[path]
	input.Path = path
	switch {
	case known == nil && len(c.InputsByPath) >= spec.MaxRecordedPaths:
		c.Overflow = true
	case known == nil, known.Kind < input.Kind && known.Kind != spec.InputAbsent:
		c.InputsByPath[path] = &input
	}
	return c.InputsByPath[path]
}

func (h *Finder) capturePath(c *tracee.Call, to *tracee.Target, path, file string) {
	target, err := os.Readlink(file)
	if err == nil && (c.Action == syscalls.ReadLink || !to.Follow && !rootfs.KernelPath(path)) {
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
		path = hostfs.Resolve(path)
	}
	input := spec.Input{Kind: spec.InputSeen, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime()}
	input.Owner = int(info.Sys().(*syscall.Stat_t).Uid)
	switch known := h.Seen.Captured().InputsByPath[path]; {
	case c.Action == syscalls.ChangeFolder && h.accessAsCommand(file, unix.X_OK) == unix.EACCES:
		input.Kind = spec.InputDenied
	case !c.IsOpen() && c.Args[c.Rights]&unix.R_OK == 0:
	case h.accessAsCommand(file, unix.R_OK) == unix.EACCES:
		input.Kind = spec.InputDenied
	case !c.IsOpen():
	case info.IsDir() && (known == nil || known.Kind < spec.InputListed):
		input.Kind, input.Entries = spec.InputListed, h.listEntries(file)
	case info.Mode().IsRegular() && rootfs.KernelPath(path):
		to.File = cmp.Or(h.CaptureKernelFile(path, file, input), to.File)
		return
	case info.Mode().IsRegular() && (known == nil || known.Kind < spec.InputRead):
		var ok bool
		input.Data, input.Cut, ok = h.ReadInput(file, info.Size())
		if ok {
			input.Kind = spec.InputRead
		}
	}
	h.Keep(path, input)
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

func (h *Finder) listEntries(dir string) (entries []spec.Entry) {
	names, _ := hostfs.ListNames(dir)
	if len(names) > spec.MaxRecordedPaths {
		names, h.Seen.Captured().Overflow = names[:spec.MaxRecordedPaths], true
	}
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); dir != h.ProcessList() || pid != 0 && !h.Seen.Ours[pid] {
			info, err := os.Stat(dir + "/" + name)
			entries = append(entries, spec.Entry{Name: name, Folder: err == nil && info.IsDir()})
		}
	}
	return entries
}

// ReadInput returns a file's content or, if that is over a limit, the last lines of it.
func (h *Finder) ReadInput(file string, size int64) (data []byte, cut, ok bool) {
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
	c := h.Seen.Captured()
	if len(data) > spec.MaxRecordedFile || cut && bytes.IndexByte(data, 0) >= 0 ||
		c.Bytes+len(data) > spec.MaxRecordedBytes {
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
