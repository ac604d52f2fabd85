package supply

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file shows what a given file's copy cannot hold: a refusal that binds root, an owner, and later contents.

// DenyGiven lets a command see that a denied path is there, as it could on the host.
func (h *Supplier) DenyGiven(c *tracee.Call, to tracee.Target) {
	if len(h.Given.Denied) == 0 || to.Asked == "" {
		return
	}
	path := filepath.Clean(to.Path)
	reads := c.IsOpen() && c.OpenFlags()&unix.O_PATH == 0 ||
		c.Action == syscalls.ReadLink && hostfs.Within(path, "/proc") ||
		c.Action == syscalls.Look && c.Args[c.Rights]&(unix.R_OK|unix.W_OK) != 0 || c.Action == syscalls.ChangeFolder
	// A link of a process's cannot be followed by one who may not read it.
	if isLink, _ := filepath.Match("/proc/*/exe", path); isLink || strings.HasPrefix(path, "/proc/") &&
		strings.Contains(path, "/fd/") {
		reads = reads || to.Follow
	}
	for ; path != "/"; path, reads = filepath.Dir(path), true {
		if reads && h.Given.Denied[path] {
			c.Settle(unix.EACCES)
			return
		}
	}
}

// ShowOwner has stat report the owner that the spec states for a given file.
func (h *Supplier) ShowOwner(c *tracee.Call, to tracee.Target) {
	owner, stated := h.Given.Owners[filepath.Clean(to.Path)]
	if !stated || c.Action != syscalls.Look || c.Status == 0 {
		return
	}
	field := c.Args[c.Status] + uint64(unsafe.Offsetof(unix.Stat_t{}.Uid))
	if c.Number() == unix.SYS_STATX {
		field = c.Args[c.Status] + uint64(unsafe.Offsetof(unix.Statx_t{}.Uid))
	}
	c.Later(func(c *tracee.Call) {
		if c.Errno() == 0 {
			c.Store(field, binary.NativeEndian.AppendUint32(nil, uint32(owner)))
		}
	})
}

// reopening is how far a given file has got in its later contents.
type reopening struct {
	shown int // how many of them
	last  time.Time
}

// laterContent returns the file to open in place of a given one that has other contents, or "".
func (h *Supplier) laterContent(path string) string {
	if h.Spec.Sequence.Injected != 0 && h.Seen.Run == 0 {
		if i := slices.IndexFunc(h.Spec.Given,
			func(g spec.Given) bool { return len(g.First) > 0 && g.Path == path }); i >= 0 {
			return LaterContent(h.At.Scratch, i, FirstContent)
		}
	}
	i := slices.IndexFunc(h.Spec.Given, func(g spec.Given) bool { return len(g.Then) > 0 && g.Path == path })
	if i < 0 {
		return ""
	}
	r := h.reopened[path]
	if r == nil {
		r = &reopening{}
		h.reopened[path] = r
	} else if time.Since(r.last) >= inputs.ReplayedPause {
		r.shown = min(r.shown+1, len(h.Spec.Given[i].Then))
	}
	r.last = time.Now()
	if r.shown == 0 {
		return ""
	}
	return LaterContent(h.At.Scratch, i, r.shown-1)
}
