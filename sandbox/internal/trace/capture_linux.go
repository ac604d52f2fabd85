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
func (t *tracer) noteInputKind(path string, input model.Input) *model.Input {
	c := t.seen.captured()
	known := c.inputs[path]
	switch input.Path = path; {
	case known == nil && len(c.inputs) >= model.MaxRecordedPaths:
		c.Overflow = true
	case known == nil, known.Kind < input.Kind && known.Kind != model.InputAbsent:
		c.inputs[path] = &input
	}
	return c.inputs[path]
}

func (t *tracer) capturePath(c *call, to *target, path, file string) {
	if target, err := os.Readlink(file); err == nil && (c.action == actReadLink || !to.follow && !rootfs.KernelPath(path)) {
		t.noteInputKind(path, model.Input{Kind: model.InputLink, Data: []byte(t.logical(target))})
		return
	}
	info, err := os.Stat(file)
	if t.spec.User != nil && t.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		err = fs.ErrPermission
	}
	if errors.Is(err, fs.ErrNotExist) {
		t.noteInputKind(path, model.Input{Kind: model.InputAbsent})
	} else if errors.Is(err, fs.ErrPermission) {
		t.captureClosedFolder(path, file)
	}
	if err != nil || c.action == actReadLink {
		return
	}
	// Once a link has been read, the same file may be known by the path that it leads to.
	if known := t.seen.captured().inputs[path]; known != nil && known.Kind == model.InputLink {
		path = hostfs.Resolve(path)
	}
	input := model.Input{Kind: model.InputSeen, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime()}
	input.Owner = int(info.Sys().(*syscall.Stat_t).Uid)
	switch known := t.seen.captured().inputs[path]; {
	case c.action == actChangeFolder && t.accessAsCommand(file, unix.X_OK) == unix.EACCES:
		input.Kind = model.InputDenied
	case !c.isOpen() && c.args[c.rights]&unix.R_OK == 0:
	case t.accessAsCommand(file, unix.R_OK) == unix.EACCES:
		input.Kind = model.InputDenied
	case !c.isOpen():
	case info.IsDir() && (known == nil || known.Kind < model.InputListed):
		input.Kind, input.Entries = model.InputListed, t.listEntries(file)
	case info.Mode().IsRegular() && rootfs.KernelPath(path):
		to.file = cmp.Or(t.captureKernelFile(path, file, input), to.file)
		return
	case info.Mode().IsRegular() && (known == nil || known.Kind < model.InputRead):
		var ok bool
		if input.Data, input.Cut, ok = t.readInput(file, info.Size()); ok {
			input.Kind = model.InputRead
		}
	}
	t.noteInputKind(path, input)
}

// captureClosedFolder finds the folder that keeps the command from a path.
func (t *tracer) captureClosedFolder(path, file string) {
	for path != "/" && file != "/" && t.accessAsCommand(file, unix.F_OK) == unix.EACCES {
		path, file = filepath.Dir(path), filepath.Dir(file)
	}
	if t.accessAsCommand(file, unix.X_OK) == unix.EACCES {
		t.noteInputKind(path, model.Input{Kind: model.InputDenied, Mode: fs.ModeDir})
	}
}

// captureProcessFile keeps what the tracer itself found of a file in the folder of one of the host's processes.
func (t *tracer) captureProcessFile(c *call, file string, found model.Input, err error) {
	path := "/proc" + strings.TrimPrefix(file, t.at.HostProc)
	switch {
	case !t.spec.Record || !t.isOwnLogic(c) || !t.mayBeInput(c, path):
	case errors.Is(err, fs.ErrPermission):
		t.noteInputKind(path, model.Input{Kind: model.InputDenied})
	case err != nil:
		t.noteInputKind(path, model.Input{Kind: model.InputAbsent})
	default:
		t.noteInputKind(path, found)
	}
}

func (t *tracer) listEntries(dir string) (entries []model.Entry) {
	names, _ := hostfs.ListNames(dir)
	if len(names) > model.MaxRecordedPaths {
		names, t.seen.captured().Overflow = names[:model.MaxRecordedPaths], true
	}
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); dir != t.processList() || pid != 0 && !t.seen.ours[pid] {
			info, err := os.Stat(dir + "/" + name)
			entries = append(entries, model.Entry{Name: name, Folder: err == nil && info.IsDir()})
		}
	}
	return entries
}

