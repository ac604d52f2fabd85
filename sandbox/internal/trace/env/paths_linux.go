package env

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// Logical is the path by which the command knows a file.
func (e *Env) Logical(path string) string {
	if rest, listed := hostfs.Relative(path, e.ProcessList()); listed {
		return filepath.Join("/proc", rest)
	}
	return e.Space.Outside(path)
}

// FileAt returns the file that is now at a resolved path.
func (e *Env) FileAt(path string) string {
	if e.Shadow != nil {
		return e.Shadow.Find(path)
	}
	return path
}

// ProcessList is the folder that is listed in place of /proc.
func (e *Env) ProcessList() string { return e.At.Scratch + "/proc" }

// IsUnnamed reports whether a path stands for an open file that has no name.
func (e *Env) IsUnnamed(path string) bool { return tracee.IsUnnamed(e.At.Proc, path) }

// ReportsWrite reports whether a write to the path should be reported.
func (e *Env) ReportsWrite(path string) bool {
	return !hostfs.Within(path, e.At.Scratch) && !e.IsUnnamed(path) && !e.Seen.IsCache(path) &&
		!hostfs.Within(path, "/dev/pts") &&
		path != os.DevNull
}

// HostMount returns the mount that production would have at a path. It takes TMPDIR to be in /tmp, and a file with no
// name, as from O_TMPFILE, to be in the folder in which it was made.
func (e *Env) HostMount(path string) string {
	if e.IsUnnamed(path) {
		target := make([]byte, unix.PathMax)
		size, _ := unix.Readlink(strings.TrimSuffix(path, "/unnamed"), target)
		// The kernel names such a file # and its inode.
		if made := string(target[:max(size, 0)]); strings.HasPrefix(filepath.Base(made), "#") {
			path = filepath.Dir(made)
		}
	}
	if hostfs.Within(path, e.At.Scratch) {
		path = "/tmp"
	}
	return e.Layout.MountOf(e.Space.Outside(path))
}

// TargetsOf returns the paths of a call, and sets its Asked. A path that is empty or cannot be read has an empty
// target. There are none if the call has no path, or if the folder from which one starts cannot be found.
func (e *Env) TargetsOf(c *tracee.Call) (targets []tracee.Target) {
	if c.File.Path == 0 || c.Args[c.File.Path] == 0 {
		return nil
	}
	for _, o := range []syscalls.Operand{c.File, c.To} {
		if o.Path == 0 {
			continue
		}
		asked, ok := c.Text(c.Args[o.Path])
		if o == c.File {
			c.Asked = asked
		}
		if !ok || asked == "" {
			targets = append(targets, tracee.Target{})
			continue
		}
		named, ok := c.Named(o)
		if !ok {
			return nil
		}
		// A slash at the end has a link followed, except where the call is about the name itself.
		onNames := []syscalls.Action{syscalls.Remove, syscalls.Rename, syscalls.MakeFolder, syscalls.MakeNode}
		isName := o == c.To || slices.Contains(onNames, c.Action)
		follow := o == c.File && c.FollowsLast()
		if strings.HasSuffix(asked, "/") {
			follow = !isName && !(c.IsOpen() && c.OpenFlags()&unix.O_CREAT != 0)
		}
		path := e.Logical(named)
		targets = append(targets, tracee.Target{Operand: o, Asked: asked, Named: named, Path: path, Shown: path,
			Follow: follow})
	}
	return targets
}
