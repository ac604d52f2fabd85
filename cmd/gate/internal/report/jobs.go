package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/record"
	"github.com/gate/gate/gate/status"
	"github.com/gate/gate/gate/verdict"
)

// This file renders `gate scan`, `gate record --all` and `gate status`.

// Scan prints a host's jobs, and what its agents skip.
func (s *Stream) Scan(d discover.Document) {
	rows := [][]string{{"job", "user", "schedule", "source", "command"}}
	for _, job := range d.Jobs {
		rows = append(rows, []string{job.Name, job.User, job.Schedule, job.Source, job.Command})
	}
	lines, scripts := aligned(rows), 0
	if len(d.Jobs) > 0 {
		s.Line("%s", lines[0])
	}
	for i, job := range d.Jobs {
		s.Line("%s", lines[i+1])
		if job.Problem != "" {
			s.Tagged(Wary, "  problem: ", "%s", job.Problem)
		} else if job.Script == "" {
			s.Tagged(Faint, "  note: ", "it starts no script")
		}
		if job.Script != "" {
			scripts++
		}
	}
	s.problems(d.Problems)
	s.Line("%s, %d of them with a script; %s", Count(len(d.Jobs), "job"), scripts, Count(len(d.Problems), "problem"))
	if scripts > 0 {
		s.Line("next: `gate record --all` records those that are collectors, and `gate record --job NAME` any one")
	}
}

func (s *Stream) problems(all []discover.ProblemRow) {
	for _, p := range all {
		s.Tagged(Wary, string(p.Kind)+": ", "%s: %s", p.Source, p.Message)
	}
}

// Choices prints which jobs are to be recorded, and why the others are not.
func (s *Stream) Choices(choices []record.Choice, problems []discover.ProblemRow) {
	var chosen, others [][]string
	for _, c := range choices {
		if c.LeftOut == "" {
			chosen = append(chosen, []string{c.Job.Name, c.Job.Account(), c.Job.Source.String(), c.Job.Shown()})
		} else {
			others = append(others, []string{c.Job.Name, headline(c.LeftOut)})
		}
	}
	for i, rows := range [][][]string{chosen, others} {
		if len(rows) > 0 {
			s.Line("%s", []string{"to be recorded:", "left out, and not run for real:"}[i])
		}
		for _, line := range aligned(rows) {
			s.Line("  %s", line)
		}
	}
	s.problems(slices.DeleteFunc(problems, func(p discover.ProblemRow) bool { return p.Kind == discover.Skipped }))
}

// Recorded prints the row of one job.
func (s *Stream) Recorded(o record.Outcome) {
	switch saved := Count(len(o.Saved), "leg"); {
	case !o.Failed:
		s.Status(verdict.StatusPass, "%s: %s", o.Plan, saved)
	case len(o.Saved) == 0:
		s.Status(verdict.StatusFail, "%s: nothing was saved: %s", o.Job.Name, whyNotRecorded(o.Verdict))
		s.Line("%snext: `gate record --job %s` says more", indent, o.Job.Name)
	default:
		s.Status(verdict.StatusFail, "%s: %s saved, but %s", o.Plan, saved, whyNotRecorded(o.Verdict))
	}
	var said []string
	for _, saved := range o.Saved {
		for _, replaced := range saved.Replaced {
			if !slices.Contains(said, replaced) {
				said = append(said, replaced)
				s.Line("%sreplaced: %s", indent, replaced)
			}
		}
	}
}

// whyNotRecorded goes by the legs, since the verdict on a real run that was not healthy may be any.
func whyNotRecorded(v *verdict.Verdict) string {
	for _, leg := range v.Legs {
		for _, wanted := range []verdict.Status{verdict.StatusFail, verdict.StatusUnknown} {
			for _, c := range leg.Checks {
				if c.Status == wanted && c.NotJudged == "" && v.Error == nil {
					return leg.Name + ": " + headline(describe(c))
				}
			}
		}
	}
	return firstReason(v)
}

// RecordedAll ends the report of `gate record --all`.
func (s *Stream) RecordedAll(recorded, failed int) {
	s.Line("%s recorded, %d failed", Count(recorded, "plan"), failed)
	if recorded > 0 {
		s.Line("next: read the plans, their notes and their samples before you share them; `gate test` runs them all")
	}
}

// Production prints the result of `gate status`. Its first line is the one that a monitoring check shows.
func (s *Stream) Production(r *status.Result) {
	counts, outOfStep := map[status.State]int{}, 0
	var rows [][]string
	for _, row := range r.Rows {
		counts[row.State]++
		if row.State.IsOutOfStep() {
			outOfStep++
		}
		rows = append(rows, []string{cmp.Or(row.Plan, "-"), cmp.Or(row.Dest, "-"),
			strings.ReplaceAll(string(row.State), "-", " ")})
	}
	summary := fmt.Sprintf("%d in step, %d out of step, %d unknown", counts[status.InStep], outOfStep,
		counts[status.Unknown])
	if counts[status.NoDest] == len(r.Rows) {
		summary = "there is no adoption, and no plan with a `dest`; `gate record` writes one"
	}
	s.Line("%s: %s", map[int]string{0: "OK", 1: "WARNING", 3: "UNKNOWN"}[r.Exit], summary)
	for i, line := range aligned(rows) {
		row, mark := r.Rows[i], verdict.StatusUnknown
		switch {
		case row.State == status.InStep:
			s.Status(verdict.StatusPass, "%s", line)
			if row.Undeployed {
				s.Line("%snote: the plan's subject is another version, which is not deployed", indent)
			}
			continue
		case row.State == status.NoDest:
			s.Line("%s%s", indent, line)
			continue
		case row.State.IsOutOfStep():
			mark = verdict.StatusFail
		}
		s.Status(mark, "%s", line)
		for _, detail := range row.Details {
			s.Block(indent, indent, detail)
		}
	}
}
