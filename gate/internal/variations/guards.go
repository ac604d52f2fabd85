package variations

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/subject"
)

// This file finds the code that decides whether a statement runs. Its constants say what an input must hold to lead there.

var (
	identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+`) })
	// assignment allows for one word before the name, such as Perl's "my" or a shell's "local".
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(?:\w+ +)?[$@%]?(\w+) *=[^=~]`) })
)

// guards returns the text that decides whether the statements which have not run do so: the lines just above each, and
// the assignments to the names in those. What leads to a changed statement comes first.
func (c *Code) guards() []byte {
	if c.Covered == nil {
		return nil
	}
	const most = 6 // lines
	g := guardFinder{lines: slices.Collect(bytes.Lines(c.Source)), assigned: map[string]subject.Lines{}, taken: map[int]bool{}}
	var ofChanged, above, further []byte
	for i := 1; i < len(c.Covered.Statements); i++ {
		before, statement := c.Covered.Statements[i-1], c.Covered.Statements[i]
		from := before.Last + 1
		if c.hasRun(before) {
			from = before.First
			if match := assignment().FindSubmatch(g.text(before)); match != nil {
				g.assigned[string(match[1])] = before
			}
		}
		if c.hasRun(statement) {
			continue
		}
		guard := g.text(subject.Lines{First: max(from, statement.First-most), Last: statement.First - 1})
		// A condition often tests only the result of a match, whose pattern is one assignment further up.
		results := g.assignmentsFor(guard)
		sources := append(results, g.assignmentsFor(results)...)
		if c.isChanged(statement.First) {
			ofChanged = append(append(ofChanged, guard...), sources...)
		} else {
			above, further = append(above, guard...), append(further, sources...)
		}
	}
	return slices.Concat(ofChanged, above, further)
}

type guardFinder struct {
	lines    [][]byte
	assigned map[string]subject.Lines // the latest assignment to each name that has run
	taken    map[int]bool             // the first lines of those that have been returned
}

func (g *guardFinder) text(lines subject.Lines) []byte {
	last := min(lines.Last, len(g.lines))
	return bytes.Join(g.lines[min(lines.First-1, last):last], nil)
}

// assignmentsFor returns those to the names in some code. It returns none twice.
func (g *guardFinder) assignmentsFor(code []byte) (text []byte) {
	for _, name := range identifier().FindAll(code, -1) {
		if lines, known := g.assigned[string(name)]; known && !g.taken[lines.First] {
			g.taken[lines.First], text = true, append(text, g.text(lines)...)
		}
	}
	return text
}
