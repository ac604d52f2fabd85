package inputs

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file keeps each path as it was before the command changed it, and follows a file from one name to the next, so
// that a later read is put down to the path that the host has.

// change is one path that a call is about to change.
type change struct {
	place  string // with its links resolved
	origin string // see Capture.Origins
	use    tracee.Use
	folder bool
	found  []spec.Input // what to keep if the call goes through, or fails because of what is there
	copied bool         // the content from before the change is known
}

// telling lists the results of a change that depend only on which files there are.
var telling = []syscall.Errno{0, unix.EEXIST, unix.ENOENT, unix.ENOTEMPTY, unix.EISDIR}

// NoteChange is given each call with a path, before anything is copied for it.
func (h *Finder) NoteChange(c *tracee.Call, targets []tracee.Target) {
	first, second := c.Uses()
	if !h.Spec.Record || first <= tracee.Lists || c.IsOpen() && c.OpenFlags()&unix.O_TMPFILE == unix.O_TMPFILE {
		return
	}
	var changes []change
	for i, to := range targets {
		if to.Asked == "" || rootfs.KernelPath(filepath.Clean(to.Path)) {
			changes = append(changes, change{})
			continue
		}
		env.Unconfined(func() { changes = append(changes, h.examine(c, to, []tracee.Use{first, second}[i])) })
	}
	c.Later(func(c *tracee.Call) {
		if !slices.Contains(telling, c.Errno()) {
			return
		}
		for _, ch := range changes {
			for _, input := range ch.found {
				input.WrittenIn = input.WrittenIn && c.Errno() == 0
				h.Keep(input.Path, input)
			}
		}
		if c.Errno() == 0 {
			h.moveOrigins(changes)
		}
	})
}

func (h *Finder) examine(c *tracee.Call, to tracee.Target, use tracee.Use) change {
	place, links := h.resolve(c, to.Path, to.Follow)
	ch := change{place: place, origin: h.originOf(place), use: use}
	file := h.FileAt(place)
	info, err := os.Lstat(file)
	ch.folder = err == nil && info.IsDir()
	if !h.IsOwnLogic(c) || !h.isData(place) || h.Seen.IsCache(place) {
		return ch
	}
	for _, link := range links {
		if h.originOf(link.Path) == link.Path && h.isData(link.Path) && !rootfs.KernelPath(link.Path) {
			ch.found = append(ch.found, link)
		}
	}
	if err != nil || use != tracee.Writes && use != tracee.Replaces && use != tracee.Marks {
		ch.found = append(ch.found, h.folderOf(place)...)
	}
	if ch.origin == "" || !h.mayBeInput(c, filepath.Clean(to.Path)) {
		return ch
	}
	var input spec.Input
	known := h.Seen.Captured().InputsByPath[ch.origin]
	switch {
	case errors.Is(err, fs.ErrNotExist) && !h.hasChanceName(c, place):
	case err != nil:
		return ch
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := os.Readlink(file)
		input = spec.Input{Kind: spec.InputLink, Data: []byte(h.Logical(target))}
	case use != tracee.Writes || !info.Mode().IsRegular():
		input = h.describe(file, info)
	default:
		input, ch.copied = h.describe(file, info), true
		if known != nil && known.Kind == spec.InputRead {
			input.Kind = spec.InputRead
		} else {
			h.readInto(&input, file)
		}
		input.Unread = !c.IsOpen() || c.OpenFlags()&unix.O_ACCMODE == unix.O_WRONLY
	}
	input.Path = ch.origin
	input.Incidental = use == tracee.TakesName || use == tracee.Replaces && c.OpenFlags()&unix.O_CREAT != 0
	ch.found = append(ch.found, input)
	return ch
}

// folderOf returns the input for the folder in which a name is made or removed, unless the command has made that.
func (h *Finder) folderOf(place string) []spec.Input {
	dir := filepath.Dir(place)
	origin, file := h.originOf(dir), h.FileAt(dir)
	info, err := os.Stat(file)
	if origin == "" || err != nil || !info.IsDir() {
		return nil
	}
	input := h.describe(file, info)
	input.Path, input.WrittenIn, input.Incidental = origin, true, true
	return []spec.Input{input}
}

// hasChanceName reports whether a call makes a file whose name will be another in the next run: as mkstemp and mkdtemp
// do, or with the id of a process in it.
func (h *Finder) hasChanceName(c *tracee.Call, place string) bool {
	if c.Action == syscalls.Open && c.OpenFlags()&unix.O_EXCL != 0 && uint32(c.Args[c.Flags+1]) == 0o600 ||
		c.Action == syscalls.MakeFolder && uint32(c.Args[c.File.Path+1]) == 0o700 {
		return true
	}
	for digits := range strings.FieldsFuncSeq(filepath.Base(place), func(r rune) bool { return r < '0' || r > '9' }) {
		if pid, _ := strconv.Atoi(digits); h.Seen.Ours[pid] {
			return true
		}
	}
	return false
}

// moveOrigins is called when a change has been made.
func (h *Finder) moveOrigins(changes []change) {
	c := h.Seen.Captured()
	if len(c.Origins) >= rootfs.MaxWrites {
		c.TooManyPaths = true
		return
	}
	next := map[string]string{}
	for i, ch := range changes {
		other := changes[len(changes)-1-i]
		takesOther := len(changes) == 2 && (i == 1 || other.use == tracee.Moves)
		switch {
		case ch.place == "", ch.use == tracee.Marks, ch.copied:
		case takesOther:
			next[ch.place] = other.origin
			if !other.folder {
				continue
			}
			for path, origin := range c.Origins {
				if rest, inside := hostfs.Relative(path, other.place); inside && rest != "" {
					next[filepath.Join(ch.place, rest)] = origin
				}
			}
		default:
			next[ch.place] = ""
		}
	}
	maps.Copy(c.Origins, next)
}

// originOf returns the path that had, at the start, what a resolved path has now. It is "" for the command's own doing.
func (h *Finder) originOf(place string) string {
	origins := h.Seen.Captured().Origins
	for above := place; len(origins) > 0 && len(above) > 1; above = filepath.Dir(above) {
		if origin, changed := origins[above]; changed && origin == "" {
			return ""
		} else if changed {
			return origin + place[len(above):]
		}
	}
	return place
}

// firstPath returns the path to which a look or a read is put down, and whether there is any. That is the path as the
// command spelled it, unless the command has changed something on the way.
func (h *Finder) firstPath(c *tracee.Call, path string, follow bool) (string, bool) {
	if len(h.Seen.Captured().Origins) == 0 || rootfs.KernelPath(path) {
		return path, true
	}
	place, links := h.resolve(c, path, follow)
	origin := h.originOf(place)
	if origin == place && !slices.ContainsFunc(links, func(l spec.Input) bool { return h.originOf(l.Path) != l.Path }) {
		return path, true
	}
	return origin, origin != "" && h.isData(origin)
}

// resolve follows links as the command would, and also returns those that it met.
func (h *Finder) resolve(c *tracee.Call, path string, follow bool) (place string, links []spec.Input) {
	read := c.LinkReader()
	place = hostfs.ResolveWith(path, follow, func(link string) (string, bool) {
		target, isLink := read(h.FileAt(link))
		if isLink {
			target = h.Logical(target)
			links = append(links, spec.Input{Path: link, Kind: spec.InputLink, Data: []byte(target)})
		}
		return target, isLink
	})
	return place, links
}
