package files

import (
	"path/filepath"
	"strings"

	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// isLoadersProbe is called for a path that is not there. The dynamic loader tries a library in each of dozens of
// folders, and after each failure asks whether that folder exists at all.
func (h *Reads) isLoadersProbe(c *tracee.Call, path string) bool {
	tried := h.libraryFolder.Of(c.TID)
	if c.IsOpen() && isSharedLibrary(path) {
		*tried = filepath.Dir(path)
		return true
	}
	follows := c.Action == syscalls.Look && path == *tried
	*tried = ""
	return follows
}

func isSharedLibrary(path string) bool {
	name := filepath.Base(path)
	return strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
}
