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

// listingHandler corrects the answers of getdents64.
type listingHandler struct{ *environment }

// newListingHandler returns the one for a run.
func newListingHandler(e *environment) *listingHandler { return &listingHandler{e} }

// showListing is given every call, and acts on those that list a folder.
func (h *listingHandler) showListing(c *call) {
	if c.action != actList || h.shadow == nil && h.level != model.User {
		return
	}
	folder, ok := c.named(c.file)
	buffer := c.args[2]
	switch {
	case !ok:
	case hostfs.Within(folder, h.at.Mirror), h.shadow == nil && h.hasOtherInodes(folder):
		c.later(func(c *call) { h.describeEntries(c, h.logical(folder), buffer) })
	case h.shadow != nil && h.shadow.Merged(folder) && !rootfs.KernelPath(folder):
		h.listStandIn(c, folder)
	}
}

// hasOtherInodes reports whether a folder at the level User may hold a layer, or a folder that has been
// changed. Without privileges, such a folder is listed with one inode number, and has another in stat.
func (h *listingHandler) hasOtherInodes(folder string) bool {
	for _, layer := range h.layout.Layers {
		if filepath.Dir(layer.Root.Path) == folder && !slices.Contains(h.layout.Mounts, layer.Root.Path) {
			return true
		}
	}
	return h.space.Isolated(folder) && !rootfs.KernelPath(folder) && (h.given.above[folder] || hasChangeIn(h.environment, folder))
}

// hasChangeIn reports whether the command has changed anything beneath a folder.
func hasChangeIn(e *environment, folder string) bool {
	for path := range e.seen.history.Touched {
		if hostfs.Within(e.space.Outside(path), folder) {
			return true
		}
	}
	return false
}

// listStandIn handles a folder that was opened before the command changed it. The descriptor is open to the host's,
// which shows none of that.
func (h *listingHandler) listStandIn(c *call, folder string) {
	file := readOpenFile(c.descriptor())
	if file.position != 0 {
		return // A listing that has begun need not show a later change.
	}
	var err error
	unconfined(func() { _, err = h.shadow.Fill(folder) })
	if err != nil || file.flags&holdsFlock != 0 || unix.Access(h.at.Mirror+folder, unix.R_OK) != nil {
		h.doubt("a listing through a descriptor from before a change", folder)
		return
	}
	h.replaceDescriptor(c, c.args[1], h.at.Mirror+folder, file.flags, func() {
		h.hinder(model.ObstacleOtherAnswer, "a listing", folder)
	})
}

// describeEntries gives each entry in an answer of getdents64 the inode number and the type that stat reports, in
// place of those of a copy, a placeholder or a layer.
func (h *listingHandler) describeEntries(c *call, folder string, buffer uint64) {
	const sizeOffset, typeOffset, nameOffset = 16, 18, 19 // in struct linux_dirent64, which starts with the inode
	const typeShift = 12                                  // from the type in a mode to that in an entry
	if c.Result() <= 0 {
		return
	}
	answer := c.memory(buffer, int(c.Result()))
	for rest := answer; len(rest) > nameOffset; {
		size := min(max(int(binary.NativeEndian.Uint16(rest[sizeOffset:])), nameOffset+1), len(rest))
		entry := rest[:size]
		rest = rest[size:]
		path := filepath.Join(folder, unix.ByteSliceToString(entry[nameOffset:]))
		var stat unix.Stat_t
		if h.shadow != nil {
			path = h.shadow.Find(path)
		} else if entry[typeOffset] != unix.DT_DIR {
			continue
		}
		if h.layout.HasRemote && slices.Contains(h.layout.Mounts, path) || unix.Lstat(path, &stat) != nil {
			continue
		}
		id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
		if h.shadow != nil {
			id = h.shadow.Original(id)
		}
		binary.NativeEndian.PutUint64(entry, id.Inode)
		entry[typeOffset] = byte(stat.Mode & unix.S_IFMT >> typeShift)
	}
	c.store(buffer, answer)
}