// readInput returns a file's content or, if that is over a limit, the last lines of it.
func (t *tracer) readInput(file string, size int64) (data []byte, cut, ok bool) {
	source, err := hostfs.OpenQuietly(file)
	if err != nil {
		return nil, false, false
	}
	defer source.Close()
	// Some of the kernel's files wait for more, and never end.
	source.SetReadDeadline(time.Now().Add(time.Second))
	if cut = size > model.MaxRecordedFile; cut {
		source.Seek(size-model.RecordedTail, io.SeekStart)
	}
	if data, err = io.ReadAll(io.LimitReader(source, model.MaxRecordedFile+1)); err != nil {
		return nil, false, false
	}
	if cut {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	c := t.seen.captured()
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
func (t *tracer) captureKernelFile(path, file string, input model.Input) (copied string) {
	c := t.seen.captured()
	copied = fmt.Sprintf("%s/read-%x", t.at.Scratch, sha256.Sum256([]byte(path)))
	last, known := c.lastRead[path]
	if known && time.Since(last) < recordedPause {
		c.lastRead[path] = time.Now()
		return copied
	}
	data, cut, ok := t.readInput(file, 0)
	if !ok || cut {
		return ""
	}
	input.Kind, input.Data = model.InputRead, data
	kept := t.noteInputKind(path, input)
	if os.Remove(copied); kept == nil || os.WriteFile(copied, data, 0o444) != nil {
		return ""
	}
	if c.lastRead[path] = time.Now(); known && len(kept.Then) < maxLater {
		kept.Then = append(kept.Then, data)
	}
	return copied
}

func (t *tracer) captureDisk(c *call, path string, disk *unix.Statfs_t) {
	recorded := t.seen.captured()
	if path = t.space.Outside(path); !t.isOwnLogic(c) || rootfs.KernelPath(path) || hostfs.Within(path, t.at.Scratch) ||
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
func (t *tracer) recordProgram(c *call) {
	if !t.spec.Record || c.action != actExec || !t.isOwnLogic(c) {
		return
	}
	named, ok := t.named(c, c.file)
	path := filepath.Clean(t.logical(named))
	info, err := os.Stat(path)
	if !ok || err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil || !t.isSource(path) ||
		hostfs.Within(path, t.at.Scratch) || t.seen.touched(t.space.Inside(path)) != nil {
		return
	}
	const maxWords = 4096
	words, _ := c.commandLine(maxWords)
	if len(words) == 0 || !t.needBuffer(c) {
		return
	}
	recorded := t.seen.captured()
	order := stub.Order{Number: len(recorded.Runs), Path: path, Name: words[0]}
	if name := filepath.Base(path); len(recorded.Runs) < model.MaxRecordedCalls {
		recorded.Runs = append(recorded.Runs,
			model.ProgramRun{Path: path, Args: words[1:], Searched: words[0] == name || recorded.searched[name]})
	} else {
		recorded.Overflow = true
	}
	unconfined(func() { err = stub.SaveOrder(t.at.Scratch, t.leaderOf(c.tid), order) })
	if err == nil {
		t.seen.found.add(filepath.Base(path))
		t.setPath(c, c.file, filepath.Join(t.at.Tools, stub.Recorder))
	}
}

// showRealDevice lets a command that is being recorded open the host's devices.
func (t *tracer) showRealDevice(c *call, to *target) {
	path := filepath.Clean(to.path)
	if !t.spec.Record || !c.isOpen() || !hostfs.Within(path, "/dev") || hostfs.Within(path, t.at.Tools) {
		return
	}
	usual := []string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr", "fd", "pts", "ptmx"}
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/dev/"), "/")
	if info, err := os.Stat(t.at.HostRoot + path); err != nil || info.Mode()&fs.ModeDevice == 0 ||
		slices.Contains(usual, top) {
		return
	}
	if to.file = t.at.HostRoot + path; t.isOwnLogic(c) {
		t.seen.captured().devices.add(path)
	}
}
