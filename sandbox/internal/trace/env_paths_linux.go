package trace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// logical is the path by which the command knows a file.
func (e *environment) logical(path string) string {
	if rest, listed := hostfs.Relative(path, e.processList()); listed {
		return filepath.Join("/proc", rest)
	}
	return e.space.Outside(path)
}

// processList is the folder that is listed in place of /proc.
func (e *environment) processList() string { return e.at.Scratch + "/proc" }

// unnamed reports whether a path stands for an open file that has no name.
func (e *environment) unnamed(path string) bool { return isUnnamed(e.at.Proc, path) }

// counts reports whether a write to the path should be reported.
func (e *environment) counts(path string) bool {
	return !hostfs.Within(path, e.at.Scratch) && !e.unnamed(path) && !e.seen.isCache(path) &&
		!hostfs.Within(path, "/dev/pts") &&
		path != os.DevNull
}

// hostMount returns the mount that production would have at a path. It takes TMPDIR to be in /tmp, and a file with no
// name, as from O_TMPFILE, to be in the folder in which it was made.
func (e *environment) hostMount(path string) string {
	if e.unnamed(path) {
		target := make([]byte, unix.PathMax)
		size, _ := unix.Readlink(strings.TrimSuffix(path, "/unnamed"), target)
		// The kernel names such a file # and its inode.
		if made := string(target[:max(size, 0)]); strings.HasPrefix(filepath.Base(made), "#") {
			path = filepath.Dir(made)
		}
	}
	if hostfs.Within(path, e.at.Scratch) {
		path = "/tmp"
	}
	return e.layout.MountOf(e.space.Outside(path))
}

// targetsOf returns the paths of a call, and sets its Asked. A path that is empty or cannot be read has an empty
// target. There are none if the call has no path, or if the folder from which one starts cannot be found.
func (e *environment) targetsOf(c *call) (targets []target) {
	if c.file.path == 0 || c.args[c.file.path] == 0 {
		return nil
	}
	for _, o := range []operand{c.file, c.to} {
		if o.path == 0 {
			continue
		}
		asked, ok := c.text(c.args[o.path])
		if o == c.file {
			c.asked = asked
		}
		if !ok || asked == "" {
			targets = append(targets, target{})
			continue
		}
		named, ok := c.named(o)
		if !ok {
			return nil
		}
		// A slash at the end has a link followed, except where the call is about the name itself.
		isName := o == c.to || slices.Contains([]action{actRemove, actRename, actMakeFolder, actMakeNode}, c.action)
		follow := o == c.file && c.followsLast()
		if strings.HasSuffix(asked, "/") {
			follow = !isName && !(c.isOpen() && c.openFlags()&unix.O_CREAT != 0)
		}
		path := e.logical(named)
		targets = append(targets, target{operand: o, asked: asked, named: named, path: path, shown: path, follow: follow})
	}
	return targets
}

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
		traits.paths[g.Path] = true
		if g.Denied {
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

func (e *environment) isGiven(path string) bool {
	return path == "/proc" && e.spec.HideProcesses || slices.ContainsFunc(e.spec.Given, func(g model.Given) bool {
		return hostfs.Within(path, g.Path) || hostfs.Within(hostfs.ResolveParent(path), hostfs.ResolveParent(g.Path))
	})
}
