package programs

import (
	"cmp"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file records the files that pass between a command and its sources.

// NoteFiles sees each call that names a path, once the file for that has been chosen.
func (h *Recorder) NoteFiles(c *tracee.Call, targets []tracee.Target) {
	to := targets[len(targets)-1]
	if !h.Spec.Record || !h.ScriptStarted || to.Shown == "" {
		return
	}
	shown := filepath.Clean(to.Shown)
	writes := c.IsOpen() && c.OpenFlags()&syscalls.WritingOpenFlags != 0 || slices.Contains(
		[]syscalls.Action{syscalls.Rename, syscalls.Link, syscalls.MakeFolder, syscalls.MakeNode}, c.Action)
	if hostfs.Within(shown, h.At.Scratch) || rootfs.KernelPath(shown) {
		return
	}
	if writes {
		h.Seen.Captured().MadePaths.Add(shown)
	}
	hostPath := func(to tracee.Target) string { return h.Space.Outside(c.Resolve(cmp.Or(to.File, to.Named), true)) }
	if !h.Tasks.IsBeneathSource(c.TID) {
		if writes {
			h.written[hostPath(to)] = true
		}
		if len(h.created) > 0 && c.Action != syscalls.Remove {
			h.noteUse(c, hostPath(targets[0]))
		}
		return
	}
	h.noteFolder(c, targets[0], writes)
	if !writes && (!c.IsOpen() || len(h.written) == 0) {
		return
	}
	path := hostPath(to)
	if !writes && !h.written[path] {
		return
	}
	run := h.runOf(c.TID)
	if run == nil {
		return
	}
	if _, own := run.wrote[path]; c.IsOpen() && h.written[path] && !own && !run.read[path] &&
		c.OpenFlags()&unix.O_ACCMODE != unix.O_WRONLY && c.OpenFlags()&(unix.O_TRUNC|unix.O_PATH) == 0 {
		run.read[path] = true
		if file, ok := h.copyOf(path, shown); ok {
			recorded := &h.Seen.Captured().Runs[run.number]
			recorded.Reads = append(recorded.Reads, file)
		}
	}
	if writes && len(run.wrote) < spec.MaxRecordedPaths {
		run.wrote[path] = shown
	}
}

// noteFolder notes that a source's answer may depend on where it runs. Every shell looks at its own folder as it
// starts.
func (h *Recorder) noteFolder(c *tracee.Call, to tracee.Target, writes bool) {
	if to.Asked == "" || filepath.IsAbs(to.Asked) || to.Asked == "." && c.Action == syscalls.Look {
		return
	}
	if !writes && unix.Access(cmp.Or(to.File, to.Named), unix.F_OK) != nil {
		return // Many a program first tries its folder for settings or libraries.
	}
	if run := h.runOf(c.TID); run != nil {
		recorded := &h.Seen.Captured().Runs[run.number]
		// A path may also start at a descriptor, or at a folder that the program chose.
		recorded.UsedDir = recorded.UsedDir || filepath.Clean(to.Shown) == filepath.Join(recorded.Dir, to.Asked)
	}
}

// noteUse marks the files from a source at which the command looks, or whose folder it lists.
func (h *Recorder) noteUse(c *tracee.Call, path string) {
	files := h.created[path]
	if c.IsOpen() {
		files = slices.Concat(files, h.created[path+"/"])
	}
	for _, at := range files {
		h.Seen.Captured().Runs[at.run].Creates[at.file].Used = true
	}
}

// keepCreated keeps the files that a source has left. The command cannot have got to them yet, since that takes a traced
// call.
func (h *Recorder) keepCreated(run *sourceRun) {
	recorded := &h.Seen.Captured().Runs[run.number]
	for _, path := range slices.Sorted(maps.Keys(run.wrote)) {
		if file, ok := h.copyOf(path, run.wrote[path]); ok {
			at, folder := createdFile{run.number, len(recorded.Creates)}, filepath.Dir(path)+"/"
			h.created[path], h.created[folder] = []createdFile{at}, append(h.created[folder], at)
			recorded.Creates, h.written[path] = append(recorded.Creates, file), true
		}
	}
}

// copyOf returns false unless the path is a regular file that has been changed in this run.
func (h *Recorder) copyOf(path, shown string) (file spec.ProgramFile, ok bool) {
	inside := h.Space.Inside(path)
	if h.Seen.Touched(inside) == nil {
		return file, false
	}
	env.Unconfined(func() {
		source, err := hostfs.OpenQuietly(inside)
		if err != nil {
			return
		}
		defer source.Close()
		info, err := source.Stat()
		if err != nil || !info.Mode().IsRegular() {
			return
		}
		file.Path, file.Cut = shown, info.Size() > int64(min(spec.MaxRecordedReply, spec.MaxRecordedBytes-h.bytes))
		file.Private = info.Mode()&0o004 == 0
		if !file.Cut {
			file.Data, err = io.ReadAll(io.LimitReader(source, info.Size()))
		}
		h.bytes, ok = h.bytes+len(file.Data), err == nil
	})
	return file, ok
}
