package lang

import (
	"bytes"
	"slices"
	"strconv"
)

// Lines is a stretch of a source's lines, counted from 1.
type Lines struct{ First, Last int }

// Covered is a copy of a source that reports the lines that it runs. Its zero value knows of none.
type Covered struct {
	Source []byte
	// Statements holds each thing in the original that can run, by its first line. One has run if any of its lines has.
	// One may lie within another, as those of an anonymous function do.
	Statements []Lines
	// LinesOf turns the numbers that the copy has reported, in order and each once, into lines of the original.
	LinesOf func(marks []int) []int
}

// Lines reads a report, or several that are joined, and returns the lines of the original that ran, in order.
func (c Covered) Lines(report []byte) []int {
	if c.LinesOf == nil {
		return nil
	}
	var marks []int
	for field := range bytes.FieldsSeq(report) {
		if mark, err := strconv.Atoi(string(field)); err == nil && mark > 0 {
			marks = append(marks, mark)
		}
	}
	slices.Sort(marks)
	lines := c.LinesOf(slices.Compact(marks))
	slices.Sort(lines)
	return slices.Compact(lines)
}

// SortLines orders some stretches by their first lines, and leaves out repeats.
func SortLines(all []Lines) []Lines {
	slices.SortFunc(all, func(a, b Lines) int { return slices.Compare([]int{a.First, a.Last}, []int{b.First, b.Last}) })
	return slices.Compact(all)
}
