package page

import (
	"cmp"
	"fmt"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/verdict"
)

// This file lays out the result of a suite.

type mutation struct {
	Mark      mark
	Score     string
	Hint      string
	Survivors []survivor
	NeverRan  []fixtures.SourceLine
}

type survivor struct {
	fixtures.Mutant
	Sides [2][]span
}

// Suite renders the page of a suite.
func Suite(r *fixtures.Result) ([]byte, error) {
	t := &table{
		Heading: "Cases", NameColumn: "Case", Columns: []string{"Expected", "Got"},
		HowToSee: "`gate report FILE -v` prints the evidence of every case.",
		Mutation: mutationOf(r), NotProven: suiteNotProven(r), Facts: suiteFacts(r),
	}
	others := &table{NameColumn: "Case", Columns: []string{"Column", "Leftovers"}}
	for _, c := range r.Rows {
		if c.Column == fixtures.OwnColumn {
			t.Rows = append(t.Rows, caseOf(c))
		} else {
			others.Rows = append(others.Rows, columnOf(c))
		}
	}
	if len(others.Rows) > 0 {
		t.Others = others
	}
	if r.Live != nil {
		for _, c := range report.LiveTroubles(r.Live) {
			t.Findings = append(t.Findings, findingOf(c))
		}
	}
	if err := t.addReports(); err != nil {
		return nil, err
	}
	return document{Banner: suiteBanner(r, t), Gate: r.Gate, Table: t}.render()
}

func caseOf(c fixtures.Row) row {
	r := row{
		Name: c.Case, Cells: []string{report.Expected(c), report.WithReasons(c.Got, c.Reasons)},
		Reason:  headline(c.Problem),
		verdict: c.Result, lead: &banner{Summary: c.Problem, Next: c.Hint},
	}
	switch {
	case c.Matched:
		r.Mark, r.rank = passed.saying("matched"), 2
		r.lead.Summary = "This case got the verdict that it must: " + r.Cells[1] + "."
	case c.Hole:
		r.Mark = failed.saying("hole")
	case c.Got == fixtures.NotRun:
		r.Mark, r.rank = unknown.saying("not run"), 1
	default:
		r.Mark = failed.saying("mismatch")
	}
	return r
}

// columnOf shows what another gate did with a case, which is not judged.
func columnOf(c fixtures.Row) row {
	r := row{Mark: mark{Class: "plain", Word: string(c.Got)}, Name: c.Case,
		Cells: []string{c.Column, fmt.Sprint(c.Leftovers)}}
	if c.Command != nil {
		r.Reason = headline(c.Command.LastError)
	} else if c.Result != nil {
		r.Reason = firstReason(c.Result)
	}
	return r
}

func suiteBanner(r *fixtures.Result, t *table) banner {
	b := banner{Mark: markOfOutcome(r.Verdict), Title: report.SuiteName(r), Summary: sentence(report.SuiteTally(r))}
	if r.Subject != nil {
		b.Title += ", on " + r.Subject.Path
	}
	switch problem := report.SuiteError(r); {
	case problem != "":
		b.Summary, b.Next = problem, "Put that right, and run the suite again."
	case r.Verdict == verdict.Pass:
		b.Next = "The plan rejects what these cases say that it must. Read what is not proven."
	case r.Counts.Unmatched+r.Counts.NotRun > 0:
		b.Next = sentence(cmp.Or(headline(t.Rows[0].lead.Next), "start at the top of the table"))
	case r.TooWeak():
		b.Summary, b.Next = sentence(t.Mutation.Score), sentence(t.Mutation.Hint)
	default:
		b.Summary += fmt.Sprintf(" Live paths changed: %d. Sandboxes left: %d.", r.Counts.LiveDelta,
			r.Counts.SandboxesLeft)
		b.Next = "Look at what the suite left on the host, or could not read there."
	}
	if len(t.Rows) > 0 {
		b.Figures = []figure{{fmt.Sprintf("%d of %d", r.Counts.Matched, len(t.Rows)), "cases matched", "table"}}
	}
	if m := r.Mutation; m != nil {
		b.Figures = append(b.Figures, figure{fmt.Sprintf("%d of %d", m.Caught, m.Total), "mutants caught", "mutants"})
	}
	return b
}

func mutationOf(r *fixtures.Result) *mutation {
	if r.Mutation == nil {
		return nil
	}
	m := &mutation{Mark: passed, Score: report.Score(r.Mutation), NeverRan: r.Mutation.NeverRan}
	if r.TooWeak() {
		m.Mark, m.Hint = failed, report.Weakness(r.Mutation)
	}
	for _, mutant := range r.Mutation.Mutants {
		if mutant.Outcome == fixtures.Survived {
			m.Survivors = append(m.Survivors, survivor{mutant, markChanges(mutant.Before, mutant.After)})
		}
	}
	return m
}

func suiteNotProven(r *fixtures.Result) (all []string) {
	if control := r.Control(); control != nil {
		all = append(all, control.NotProven...)
	}
	m := cmp.Or(r.Mutation, &fixtures.Mutation{})
	for _, name := range m.LeftOut {
		all = append(all, fmt.Sprintf("no mutant went through the leg %q, whose connections are real", name))
	}
	for _, name := range m.Uncovered {
		all = append(all, fmt.Sprintf("the lines that the leg %q runs could not be followed, so it was taken to run all", name))
	}
	if m.Chosen < m.Possible {
		all = append(all, fmt.Sprintf("only %d of %d mutants were taken, by the seed %d", m.Chosen, m.Possible, m.Seed))
	}
	return all
}

func suiteFacts(r *fixtures.Result) (facts []fact) {
	if r.Subject != nil {
		facts = append(facts, fact{"script", r.Subject.Path}, fact{"sha256", r.Subject.SHA256})
	}
	if r.Plan != nil {
		facts = append(facts, fact{"plan", r.Plan.Path})
	}
	if r.Live != nil {
		facts = append(facts, fact{"live paths",
			fmt.Sprintf("%d changed, of %s", r.Counts.LiveDelta, report.Count(r.Live.Files, "file"))},
			fact{"sandboxes", fmt.Sprintf("%d left", r.Counts.SandboxesLeft)})
	}
	if r.Run != nil {
		facts = append(facts, fact{"host", r.Run.Host}, fact{"started", r.Run.At}, fact{"took", seconds(r.Run.MS)})
	}
	return facts
}
