package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
)

// This file compares the order of the lines of two texts.

// OrderRuns is how many runs with other hash seeds must give one order before that is taken to be fixed. Any one of them
// leaves a set of two in the same order half the time.
const OrderRuns = 12

// keepsOrder reports whether the place of a line counts. It never does among rows, or among the comments of metrics.
func (v *Output) keepsOrder() bool {
	if v.IsDatabase() || slices.Contains(v.Shuffled, plan.Lines) {
		return false
	}
	return v.Exact || v.Ordered && (v.Format == "" || format.Lookup(v.Format).Unstructured || v.ReportsStatus())
}

// line is a line of a text, with the key by which it is found in the other text.
type line struct {
	number    int
	text, key string
}

func linesOf(text []byte) (lines []line) {
	for text := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		text = strings.TrimRight(text, "\r\n")
		if strings.TrimSpace(text) == "" {
			text = ""
		}
		lines = append(lines, line{len(lines) + 1, text, text})
	}
	return lines
}

// unpaired returns a test of whether a line is one that two texts do not have equally often.
func unpaired(want, got []line) func(line) bool {
	surplus := map[string]int{}
	for _, l := range want {
		surplus[l.key]++
	}
	for _, l := range got {
		surplus[l.key]--
	}
	return func(l line) bool { return surplus[l.key] != 0 }
}

// compareOrder reports each line that is out of its place among those that both texts have. A line whose numbers changed
// is still that line, so that a value which moves does not hide a swap.
func (v *Output) compareOrder(wanted, given []byte, report func(format.Difference)) {
	want, got := linesOf(wanted), linesOf(given)
	isUnpaired, sameLines := unpaired(want, got), true
	for _, lines := range [][]line{want, got} {
		for i, l := range lines {
			if l.text != "" && isUnpaired(l) {
				lines[i].key, sameLines = "\x00"+string(Shape([]byte(l.text))), false
			}
		}
	}
	// With `exact`, a blank line that shifts the others counts too.
	if !v.Exact || !sameLines {
		isUnpaired = unpaired(want, got)
		isLeftOut := func(l line) bool { return l.text == "" || isUnpaired(l) }
		want, got = slices.DeleteFunc(want, isLeftOut), slices.DeleteFunc(got, isLeftOut)
	}
	for i := range min(len(want), len(got)) {
		if want[i].key != got[i].key {
			report(format.Difference{
				Kind: format.Changed, Part: format.Order, Key: fmt.Sprint("line ", want[i].number),
				Want: want[i].text, Got: got[i].text,
			})
		}
	}
}
