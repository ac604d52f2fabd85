package experiment

import (
	"slices"

	"github.com/gate/gate/sandbox/spec"
)

// Warn has a stubbed program add a text to its standard error.
type Warn struct{ Program, Text string }

// Apply implements Edit.
func (e Warn) Apply(s *spec.Spec) {
	s.Stubs = edited(s.Stubs, func(stub *spec.Stub) {
		if stub.Program == e.Program {
			stub.Err = slices.Concat(stub.Err, []byte(e.Text))
		}
	})
}
