package procfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file handles the links in /proc. Those of a process lead to an open file, even if that has no path.

const deletedMark = " (deleted)"

func isPath(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.HasSuffix(target, deletedMark) && !hostfs.Within(target, "/proc")
}

// followProcessLink reads a link of another process. The kernel must not follow it, since it leads to the host's own
// file, past every overlay.
func (h *View) followProcessLink(c *tracee.Call, to *tracee.Target, link, beyond string) {
	var target string
	var err error
	var info fs.FileInfo
	env.Unconfined(func() {
		target, err = os.Readlink(link)
		if err == nil && !isPath(target) && beyond == "" && to.Follow && c.Action == syscalls.Look {
			info, _ = os.Stat(link)
		}
	})
	found := spec.Input{Kind: spec.InputLink, Data: []byte(target)}
	if info != nil {
		found.Stat = inputs.StatOf(info)
	}
	h.inputs.CaptureProcessFile(c, link, found, err)
	switch {
	case err != nil:
		h.closedProcess(c, link, err)
	case beyond == "" && !to.Follow:
		c.AnswerText(c.File.Path+1, []byte(target))
	case isPath(target):
		to.Path, to.File = filepath.Join(target, beyond), ""
		to.Shown = to.Path
	case info != nil && !info.IsDir():
		to.Shown = ""
		answerStat(c, to, found.Stat)
	default:
		c.Settle(unix.EACCES)
		h.Seen.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleClosedProcess, Path: h.Logical(link),
			Doubt: !c.IsOpen()})
	}
}

// answerStat has a look succeed that has no file to go to.
func answerStat(c *tracee.Call, to *tracee.Target, stat spec.Stat) {
	to.File = os.DevNull
	env.CorrectStat(c, spec.Stated{}, stat, true)
}

// followGivenLink lets a look through a given link of a process succeed where this host lacks the target, as it does
// through the real one. The link's Stat describes the target.
func (h *View) followGivenLink(c *tracee.Call, to *tracee.Target, path string) {
	if c.Action != syscalls.Look || !to.Follow || env.ProcessFolder(path) == "" {
		return
	}
	target, err := os.Readlink(h.FileAt(path))
	if err != nil {
		return
	}
	if !strings.Contains(target, ":") && !filepath.IsAbs(target) {
		return // It is an ordinary link.
	}
	if isPath(target) && unix.Access(h.Space.Inside(target), unix.F_OK) == nil {
		to.Path = target
		return
	}
	stat := spec.Stat{Links: spec.State(1)}
	switch g := h.Given.ByPath[path]; {
	case g != nil && g.Stat != spec.Stat{}:
		stat = g.Stat
	case strings.HasSuffix(target, deletedMark):
		stat.Links = spec.State(0)
	case strings.HasPrefix(target, "socket:"):
		stat.Type = fs.ModeSocket
	case strings.HasPrefix(target, "pipe:"):
		stat.Type = fs.ModeNamedPipe
	}
	answerStat(c, to, stat)
}

// followOwnMapping follows a link in map_files of the command's own, which takes a capability that only the recorded run
// had.
func (h *View) followOwnMapping(c *tracee.Call, to *tracee.Target) {
	if c.Action != syscalls.Look || !to.Follow || h.Spec.Record {
		return
	}
	if target, err := os.Readlink(c.Resolve(to.Named, false)); err == nil && isPath(target) {
		to.Path = h.Logical(target)
	}
}

// hideMirrorLink is for a call that follows no link, where /proc is a folder of links into the real one. It must find
// the entry itself, or a program that walks /proc would not go into its folders.
func (h *View) hideMirrorLink(to *tracee.Target, path string) {
	if h.At.Proc == "/proc" || to.Follow || to.File != "" {
		return
	}
	if target, err := os.Readlink(path); err == nil && hostfs.Within(target, h.At.Proc) {
		to.File = target
	}
}
