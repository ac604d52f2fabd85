package adopt

import (
	"bytes"
	"slices"
)

// maxLineEdits bounds the search, which takes time by the square of the edits that it finds.
const maxLineEdits = 5000

// countChangedLines gives the size of the shortest diff. If over maxLineEdits
// lines have only moved, it gives that of a longer one.
func countChangedLines(before, after []byte) (added, removed int) {
	ids := map[string]int{}
	number := func(text []byte) (lines []int) {
		for line := range bytes.Lines(text) {
			id, known := ids[string(line)]
			if !known {
				id = len(ids)
				ids[string(line)] = id
			}
			lines = append(lines, id)
		}
		return lines
	}
	a, b := number(before), number(after)
	// A line that only one side has cannot be common, and would slow the search.
	sharedWith := func(lines, other []int) []int {
		has := make([]bool, len(ids))
		for _, id := range other {
			has[id] = true
		}
		return slices.DeleteFunc(slices.Clone(lines), func(id int) bool { return !has[id] })
	}
	common := commonLines(sharedWith(a, b), sharedWith(b, a))
	return len(b) - common, len(a) - common
}

// commonLines is the length of the longest common subsequence, by Myers's algorithm.
func commonLines(a, b []int) (common int) {
	limit := min(len(a)+len(b), maxLineEdits)
	furthest := make([]int, 2*limit+3) // how far along a each diagonal has got
	for edits := 0; edits <= limit; edits++ {
		for diagonal := -edits; diagonal <= edits; diagonal += 2 {
			i := diagonal + limit + 1
			x := furthest[i+1]
			if diagonal == edits && edits > 0 || diagonal != -edits && furthest[i-1] >= x {
				x = furthest[i-1] + 1
			}
			y := x - diagonal
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			furthest[i], common = x, max(common, (x+y-edits)/2)
			if x >= len(a) && y >= len(b) {
				return common
			}
		}
	}
	return common
}
