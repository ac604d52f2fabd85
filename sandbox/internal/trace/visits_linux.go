package trace

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file fills Effects.Visits and Effects.Private.

// noteVisits records the paths of a call, whether or not they exist.
func (t *tracer) noteVisits(c *call, targets []target) {
	if !t.spec.Watch.Visits {
		return
	}
	for _, to := range targets {
		if to.asked != "" && !rootfs.KernelPath(to.path) && !t.seen.isCache(filepath.Clean(to.path)) {
			t.seen.visits.add(model.Visit{Path: to.path, Opened: c.isOpen()})
		}
	}
}

// notePrivate records a file that is opened to be read, if other accounts cannot read it.
func (t *tracer) notePrivate(c *call, path string) {
	watch, host := &t.spec.Watch, t.logical(filepath.Clean(path))
	isInstalledCode := hasSuffix(path, watch.Compiled) || hasSuffix(path, watch.Suffixes) && t.watched(path) == ""
	if isInstalledCode || t.seen.private.members[host] || hostfs.Within(path, t.at.Scratch) ||
		hostfs.Within(host, "/proc") || hostfs.Within(host, "/sys") ||
		slices.ContainsFunc(watch.Except, func(dir string) bool { return hostfs.Within(host, dir) }) {
		return
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && (info.Mode()&0o004 == 0 || t.isClosed(filepath.Dir(host))) {
		t.seen.private.add(host)
	}
}

// isClosed reports whether other accounts are kept out of a folder. What is above the command's own folder does not
// count for the files in that, since it depends on where a checkout happens to be.
func (t *tracer) isClosed(dir string) bool {
	if dir == "/" || dir == t.spec.Dir {
		return false
	}
	closed, known := t.seen.closed[dir]
	if !known {
		info, err := os.Stat(dir)
		closed = err == nil && info.Mode()&0o001 == 0 || t.isClosed(filepath.Dir(dir))
		if len(t.seen.closed) < MaxListed {
			t.seen.closed[dir] = closed
		}
	}
	return closed
}
