package supply

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file shows what a given file's copy cannot hold: a refusal that binds root, what stat says, and later contents.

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

// ShowStat has stat report what the spec states of a given file, by whatever name or descriptor it is asked about.
func (h *Supplier) ShowStat(c *tracee.Call) {
	if len(h.Given.Described) == 0 || c.Status == 0 {
		return
	}
	file, ok := c.Named(c.File)
	if !ok {
		return
	}
	path := h.Logical(filepath.Clean(file))
	if c.Asked != "" && (h.Given.Described[filepath.Base(path)] || c.Follows() && isLink(file)) {
		file = c.Resolve(file, c.Follows())
		path = h.Logical(file)
	}
	var owner spec.Stated
	var stat spec.Stat
	// All in the folder of a process belongs to that process's account.
	if process := h.Given.ByPath[env.ProcessFolder(path)]; process != nil {
		owner, stat.Group = process.Owner, process.Stat.Group
	}
	if g := h.Given.ByPath[path]; g != nil && (g.Link == "" || env.ProcessFolder(path) == "") {
		owner, stat = cmp.Or(g.Owner, owner), g.Stat
	}
	if touch := h.Seen.Touched(file); touch != nil {
		if touch.Replaced || touch.Moved {
			return
		} else if touch.Opened || touch.Rewrote {
			stat.Size, stat.Blocks = spec.Stated{}, spec.Stated{}
		}
	}
	stat.Group = cmp.Or(stat.Group, owner)
	if stat != (spec.Stat{}) {
		env.CorrectStat(c, owner, stat, false)
	}
}

func isLink(file string) bool {
	_, err := unix.Readlink(file, make([]byte, 1))
	return err == nil
}

// reopening is how far a given file has got in its later contents.
type reopening struct {
	shown int // how many of them
	last  time.Time
}

// laterContent returns the file to open in place of a given one that has other contents, or "".
func (h *Supplier) laterContent(path string) string {
	i, changes := h.changing[path]
	if !changes {
		return ""
	}
	if h.Spec.Sequence.Injected != 0 && h.Seen.Run == 0 && len(h.Spec.Given[i].First) > 0 {
		return LaterContent(h.At.Scratch, i, FirstContent)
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
