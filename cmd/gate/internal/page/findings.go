package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
)

// This file lays out the checks that did not pass, and the faults.

// finding is a check that a reviewer must read, with every leg that has the same.
type finding struct {
	Mark             mark
	Check            string
	Legs             []string
	Headline, Detail string
	Values           values
	Hint             string

	status verdict.Status
}

func label(c verdict.Check) string {
	text := c.ID
	if c.On != "" {
		text += " on " + c.On
	}
	if c.Where != "" {
		text += " (" + c.Where + ")"
	}
	return text
}

func findingOf(c verdict.Check) finding {
	f := finding{Mark: markOf(c.Status), Check: label(c), Values: valuesOf("Expected", c.Differences), Hint: c.Hint,
		status: c.Status}
	f.Headline, f.Detail, _ = strings.Cut(c.Detail, "\n")
	if c.Accepted {
		f.Mark = accepted
	}
	return f
}

var accepted = warned.saying("accepted")

func isWorthReading(c verdict.Check) bool { return c.Status != verdict.StatusPass || c.Accepted }

// findingsOf gives each finding of the ordinary legs once, and then some checks of the whole run, the worst first.
func findingsOf(v *verdict.Verdict, ofRun []verdict.Check) (all []finding) {
	places := map[[4]string]int{}
	for _, l := range v.Legs {
		for _, c := range l.Checks {
			if l.Fault != nil || !isWorthReading(c) {
				continue
			}
			if c.NotJudged != "" {
				c.ID, c.On, c.Where = "other checks", "", "" // One cause leaves many unjudged.
			}
			key := [4]string{string(c.Status), label(c), c.Detail, c.Hint}
			if _, known := places[key]; !known {
				places[key], all = len(all), append(all, findingOf(c))
			}
			f := &all[places[key]]
			if len(f.Legs) == 0 || f.Legs[len(f.Legs)-1] != l.Name {
				f.Legs = append(f.Legs, l.Name)
			}
		}
	}
	for i := range all {
		all[i].Legs = some(all[i].Legs)
	}
	for _, c := range ofRun {
		if isWorthReading(c) {
			all = append(all, findingOf(c))
		}
	}
	if v.Run != nil {
		for _, varied := range v.Run.Varied {
			all = append(all, finding{
				Mark: warned.saying("note"), Check: varied.On, Legs: []string{varied.Leg},
				Headline: "it differed between runs",
				Detail:   varied.Diff, status: verdict.StatusPass,
			})
		}
	}
	slices.SortStableFunc(all, func(a, b finding) int { return a.status.Rank() - b.status.Rank() })
	return all
}

func some(names []string) []string {
	const most = 12
	if len(names) <= most {
		return names
	}
	return append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
}

// grid has a row for each input that was broken, and a column for each kind of fault.
type grid struct {
	Kinds         []string
	Rows          []gridRow
	Causes        []cause
	Tried, Passed int
	Legend        []mark
	Notes         []string
}

type gridRow struct {
	Input string
	Leg   string // set only if the rows are of several legs
	Cells []cell
}

// cell is the zero value if the fault was not tried.
type cell struct {
	Mark        mark
	Title, Link string
}

// cause holds the faults that had one kind of finding.
type cause struct {
	Mark   mark
	Title  string
	Faults []fault
}

type fault struct {
	ID, Name string
	Findings []finding
}

func gridOf(v *verdict.Verdict, id string) *grid {
	legs := slices.DeleteFunc(slices.Clone(v.Legs), func(l verdict.Leg) bool { return l.Fault == nil })
	if len(legs) == 0 {
		return nil
	}
	g := &grid{Tried: len(legs), Legend: []mark{passed.saying("handled"), warned, failed, unknown},
		Notes: faultNotes(v.Faults)}
	for _, l := range legs {
		if !slices.Contains(g.Kinds, l.Fault.Kind) {
			g.Kinds = append(g.Kinds, l.Fault.Kind)
		}
	}
	anchor := func(i int) string { return fmt.Sprintf("%s-fault-%d", id, i+1) }
	places, parents := map[[2]string]int{}, map[string]bool{}
	var troubled []int
	for i, l := range legs {
		parent := strings.TrimSuffix(l.Name, verdict.Origin{Program: l.Fault.Input, Fault: l.Fault.Kind}.Name())
		key := [2]string{parent, l.Fault.Input}
		if _, known := places[key]; !known {
			places[key], parents[parent] = len(g.Rows), true
			g.Rows = append(g.Rows, gridRow{Input: l.Fault.Input, Leg: parent, Cells: make([]cell, len(g.Kinds))})
		}
		c := cell{Mark: markOf(l.Status), Title: l.Fault.Kind + ": " + titleOf(l)}
		if l.Status == verdict.StatusPass {
			g.Passed++
		} else {
			c.Link, troubled = anchor(i), append(troubled, i)
		}
		g.Rows[places[key]].Cells[slices.Index(g.Kinds, l.Fault.Kind)] = c
	}
	for i := range g.Rows {
		if len(parents) == 1 {
			g.Rows[i].Leg = ""
		}
	}
	slices.SortStableFunc(troubled, func(a, b int) int {
		if worse := legs[a].Status.Rank() - legs[b].Status.Rank(); worse != 0 {
			return worse
		}
		return legs[a].Fault.Cause.Rank() - legs[b].Fault.Cause.Rank()
	})
	for _, i := range troubled {
		g.addFault(legs[i], anchor(i))
	}
	return g
}

func (g *grid) addFault(l verdict.Leg, id string) {
	if last := len(g.Causes) - 1; last < 0 || g.Causes[last].Mark != markOf(l.Status) ||
		g.Causes[last].Title != titleOf(l) {
		g.Causes = append(g.Causes, cause{Mark: markOf(l.Status), Title: titleOf(l)})
	}
	f := fault{ID: id, Name: l.Name}
	for _, c := range l.Checks {
		if isWorthReading(c) {
			found := findingOf(c)
			found.Values.Standard = "With nothing broken"
			f.Findings = append(f.Findings, found)
		}
	}
	c := &g.Causes[len(g.Causes)-1]
	c.Faults = append(c.Faults, f)
}

func titleOf(l verdict.Leg) string {
	switch words := report.CauseWords[l.Fault.Cause]; {
	case l.Status == verdict.StatusPass:
		return "nothing was found"
	case words != "":
		return "the script " + words
	case l.Status == verdict.StatusUnknown:
		return "it could not be judged"
	}
	return "a check did not pass"
}

func faultNotes(f *verdict.Faults) (notes []string) {
	if f != nil && f.Run < f.Possible {
		notes = append(notes,
			fmt.Sprintf("%d of %d faults were tried, chosen by the seed %d.", f.Run, f.Possible, f.Seed))
	}
	if f != nil && f.LeftOut > 0 {
		notes = append(notes, report.Count(f.LeftOut, "fault")+" could not be judged; see what is not proven.")
	}
	return notes
}
