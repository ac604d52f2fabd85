package page

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
)

// This file lays out many verdicts: a table, and under it the report of each, for as many as there is room.

const (
	// maxReportBytes bounds the reports under a table. Every verdict keeps its row.
	maxReportBytes = 3 << 20
	// maxOpen is how many of them start unfolded.
	maxOpen = 3
)

type table struct {
	Heading string
	// Columns name what follows the status and the name. The last is the reason.
	NameColumn string
	Columns    []string
	Rows       []row
	Reports    []folded
	// Unreported counts the rows for whose report there was no room, and HowToSee says how to get one.
	Unreported int
	HowToSee   string

	// These are for a suite.
	Findings  []finding
	Mutation  *mutation
	Others    *table
	NotProven []string
	Facts     []fact
}

type row struct {
	Mark       mark
	Name, Link string
	Cells      []string
	Reason     string

	rank    int
	verdict *verdict.Verdict
	// lead, if it is set, replaces the advice of the verdict's own report.
	lead *banner
}

type folded struct {
	ID, Name string
	Mark     mark
	Open     bool
	Body     template.HTML
}

// Plans renders the page of `gate test`.
func Plans(verdicts []*verdict.Verdict, worst verdict.Outcome) ([]byte, error) {
	if len(verdicts) == 1 && verdicts[0].Name == "" {
		return Verdict(verdicts[0])
	}
	t := &table{
		Heading: "Plans", NameColumn: "Plan", Columns: []string{"Script", "Compared"},
		HowToSee: "`gate run --plan PLAN --html FILE` gives the page of any one.",
	}
	for _, v := range verdicts {
		t.Rows = append(t.Rows, rowOf(cmp.Or(v.Name, "(the command)"), v, v.Subject.Path, compared(v)))
	}
	return t.page("plan", worst)
}

// Fleet renders the page of many saved verdicts. Those of one `gate test` give the page that it would have.
func Fleet(fleet []report.Member, worst verdict.Outcome) ([]byte, error) {
	t := &table{
		Heading: "Verdicts", NameColumn: "File", Columns: []string{"Host", "Script", "Interpreter"},
		HowToSee: "`gate report FILE --html PAGE` gives the page of any one.",
	}
	var verdicts []*verdict.Verdict
	names, digests := map[string]bool{}, map[string]bool{}
	for _, m := range fleet {
		v := m.Verdict
		verdicts, names[v.Name] = append(verdicts, v), true
		if v.Name == "" && v.Subject.SHA256 != "" {
			digests[v.Subject.SHA256] = true
		}
		interpreter := ""
		if v.Interpreter != nil {
			interpreter = v.Interpreter.String()
		}
		script := strings.TrimSpace(v.Subject.Path + " " + v.Subject.SHA256[:min(len(v.Subject.SHA256), 8)])
		t.Rows = append(t.Rows, rowOf(m.File, v, cmp.Or(v.Run, &verdict.RunDetails{}).Host, script, interpreter))
	}
	if len(names) == len(fleet) && !names[""] {
		return Plans(verdicts, worst)
	}
	if len(digests) > 1 {
		t.Findings = []finding{{
			Mark:     warned.saying("note"),
			Headline: fmt.Sprintf("these verdicts are on %d different scripts", len(digests)),
		}}
	}
	return t.page("verdict", worst)
}

func compared(v *verdict.Verdict) string {
	if v.Variations == nil {
		return report.Count(len(v.Legs), "leg")
	}
	return report.Count(len(v.Legs), "leg") + ", " + report.Count(v.Variations.Usable, "variation")
}

var worstFirst = []verdict.Outcome{verdict.Error, verdict.Refused, verdict.Fail, verdict.Inconclusive, verdict.Pass}

func rowOf(name string, v *verdict.Verdict, cells ...string) row {
	r := row{Mark: markOfOutcome(v.Verdict), Name: name, Cells: cells, Reason: firstReason(v), verdict: v}
	r.rank = 2 * slices.Index(worstFirst, v.Verdict)
	if r.Reason == "" {
		r.rank++ // A pass with something to read comes before the others.
	}
	return r
}

func (t *table) page(noun string, worst verdict.Outcome) ([]byte, error) {
	counts := map[verdict.Outcome]int{}
	for _, r := range t.Rows {
		counts[r.verdict.Verdict]++
	}
	b := banner{Mark: markOfOutcome(worst), Title: report.Count(len(t.Rows), noun)}
	for _, outcome := range worstFirst {
		if counts[outcome] > 0 {
			b.Figures = append(b.Figures, figure{Number: fmt.Sprint(counts[outcome]), Label: string(outcome)})
		}
	}
	build := verdict.ThisBuild()
	switch others := len(t.Rows) - counts[verdict.Pass]; {
	case len(t.Rows) == 0:
		b.Summary, b.Next = "No plan needed to run, so nothing was checked.",
			"Without `--changed` and `--shard`, every plan runs."
	case others == 0:
		b.Summary, b.Next = "No check failed.",
			"Read any warnings in the table. Each name leads to what is not proven of it."
	default:
		b.Summary = fmt.Sprintf("%d of %s did not pass.", others, b.Title)
		b.Next = "Start at the top of the table. Each name leads to what went wrong, and what to do about it."
	}
	if len(t.Rows) > 0 {
		build = t.Rows[0].verdict.Gate
	}
	if err := t.addReports(); err != nil {
		return nil, err
	}
	return document{Banner: b, Gate: build, Table: t}.render()
}

// addReports puts the rows in order, the worst first, and gives reports to as many as there is room for.
func (t *table) addReports() error {
	slices.SortStableFunc(t.Rows, func(a, b row) int { return a.rank - b.rank })
	room := maxReportBytes
	for i := range t.Rows {
		r := &t.Rows[i]
		if r.verdict == nil {
			continue
		} else if room <= 0 {
			t.Unreported++
			continue
		}
		r.Link = fmt.Sprintf("r%d", i+1)
		shown := runOf(r.verdict, r.Link)
		if r.lead != nil {
			shown.Banner.Summary, shown.Banner.Next, shown.Banner.Others = r.lead.Summary, r.lead.Next, nil
		}
		var body strings.Builder
		if err := templates().ExecuteTemplate(&body, "inner", shown); err != nil {
			return fmt.Errorf("cannot make the page: %w", err)
		}
		room -= body.Len()
		t.Reports = append(t.Reports, folded{
			ID: r.Link, Name: r.Name, Mark: r.Mark, Open: i < maxOpen && r.Mark.Class != passed.Class,
			Body: template.HTML(body.String()), // A template has escaped it.
		})
	}
	return nil
}
