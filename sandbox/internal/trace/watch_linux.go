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

// maxHashedBytes bounds the time for which the tracer holds a command that opens a watched file.
const maxHashedBytes = 256 << 20

func hasSuffix(path string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
}

// watched returns the host's name for a path if the path is watched, and otherwise "".
func (t *tracer) watched(path string) string {
	watch := &t.spec.Watch
	if !hasSuffix(path, watch.Suffixes) && !hasSuffix(path, watch.Elsewhere) {
		return ""
	}
	host := t.space.Outside(filepath.Clean(path))
	holdsIt := func(dir string) bool { return hostfs.Within(host, dir) }
	isInstalled := func(name string) bool {
		return slices.ContainsFunc(watch.Installed, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, name)
			return matched
		})
	}
	switch inDir := holdsIt(watch.Dir); {
	case inDir && !hasSuffix(path, watch.Suffixes), !inDir && !hasSuffix(path, watch.Elsewhere):
	case slices.ContainsFunc(t.spec.Given, func(g model.Given) bool { return holdsIt(g.Path) }):
		return host
	case slices.ContainsFunc(watch.Except, holdsIt):
	case inDir || !slices.ContainsFunc(strings.Split(filepath.Dir(host), "/"), isInstalled):
		return host
	}
	return ""
}

// noteLook remembers a source that a task has just looked at, and returns the one that it looked at before.
func (t *tracer) noteLook(c *call, path string) (previous string) {
	previous, c.looked = c.looked, ""
	if len(t.spec.Watch.Compiled) > 0 && !hasSuffix(path, t.spec.Watch.Compiled) {
		c.looked = t.watched(path)
	}
	return previous
}

func stem(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return name
}

// watchRead records a file that is being opened, if it is watched. It returns true if the open needs no other check.
func (t *tracer) watchRead(c *call, path string) (settled bool) {
	watch := &t.spec.Watch
	t.notePrivate(c, path)
	if source := t.noteLook(c, path); source != "" && hasSuffix(path, watch.Compiled) && stem(path) == stem(source) {
		c.refuse(unix.ENOENT)
		return true
	}
	host := t.watched(path)
	if host == "" {
		t.noteNearby(c, path)
		t.suspectLoading(c, path)
		return false
	}
	return t.noteLoad(c, path, host)
}

// noteLoad records a file that is read as code. It returns false if the file is there, and is not a regular one.
func (t *tracer) noteLoad(c *call, path, host string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	real := t.resolved(c.tid, path, true)
	if hostfs.Within(real, t.at.Scratch) {
		return true
	}
	t.seen.opened.add(host)
	if touch := t.seen.touched(real); touch != nil && (touch.Before == nil || touch.InPlace || touch.Replaced) {
		return true
	}
	if info.Size() > maxHashedBytes {
		t.seen.loaded.add(model.Load{Path: host})
	} else if digest, err := hashFile(path); err == nil {
		t.seen.loaded.add(model.Load{Path: host, SHA256: digest})
	}
	return true
}

// noteNearby records a file that the command may have found from the place of its script.
func (t *tracer) noteNearby(c *call, path string) {
	watch, host := &t.spec.Watch, t.space.Outside(filepath.Clean(path))
	if watch.Dir == "/" || !hostfs.Within(host, watch.Dir) || hostfs.Within(path, t.at.Scratch) ||
		slices.ContainsFunc(watch.Except, func(dir string) bool { return hostfs.Within(host, dir) }) {
		return
	}
	if filepath.IsAbs(c.asked) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			t.seen.nearby.add(host)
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
