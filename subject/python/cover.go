package python

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gate/gate/subject/internal/literal"
	"github.com/gate/gate/subject/lang"
)

// Covered is a copy of a source that reports the lines that it runs.
type Covered = lang.Covered

// Cover returns a copy that appends those lines to a file, which must exist.
func Cover(ctx context.Context, source []byte, p Python, report string) (Covered, error) {
	e, err := newEditor(ctx, source, p)
	if err != nil {
		return Covered{}, err
	}
	defer e.probe.close()
	// Imports take a quarter longer while lines are traced, and they are most of a short script's time.
	offset, err := e.offsetAfter(source, e.original.imports)
	if err != nil {
		offset, err = e.offsetAfter(source, e.original.leading)
	}
	if err != nil {
		return Covered{}, err
	}
	statements, err := e.statementsOf(source)
	if err != nil {
		return Covered{}, err
	}
	code := script("cover") + "cover(module, " + strconv.QuoteToASCII(report) + ")\n"
	line := fmt.Sprintf(`exec(%s, {"module": __import__("sys")._getframe()})`+"\n", strconv.QuoteToASCII(code))
	head, added := source[:offset], 1
	if offset > afterBOM(source) {
		head = endLine(head, "\n")
	}
	for at := afterBOM(head); at < len(head); at = nextLine(head, at) {
		added++
	}
	linesOf := func(marks []int) (lines []int) {
		for _, statement := range statements {
			if statement.First < added && len(marks) > 0 {
				lines = append(lines, statement.First)
			}
		}
		for _, mark := range marks {
			if mark > added {
				lines = append(lines, mark-1)
			}
		}
		return lines
	}
	copied := slices.Concat(head, []byte(line), source[offset:])
	return Covered{Source: copied, Statements: statements, LinesOf: linesOf}, nil
}

func (e *editor) statementsOf(source []byte) ([]Lines, error) {
	if err := e.probe.give(source); err != nil {
		return nil, err
	}
	var m Mutator
	answer, err := e.probe.call("mutate", "runnable", e.encoding)
	if err == nil {
		err = m.read(answer)
	}
	if err != nil {
		return nil, fmt.Errorf("the interpreter cannot find its statements: %w", err)
	}
	return m.Statements, nil
}

// Constants implements subject.ConstantReader.
func (Language) Constants(source []byte) lang.Constants {
	var found literal.Set
	found.Program(string(source), literal.Python)
	return found.Constants
}
