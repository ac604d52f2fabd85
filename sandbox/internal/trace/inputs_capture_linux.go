package trace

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
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file copies a command's inputs as it finds them, while recording.

// noteInputKind keeps an input unless as much is known of its path already. It returns what is kept, if anything.
func (h *inputFinder) noteInputKind(path string, input model.Input) *model.Input {
	c := h.seen.captured()
	known := c.inputs[path]
	input.Path = path
	switch {
	case known == nil && len(c.inputs) >= model.MaxRecordedPaths:
		c.Overflow = true
	case known == nil, known.Kind < input.Kind && known.Kind != model.InputAbsent:
		c.inputs[path] = &input
	}
	return c.inputs[path]
}

func (h *inputFinder) capturePath(c *call, to *target, path, file string) {
	if target, err := os.Readlink(file); err == nil && (c.action == actReadLink || !to.follow && !rootfs.KernelPath(path)) {
		h.noteInputKind(path, model.Input{Kind: model.InputLink, Data: []byte(h.logical(target))})
		return
	}
	info, err := os.Stat(file)
	if h.spec.User != nil && h.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		err = fs.ErrPermission
	}
	if errors.Is(err, fs.ErrNotExist) {
		h.noteInputKind(path, model.Input{Kind: model.InputAbsent})
	} else if errors.Is(err, fs.ErrPermission) {
		h.captureClosedFolder(path, file)
	}
	if err != nil || c.action == actReadLink {
		return
	}
	// Once a link has been read, the same file may be known by the path that it leads to.
	if known := h.seen.captured().inputs[path]; known != nil && known.Kind == model.InputLink {
		path = hostfs.Resolve(path)
	}
	input := model.Input{Kind: model.InputSeen, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime()}
	input.Owner = int(info.Sys().(*syscall.Stat_t).Uid)
	switch known := h.seen.captured().inputs[path]; {
	case c.action == actChangeFolder && h.accessAsCommand(file, unix.X_OK) == unix.EACCES:
		input.Kind = model.InputDenied
	case !c.isOpen() && c.args[c.rights]&unix.R_OK == 0:
	case h.accessAsCommand(file, unix.R_OK) == unix.EACCES:
		input.Kind = model.InputDenied
	case !c.isOpen():
	case info.IsDir() && (known == nil || known.Kind < model.InputListed):
		input.Kind, input.Entries = model.InputListed, h.listEntries(file)
	case info.Mode().IsRegular() && rootfs.KernelPath(path):
		to.file = cmp.Or(h.captureKernelFile(path, file, input), to.file)
		return
	case info.Mode().IsRegular() && (known == nil || known.Kind < model.InputRead):
		var ok bool
		input.Data, input.Cut, ok = h.readInput(file, info.Size())
		if ok {
			input.Kind = model.InputRead
		}
	}
	h.noteInputKind(path, input)
}

// captureClosedFolder finds the folder that keeps the command from a path.
func (h *inputFinder) captureClosedFolder(path, file string) {
	for path != "/" && file != "/" && h.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		path, file = filepath.Dir(path), filepath.Dir(file)
	}
	if h.accessAsCommand(file, unix.X_OK) == unix.EACCES {
		h.noteInputKind(path, model.Input{Kind: model.InputDenied, Mode: fs.ModeDir})
	}
}

// captureProcessFile keeps what the tracer itself found of a file in the folder of one of the host's processes.
func (h *inputFinder) captureProcessFile(c *call, file string, found model.Input, err error) {
	path := "/proc" + strings.TrimPrefix(file, h.at.HostProc)
	switch {
	case !h.spec.Record || !h.isOwnLogic(c) || !h.mayBeInput(c, path):
	case errors.Is(err, fs.ErrPermission):
		h.noteInputKind(path, model.Input{Kind: model.InputDenied})
	case err != nil:
		h.noteInputKind(path, model.Input{Kind: model.InputAbsent})
	default:
		h.noteInputKind(path, found)
	}
}

func (h *inputFinder) listEntries(dir string) (entries []model.Entry) {
	names, _ := hostfs.ListNames(dir)
	if len(names) > model.MaxRecordedPaths {
		names, h.seen.captured().Overflow = names[:model.MaxRecordedPaths], true
	}
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); dir != h.processList() || pid != 0 && !h.seen.ours[pid] {
			info, err := os.Stat(dir + "/" + name)
			entries = append(entries, model.Entry{Name: name, Folder: err == nil && info.IsDir()})
		}
	}
	return entries
}

