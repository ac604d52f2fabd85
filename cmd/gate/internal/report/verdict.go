package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

const indent = "      "

// View is how much to show, and from where.
type View struct {
	Verbose bool
	Pastes  bool   // show the text to paste, even without Verbose
	Here    string // the current folder, from which the plan is named
	Saved   string // the file that holds the verdict, if any
}

// Verdict prints a run's report. A refusal or an error prints nothing on stdout.
func (c *Console) Verdict(v *verdict.Verdict, view View) {
	c.Notices(v)
	if v.Error != nil || v.Refusal != nil {
		return
	}
	c.Out.run(v, view, nextStep(v, view))
	c.Out.Outcome(v.Verdict)
}

// run prints all of a run's report but its last line. On a terminal it fits on the screen, unless the view is verbose.
func (s *Stream) run(v *verdict.Verdict, view View, next string) {
	start := func(s *Stream) { s.Line("%s", heading(v, view)) }
	end := func(s *Stream) {
		s.faultChoice(v.Faults)
		s.variations(v, view)
		s.remarks(v, view)
		s.Line("%s; sandboxes left: %d", liveDelta(v), v.Sandboxes.Left)
		if next != "" {
			s.Line("next: %s", next)
		}
		s.Line("%s", howMuchWasCompared(v))
	}
	room := 0
	if s.height > 0 && !view.Verbose {
		const others = 3 // the command, the verdict and the next prompt
		room = max(s.height-others-s.linesOf(start)-s.linesOf(end), 1)
	}
	start(s)
	s.findings(v, view, room)
	end(s)
}

// Leg prints one leg, with the checks that did not pass.
func (s *Stream) Leg(leg verdict.Leg, view View) {
	s.Status(leg.Status, "%s%s", leg.Name, guessNote(leg))
	s.checks(leg.Checks, view)
	if view.Verbose {
		s.effects(leg.Effects)
	}
}

// Notices prints what belongs on stderr: an error, a refusal, or the note on an encoding.
func (c *Console) Notices(v *verdict.Verdict) {
	switch {
	case v.Error != nil:
		c.Err.Block("gate: ", indent, v.Error.Message)
	case v.Refusal != nil:
		at := ""
		if v.Run != nil {
			at = v.Run.At
		}
		c.Refusal(v.Refusal.Code, v.Refusal.Message, at)
		c.Err.Line("%s", liveDelta(v))
		c.Hint(v.Refusal.Hint)
	default:
		c.Note(v.Subject.Path, v.Subject.Encoding)
	}
}

// Refusal prints the one dated line.
func (c *Console) Refusal(code, message, at string) {
	when := "before any leg and before any sandbox was created"
	if code == "admission" {
		when = "before any other leg"
	}
	if at != "" {
		when = "at " + at + ", " + when
	} else {
		when = "earlier, " + when
	}
	c.Err.Tagged(Bad, "REFUSAL ", "%s: %s; refused %s.", code, message, when)
}

// Hint says on stderr what to do next.
func (c *Console) Hint(hint string) {
	if hint != "" {
		c.Err.Block("hint: ", indent, hint)
	}
}

// Note says how a subject is read, if it is not plain UTF-8.
func (c *Console) Note(path, encoding string) {
	if encoding != "" && encoding != "utf-8" {
		c.Err.Line("NOTE: %s is read as %s", path, encoding)
	}
}

// Status prints a line that starts with a status's tag.
func (s *Stream) Status(status verdict.Status, format string, args ...any) {
	style, tag := Unsure, "????"
	switch status {
	case verdict.StatusPass:
		style, tag = Good, "ok  "
	case verdict.StatusWarn:
		style, tag = Wary, "WARN"
	case verdict.StatusFail:
		style, tag = Bad, "FAIL"
	}
	s.Tagged(style, tag, "  "+format, args...)
}

// Outcome prints the line that ends every report.
func (s *Stream) Outcome(outcome verdict.Outcome) {
	style := map[verdict.Outcome]Style{verdict.Pass: Good, verdict.Inconclusive: Unsure}[outcome]
	s.Tagged(cmp.Or(style, Bad), "VERDICT: "+strings.ToUpper(Safe(string(outcome))), "")
}

func heading(v *verdict.Verdict, view View) string {
	plan := "none"
	if v.Plan != nil {
		plan = fromHere(v, v.Plan.Path, view)
	}
	parts := []string{v.Subject.Path, "sha256:" + shortDigest(v.Subject.SHA256)}
	if v.Interpreter != nil {
		parts = append(parts, v.Interpreter.String())
	}
	parts = append(parts, "plan: "+plan, "isolation: "+v.Isolation)
	if v.Recorded {
		parts = append(parts, "evidence: recorded")
	}
	return strings.Join(parts, "  ")
}

// fromHere names a path of a verdict from the current folder.
func fromHere(v *verdict.Verdict, path string, view View) string {
	if v.Run == nil || v.Run.Folder == view.Here || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimPrefix(filepath.Join(v.Run.Folder, path), view.Here+"/")
}

func guessNote(leg verdict.Leg) string {
	for _, check := range leg.Checks {
		if check.Guessed != "" {
			return fmt.Sprintf("  (stdout guessed to be %s)", check.Guessed)
		}
	}
	return ""
}

