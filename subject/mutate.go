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
	// Lines is a stretch of a source's lines.
	Lines = python.Lines
	// Covered is a copy of a source that reports the lines that it runs.
	Covered = python.Covered
)

// NewMutator asks the interpreter where a Python source can be mutated. The caller must close the result.
func NewMutator(ctx context.Context, source []byte, p lang.Python) (*Mutator, error) {
	return python.NewMutator(ctx, source, p)
}

// Cover returns a copy of a Python source that appends each line that it runs to a file, which must exist.
func Cover(ctx context.Context, source []byte, p lang.Python, report string) (Covered, error) {
	return python.Cover(ctx, source, p, report)
}
