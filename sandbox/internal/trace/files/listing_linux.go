package files

import (
	"encoding/binary"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/locks"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file makes the listing of a folder that the command has changed agree with what it finds at each name.

// Listings corrects the answers of getdents64.
type Listings struct{ *env.Env }

// NewListings returns the one for a run.
func NewListings(e *env.Env) *Listings { return &Listings{e} }

// ShowListing is given every call, and acts on those that list a folder.
func (h *Listings) ShowListing(c *tracee.Call) {
	if c.Action != syscalls.List || h.Shadow == nil && h.Level != spec.User {
		return
	}
	folder, ok := c.Named(c.File)
	buffer := c.Args[2]
	switch {
	case !ok:
	case hostfs.Within(folder, h.At.Mirror), h.Shadow == nil && h.hasOtherInodes(folder):
		c.Later(func(c *tracee.Call) { h.describeEntries(c, h.Logical(folder), buffer) })
	case h.Shadow != nil && h.Shadow.Merged(folder) && !rootfs.KernelPath(folder):
		h.listStandIn(c, folder)
	}
}

// hasOtherInodes reports whether a folder at the level User may hold a layer, or a folder that has been
// changed. Without privileges, such a folder is listed with one inode number, and has another in stat.
func (h *Listings) hasOtherInodes(folder string) bool {
	for _, layer := range h.Layout.Layers {
		if filepath.Dir(layer.Root.Path) == folder && !slices.Contains(h.Layout.Mounts, layer.Root.Path) {
			return true
		}
	}
	return h.Space.Isolated(folder) && !rootfs.KernelPath(folder) &&
		(h.Given.Above[folder] || hasChangeIn(h.Env, folder))
}

// hasChangeIn reports whether the command has changed anything beneath a folder.
func hasChangeIn(e *env.Env, folder string) bool {
	for path := range e.Seen.History.Touched {
		if hostfs.Within(e.Space.Outside(path), folder) {
			return true
		}
	}
	return false
}

// listStandIn handles a folder that was opened before the command changed it. The descriptor is open to the host's,
// which shows none of that.
func (h *Listings) listStandIn(c *tracee.Call, folder string) {
	file := tracee.ReadOpenFile(c.Descriptor())
	if file.Position != 0 {
		return // A listing that has begun need not show a later change.
	}
	var err error
	env.Unconfined(func() { _, err = h.Shadow.Fill(folder) })
	if err != nil || file.Flags&locks.HoldsFlock != 0 || unix.Access(h.At.Mirror+folder, unix.R_OK) != nil {
		h.NoteDoubt("a listing through a descriptor from before a change", folder)
		return
	}
	h.ReplaceDescriptor(c, c.Args[1], h.At.Mirror+folder, file.Flags, func() {
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a listing", folder)
	})
}

// describeEntries gives each entry in an answer of getdents64 the inode number and the type that stat reports, in
// place of those of a copy, a placeholder or a layer.
func (h *Listings) describeEntries(c *tracee.Call, folder string, buffer uint64) {
	const sizeOffset, typeOffset, nameOffset = 16, 18, 19 // in struct linux_dirent64, which starts with the inode
	const typeShift = 12                                  // from the type in a mode to that in an entry
	if c.Result() <= 0 {
		return
	}
	answer := c.Memory(buffer, int(c.Result()))
	for rest := answer; len(rest) > nameOffset; {
		size := min(max(int(binary.NativeEndian.Uint16(rest[sizeOffset:])), nameOffset+1), len(rest))
		entry := rest[:size]
		rest = rest[size:]
		path := filepath.Join(folder, unix.ByteSliceToString(entry[nameOffset:]))
		var stat unix.Stat_t
		if h.Shadow != nil {
			path = h.Shadow.Find(path)
		} else if entry[typeOffset] != unix.DT_DIR {
			continue
		}
		if h.Layout.HasRemote && slices.Contains(h.Layout.Mounts, path) || unix.Lstat(path, &stat) != nil {
			continue
		}
		id := rootfs.Identity{Device: uint64(stat.Dev), Inode: stat.Ino}
		if h.Shadow != nil {
			id = h.Shadow.Original(id)
		}
		binary.NativeEndian.PutUint64(entry, id.Inode)
		entry[typeOffset] = byte(stat.Mode & unix.S_IFMT >> typeShift)
	}
	c.Store(buffer, answer)
}
