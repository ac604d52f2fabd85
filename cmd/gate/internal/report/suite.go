package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/verdict"
)

// maxQuietCases is the most cases that are listed one by one when they match.
const maxQuietCases = 50

// Suite prints a suite's report. One that has no row prints nothing on stdout.
func (c *Console) Suite(r *fixtures.Result, view View) {
	c.SuiteNotices(r)
	if len(r.Rows) == 0 {
		return
	}
	out := c.Out
	out.Line("%s", suiteHeading(r))
	out.cases(r, view)
	if len(r.Columns) > 1 {
		out.columns(r)
	}
	out.mutation(r, view)
	if control := r.Control(); control != nil && view.Verbose {
		for _, text := range control.NotProven {
			out.Line("not proven: %s", text)
		}
	}
	files := ""
	if r.Live != nil {
		files = fmt.Sprintf(" (%s)", Count(r.Live.Files, "file"))
		for _, trouble := range LiveTroubles(r.Live) {
			out.Status(trouble.Status, "%s", describe(trouble))
			out.hint(trouble.Hint)
		}
	}
	out.Line("live delta: %d%s; sandboxes left: %d", r.Counts.LiveDelta, files, r.Counts.SandboxesLeft)
	out.Line("%s", SuiteTally(r))
	out.Outcome(r.Verdict)
}

// SuiteNotices prints on stderr why a suite is an error, if it is one.
func (c *Console) SuiteNotices(r *fixtures.Result) {
	if text := SuiteError(r); text != "" {
		c.Err.Block("gate: ", indent, text)
	}
}

// SuiteError says why a suite is an error, or returns "".
func SuiteError(r *fixtures.Result) string {
	switch {
	case r.Error != nil:
		return r.Error.Message
	case r.Counts.Missing > 0:
		return fmt.Sprintf("the suite did not finish: its result lacks %s; run it again",
			Count(r.Counts.Missing, "row"))
	case !r.Complete && r.Live != nil:
		return "the suite did not finish: its result lacks mutants; run it again"
	case !r.Complete:
		return "the suite did not finish: its result lacks the closing census; run it again"
	}
	for _, row := range r.Rows {
		if row.Column == fixtures.OwnColumn && row.Got == verdict.Error {
			return fmt.Sprintf("case %q: %s", row.Case, row.Result.Error.Message)
		}
	}
	return ""
}

// SuiteName is the path of a suite, or words for one that has no file.
func SuiteName(r *fixtures.Result) string {
	switch {
	case r.Suite != nil:
		return r.Suite.Path
	case r.Subject != nil:
		return "the standard cases"
	}
	return "the suite"
}

func suiteHeading(r *fixtures.Result) string {
	subject, control := cmp.Or(r.Subject, &fixtures.File{}), cmp.Or(r.Control(), &verdict.Verdict{})
	parts := []string{subject.Path, "sha256:" + shortDigest(subject.SHA256)}
	if control.Interpreter != nil {
		parts = append(parts, control.Interpreter.String())
	}
	parts = append(parts, "plan: "+cmp.Or(r.Plan, &fixtures.File{Path: "none"}).Path, "suite: "+SuiteName(r))
	if control.Isolation != "" {
		parts = append(parts, "isolation: "+control.Isolation)
	}
	return strings.Join(parts, "  ")
}

// SuiteTally counts the cases that matched, and the others.
func SuiteTally(r *fixtures.Result) string {
	text := fmt.Sprintf("%d matched, %d did not", r.Counts.Matched, r.Counts.Unmatched)
	if r.Counts.NotRun > 0 {
		text += fmt.Sprintf(", %d not run", r.Counts.NotRun)
	}
	if r.Counts.Missing > 0 {
		text += fmt.Sprintf(", %d missing", r.Counts.Missing)
	}
	if r.Shard.Count > 1 {
		text += fmt.Sprintf("; this is only part %d/%d, for `gate report` to merge", r.Shard.Index, r.Shard.Count)
	}
	return text
}

// WithReasons says an outcome, with the first few checks behind it.
func WithReasons(outcome verdict.Outcome, reasons []string) string {
	const maxNamed = 4
	if len(reasons) > maxNamed {
		reasons = append(slices.Clone(reasons[:maxNamed]), "...")
	}
	if len(reasons) == 0 || reasons[0] == "" {
		return string(outcome)
	}
	if outcome == verdict.Pass {
		outcome += ", warns"
	}
	return fmt.Sprintf("%s: %s", outcome, strings.Join(reasons, ", "))
}

// Expected says what a case must get.
func Expected(row fixtures.Row) string {
	text := WithReasons(row.Expect, []string{row.Because})
	switch len(row.Or) {
	case 0:
		return text
	case 1:
		return text + " or " + row.Or[0]
	}
	return text + " or the like"
}

