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
// the assignments to the names in those. What leads to a changed statement comes first. If some lines are given, it
// takes only the statements that follow one of those.
func (c *Code) guards(after ...int) []byte {
	if c.Covered == nil {
		return nil
	}
	const most = 6 // lines
	g := c.newGuardFinder()
	var ofChanged, above, further []byte
	follows := len(after) == 0
	for i := 1; i < len(c.Covered.Statements); i++ {
		before, statement := c.Covered.Statements[i-1], c.Covered.Statements[i]
		from := before.Last + 1
		if c.hasRun(before) {
			from, follows = before.First, len(after) == 0 || holdsAny(before, after)
			g.noteAssignment(before)
		}
		if c.hasRun(statement) || !follows {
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

// allGuards adds those of the changed modules.
func (c *Code) allGuards() (text []byte) {
	for code := range c.split(nil) {
		text = append(text, code.guards()...)
	}
	return text
}

func holdsAny(statement subject.Lines, lines []int) bool {
	return slices.ContainsFunc(lines, func(line int) bool { return statement.First <= line && line <= statement.Last })
}

// statementsAt returns the text of those that hold one of some lines, and the assignments to the names in them.
func (c *Code) statementsAt(lines []int) (text []byte) {
	if c.Covered == nil {
		return nil
	}
	g := c.newGuardFinder()
	for _, statement := range c.Covered.Statements {
		if holdsAny(statement, lines) {
			text = slices.Concat(text, g.text(statement), g.assignmentsFor(g.text(statement)))
		} else if c.hasRun(statement) {
			g.noteAssignment(statement)
		}
	}
	return text
}

// unrun returns the text of the statements that have not run.
func (c *Code) unrun() (text []byte) {
	if c.Covered == nil {
		return nil
	}
	g := c.newGuardFinder()
	for _, statement := range c.Covered.Statements {
		if !c.hasRun(statement) {
			text = append(text, g.text(statement)...)
		}
	}
	return text
}

type guardFinder struct {
	lines    [][]byte
	assigned map[string]subject.Lines // the latest assignment to each name that has run
	taken    map[int]bool             // the first lines of those that have been returned
}

func (c *Code) newGuardFinder() *guardFinder {
	return &guardFinder{slices.Collect(bytes.Lines(c.Source)), map[string]subject.Lines{}, map[int]bool{}}
}

func (g *guardFinder) noteAssignment(statement subject.Lines) {
	if match := assignment().FindSubmatch(g.text(statement)); match != nil {
		g.assigned[string(match[1])] = statement
	}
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
