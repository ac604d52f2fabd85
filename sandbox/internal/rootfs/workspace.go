// Package rootfs builds the file tree that a command runs in, and finds what the command changed there.
//
// The parent process calls Plan, because inside a user namespace the helper could not see who owns a file. The
// helper then calls Build. The levels Full and User use overlays. Landlock uses a Shadow or, with no tracer, a copy,
// as None always does.
package rootfs

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// Workspace is the file tree that a command runs in.
type Workspace interface {
	Places() Places
	// Inside returns where the command finds a host path.
	Inside(path string) string
	// Outside is the reverse of Inside.
	Outside(path string) string
	// Isolated reports whether nothing done at an inside path can reach the host.
	Isolated(path string) bool
	// Used returns the number of bytes that the command has written.
	Used() int64
	// TrackProcess tells the workspace that a task has started or ended.
	TrackProcess(tid int, alive bool)
	// HostDisk describes the file system that the host has at a path. It is false if the kernel's own answer will do.
	HostDisk(inside string, disk *unix.Statfs_t) bool
	// HostIdentity returns a function that turns the identity of the file at a path into the host's, or nil if it is
	// the host's already.
	HostIdentity(inside string) func(Identity) Identity
	// HostLocks returns the locks that a recording holds on the host's files.
	HostLocks() *HostLocks
	// CatchUp makes a path show what the host has there now, while recording. The command must not have changed it.
	CatchUp(inside string)
	// HideHost takes away Places.HostProc and HostDev, which are safe only while a tracer guards them.
	HideHost() error
	// Changes compares the tree with what was there before. Every process must have ended.
	Changes(history History) []spec.Write
	// Release closes the descriptors that the workspace holds. It cannot be used afterwards.
	Release()
}

// Places are the sandbox's own folders, as the command sees them.
type Places struct {
	// HostRoot is where the host's own tree is, read-only, while recording at a level that mounts.
	HostRoot string
	Scratch  string // writable: it holds TMPDIR, the link of Spec.As, and the log of stub calls
	Tools    string // executable: it holds the stubs
	Mirror   string // the prefix of the copy, if there is one
	Proc     string // where the real /proc is
	// HostProc and HostDev are where the tracer finds the host's own /proc and /dev, if it is to show them.
	HostProc, HostDev string
	// Caveats are sentences for Result.Open.
	Caveats []string
}

// Identity is a file's device and inode numbers.
type Identity struct{ Device, Inode uint64 }

func identityOf(path string) (id Identity, ok bool) {
	var stat unix.Stat_t
	ok = unix.Lstat(path, &stat) == nil
	return Identity{uint64(stat.Dev), stat.Ino}, ok
}

// History is what the tracer saw done to files, which a comparison of before and after cannot always show.
type History struct {
	Started time.Time
	Touched map[string]*Touch // by inside path
}

// Touch is the history of one path.
type Touch struct {
	Before   fs.FileInfo // what was there at the first Touch, or nil
	Opened   bool        // it was opened for writing
	InPlace  bool        // its present content was written from the start, at this name
	Rewrote  bool        // that write destroyed content that was there
	Replaced bool        // it was replaced by a rename, or made again after a removal
	Moved    bool
	Metadata bool

	Reopened  fs.FileInfo // what was there when it was first opened so that its content could be written over
	Temporary bool        // it was made as mkstemp makes a file
	Carried   bool        // see spec.Write
	Run       int         // the last run that could have changed its content, from 0
}

// ForgetContent drops what is known of how the content was written, since another file now has the name, or none has.
func (t *Touch) ForgetContent() {
	t.InPlace, t.Rewrote, t.Temporary, t.Reopened = false, false, false, nil
}

// Build makes the workspace, in the helper's process. If the kernel refuses an overlay, Build records that in the
// layout. It gives up if the abandon channel is closed. A Shadow is made only if the command is to be traced.
func Build(level spec.Level, s spec.Spec, layout *Layout, traced bool, abandon <-chan struct{}) (Workspace, error) {
	if level == spec.Landlock && traced {
		return newShadow(s, layout)
	} else if level.UsesCopy() {
		return newCopy(level, s, layout, abandon)
	}
	return newRoot(level, s, layout)
}