func (s *Stream) cases(r *fixtures.Result, view View) {
	controlPassed := r.Rows[0].Matched
	quiet := r.Counts.Matched > maxQuietCases && !view.Verbose
	shown := slices.DeleteFunc(slices.Clone(r.Rows), func(row fixtures.Row) bool {
		return row.Column != fixtures.OwnColumn || row.Matched && quiet || row.Got == fixtures.NotRun && !controlPassed
	})
	cells := [][]string{{"case", "expected", "got"}}
	for _, row := range shown {
		got := WithReasons(row.Got, row.Reasons)
		if row.Interpreter != nil && row.Interpreter.Rejected {
			got += "; the interpreter agrees"
		}
		cells = append(cells, []string{row.Case, Expected(row), got})
	}
	lines := aligned(cells)
	if len(shown) > 0 {
		s.Line("%s%s", indent, lines[0])
	}
	for i, row := range shown {
		s.row(row, lines[i+1], view)
	}
	if quiet {
		s.Status(verdict.StatusPass, "%s", Count(r.Counts.Matched, "case"))
	}
	if !controlPassed && r.Counts.NotRun > 0 {
		s.Status(verdict.StatusUnknown, "%s not run, since a broken harness rejects everything",
			Count(r.Counts.NotRun, "case"))
	}
}

func (s *Stream) row(row fixtures.Row, line string, view View) {
	switch {
	case row.Matched:
		s.Status(verdict.StatusPass, "%s", line)
	case row.Hole:
		s.Tagged(Bad, "HOLE", "  %s", line)
	case row.Got == fixtures.NotRun:
		s.Status(verdict.StatusUnknown, "%s", line)
	default:
		s.Status(verdict.StatusFail, "%s", line)
	}
	if !row.Matched {
		s.Block(indent+"  ", indent+"    ", row.Problem)
	}
	if view.Verbose && row.Fixture != nil {
		s.Line("%s  fixture: %d bytes, sha256:%s", indent, row.Fixture.Bytes, row.Fixture.SHA256)
	}
	if v := row.Result; v != nil && view.Verbose {
		s.evidence(v, len(v.Legs), row.Case == fixtures.Control)
	} else if v != nil && !row.Matched {
		s.evidence(v, 1, row.Case == fixtures.Control)
	}
	if word := row.Interpreter; word != nil && (view.Verbose || !row.Matched) {
		s.Line("%s  %s", indent, interpreterSaid(word))
	}
	s.hint(row.Hint)
}

func interpreterSaid(word *fixtures.Word) string {
	return strings.TrimSuffix(fmt.Sprintf("the interpreter ended with %s: %s", ending(word.Execution), word.LastError),
		": ")
}

func ending(e fixtures.Execution) string {
	switch {
	case e.Stopped != "":
		return e.Stopped
	case e.Signal != nil:
		return *e.Signal
	case e.Exit != nil:
		return fmt.Sprint(*e.Exit)
	}
	return "-"
}

// columns prints what each gate made of each fixture, and then where each parts from the judged one.
func (s *Stream) columns(r *fixtures.Result) {
	cells := [][]string{{"case", "column", "exit", "leftovers", "last error"}}
	missed, rejected := map[string][]string{}, map[string][]string{}
	var own fixtures.Row
	for _, row := range r.Rows {
		name := ""
		if row.Column == fixtures.OwnColumn {
			own, name = row, row.Case
		}
		switch {
		case row.Result != nil:
			cells = append(cells,
				[]string{name, row.Column, fmt.Sprint(row.Result.Exit), fmt.Sprint(row.Leftovers),
					lastError(row.Result)})
		case row.Command != nil:
			cells = append(cells,
				[]string{name, row.Column, ending(row.Command.Execution), fmt.Sprint(row.Leftovers),
					row.Command.LastError})
		default:
			continue
		}
		switch {
		case !own.Matched || own.Case != row.Case:
		case own.Got != verdict.Pass && row.Got == verdict.Pass:
			missed[row.Column] = append(missed[row.Column], row.Case)
		case own.Got == verdict.Pass && row.Got != verdict.Pass:
			rejected[row.Column] = append(rejected[row.Column], row.Case)
		}
	}
	s.Line("")
	for _, line := range aligned(cells) {
		s.Line("%s%s", indent, line)
	}
	for _, column := range r.Columns[1:] {
		if names := missed[column.Name]; len(names) > 0 {
			s.Line("note: %s lets through %s that this gate stops: %s", column.Name, Count(len(names), "case"),
				someCases(names))
		}
		if names := rejected[column.Name]; len(names) > 0 {
			s.Line("note: %s stops %s that this gate passes: %s", column.Name, Count(len(names), "case"),
				someCases(names))
		}
	}
}

func someCases(names []string) string {
	const maxNamed = 8
	if len(names) > maxNamed {
		return strings.Join(names[:maxNamed], "; ") + "; ..."
	}
	return strings.Join(names, "; ")
}

func lastError(v *verdict.Verdict) string {
	if v.Verdict == verdict.Pass {
		return ""
	}
	return firstReason(v)
}

// LiveTroubles words the suite's own census as checks.
func LiveTroubles(live *fixtures.Live) (troubles []verdict.Check) {
	const maxNamed = 5
	if live.Delta != 0 {
		var changed []string
		for _, c := range live.Changes[:min(len(live.Changes), maxNamed)] {
			changed = append(changed, c.String())
		}
		troubles = append(troubles, verdict.Check{
			ID: "live", Status: verdict.StatusFail, Detail: "between the first case and the last, " +
				strings.Join(changed, ", "),
			Hint: "look at those paths; if others change them, name them in the plan's `busy`",
		})
	}
	if len(live.Unread) > 0 {
		troubles = append(troubles, verdict.Check{
			ID: "live", Status: verdict.StatusUnknown, Detail: "could not hash " +
				strings.Join(live.Unread[:min(len(live.Unread), maxNamed)], ", "),
			Hint: "run the gate as an account that can read it, or name it in the plan's `busy`",
		})
	}
	return troubles
}
