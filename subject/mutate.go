package subject

import (
	"context"

	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// This file holds mutation, which only Python has.

type (
	// Mutator makes the mutants of one source.
	Mutator = python.Mutator
	// Mutant is a small edit of a source's bytes.
	Mutant = python.Mutant
)

// Mutable is a Language whose scripts can be mutated. Its methods take a source that was read as r.
type Mutable interface {
	// NewMutator finds where a source can be mutated. The caller must close the result.
	NewMutator(ctx context.Context, r *lang.Reading, source []byte) (*Mutator, error)
	Coverer
}
