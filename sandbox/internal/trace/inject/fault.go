package inject

import "github.com/gate/gate/sandbox/spec"

// Fault is what the tracer does to one run of a sequence, and what it found there.
type Fault struct {
	spec.Sequence
	// Overlap starts a second copy of the command, and returns when the first may go on.
	Overlap func(spec.InjectionPoint)

	InjectionPoints []spec.InjectionPoint
	Struck          bool
}
