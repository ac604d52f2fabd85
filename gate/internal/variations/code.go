package variations

import (
	"regexp"
	"slices"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/gate/gate/gate/internal/excerpt"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// This file finds the lines that have changed between the two scripts, and keeps count of those that ran.

// ReportPath is the file, in a sandbox, to which a copy of a script reports its lines.
const ReportPath = "/tmp/gate-covered-lines"

// Code is the text of a script, or of a module.
type Code struct {
	Source []byte
	// Covered is nil if there is no copy that reports its lines.
	Covered *subject.Covered

	// modules holds those of a script that have changed, in any leg so far.
	modules []*changedModule
	changed []subject.Lines
	ran     map[int]bool
	memory  memory
	// uncounted is true if the copy did not do as the script does, in some leg.
	uncounted bool
	// rewritten is true of a subject that keeps less than half of the baseline's lines.
	rewritten bool
}

// NewCode takes a copy that reports to ReportPath, or nil.
func NewCode(source []byte, covered *subject.Covered) *Code {
	return &Code{Source: source, Covered: covered, ran: map[int]bool{}}
}

// Uncount says that the lines that ran are not all known.
func (c *Code) Uncount() { c.uncounted = true }

// MarkChanges finds the statements that only the subject has, and those that it removes with nothing in their place.
func MarkChanges(baseline, subject *Code, indentationMatters bool) {
	linesOf := func(c *Code) []string {
		return lists.Map(excerpt.Lines(string(c.Source)), lineKey(indentationMatters))
	}
	old, now := linesOf(baseline), linesOf(subject)
	for i, line := range old {
		// The baseline's copy has made-up values in place of its secrets.
		if redact.HoldsMadeUp(line) {
			if at := slices.IndexFunc(now, func(own string) bool { return redact.StandsFor(line, own) }); at >= 0 {
				old[i] = now[at]
			}
		}
	}
	written := func(lines []string) int {
		return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" }))
	}
	replaced := 0
	for _, d := range lcs.DiffLines(old, now) {
		replaced += written(old[d.Start:d.End])
		if !subject.mark(now, d.ReplStart, d.ReplEnd) {
			baseline.mark(old, d.Start, d.End)
		}
	}
	subject.rewritten = 2*replaced > written(old)
}

// ownVersion matches the line in which a script states its version. That changes with most edits and always runs, so to
// count it would hide that none of the others did.
var ownVersion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:\w+ +)?\$?_*version_* *= *['"]?\d[\w.+-]*['"]?;?$`)
})

// mark takes the indexes of a stretch of lines, and reports whether it holds a statement.
func (c *Code) mark(lines []string, from, to int) (found bool) {
	if c.Covered == nil {
		return false
	}
	for _, statement := range c.Covered.Statements {
		for line := max(statement.First, from+1); line <= min(statement.Last, to); line++ {
			if lines[line-1] == "" || ownVersion().MatchString(lines[line-1]) {
				continue
			}
			found = true
			if last := len(c.changed) - 1; last < 0 || c.changed[last] != statement {
				c.changed = append(c.changed, statement)
			}
		}
	}
	return found
}

func (c *Code) hasRun(statement subject.Lines) bool {
	for line := statement.First; line <= statement.Last; line++ {
		if c.ran[line] {
			return true
		}
	}
	return false
}

// leadsTo reports whether one of some statements has never run, and is close below one of some lines.
func (c *Code) leadsTo(statements []subject.Lines, lines []int) bool {
	const near = 6
	return slices.ContainsFunc(statements, func(statement subject.Lines) bool {
		return !c.hasRun(statement) &&
			slices.ContainsFunc(lines, func(line int) bool { return line < statement.First && statement.First <= line+near })
	})
}

func (c *Code) isChanged(line int) bool {
	return slices.ContainsFunc(c.changed, func(s subject.Lines) bool { return s.First <= line && line <= s.Last })
}

// Coverage returns nil if the subject's lines are not known.
func Coverage(baseline, subject *Code) *verdict.Coverage {
	if subject.Covered == nil || subject.uncounted {
		return nil
	}
	total := &verdict.Coverage{}
	count := func(c *Code) []int {
		never := []int{}
		for _, statement := range c.changed {
			total.Changed++
			if c.hasRun(statement) {
				total.Ran++
			} else {
				never = append(never, statement.First)
			}
		}
		slices.Sort(never)
		return slices.Compact(never)
	}
	total.NeverRan = count(subject)
	if !baseline.uncounted {
		total.RemovedNeverRan = count(baseline)
	}
	for _, ours := range subject.modules {
		lines := verdict.ModuleLines{Path: ours.name, NeverRan: []int{}}
		if !ours.uncounted {
			lines.NeverRan = count(ours.counting())
		}
		if theirs := ours.old; theirs != nil && !theirs.uncounted && !baseline.uncounted {
			lines.RemovedNeverRan = count(theirs.counting())
		}
		if len(lines.NeverRan)+len(lines.RemovedNeverRan) > 0 {
			total.Modules = append(total.Modules, lines)
		}
	}
	return total
}