func label(check verdict.Check) string {
	text := check.ID
	if check.On != "" {
		text += " on " + check.On
	}
	if check.Where != "" {
		text += " (" + check.Where + ")"
	}
	return text
}

func describe(check verdict.Check) string { return label(check) + ": " + check.Detail }

// checks shows the worst first, and folds together those that one cause left unjudged.
func (s *Stream) checks(checks []verdict.Check, view View) {
	checks = slices.Clone(checks)
	slices.SortStableFunc(checks, func(a, b verdict.Check) int { return a.Status.Rank() - b.Status.Rank() })
	var reasons []string
	unjudged, hinted := map[string][]string{}, map[string]bool{}
	for _, check := range checks {
		switch {
		case check.Status == verdict.StatusPass && !view.Verbose:
		case check.NotJudged != "":
			if unjudged[check.Detail] == nil {
				reasons = append(reasons, check.Detail)
			}
			unjudged[check.Detail] = append(unjudged[check.Detail], check.ID)
		default:
			mark := ""
			if check.Status != checks[0].Status {
				mark = "[" + string(check.Status) + "] "
			}
			s.Block(indent+mark, indent+"  ", describe(check))
			if !hinted[check.Hint] {
				s.hint(view.shorten(check.Hint))
			}
			hinted[check.Hint] = true
		}
	}
	for _, reason := range reasons {
		s.Line("%s%s: %s", indent, reason,
			strings.Join(slices.Compact(slices.Sorted(slices.Values(unjudged[reason]))), ", "))
	}
}

func (s *Stream) hint(hint string) {
	if hint != "" {
		s.Block(indent+"  hint: ", indent+"        ", strings.ReplaceAll(hint, "\n"+verdict.PasteMark, "\n"))
	}
}

func (s *Stream) effects(e verdict.Effects) {
	for _, write := range e.Writes {
		s.Line("%swrote: %s (%s)", indent, write.Path, write.Op)
	}
	for _, denial := range e.Denied {
		s.Line("%sdenied: %s (%s, %s)", indent, denial.Path, denial.Op, denial.Errno)
	}
	for _, program := range e.Programs {
		s.Line("%sran: %s", indent, program)
	}
	for _, program := range e.Missing {
		s.Line("%sdid not find: %s", indent, program)
	}
	for _, request := range e.Requests {
		s.Line("%srequested: %s %s (%d)", indent, request.Method, request.URL, request.Status)
	}
	for _, connect := range e.Connects {
		s.Line("%sconnected to: %s (%s)", indent, connect.Address,
			map[bool]string{true: "blocked", false: "let through"}[connect.Blocked])
	}
}

func (s *Stream) remarks(v *verdict.Verdict, view View) {
	for _, check := range v.Checks {
		if check.Accepted && check.Status == verdict.StatusPass {
			s.Block("note: ", indent, describe(check))
		}
	}
	if run := v.Run; run != nil {
		if len(run.Updated) > 0 && !view.Verbose {
			s.accepted(v.Legs)
		}
		for _, varied := range run.Varied {
			s.Block("note: ", indent,
				fmt.Sprintf("%s of %s differed between runs\n%s", varied.On, varied.Leg, varied.Diff))
		}
		if len(run.Busy) > 0 {
			s.Line("note: %s changed, not counted; the first is %s", Count(len(run.Busy), "busy path"),
				run.Busy[0].Path)
		}
		for _, path := range run.Updated {
			s.Line("updated: %s", path)
		}
		for _, path := range run.Kept {
			s.Line("kept until the next update: %s", path)
		}
	}
	for _, leg := range v.Legs {
		if leg.ExitOnly && !view.Verbose {
			s.Line("note: the leg %q expects only a failing exit code, which proves nothing about the data", leg.Name)
		}
	}
	if v.NoData && !view.Verbose {
		s.Line("note: no leg printed or wrote any data")
	}
	if v.Partial {
		s.Line("note: this verdict is partial, and cannot be adopted")
	}
	for _, text := range v.NotProven {
		if view.Verbose {
			s.Line("not proven: %s", text)
		}
	}
}

// accepted shows what --update has taken as the new standard.
func (s *Stream) accepted(legs []verdict.Leg) {
	for _, leg := range legs {
		for _, check := range leg.Checks {
			if check.Accepted && (leg.Status == verdict.StatusPass || leg.Status == verdict.StatusWarn) {
				s.Block(leg.Name+": ", indent, describe(check))
			}
		}
	}
}

func liveDelta(v *verdict.Verdict) string {
	return fmt.Sprintf("live delta: %d (%s)", v.Live.Delta, Count(v.Live.Files, "file"))
}

func tally(counts verdict.Counts) string {
	text := fmt.Sprintf("%d passed, %d failed", counts.Passed, counts.Failed)
	if counts.Warned > 0 {
		text += fmt.Sprintf(", %d warned", counts.Warned)
	}
	if counts.Unknown > 0 {
		text += fmt.Sprintf(", %d unknown", counts.Unknown)
	}
	return text
}

// Count puts a number before a noun, in the plural if need be.
func Count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}
