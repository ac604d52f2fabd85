package inject

import "github.com/gate/gate/sandbox/internal/model"

// Fault is what the tracer does to one run of a sequence, and what it found there.
type Fault struct {
	model.Sequence
	// Overlap starts a second copy of the command, and returns when the first may go on.
	Overlap func(model.Moment)

	Moments []model.Moment
	Struck  bool
}
