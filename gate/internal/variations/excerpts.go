package variations

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/excerpt"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
)

// This file picks the lines of the inputs and of the scripts that a verdict shows. They are not yet masked.

// These bound the size of a verdict.
const (
	maxInputsShown = 3
	maxInputLines  = 24
	maxScriptLines = 600
)

// excerpts returns the changed part of each input. It leaves out binary data.
func (s shown) excerpts() (diffs []verdict.Diff) {
	altered := vary.AlteredBy(lists.Map(s.moves, func(m move) vary.Step { return m.Step }))
	if s.fault != nil {
		altered = s.fault.Altered(s.trial)
	}
	for _, a := range altered {
		if !utf8.Valid(a.Before) || bytes.IndexByte(a.Before, 0) >= 0 || len(diffs) == maxInputsShown {
			continue
		}
		d := excerpt.Of(a.Input, excerpt.Lines(string(a.Before)), excerpt.Lines(string(a.After)), nil, maxInputLines)
		if len(d.Lines) > 0 {
			diffs = append(diffs, d)
		}
	}
	return diffs
}

// lineKey returns what counts of a line. Blanks at its start count only where they have a meaning.
func lineKey(indentationMatters bool) func(string) string {
	if indentationMatters {
		return func(line string) string { return strings.TrimRightFunc(line, unicode.IsSpace) }
	}
	return strings.TrimSpace
}

// Change returns the lines in which the scripts differ. Those that [Coverage] counts have a state.
func Change(baseline, subject *Code, indentationMatters bool) verdict.Diff {
	d := excerpt.Of("", excerpt.Lines(string(baseline.Source)), excerpt.Lines(string(subject.Source)),
		lineKey(indentationMatters), maxScriptLines)
	if Coverage(baseline, subject) == nil {
		return d
	}
	for i, line := range d.Lines {
		if line.Old == 0 {
			d.Lines[i].State = subject.stateOf(line.New)
		} else if line.New == 0 && !baseline.uncounted {
			d.Lines[i].State = baseline.stateOf(line.Old)
		}
	}
	return d
}

// stateOf says that a line ran only if every changed statement on it did.
func (c *Code) stateOf(line int) (state verdict.LineState) {
	for _, statement := range c.changed {
		if line < statement.First || statement.Last < line {
			continue
		} else if !c.hasRun(statement) {
			return verdict.LineNeverRan
		}
		state = verdict.LineRan
	}
	return state
}
