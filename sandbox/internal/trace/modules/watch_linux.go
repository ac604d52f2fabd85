package modules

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
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file handles the files that Spec.Watch selects.

// Watcher records the files that a command loads as code.
type Watcher struct {
	*env.Env
	state   tracee.PerTask[taskState]
	helpers map[string]bool // those that have been started
}

type taskState struct {
	looked       string // the path in the task's last open or stat, if that was a watched source
	loading      loading
	awaitsScript bool // it has begun a program, which has not yet opened a file among its arguments
}

// New returns the one for a run.
func New(e *env.Env) *Watcher {
	return &Watcher{Env: e, state: tracee.NewPerTask[taskState](e.Tasks), helpers: map[string]bool{}}
}

// StartProgram is called when a task has begun to run a program.
func (h *Watcher) StartProgram(task *tracee.Task) {
	state := h.state.Of(task.TID)
	state.loading, state.awaitsScript = loading{}, true
}

// NoteStat is called for a look at a path, since an interpreter looks at a source before it opens the compiled file.
func (h *Watcher) NoteStat(c *tracee.Call, path string) {
	h.noteLook(c, path)
	h.state.Of(c.TID).loading.looked = path
}

// ForgetLook is called for a look that no check needs, after which the task's last path is not a watched source.
func (h *Watcher) ForgetLook(c *tracee.Call) { h.state.Of(c.TID).looked = "" }

// maxHashedBytes bounds the time for which the tracer holds a command that opens a watched file.
const maxHashedBytes = 256 << 20

// HasSuffix reports whether a path has any of the suffixes.
func HasSuffix(path string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
}

// Watched returns the host's name for a path if the path is watched, and otherwise "".
func (h *Watcher) Watched(path string) string {
	watch := &h.Spec.Watch
	if !HasSuffix(path, watch.Suffixes) && !HasSuffix(path, watch.Elsewhere) {
		return ""
	}
	host := h.Space.Outside(filepath.Clean(path))
	isInstalled := func(name string) bool {
		return slices.ContainsFunc(watch.Installed, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, name)
			return matched
		})
	}
	switch inDir := hostfs.Within(host, watch.Dir); {
	case inDir && !HasSuffix(path, watch.Suffixes), !inDir && !HasSuffix(path, watch.Elsewhere):
	case h.Given.Holds(host):
		return host
	case hostfs.WithinAny(host, watch.Except):
	case inDir || !slices.ContainsFunc(strings.Split(filepath.Dir(host), "/"), isInstalled):
		return host
	}
	return ""
}

// noteLook remembers a source that a task has just looked at, and returns the one that it looked at before.
func (h *Watcher) noteLook(c *tracee.Call, path string) (previous string) {
	state := h.state.Of(c.TID)
	previous, state.looked = state.looked, ""
	if len(h.Spec.Watch.Compiled) > 0 && !HasSuffix(path, h.Spec.Watch.Compiled) {
		state.looked = h.Watched(path)
	}
	return previous
}

func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// WatchRead records a file that is being opened, if it is watched. It returns true if the open needs no other check.
func (h *Watcher) WatchRead(c *tracee.Call, path string) (settled bool) {
	watch := &h.Spec.Watch
	if source := h.noteLook(c, path); source != "" && HasSuffix(path, watch.Compiled) && stem(path) == stem(source) {
		c.Refuse(unix.ENOENT)
		return true
	}
	host := h.Watched(path)
	if host == "" && h.Tasks.IsInHelper(c.TID) {
		host = h.helperCode(path)
	}
	if h.Tasks.IsInHelper(c.TID) && HasSuffix(host, watch.Helpers.Compiled) {
		c.Refuse(unix.ENOENT)
		return true
	}
	if host == "" {
		h.NoteNearby(c, path)
		h.suspectLoading(c, path)
		return false
	}
	return h.noteLoad(c, path, host)
}

// NoteHelper records a script that the command starts as a part of itself.
func (h *Watcher) NoteHelper(c *tracee.Call, path, host string) {
	h.helpers[host] = true
	delete(h.Seen.Nearby.Members, host)
	h.noteLoad(c, path, host)
}

// helperCode returns the host's name for a path if a helper would load that as code, and otherwise "".
func (h *Watcher) helperCode(path string) string {
	helpers, host := &h.Spec.Watch.Helpers, h.Space.Outside(filepath.Clean(path))
	if h.helpers[host] || hostfs.Within(host, helpers.Dir) && !strings.Contains(host, "/site-packages/") &&
		(HasSuffix(host, helpers.Suffixes) || HasSuffix(host, helpers.Compiled)) {
		return host
	}
	return ""
}

// noteLoad records a file that is read as code. It returns false if the file is there, and is not a regular one.
func (h *Watcher) noteLoad(c *tracee.Call, path, host string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	real := c.Resolve(path, true)
	if hostfs.Within(real, h.At.Scratch) {
		return true
	}
	h.Seen.Opened.Add(host)
	if touch := h.Seen.Touched(real); touch != nil && (touch.Before == nil || touch.InPlace || touch.Replaced) {
		return true
	}
	if info.Size() > maxHashedBytes {
		h.Seen.Loaded.Add(spec.Load{Path: host})
	} else if digest, err := hashFile(path); err == nil {
		h.Seen.Loaded.Add(spec.Load{Path: host, SHA256: digest})
	}
	return true
}

// NoteNearby records a file that the command may have found from the place of its script.
func (h *Watcher) NoteNearby(c *tracee.Call, path string) {
	watch, host := &h.Spec.Watch, h.Space.Outside(filepath.Clean(path))
	if watch.Dir == "/" || !hostfs.Within(host, watch.Dir) || hostfs.Within(path, h.At.Scratch) ||
		hostfs.WithinAny(host, watch.Except) {
		return
	}
	if filepath.IsAbs(c.Asked) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			h.Seen.Nearby.Add(host)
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
