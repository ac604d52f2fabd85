package inputs

import (
	"cmp"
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
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Finder finds a command's inputs. What it has found is in the recorder, since that spans the runs.
type Finder struct {
	*env.Env
	codeFolders map[string]bool // those that the search variables name
}

// New returns the one for a run.
func New(e *env.Env) *Finder {
	h := &Finder{Env: e, codeFolders: map[string]bool{}}
	for _, name := range e.Spec.Watch.Inputs.SearchVariables {
		list, _ := spec.Getenv(e.Spec, name)
		for _, dir := range filepath.SplitList(list) {
			h.codeFolders[filepath.Clean(dir)] = true
		}
	}
	return h
}

// searchedBeneath matches what the loader and Perl look for in such a folder: one for a processor or a version.
var searchedBeneath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`(/(tls|haswell|xeon_phi|avx512_1|x86_64|aarch64|atomics|auto|5\.\d+\.\d+|[^/]+-linux[^/]*))+$`)
})

func (h *Finder) isSearchedForCode(path string) bool {
	return len(h.codeFolders) > 0 && (h.codeFolders[path] || h.codeFolders[searchedBeneath().ReplaceAllString(path, "")])
}

// FollowsInputs reports whether the spec asks for the command's inputs.
func (h *Finder) FollowsInputs() bool { return len(h.Spec.Watch.Inputs.Interpreters) > 0 }

// IsSource reports whether a program brings data in, and is not a part of the command's own logic.
func (h *Finder) IsSource(path string) bool {
	return h.Spec.Watch.Inputs.IsSource(path) && hostfs.Resolve(path) != hostfs.Resolve(h.Spec.Script)
}

// IsOwnLogic reports whether a call is the script's own, and not that of a data source or of the interpreter's
// start-up.
func (h *Finder) IsOwnLogic(c *tracee.Call) bool {
	return h.FollowsInputs() && h.ScriptStarted && !h.Tasks.IsBeneathSource(c.TID)
}

// mayBeInput rules out the paths that are code, the sandbox's own, or a tool's own affair.
func (h *Finder) mayBeInput(c *tracee.Call, path string) bool {
	sources := &h.Spec.Watch.Inputs
	if c.ProgramName == "" || sources.IsInterpreter(c.ProgramName) {
		return h.isData(path)
	}
	return !h.isSandboxes(path) && h.isNamedIn(c, path) && !slices.ContainsFunc(sources.Folders, func(dir string) bool {
		return hostfs.Within(path, dir) && filepath.Base(dir) != "share" && !strings.HasPrefix(dir, "/etc/")
	})
}

// isData reports whether a path is an input if an interpreter reads it.
func (h *Finder) isData(path string) bool {
	sources := &h.Spec.Watch.Inputs
	return !h.isSandboxes(path) && !h.isSearchedForCode(path) &&
		!hostfs.WithinAny(path, sources.Folders) &&
		!slices.ContainsFunc(sources.Parts, func(part string) bool { return strings.Contains(path+"/", part) })
}

// isSandboxes reports whether a path is there only because of this run.
func (h *Finder) isSandboxes(path string) bool {
	if rest, inProc := strings.CutPrefix(path, "/proc/"); inProc {
		first, _, _ := strings.Cut(rest, "/")
		if pid, _ := strconv.Atoi(first); first == "self" || first == "thread-self" || h.Seen.Ours[pid] {
			return true
		}
	}
	return hostfs.WithinAny(path, []string{h.At.Scratch, h.At.Tools, h.Layout.Home}) || path == h.Spec.Script ||
		stub.NamesOwnCA(path)
}

// isNamedIn reports whether a tool's arguments hold a path, or name a folder above it.
func (h *Finder) isNamedIn(c *tracee.Call, path string) bool {
	rest := c.ProgramArguments()
	here, _ := c.Absolute(unix.AT_FDCWD, "")
	// A tool that follows links is led to paths that it was not given.
	return strings.Contains(rest, path) || c.Action == syscalls.ReadLink ||
		slices.ContainsFunc(strings.Split(rest, "\x00"), func(arg string) bool {
			if strings.Trim(arg, "/") == "" {
				return false
			} else if !filepath.IsAbs(arg) {
				arg = filepath.Join(h.Logical(here), arg)
			}
			return hostfs.Within(path, filepath.Clean(arg))
		})
}

// NoteInput is called for a path that is about to be opened or looked at. It may choose the file for the call.
func (h *Finder) NoteInput(c *tracee.Call, to *tracee.Target) {
	if to.Shown == "" || !h.IsOwnLogic(c) ||
		!c.IsOpen() && c.Action != syscalls.Look && c.Action != syscalls.ReadLink && c.Action != syscalls.ChangeFolder {
		return
	}
	path, file, flags := filepath.Clean(to.Shown), cmp.Or(to.File, to.Path), uint64(0)
	if c.IsOpen() {
		flags = c.OpenFlags()
	}
	if flags&(unix.O_PATH|unix.O_TRUNC) != 0 || flags&unix.O_ACCMODE == unix.O_WRONLY || h.noteSearch(c, path) ||
		!h.mayBeInput(c, path) {
		return
	}
	if !h.Spec.Record {
		if !c.IsOpen() || h.Given.Holds(path) || h.Seen.Touched(c.Resolve(file, true)) != nil {
			return
		}
		info, err := os.Stat(file)
		if err == nil && (info.Mode().IsRegular() || info.IsDir() && !hostfs.Within(h.Spec.Script, path)) &&
			!h.IsGiven(path) {
			h.Seen.Inputs.Add(path)
		}
		return
	}
	if h.Shadow != nil && h.Shadow.Merged(path) {
		file = path
	}
	if c.ReadsFile() && rootfs.KernelPath(path) && !h.NeedBuffer(c) {
		return
	}
	if flags&syscalls.WritingOpenFlags != 0 && !rootfs.KernelPath(path) {
		return // NoteChange has seen to it.
	}
	if first, existed := h.firstPath(c, path, to.Follow); existed {
		env.Unconfined(func() { h.capturePath(c, to, first, file) })
	}
}

// noteSearch reports whether a call is a look at a folder on PATH.
func (h *Finder) noteSearch(c *tracee.Call, path string) bool {
	search, _ := spec.Getenv(h.Spec, "PATH")
	dir, name := filepath.Dir(path), filepath.Base(path)
	if c.Action != syscalls.Look ||
		!slices.Contains(filepath.SplitList(search), dir) && !slices.Contains(h.Spec.SearchPath, dir) {
		return false
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && (info.IsDir() || info.Mode()&0o111 == 0):
		return false
	case !h.Spec.Record:
	case hostfs.Within(dir, h.At.Tools):
		h.Seen.Captured().Searched[name] = true
	case !c.Follows() || filepath.Base(c.Asked) != name: // It came there by a link, and is not about to run it.
	case err == nil && h.IsSource(path):
		h.Keep(path, spec.Input{Kind: spec.InputProgram})
	}
	return true
}
