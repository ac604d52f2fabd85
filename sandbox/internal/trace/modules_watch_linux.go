package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file handles the files that Spec.Watch selects.

// moduleWatcher records the files that a command loads as code.
type moduleWatcher struct {
	*environment
	state perTask[moduleState]
}

type moduleState struct {
	looked       string // the path in the task's last open or stat, if that was a watched source
	loading      loading
	awaitsScript bool // it has begun a program, which has not yet opened a file among its arguments
}

// newModuleWatcher returns the one for a run.
func newModuleWatcher(e *environment) *moduleWatcher {
	return &moduleWatcher{environment: e, state: newPerTask[moduleState](e.tasks)}
}

// startProgram is called when a task has begun to run a program.
func (h *moduleWatcher) startProgram(task *task) {
	state := h.state.of(task.tid)
	state.loading, state.awaitsScript = loading{}, true
}

// noteStat is called for a look at a path, since an interpreter looks at a source before it opens the compiled file.
func (h *moduleWatcher) noteStat(c *call, path string) {
	h.noteLook(c, path)
	h.state.of(c.tid).loading.looked = path
}

// forgetLook is called for a look that no check needs, after which the task's last path is not a watched source.
func (h *moduleWatcher) forgetLook(c *call) { h.state.of(c.tid).looked = "" }

// maxHashedBytes bounds the time for which the tracer holds a command that opens a watched file.
const maxHashedBytes = 256 << 20

func hasSuffix(path string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
}

// watched returns the host's name for a path if the path is watched, and otherwise "".
func (h *moduleWatcher) watched(path string) string {
	watch := &h.spec.Watch
	if !hasSuffix(path, watch.Suffixes) && !hasSuffix(path, watch.Elsewhere) {
		return ""
	}
	host := h.space.Outside(filepath.Clean(path))
	holdsIt := func(dir string) bool { return hostfs.Within(host, dir) }
	isInstalled := func(name string) bool {
		return slices.ContainsFunc(watch.Installed, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, name)
			return matched
		})
	}
	switch inDir := holdsIt(watch.Dir); {
	case inDir && !hasSuffix(path, watch.Suffixes), !inDir && !hasSuffix(path, watch.Elsewhere):
	case slices.ContainsFunc(h.spec.Given, func(g model.Given) bool { return holdsIt(g.Path) }):
		return host
	case slices.ContainsFunc(watch.Except, holdsIt):
	case inDir || !slices.ContainsFunc(strings.Split(filepath.Dir(host), "/"), isInstalled):
		return host
	}
	return ""
}

// noteLook remembers a source that a task has just looked at, and returns the one that it looked at before.
func (h *moduleWatcher) noteLook(c *call, path string) (previous string) {
	state := h.state.of(c.tid)
	previous, state.looked = state.looked, ""
	if len(h.spec.Watch.Compiled) > 0 && !hasSuffix(path, h.spec.Watch.Compiled) {
		state.looked = h.watched(path)
	}
	return previous
}

func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// watchRead records a file that is being opened, if it is watched. It returns true if the open needs no other check.
func (h *moduleWatcher) watchRead(c *call, path string) (settled bool) {
	watch := &h.spec.Watch
	if source := h.noteLook(c, path); source != "" && hasSuffix(path, watch.Compiled) && stem(path) == stem(source) {
		c.refuse(unix.ENOENT)
		return true
	}
	host := h.watched(path)
	if host == "" {
		h.noteNearby(c, path)
		h.suspectLoading(c, path)
		return false
	}
	return h.noteLoad(c, path, host)
}

// noteLoad records a file that is read as code. It returns false if the file is there, and is not a regular one.
func (h *moduleWatcher) noteLoad(c *call, path, host string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	real := c.resolved(path, true)
	if hostfs.Within(real, h.at.Scratch) {
		return true
	}
	h.seen.opened.add(host)
	if touch := h.seen.touched(real); touch != nil && (touch.Before == nil || touch.InPlace || touch.Replaced) {
		return true
	}
	if info.Size() > maxHashedBytes {
		h.seen.loaded.add(model.Load{Path: host})
	} else if digest, err := hashFile(path); err == nil {
		h.seen.loaded.add(model.Load{Path: host, SHA256: digest})
	}
	return true
}

// noteNearby records a file that the command may have found from the place of its script.
func (h *moduleWatcher) noteNearby(c *call, path string) {
	watch, host := &h.spec.Watch, h.space.Outside(filepath.Clean(path))
	if watch.Dir == "/" || !hostfs.Within(host, watch.Dir) || hostfs.Within(path, h.at.Scratch) ||
		slices.ContainsFunc(watch.Except, func(dir string) bool { return hostfs.Within(host, dir) }) {
		return
	}
	if filepath.IsAbs(c.asked) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			h.seen.nearby.add(host)
		}
	}
}

func hashFile(path string) (string, error) {
	file, err := hostfs.OpenQuietly(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, io.LimitReader(file, maxHashedBytes))
	return hex.EncodeToString(digest.Sum(nil)), err
}
