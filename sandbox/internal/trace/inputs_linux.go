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

// inputFinder finds a command's inputs. What it has found is in the recorder, since that spans the runs.
type inputFinder struct{ *environment }

// newInputFinder returns the one for a run.
func newInputFinder(e *environment) *inputFinder { return &inputFinder{e} }

func (h *inputFinder) followsInputs() bool { return len(h.spec.Watch.Inputs.Interpreters) > 0 }

// isSource reports whether a program brings data in, and is not a part of the command's own logic.
func (h *inputFinder) isSource(path string) bool {
	return h.spec.Watch.Inputs.IsSource(path) && hostfs.Resolve(path) != hostfs.Resolve(h.spec.Script)
}

func (h *inputFinder) isOwnLogic(c *call) bool {
	return h.followsInputs() && h.began && !h.tasks.isBeneathSource(c.tid)
}

// mayBeInput rules out the paths that are code, the sandbox's own, or the command's own doing.
func (h *inputFinder) mayBeInput(c *call, path string) bool {
	sources := &h.spec.Watch.Inputs
	holdsIt := func(dir string) bool { return hostfs.Within(path, dir) }
	if rest, inProc := strings.CutPrefix(path, "/proc/"); inProc {
		first, _, _ := strings.Cut(rest, "/")
		if pid, _ := strconv.Atoi(first); first == "self" || first == "thread-self" || h.seen.ours[pid] {
			return false
		}
	}
	switch {
	case holdsIt(h.at.Scratch), holdsIt(h.at.Tools), holdsIt(h.layout.Home) && h.layout.Home != "", path == h.spec.Script:
		return false
	case stub.NamesOwnAuthority(path):
		return false
	case c.programName != "" && !sources.IsInterpreter(c.programName):
		return h.isNamedIn(c, path) && !slices.ContainsFunc(sources.Folders, func(dir string) bool {
			return holdsIt(dir) && filepath.Base(dir) != "share" && !strings.HasPrefix(dir, "/etc/")
		})
	}
	return !slices.ContainsFunc(sources.Folders, holdsIt) &&
		!slices.ContainsFunc(sources.Parts, func(part string) bool { return strings.Contains(path+"/", part) })
}

// isNamedIn reports whether a tool's arguments hold a path, or name a folder above it.
func (h *inputFinder) isNamedIn(c *call, path string) bool {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", h.at.Proc, c.tid))
	_, rest, _ := strings.Cut(string(text), "\x00")
	here, _ := c.anchor(unix.AT_FDCWD, "")
	// A tool that follows links is led to paths that it was not given.
	return strings.Contains(rest, path) || c.action == actReadLink ||
		slices.ContainsFunc(strings.Split(rest, "\x00"), func(arg string) bool {
			if strings.Trim(arg, "/") == "" {
				return false
			} else if !filepath.IsAbs(arg) {
				arg = filepath.Join(h.logical(here), arg)
			}
			return hostfs.Within(path, filepath.Clean(arg))
		})
}

// noteInput is called for a path that is about to be opened or looked at. It may choose the file for the call.
func (h *inputFinder) noteInput(c *call, to *target) {
	if to.shown == "" || !h.isOwnLogic(c) ||
		!c.isOpen() && c.action != actLook && c.action != actReadLink && c.action != actChangeFolder {
		return
	}
	path, file, flags := filepath.Clean(to.shown), cmp.Or(to.file, to.named), uint64(0)
	if c.isOpen() {
		flags = c.openFlags()
	}
	if flags&(unix.O_PATH|unix.O_TRUNC) != 0 || flags&unix.O_ACCMODE == unix.O_WRONLY || h.noteSearch(c, path) ||
		!h.mayBeInput(c, path) || h.seen.touched(c.resolved(file, true)) != nil {
		return
	}
	if !h.spec.Record {
		info, err := os.Stat(file)
		if c.isOpen() && err == nil && (info.Mode().IsRegular() || info.IsDir() && !hostfs.Within(h.spec.Script, path)) &&
			!h.isGiven(path) {
			h.seen.inputs.add(path)
		}
		return
	}
	if h.shadow != nil && h.shadow.Merged(path) {
		file = path
	}
	if c.readsFile() && rootfs.KernelPath(path) && !h.needBuffer(c) {
		return
	}
	unconfined(func() { h.capturePath(c, to, path, file) })
}

// noteSearch reports whether a call is a look at a folder on PATH.
func (h *inputFinder) noteSearch(c *call, path string) bool {
	search, _ := model.Getenv(h.spec, "PATH")
	dir, name := filepath.Dir(path), filepath.Base(path)
	if c.action != actLook ||
		!slices.Contains(filepath.SplitList(search), dir) && !slices.Contains(h.spec.SearchPath, dir) {
		return false
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && (info.IsDir() || info.Mode()&0o111 == 0):
		return false
	case !h.spec.Record:
	case hostfs.Within(dir, h.at.Tools):
		h.seen.captured().searched[name] = true
	case err == nil && h.isSource(path):
		h.noteInputKind(path, model.Input{Kind: model.InputProgram})
	}
	return true
}
