package files

import (
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// Routine finds the calls with which programs load their own parts. No check needs those, and they are most of what the
// tracer stops for, so they go on with no handler.
type Routine struct {
	*env.Env
	opened tracee.PerTask[routineFile]
}

// routineFile is the kind of file that a task has just opened, and so is about to call fstat on.
type routineFile int

const (
	otherFile   routineFile = iota
	libraryFile             // of the interpreter's, which may ask about it several times
	dataFile                // of the C library's, which asks once
)

// NewRoutine returns the one for a run.
func NewRoutine(e *env.Env) *Routine {
	return &Routine{Env: e, opened: tracee.NewPerTask[routineFile](e.Tasks)}
}

// Includes reports whether a call is one of those, and if so sets its Asked.
func (h *Routine) Includes(c *tracee.Call) bool {
	if h.Spec.Script == "" || h.Level.UsesCopy() || h.Spec.Record && !h.Tasks.IsBeneathSource(c.TID) {
		return false
	}
	opened, isStat := h.opened.Of(c.TID), c.Action == syscalls.Look && c.Status != 0
	last := *opened
	*opened = otherFile
	if !isStat && !c.ReadsFile() {
		return false
	}
	path, ok := "", true
	if c.File.Path != 0 {
		path, ok = c.Text(c.Args[c.File.Path])
	}
	// The script's own look at the library must give the host's device and inode numbers.
	mayBeLoading := !h.ScriptStarted || h.Spec.Watch.Brief
	switch {
	case !ok:
		return false
	case isStat && path == "":
		if last == libraryFile && mayBeLoading {
			*opened = libraryFile
		}
		return last == dataFile || *opened == libraryFile
	case strings.Contains(path, "..") || filepath.Base(path) == filepath.Base(h.Spec.Script) || h.Spec.Watch.Visits && !isStat:
		return false
	case !isStat && c.OpenFlags() == unix.O_RDONLY|unix.O_CLOEXEC && isLibcData(path) && !h.Given.Holds(path):
		if hasLibcData(path) {
			*opened = dataFile
		}
	case !mayBeLoading || !hostfs.WithinAny(path, h.Spec.Watch.Except) || h.Given.Holds(filepath.Clean(path)):
		return false
	case strings.Contains(path, ".so") && !h.Spec.Watch.Brief:
		// The loader remembers each shared library by its device and inode, so those must be what it is told later.
		return false
	case !isStat && !h.Spec.Watch.Brief:
		*opened = libraryFile
	}
	c.Asked = path
	return true
}

// isLibcData reports whether glibc opens a path as a program starts. For a locale such as C.UTF-8, that is two dozen calls.
func isLibcData(path string) bool {
	return path == "/etc/ld.so.cache" || strings.HasPrefix(path, "/usr/lib/locale/")
}

// libcData remembers which of those files the host has, for all the sandboxes of a helper.
var libcData = struct {
	sync.Mutex
	exists map[string]bool
}{exists: map[string]bool{}}

func hasLibcData(path string) bool {
	const mostKept = 1000
	libcData.Lock()
	defer libcData.Unlock()
	exists, known := libcData.exists[path]
	if !known {
		exists = unix.Access(path, unix.F_OK) == nil
		if len(libcData.exists) < mostKept {
			libcData.exists[path] = exists
		}
	}
	return exists
}
