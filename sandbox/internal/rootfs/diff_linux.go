package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// Changes compares only the paths that are in an upper layer, so its cost depends on what was written and not on the
// size of the host's tree.
func (s *rootSpace) Changes(history History) []spec.Write {
	var writes []spec.Write
	for _, o := range s.overlays {
		d := layerDiff{o, s, history, nil}
		d.visit(o.root, true)
		writes = append(writes, d.writes...)
	}
	return writes
}

type layerDiff struct {
	overlay
	space   *rootSpace
	history History
	writes  []spec.Write
}

// in names a host path within one of the layer's folders.
func (d *layerDiff) in(folder, path string) string {
	return d.space.at.Proc + folder + "/" + strings.TrimPrefix(path, d.root)
}

// visit descends only into what lstat shows to be a folder, so that no link
// of the command's making is followed. existed is false beneath a new folder.
func (d *layerDiff) visit(path string, existed bool) {
	if path == d.space.at.Scratch || len(d.writes) > MaxWrites {
		return
	}
	var before fs.FileInfo
	if existed {
		before, _ = os.Lstat(d.in(d.before, path))
	}
	after, _ := os.Lstat(path)
	if path == d.root && after == nil {
		return // The command cannot remove a mount point, so another process removed the host's folder.
	}
	if path == d.root && d.space.level == spec.User && before != nil {
		before = d.asStoodIn(before)
	}
	same := func() bool { return sameContent(d.in(d.before, path), path, after.Mode()) }
	if write, ok := Compare(path, before, after, d.history.Touched[path], same); ok &&
		!d.changedByOthers(path, before, after) {
		d.writes = append(d.writes, write)
	}
	if after == nil || !after.IsDir() {
		return
	}
	existed = before != nil && before.IsDir()
	names, _ := hostfs.ListNames(d.in(d.upper, path))
	if !existed || d.replaced(path) {
		// The upper does not list what a new, remade or moved folder holds or has lost.
		present, _ := hostfs.ListNames(path)
		names = append(names, present...)
		if existed {
			former, _ := hostfs.ListNames(d.in(d.before, path))
			names = append(names, former...)
		}
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		d.visit(filepath.Join(path, name), existed)
	}
}

// replaced reports whether a folder, or one above it, is not the one that was there.
func (d *layerDiff) replaced(path string) bool {
	prefix := "trusted.overlay."
	if d.space.level == spec.User {
		prefix = "user.overlay."
	}
	for ; path != d.root; path = filepath.Dir(path) {
		for _, mark := range []string{"opaque", "redirect"} {
			if _, err := unix.Lgetxattr(d.in(d.upper, path), prefix+mark, nil); err == nil {
				return true
			}
		}
	}
	return false
}

// changedByOthers reports whether a file was only opened for writing, and so
// copied up, after which another process changed the host's.
func (d *layerDiff) changedByOthers(path string, before, after fs.FileInfo) bool {
	t := d.history.Touched[path]
	if t == nil || t.Before == nil || after == nil || !after.Mode().IsRegular() || t.Metadata || t.Replaced ||
		t.Rewrote {
		return false
	}
	hostChanged := before == nil || hostfs.ChangeTime(before) > d.history.Started.Add(-time.Second/50).UnixNano()
	return hostChanged && (before == nil || !before.ModTime().Equal(after.ModTime())) &&
		after.ModTime().Equal(t.Before.ModTime())
}

// asStoodIn describes a layer's root as the command first saw it: owned by this user, with this user's rights.
func (d *layerDiff) asStoodIn(host fs.FileInfo) fs.FileInfo {
	root := d.space.layout.layerOver(d.root).Root
	mode := fs.ModeDir | fs.FileMode(root.Mode&0o777) | host.Mode()&(fs.ModeSticky|fs.ModeSetgid)
	ours, err := os.Lstat(d.in(d.upper, d.root))
	if err != nil {
		return host
	}
	return withMode{ours, mode}
}

type withMode struct {
	fs.FileInfo
	mode fs.FileMode
}

func (w withMode) Mode() fs.FileMode { return w.mode }
