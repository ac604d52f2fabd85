package trace

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file shows what a given file's copy cannot hold: a refusal that binds root, an owner, and later contents.

// denyGiven lets a command see that a denied path is there, as it could on the host.
func (h *supplier) denyGiven(c *call, to target) {
	if len(h.given.denied) == 0 || to.asked == "" {
		return
	}
	path := filepath.Clean(to.path)
	reads := c.isOpen() && c.openFlags()&unix.O_PATH == 0 || c.action == actReadLink && hostfs.Within(path, "/proc") ||
		c.action == actLook && c.args[c.rights]&(unix.R_OK|unix.W_OK) != 0 || c.action == actChangeFolder
	// A link of a process's cannot be followed by one who may not read it.
	if isLink, _ := filepath.Match("/proc/*/exe", path); isLink || strings.HasPrefix(path, "/proc/") &&
		strings.Contains(path, "/fd/") {
		reads = reads || to.follow
	}
	for ; path != "/"; path, reads = filepath.Dir(path), true {
		if reads && h.given.denied[path] {
			c.settle(unix.EACCES)
			return
		}
	}
}

func (h *supplier) showOwner(c *call, to target) {
	owner, stated := h.given.owners[filepath.Clean(to.path)]
	if !stated || c.action != actLook || c.status == 0 {
		return
	}
	field := c.args[c.status] + uint64(unsafe.Offsetof(unix.Stat_t{}.Uid))
	if c.Number() == unix.SYS_STATX {
		field = c.args[c.status] + uint64(unsafe.Offsetof(unix.Statx_t{}.Uid))
	}
	c.later(func(c *call) {
		if c.Errno() == 0 {
			c.store(field, binary.NativeEndian.AppendUint32(nil, uint32(owner)))
		}
	})
}

// reopening is how far a given file has got in its later contents.
type reopening struct {
	shown int // how many of them
	last  time.Time
}

// laterContent returns the file to open in place of a given one that has other contents, or "".
func (h *supplier) laterContent(path string) string {
	if h.spec.Sequence.Mishap != 0 && h.seen.run == 0 {
		if i := slices.IndexFunc(h.spec.Given,
			func(g model.Given) bool { return len(g.First) > 0 && g.Path == path }); i >= 0 {
			return LaterContent(h.at.Scratch, i, FirstContent)
		}
	}
	i := slices.IndexFunc(h.spec.Given, func(g model.Given) bool { return len(g.Then) > 0 && g.Path == path })
	if i < 0 {
		return ""
	}
	r := h.reopened[path]
	if r == nil {
		r = &reopening{}
		h.reopened[path] = r
	} else if time.Since(r.last) >= replayedPause {
		r.shown = min(r.shown+1, len(h.spec.Given[i].Then))
	}
	r.last = time.Now()
	if r.shown == 0 {
		return ""
	}
	return LaterContent(h.at.Scratch, i, r.shown-1)
}
