package python

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/subject/lang"
)

// Lines is a stretch of a source's lines, counted from 1.
type Lines = lang.Lines

// Mutant is a small edit of a source's bytes.
type Mutant struct {
	Kind string // such as index, unit or dropped-statement
	Line int
	// Statement is what must run for the edit to matter.
	Statement  Lines
	Start, End int
	With       []byte
	// Before and After are the lines that it touches, as one line of text.
	Before, After string
}

// Apply returns the edited source.
func (m Mutant) Apply(source []byte) []byte {
	return slices.Concat(source[:m.Start], m.With, source[m.End:])
}

// maxMutatedBytes bounds the work of finding and showing the mutants.
const maxMutatedBytes = 1 << 20

// Mutator makes the mutants of one source. It holds an interpreter until it is closed.
type Mutator struct {
	// Mutants are in the order of the source. Nearly all of them compile.
	Mutants []Mutant
	// Statements are those that do something when they run.
	Statements []Lines

	editor *editor
	source []byte
}

// NewMutator asks the interpreter where a source can be mutated.
func NewMutator(ctx context.Context, source []byte, p Python) (*Mutator, error) {
	if len(source) > maxMutatedBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB for mutation", maxMutatedBytes>>20)
	}
	e, err := newEditor(ctx, source, p)
	if err != nil {
		return nil, err
	}
	m := &Mutator{editor: e, source: source}
	answer, err := e.probe.call("mutate", "mutate", e.encoding)
	if err == nil {
		err = m.read(answer)
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("the interpreter cannot find its tokens: %w", err)
	}
	return m, nil
}

func (m *Mutator) read(answer []string) (err error) {
	const fieldsEach = 9
	number := func(text string) int {
		n, failed := strconv.Atoi(text)
		err = errors.Join(err, failed)
		return n
	}
	if len(answer)%fieldsEach != 1 {
		return errors.New("its answer is incomplete")
	}
	for pair := range slices.Chunk(strings.Fields(answer[0]), 2) {
		m.Statements = append(m.Statements, Lines{First: number(pair[0]), Last: number(pair[len(pair)-1])})
	}
	seen := map[string]bool{}
	for f := range slices.Chunk(answer[1:], fieldsEach) {
		mutant := Mutant{f[0], number(f[1]), Lines{First: number(f[2]), Last: number(f[3])}, number(f[4]), number(f[5]),
			[]byte(f[6]), f[7], f[8]}
		key := f[1] + " " + mutant.After
		if 0 <= mutant.Start && mutant.Start <= mutant.End && mutant.End <= len(m.source) &&
			mutant.Before != mutant.After && !seen[key] {
			seen[key], m.Mutants = true, append(m.Mutants, mutant)
		}
	}
	slices.SortStableFunc(m.Mutants, func(a, b Mutant) int { return a.Start - b.Start })
	return err
}

// Compiles reports whether the interpreter would start a mutant.
func (m *Mutator) Compiles(mutant Mutant) (bool, error) {
	_, err := m.editor.checkStarts(mutant.Apply(m.source))
	if m.editor.probe.ended() {
		return false, err
	}
	return err == nil, nil
}

// Close ends the interpreter.
func (m *Mutator) Close() { m.editor.probe.close() }
