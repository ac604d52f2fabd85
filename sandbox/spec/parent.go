package spec

import (
	"slices"
	"strings"
)

// This file holds what a command inherits from a daemon that starts it.

// StreamKind is the kind of file behind a standard descriptor.
type StreamKind int

// The kinds of stream.
const (
	Pipe StreamKind = iota
	Socket
	DeletedFile // a regular file with no name; it is a pipe where the system has no memfd_create(2)
)

// Parent says how the process that starts a command differs from the sandbox's own. The zero value changes nothing.
type Parent struct {
	Stdout, Stderr StreamKind
	// OpenInput makes an empty Stdin a socket on which nothing arrives, and which does not end.
	OpenInput bool
	// Private streams belong to root, so the command cannot open them again by a name such as /dev/stderr.
	Private bool
	// Joined has Result.Stdout end with all of Result.Stderr, as if both had gone to one stream.
	Joined      bool
	IgnoresPipe bool // SIGPIPE is ignored
	// NoTMPDIR leaves out the sandbox's TMPDIR, at each level at which the command can write in /tmp.
	NoTMPDIR bool
}

// Protection makes folders read-only, as a service's mount namespace does. Only the levels that mount can do that.
type Protection struct {
	// Of the folders that hold a path, the innermost decides. The folder / leaves out /dev, /proc and /sys.
	ReadOnly, ReadWrite []string
}

// Denies returns the folder of ReadOnly that keeps a path from being written, or "".
func (p Protection) Denies(path string) string {
	innermost := func(dirs []string) (found string) {
		for _, dir := range dirs {
			if len(dir) > len(found) && (dir == "/" || strings.HasPrefix(path+"/", dir+"/")) {
				found = dir
			}
		}
		return found
	}
	closed := innermost(p.ReadOnly)
	if len(innermost(slices.Concat(p.ReadWrite, KernelFolders))) >= len(closed) {
		return ""
	}
	return closed
}

// KernelFolders stay writable when / is made read-only.
var KernelFolders = []string{"/dev", "/proc", "/sys"}
