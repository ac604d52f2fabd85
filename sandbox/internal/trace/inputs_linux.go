package trace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// This file finds the files from which a command gets its data.

func (t *tracer) followsInputs() bool { return len(t.spec.Watch.Inputs.Interpreters) > 0 }

// isSource reports whether a program brings data in, and is not a part of the command's own logic.
func (t *tracer) isSource(path string) bool {
	return t.spec.Watch.Inputs.IsSource(path) && hostfs.Resolve(path) != hostfs.Resolve(t.spec.Script)
}

func (t *tracer) isOwnLogic(c *call) bool {
	return t.followsInputs() && t.began && t.lineage[c.tid]&beneathSource == 0
}

// mayBeInput rules out the paths that are code, the sandbox's own, or the command's own doing.
func (t *tracer) mayBeInput(c *call, path string) bool {
	sources := &t.spec.Watch.Inputs
	holdsIt := func(dir string) bool { return hostfs.Within(path, dir) }
	if rest, inProc := strings.CutPrefix(path, "/proc/"); inProc {
		first, _, _ := strings.Cut(rest, "/")
		if pid, _ := strconv.Atoi(first); first == "self" || first == "thread-self" || t.seen.ours[pid] {
			return false
		}
	}
	switch {
	case holdsIt(t.at.Scratch), holdsIt(t.at.Tools), holdsIt(t.layout.Home) && t.layout.Home != "", path == t.spec.Script:
		return false
	case stub.NamesOwnAuthority(path):
		return false
	case c.programName != "" && !sources.IsInterpreter(c.programName):
		return t.isNamedIn(c, path) && !slices.ContainsFunc(sources.Folders, func(dir string) bool {
			return holdsIt(dir) && filepath.Base(dir) != "share" && !strings.HasPrefix(dir, "/etc/")
		})
	}
	return !slices.ContainsFunc(sources.Folders, holdsIt) &&
		!slices.ContainsFunc(sources.Parts, func(part string) bool { return strings.Contains(path+"/", part) })
}

// isNamedIn reports whether a tool's arguments hold a path, or name a folder above it.
func (t *tracer) isNamedIn(c *call, path string) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", t.at.Proc, c.tid))
	_, rest, _ := strings.Cut(string(text), "\x00")
	here, _ := t.anchor(c.tid, unix.AT_FDCWD, "")
	// A tool that follows links is led to paths that it was not given.
	return strings.Contains(rest, path) || c.action == actReadLink ||
		slices.ContainsFunc(strings.Split(rest, "\x00"), func(arg string) bool {
			if strings.Trim(arg, "/") == "" {
				return false
			} else if !filepath.IsAbs(arg) {
				arg = filepath.Join(t.logical(here), arg)
			}
			return hostfs.Within(path, filepath.Clean(arg))
		})
}

// noteInput is called for a path that is about to be opened or looked at. It may choose the file for the call.
func (t *tracer) noteInput(c *call, to *target) {
	if to.shown == "" || !t.isOwnLogic(c) ||
		!c.isOpen() && c.action != actLook && c.action != actReadLink && c.action != actChangeFolder {
		return
	}
	path, file, flags := filepath.Clean(to.shown), cmp.Or(to.file, to.named), uint64(0)
	if c.isOpen() {
		flags = c.openFlags()
	}
	if flags&(unix.O_PATH|unix.O_TRUNC) != 0 || flags&unix.O_ACCMODE == unix.O_WRONLY || t.noteSearch(c, path) ||
		!t.mayBeInput(c, path) || t.seen.touched(t.resolved(c.tid, file, true)) != nil {
		return
	}
	if !t.spec.Record {
		info, err := os.Stat(file)
		if c.isOpen() && err == nil && (info.Mode().IsRegular() || info.IsDir() && !hostfs.Within(t.spec.Script, path)) &&
			!t.isGiven(path) {
			t.seen.inputs.add(path)
		}
		return
	}
	if t.shadow != nil && t.shadow.Merged(path) {
		file = path
	}
	if c.readsFile() && rootfs.KernelPath(path) && !t.needBuffer(c) {
		return
	}
	unconfined(func() { t.capturePath(c, to, path, file) })
}

func (t *tracer) isGiven(path string) bool {
	return path == "/proc" && t.spec.HideProcesses || slices.ContainsFunc(t.spec.Given, func(g model.Given) bool {
		return hostfs.Within(path, g.Path) || hostfs.Within(hostfs.ResolveParent(path), hostfs.ResolveParent(g.Path))
	})
}

// noteSearch reports whether a call is a look at a folder on PATH.
func (t *tracer) noteSearch(c *call, path string) bool {
	search, _ := model.Getenv(t.spec, "PATH")
	dir, name := filepath.Dir(path), filepath.Base(path)
	if c.action != actLook ||
		!slices.Contains(filepath.SplitList(search), dir) && !slices.Contains(t.spec.SearchPath, dir) {
		return false
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && (info.IsDir() || info.Mode()&0o111 == 0):
		return false
	case !t.spec.Record:
	case hostfs.Within(dir, t.at.Tools):
		t.seen.captured().searched[name] = true
	case err == nil && t.isSource(path):
		t.noteInputKind(path, model.Input{Kind: model.InputProgram})
	}
	return true
}
