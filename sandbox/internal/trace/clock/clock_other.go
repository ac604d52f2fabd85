//go:build !linux

package clock

import "github.com/gate/gate/sandbox/spec"

// Clock does nothing where there is no tracer.
type Clock struct{}

// New returns nil.
func New(spec.Clock, spec.InjectedFault) *Clock { return nil }

// StartRun does nothing.
func (*Clock) StartRun() {}
