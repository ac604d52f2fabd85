//go:build !linux

package trace

import "github.com/gate/gate/sandbox/internal/model"

// Clock does nothing where there is no tracer.
type Clock struct{}

// NewClock returns nil.
func NewClock(model.Clock, model.Mishap) *Clock { return nil }

// StartRun does nothing.
func (*Clock) StartRun() {}