// readInput returns a file's content or, if that is over a limit, the last lines of it.
func (h *inputFinder) readInput(file string, size int64) (data []byte, cut, ok bool) {
	source, err := hostfs.OpenQuietly(file)
	if err != nil {
		return nil, false, false
	}
	defer source.Close()
	// Some of the kernel's files wait for more, and never end.
	source.SetReadDeadline(time.Now().Add(time.Second))
	cut = size > model.MaxRecordedFile
	if cut {
		source.Seek(size-model.RecordedTail, io.SeekStart)
	}
	data, err = io.ReadAll(io.LimitReader(source, model.MaxRecordedFile+1))
	if err != nil {
		return nil, false, false
	}
	if cut {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	c := h.seen.captured()
	if len(data) > model.MaxRecordedFile || cut && bytes.IndexByte(data, 0) >= 0 ||
		c.bytes+len(data) > model.MaxRecordedBytes {
		return nil, true, true
	}
	c.bytes += len(data)
	return data, cut, true
}

// A script that opens a file again after a pause is taking a second sample, as for a rate. The pause that counts in a
// replay is shorter than that in a recording, so that both see the same samples.
const (
	recordedPause = 400 * time.Millisecond
	replayedPause = 250 * time.Millisecond
	maxLater      = 8
)

// captureKernelFile returns a copy for the command to read, since the file itself changes from one read to the next.
func (h *inputFinder) captureKernelFile(path, file string, input model.Input) (copied string) {
	c := h.seen.captured()
	copied = fmt.Sprintf("%s/read-%x", h.at.Scratch, sha256.Sum256([]byte(path)))
	last, known := c.lastRead[path]
	if known && time.Since(last) < recordedPause {
		c.lastRead[path] = time.Now()
		return copied
	}
	data, cut, ok := h.readInput(file, 0)
	if !ok || cut {
		return ""
	}
	input.Kind, input.Data = model.InputRead, data
	kept := h.noteInputKind(path, input)
	os.Remove(copied)
	if kept == nil || os.WriteFile(copied, data, 0o444) != nil {
		return ""
	}
	c.lastRead[path] = time.Now()
	if known && len(kept.Then) < maxLater {
		kept.Then = append(kept.Then, data)
	}
	return copied
}

func (h *inputFinder) captureDisk(c *call, path string, disk *unix.Statfs_t) {
	recorded := h.seen.captured()
	path = h.space.Outside(path)
	if !h.isOwnLogic(c) || rootfs.KernelPath(path) || hostfs.Within(path, h.at.Scratch) ||
		disk.Blocks == 0 || len(recorded.Disks) >= model.MaxRecordedCalls ||
		slices.ContainsFunc(recorded.Disks, func(d model.Disk) bool { return d.Path == path }) {
		return
	}
	block := int64(cmp.Or(disk.Frsize, disk.Bsize))
	recorded.Disks = append(recorded.Disks, model.Disk{
		Path: path, Size: int64(disk.Blocks) * block, Used: int64(disk.Blocks-disk.Bfree) * block,
		Free: int64(disk.Bavail) * block, Inodes: int64(disk.Files), FreeInodes: int64(disk.Ffree),
	})
}

// recordProgram sends the start of a source of data to a recorder, which runs it and keeps its answer.
func (h *inputFinder) recordProgram(c *call) {
	if !h.spec.Record || c.action != actExec || !h.isOwnLogic(c) {
		return
	}
	named, ok := c.named(c.file)
	path := filepath.Clean(h.logical(named))
	info, err := os.Stat(path)
	if !ok || err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil || !h.isSource(path) ||
		hostfs.Within(path, h.at.Scratch) || h.seen.touched(h.space.Inside(path)) != nil {
		return
	}
	const maxWords = 4096
	words, _ := c.commandLine(maxWords)
	if len(words) == 0 || !h.needBuffer(c) {
		return
	}
	recorded := h.seen.captured()
	order := stub.Order{Number: len(recorded.Runs), Path: path, Name: words[0]}
	if name := filepath.Base(path); len(recorded.Runs) < model.MaxRecordedCalls {
		recorded.Runs = append(recorded.Runs,
			model.ProgramRun{Path: path, Args: words[1:], Searched: words[0] == name || recorded.searched[name]})
	} else {
		recorded.Overflow = true
	}
	unconfined(func() { err = stub.SaveOrder(h.at.Scratch, h.tasks.leaderOf(c.tid), order) })
	if err == nil {
		h.seen.found.add(filepath.Base(path))
		h.setPath(c, c.file, filepath.Join(h.at.Tools, stub.Recorder))
	}
}

// showRealDevice lets a command that is being recorded open the host's devices.
func (h *inputFinder) showRealDevice(c *call, to *target) {
	path := filepath.Clean(to.path)
	if !h.spec.Record || !c.isOpen() || !hostfs.Within(path, "/dev") || hostfs.Within(path, h.at.Tools) {
		return
	}
	usual := []string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr", "fd", "pts", "ptmx"}
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/dev/"), "/")
	if info, err := os.Stat(h.at.HostRoot + path); err != nil || info.Mode()&fs.ModeDevice == 0 ||
		slices.Contains(usual, top) {
		return
	}
	to.file = h.at.HostRoot + path
	if h.isOwnLogic(c) {
		h.seen.captured().devices.add(path)
	}
}
