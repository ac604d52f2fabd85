package trace

import (
	"encoding/binary"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file makes the listing of a folder that the command has changed agree with what it finds at each name.

// showListing is given every call, and acts on those that list a folder.
func (t *tracer) showListing(c *call) {
	if c.action != actList || t.shadow == nil && t.level != model.User {
		return
	}
	folder, ok := t.named(c, c.file)
	buffer := c.args[2]
	switch {
	case !ok:
	case hostfs.Within(folder, t.at.Mirror), t.shadow == nil && t.hasOtherInodes(folder):
		c.later(func(c *call) { t.describeEntries(c, t.logical(folder), buffer) })
	case t.shadow != nil && t.shadow.Merged(folder) && !rootfs.KernelPath(folder):
		t.listStandIn(c, folder)
	}
}

// hasOtherInodes reports whether a folder at the level User may hold a layer, or a folder that has been
// changed. Without privileges, such a folder is listed with one inode number, and has another in stat.
func (t *tracer) hasOtherInodes(folder string) bool {
	for _, layer := range t.layout.Layers {
		if filepath.Dir(layer.Root.Path) == folder && !slices.Contains(t.layout.Mounts, layer.Root.Path) {
			return true
		}
	}
	return t.space.Isolated(folder) && !rootfs.KernelPath(folder) && (t.given.above[folder] || t.hasChangeIn(folder))
}

// hasChangeIn reports whether the command has changed anything beneath a folder.
func (t *tracer) hasChangeIn(folder string) bool {
	for path := range t.seen.history.Touched {
		if hostfs.Within(t.space.Outside(path), folder) {
			return true
		}
	}
	return false
}

// listStandIn handles a folder that was opened before the command changed it. The descriptor is open to the host's,
// which shows none of that.
func (t *tracer) listStandIn(c *call, folder string) {
	file := readOpenFile(t.descriptor(c))
	if file.position != 0 {
		return // A listing that has begun need not show a later change.
	}
	var err error
	unconfined(func() { _, err = t.shadow.Fill(folder) })
	if err != nil || file.flags&holdsFlock != 0 || unix.Access(t.at.Mirror+folder, unix.R_OK) != nil {
		t.doubt("a listing through a descriptor from before a change", folder)
		return
	}
	t.replaceDescriptor(c, c.args[1], t.at.Mirror+folder, file.flags, func() {
		t.hinder(model.ObstacleOtherAnswer, "a listing", folder)
	})
}

// describeEntries gives each entry in an answer of getdents64 the inode number and the type that stat reports, in
// place of those of a copy, a placeholder or a layer.
func (t *tracer) describeEntries(c *call, folder string, buffer uint64) {
	const sizeOffset, typeOffset, nameOffset = 16, 18, 19 // in struct linux_dirent64, which starts with the inode
	const typeShift = 12                                  // from the type in a mode to that in an entry
	if c.result() <= 0 {
		return
	}
	answer := c.memory(buffer, int(c.result()))
	for rest := answer; len(rest) > nameOffset; {
		size := min(max(int(binary.NativeEndian.Uint16(rest[sizeOffset:])), nameOffset+1), len(rest))
		entry := rest[:size]
		rest = rest[size:]
		path := filepath.Join(folder, unix.ByteSliceToString(entry[nameOffset:]))
		var stat unix.Stat_t
		if t.shadow != nil {
			path = t.shadow.Find(path)
		} else if entry[typeOffset] != unix.DT_DIR {
			continue
		}
		if t.layout.HasRemote && slices.Contains(t.layout.Mounts, path) || unix.Lstat(path, &stat) != nil {
			continue
		}
		id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
		if t.shadow != nil {
			id = t.shadow.Original(id)
		}
		binary.NativeEndian.PutUint64(entry, id.Inode)
		entry[typeOffset] = byte(stat.Mode & unix.S_IFMT >> typeShift)
	}
	c.store(buffer, answer)
}
