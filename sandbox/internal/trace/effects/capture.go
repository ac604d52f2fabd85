package effects

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// Capture is what has been recorded so far.
type Capture struct {
	spec.Recording
	InputsByPath map[string]*spec.Input
	// Origins holds, for each path that no longer has what it had at the start, the path that then had what it has now.
	// That is "" for what the command itself has made, or removed.
	Origins      map[string]string
	Bytes        int
	Entries      int                  // of all the folders that were listed
	Searched     map[string]bool      // the names that were looked for on PATH
	LastRead     map[string]time.Time // of each of the kernel's files
	WrittenPaths BoundedSet[string]
	DevicePaths  BoundedSet[string]
	MadePaths    BoundedSet[string]
}

// Captured returns the recording so far, and starts one if there is none.
func (r *Recorder) Captured() *Capture {
	if r.capture == nil {
		r.capture = &Capture{
			InputsByPath: map[string]*spec.Input{},
			Origins:      map[string]string{},
			Searched:     map[string]bool{},
			LastRead:     map[string]time.Time{},
		}
	}
	return r.capture
}

// Recording joins what the tracer captured with the connections.
func (r *Recorder) Recording(connections []*spec.Connection) *spec.Recording {
	c := r.Captured()
	for _, path := range slices.Sorted(maps.Keys(c.InputsByPath)) {
		c.Inputs = append(c.Inputs, *c.InputsByPath[path])
	}
	for _, connection := range connections[:min(len(connections), spec.MaxRecordedCalls)] {
		c.Connections = append(c.Connections, *connection)
	}
	c.Overflow = c.Overflow || len(connections) > len(c.Connections)
	c.Written, c.Devices = c.WrittenPaths.sorted(strings.Compare), c.DevicePaths.sorted(strings.Compare)
	c.Made = c.MadePaths.sorted(strings.Compare)
	return &c.Recording
}
