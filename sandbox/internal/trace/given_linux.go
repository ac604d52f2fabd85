package trace

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file shows what a given file's copy cannot hold: a refusal that binds root, an owner, and later contents.

// givenTraits indexes those by path, since a recording may give thousands of files.
type givenTraits struct {
	paths, denied map[string]bool
	above         map[string]bool // the folders on the way to a given path
	owners        map[string]int
}

func traitsOf(given []model.Given) givenTraits {
	traits := givenTraits{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}}
	for _, g := range given {
		for dir := filepath.Dir(g.Path); !traits.above[dir]; dir = filepath.Dir(dir) {
			traits.above[dir] = true
		}
		if traits.paths[g.Path] = true; g.Denied {
			traits.denied[g.Path], traits.denied[hostfs.ResolveParent(g.Path)] = true, true
		}
		if g.Owner != nil {
			traits.owners[g.Path] = *g.Owner
		}
	}
	return traits
}

// holds reports whether a path is given, or is in a given folder.
func (g givenTraits) holds(path string) bool {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if g.paths[path] {
			return true
		}
	}
	return false
}

// givenName returns the name under which the spec gives a path in /proc, or something beneath it. The kernel has
// several for each file of a process: /proc/net/dev is also /proc/self/net/dev and /proc/PID/net/dev. It returns "" if
// the spec gives none of them.
func (t *tracer) givenName(path string, follow bool) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	if !inProc || !t.given.above["/proc"] {
		return ""
	}
	first, tail, _ := strings.Cut(rest, "/")
	pid, _ := strconv.Atoi(first)
	switch {
	case first == "net" || first == "mounts":
		if tail == "" && !follow {
			return "" // It is the link itself that is meant.
		}
		tail = rest
	case first == "self" || first == "thread-self" || t.seen.ours[pid]:
		tail = withoutTask(tail)
	default:
		return ""
	}
	var names []string
	top, _, _ := strings.Cut(tail, "/")
	if top == "net" || top == "mounts" {
		names = append(names, "/proc/"+tail)
	}
	if tail != "" {
		names = append(names, "/proc/self/"+tail)
	}
	for _, name := range names {
		if t.given.holds(name) || t.given.above[name] {
			return name
		}
	}
	return ""
}

// denyGiven lets a command see that a denied path is there, as it could on the host.
func (t *tracer) denyGiven(c *call, to target) {
	if len(t.given.denied) == 0 || to.asked == "" {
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
		if reads && t.given.denied[path] {
			c.settle(unix.EACCES)
			return
		}
	}
}

func (t *tracer) showOwner(c *call, to target) {
	owner, stated := t.given.owners[filepath.Clean(to.path)]
	if !stated || c.action != actLook || c.status == 0 {
		return
	}
	field := c.args[c.status] + uint64(unsafe.Offsetof(unix.Stat_t{}.Uid))
	if c.number() == unix.SYS_STATX {
		field = c.args[c.status] + uint64(unsafe.Offsetof(unix.Statx_t{}.Uid))
	}
	c.later(func(c *call) {
		if c.errno() == 0 {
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
func (t *tracer) laterContent(path string) string {
	if t.spec.Sequence.Mishap != 0 && t.seen.run == 0 {
		if i := slices.IndexFunc(t.spec.Given,
			func(g model.Given) bool { return len(g.First) > 0 && g.Path == path }); i >= 0 {
			return LaterContent(t.at.Scratch, i, FirstContent)
		}
	}
	i := slices.IndexFunc(t.spec.Given, func(g model.Given) bool { return len(g.Then) > 0 && g.Path == path })
	if i < 0 {
		return ""
	}
	r := t.reopened[path]
	if r == nil {
		r = &reopening{}
		t.reopened[path] = r
	} else if time.Since(r.last) >= replayedPause {
		r.shown = min(r.shown+1, len(t.spec.Given[i].Then))
	}
	if r.last = time.Now(); r.shown == 0 {
		return ""
	}
	return LaterContent(t.at.Scratch, i, r.shown-1)
}
