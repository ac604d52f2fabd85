package experiment

import (
	"cmp"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the edits of the machine on which a script runs: its variables, its clock and its speed.

// Variables changes the environment: NAME=VALUE sets, and NAME removes.
type Variables struct{ Changes []string }

// Apply implements Edit.
func (e Variables) Apply(s *spec.Spec) { s.Env = environment.WithVariables(s.Env, e.Changes...) }

// Umask sets the umask.
type Umask struct{ Mask int }

// Apply implements Edit.
func (e Umask) Apply(s *spec.Spec) { s.Umask = e.Mask }

// DefaultSIGPIPE has that signal end a process again, where an agent has it ignored.
type DefaultSIGPIPE struct{}

// Apply implements Edit.
func (DefaultSIGPIPE) Apply(s *spec.Spec) { s.Parent.IgnoresPipe = false }

// SetClock starts the run at a time.
type SetClock struct{ At time.Time }

// Apply implements Edit.
func (e SetClock) Apply(s *spec.Spec) { s.Clock.Set, s.Clock.Start = true, e.At.UnixNano() }

// Later starts the run later, if the leg sets the clock. The given files keep their ages.
type Later struct{ By time.Duration }

// Apply implements Edit.
func (e Later) Apply(s *spec.Spec) {
	if s.Clock.Set {
		s.Clock.Start += int64(e.By)
	}
}

// OlderFiles adds to the age of each given file.
type OlderFiles struct{ By time.Duration }

// Apply implements Edit.
func (e OlderFiles) Apply(s *spec.Spec) {
	s.Given = edited(s.Given, func(g *spec.Given) { g.Age += e.By })
}

// Delays adds to the delay of each stub, by its place in its list.
type Delays struct{ Programs, HTTP, Sockets []time.Duration }

// Apply implements Edit.
func (e Delays) Apply(s *spec.Spec) {
	s.Stubs, s.HTTP, s.Sockets = slices.Clone(s.Stubs), slices.Clone(s.HTTP), slices.Clone(s.Sockets)
	for i := range min(len(s.Stubs), len(e.Programs)) {
		s.Stubs[i].Delay += e.Programs[i]
	}
	for i := range min(len(s.HTTP), len(e.HTTP)) {
		s.HTTP[i].Delay += e.HTTP[i]
	}
	for i := range min(len(s.Sockets), len(e.Sockets)) {
		calls := 1
		if s.Sockets[i].Protocol == spec.SNMP {
			calls = max(len(s.Sockets[i].Columns), 1) // One stub answers all the requests of a walk.
		}
		s.Sockets[i].Delay += e.Sockets[i] / time.Duration(calls)
	}
}

// SkipWaits skips the time that the script spends waiting for an input that hangs, up to a limit. It takes the delays
// from the stubs, so that a healthy one is not taken for that input. It must therefore come before the Answer.
type SkipWaits struct{ Most time.Duration }

// Apply implements Edit.
func (e SkipWaits) Apply(s *spec.Spec) {
	s.Stubs = edited(s.Stubs, func(stub *spec.Stub) { stub.Delay = 0 })
	s.HTTP = edited(s.HTTP, func(stub *spec.HTTPStub) { stub.Delay = 0 })
	s.Sockets = edited(s.Sockets, func(stub *spec.SocketStub) { stub.Delay = 0 })
	s.Clock.MaxWait = e.Most
}

// Sequence makes several runs, each on the files that the last one left.
type Sequence struct {
	spec.Sequence
	Runs int
}

// Apply implements Edit.
func (e Sequence) Apply(s *spec.Spec) {
	const defaultInterval = 5 * time.Minute
	s.Sequence, s.Runs, s.Clock.Interval = e.Sequence, e.Runs, cmp.Or(s.Clock.Interval, defaultInterval)
}

// edited returns a copy of a list with each item changed.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// SetDisk replaces the disk at the same path.
type SetDisk struct{ Disk spec.Disk }

// Apply implements Edit.
func (e SetDisk) Apply(s *spec.Spec) {
	s.Disks = edited(s.Disks, func(disk *spec.Disk) {
		if disk.Path == e.Disk.Path {
			*disk = e.Disk
		}
	})
}

// SetAge sets that of one given file.
type SetAge struct {
	Path string
	Age  time.Duration
}

// Apply implements Edit.
func (e SetAge) Apply(s *spec.Spec) {
	s.Given = edited(s.Given, func(g *spec.Given) {
		if g.Path == e.Path {
			g.Age = e.Age
		}
	})
}

// SetSize sets that of one given file whose content does not matter.
type SetSize struct {
	Path string
	Size int64
}

// Apply implements Edit.
func (e SetSize) Apply(s *spec.Spec) {
	s.Given = edited(s.Given, func(g *spec.Given) {
		if g.Path == e.Path {
			g.Size = e.Size
		}
	})
}

// CreateFile puts a file or an empty folder at a path that is given as absent.
type CreateFile struct {
	Path   string
	Folder bool
	Data   []byte
}

// Apply implements Edit.
func (e CreateFile) Apply(s *spec.Spec) {
	s.Given = edited(s.Given, func(g *spec.Given) {
		if g.Path == e.Path {
			*g = spec.Given{Path: e.Path, Folder: e.Folder, Data: e.Data}
		}
	})
}
