//go:build !linux

package clock

import "github.com/gate/gate/sandbox/internal/model"

// Clock does nothing where there is no tracer.
type Clock struct{}

// New returns nil.
func New(model.Clock, model.Mishap) *Clock { return nil }

// StartRun does nothing.
func (*Clock) StartRun() {}
