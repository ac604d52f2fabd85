// Package fault defines the ways in which a plan's `faults` breaks a stub.
package fault

import (
	"slices"

	"github.com/gate/gate/sandbox"
)

// Kinds lists every kind of fault. To add one, add an entry.
var Kinds = []Kind{
	{Name: "failing", ReportsError: true, answer: func([]byte) ([]byte, int) { return nil, 1 }},
	{Name: "silent", answer: func([]byte) ([]byte, int) { return nil, 0 }},
	{Name: "garbled", answer: func(healthy []byte) ([]byte, int) {
		return slices.Concat(healthy[:len(healthy)/3], []byte("\n?? unexpected output ??\n")), 0
	}},
}

// Kind is one way to break a program.
type Kind struct {
	Name string
	// ReportsError is true if the program says that it failed, so that the script has no excuse for missing it.
	ReportsError bool

	answer func(healthy []byte) (out []byte, status int)
}

// Fault is a stubbed program that is broken on purpose.
type Fault struct {
	Program string
	Kind    Kind
}

// Apply returns a copy of the stubs, with those of the program broken. Their stderr is empty, so that whatever
// the leg prints there comes from the script itself.
func (f Fault) Apply(stubs []sandbox.Stub) []sandbox.Stub {
	stubs = slices.Clone(stubs)
	for i := range stubs {
		if stub := &stubs[i]; stub.Program == f.Program {
			stub.Out, stub.Status = f.Kind.answer(stub.Out)
			stub.Err = nil
		}
	}
	return stubs
}
