package compare

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/format"
)

// This file is the one model of what moves by itself: whatever differs between two runs in which nothing was changed.

// Moving holds what moves in the outputs of a leg. Its zero value holds nothing.
type Moving struct {
	// Each, if it is not nil, is told of each named value that Add finds changed.
	Each func(format.Difference)
	// These go by hashes, since an output may have millions of values.
	values map[uint64]move
	groups map[uint64]bool // the lists whose items come and go, and the shapes of the lines that move
	// reworded holds the outputs of text in which more than numbers move, and untimely those in which more than times do.
	reworded, untimely map[string]bool
}

// move is how one value differed.
type move struct {
	comesAndGoes bool
	// nearZero is false for a value such as an age, which moves by very little for its size.
	nearZero bool
}

var seed = maphash.MakeSeed()

func hash(parts ...string) uint64 { return maphash.String(seed, strings.Join(parts, "\x00")) }

// These are compiled late, since every sandbox starts this program.
var (
	numbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(?:\.\d+)?`) })
	times   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:[12]\d{9}\d*|\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?)(?:T\d\d:\d\d:\d\d)?(?:\.\d+)?`)
	})
)

// Shape returns a text with 0 for each of its numbers.
func Shape(text []byte) []byte { return numbers().ReplaceAll(text, []byte("0")) }

// Timeless returns the output as text, without its times and what `ignore` masks.
func (v *Output) Timeless() []byte {
	text, _ := v.Mask(v.Data)
	return times().ReplaceAll(text, []byte("0"))
}

// NewLine returns the first line that an earlier text lacks, whatever its numbers.
func NewLine(before, after []byte) string {
	shape := func(line []byte) string { return string(Shape(bytes.TrimSpace(line))) }
	known := map[string]bool{"": true}
	for line := range bytes.Lines(before) {
		known[shape(line)] = true
	}
	for line := range bytes.Lines(after) {
		if !known[shape(line)] {
			return string(bytes.TrimSpace(line))
		}
	}
	return ""
}

// Add notes what differs between an output of two runs.
func (m *Moving) Add(first, second *Output) error {
	if m.values == nil {
		*m = Moving{m.Each, map[uint64]move{}, map[uint64]bool{}, map[string]bool{}, map[string]bool{}}
	}
	output, shapes := first.Name, map[string]int{}
	second.Parse()
	ordered := *second
	ordered.Ordered = true
	_, err := ordered.Compare(first, func(d format.Difference) {
		if d.Part == format.Order {
			m.groups[hash(output, "order")] = true
			return
		}
		const farMore = 100
		a, _ := format.Number(d.Want)
		b, _ := format.Number(d.Got)
		m.values[hash(output, d.Key)] = move{d.Kind != format.Changed, math.Abs(a) < farMore*math.Abs(a-b)}
		switch {
		case d.Part == format.Line:
			shape := string(Shape([]byte(d.Key)))
			m.groups[hash(output, "line", shape)] = true
			shapes[shape] += map[bool]int{true: 1, false: -1}[d.Kind == format.Lost]
		case d.Part == format.Item:
			m.groups[hash(output, "item", d.Name)] = true
		case d.Kind == format.Changed && m.Each != nil:
			m.Each(d)
		}
	})
	for _, unpaired := range shapes {
		m.reworded[output] = m.reworded[output] || unpaired != 0
	}
	m.untimely[output] = len(shapes) > 0 && !bytes.Equal(first.Timeless(), second.Timeless())
	return err
}

// Explains reports whether a difference in an output may be only that movement. It is false for a value that moves and
// is now lost, is no number any more, or is 0 and was never near that.
func (m *Moving) Explains(output string, d format.Difference) bool {
	switch d.Part {
	case format.Line:
		return m.reworded[output] || m.groups[hash(output, "line", string(Shape([]byte(d.Key))))]
	case format.Order:
		// Two lines that differ only in numbers that move may have come to each other's values.
		want, got := Shape(fmt.Append(nil, d.Want)), Shape(fmt.Append(nil, d.Got))
		return m.groups[hash(output, "order")] || bytes.Equal(want, got) && m.groups[hash(output, "line", string(want))]
	case format.Item:
		return m.groups[hash(output, "item", d.Name)]
	}
	moved, moves := m.values[hash(output, d.Key)]
	if !moves || moved.comesAndGoes {
		return moves
	}
	got, isNumber := format.Number(d.Got)
	_, wasNumber := format.Number(d.Want)
	return d.Kind == format.Changed && (!wasNumber || isNumber && !math.IsNaN(got) && (got != 0 || moved.nearZero))
}

// Count returns how many values move, in all the outputs.
func (m *Moving) Count() int { return len(m.values) }

// NumbersMove reports whether the lines of an output differ in more than their times.
func (m *Moving) NumbersMove(output string) bool { return m.untimely[output] }
