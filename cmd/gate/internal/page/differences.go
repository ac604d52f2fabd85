package page

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/gate/gate/gate/verdict"
)

// This file lays out what differs between the two scripts: their results on a variation, and their code.

// difference is one variation, with both results.
type difference struct {
	Mark      mark
	When, Leg string
	Worse     string
	Count     int
	Inputs    []input
	Results   [2]result
	On        string
	Values    values
}

// input is the usual form of one, and the varied form.
type input struct {
	Name    string
	Sides   [2][]line
	LeftOut int
}

// line is one of an input or of a script.
type line struct {
	Class, Sign string
	Old, New    int
	Spans       []span
	AfterGap    bool
	State       mark

	compared bool // with the line that it replaces, or that replaces it
}

// result is what one script did.
type result struct {
	Script                 string
	Ending, Stdout, Stderr []span
	Problem                string
}

// values is a table of those that differ. Standard heads the column of what they were compared with.
type values struct {
	Standard string
	Rows     []value
}

// value is one that is not as expected. A side is nil if it lacks the value.
type value struct {
	Key, Note string
	Sides     [2][]span
}

var harmWords = map[verdict.Harm]string{
	verdict.HidesTrouble: "hides the trouble", verdict.Hangs: "hangs", verdict.Crashed: "crashes",
	verdict.LosesData: "loses data", verdict.FailsRecovery: "does not recover",
}

// differencesOf also returns the checks of the run that no difference stands for. Each difference has one of its own.
func differencesOf(v *verdict.Verdict) (worse, better []difference, others []verdict.Check) {
	others = slices.Clone(v.Checks)
	if v.Variations == nil {
		return nil, nil, others
	}
	for _, d := range v.Variations.Differences {
		m := accepted // The plan has turned the check off.
		if i := slices.IndexFunc(others, func(c verdict.Check) bool { return c.ID == "variations" }); i >= 0 {
			m, others = findingOf(others[i]).Mark, slices.Delete(others, i, i+1)
		}
		worse = append(worse, differenceOf(d, m))
	}
	for _, d := range v.Variations.Better {
		d.Worse = ""
		better = append(better, differenceOf(d, passed.saying("better")))
	}
	return worse, better, others
}

func differenceOf(d verdict.VariationDifference, m mark) difference {
	shown := difference{
		Mark: m, When: d.When, Leg: d.Leg, Worse: harmWords[d.Worse], Count: d.Count, On: d.On,
		Values: valuesOf("The baseline gives", d.Values),
	}
	for _, diff := range d.Inputs {
		shown.Inputs = append(shown.Inputs, inputOf(diff))
	}
	if len(d.Inputs) == 0 && d.Before != "" && d.After != "" {
		spans := markChanges(d.Before, d.After)
		shown.Inputs = []input{{Name: d.Input, Sides: [2][]line{
			{{Class: "removed", Sign: "−", Spans: spans[0]}}, {{Class: "added", Sign: "+", Spans: spans[1]}},
		}}}
	}
	ending := markChanges(endingOf(d.Baseline), endingOf(d.Subject))
	stdout, stderr := markChanges(d.Baseline.Stdout, d.Subject.Stdout), markChanges(d.Baseline.Stderr, d.Subject.Stderr)
	shown.Results = [2]result{
		{"The baseline", ending[0], stdout[0], stderr[0], d.Baseline.Problem},
		{"The subject", ending[1], stdout[1], stderr[1], d.Subject.Problem},
	}
	return shown
}

func endingOf(r verdict.Result) string {
	switch {
	case r.Hangs:
		return "hangs"
	case r.Exit == nil:
		return "killed"
	}
	return fmt.Sprintf("exit %d", *r.Exit)
}

func inputOf(d verdict.Diff) input {
	in := input{Name: d.Name, LeftOut: d.LeftOut}
	var gaps [2]bool
	for _, l := range linesOf(d) {
		// A line that comes or goes as a whole is all marked.
		if l.Sign != "" && !l.compared {
			l.Spans[0].Marked = true
		}
		for side, number := range []int{l.Old, l.New} {
			gaps[side] = gaps[side] || l.AfterGap
			if number != 0 {
				own := l
				own.AfterGap, gaps[side] = gaps[side], false
				in.Sides[side] = append(in.Sides[side], own)
			}
		}
	}
	return in
}

func linesOf(d verdict.Diff) []line {
	lines := make([]line, len(d.Lines))
	partners := d.Partners()
	lastOld, lastNew := 0, 0
	for i, l := range d.Lines {
		shown := line{Old: l.Old, New: l.New, Spans: []span{{Text: clip(l.Text)}}}
		shown.AfterGap = i > 0 && (l.Old > lastOld+1 || l.New > lastNew+1) && !l.Changed()
		lastOld, lastNew = max(lastOld, l.Old), max(lastNew, l.New)
		if l.New == 0 {
			shown.Class, shown.Sign = "removed", "−"
		} else if l.Old == 0 {
			shown.Class, shown.Sign = "added", "+"
		}
		if partner := partners[i]; partner >= 0 && partner < i {
			// Marks help only where most of a line is the same, or the line is one value.
			spans := markChanges(d.Lines[partner].Text, l.Text)
			if len(spans[1]) == 1 && len(words(l.Text)) <= 3 || isMostlySame(spans[0]) || isMostlySame(spans[1]) {
				lines[partner].Spans, shown.Spans = spans[0], spans[1]
				lines[partner].compared, shown.compared = true, true
			}
		}
		lines[i] = shown
	}
	return lines
}

func isMostlySame(spans []span) bool {
	same, all := 0, 0
	for _, s := range spans {
		size := len(strings.ReplaceAll(s.Text, " ", ""))
		all += size
		if !s.Marked {
			same += size
		}
	}
	return 3*same >= all && same > 0
}

// markChanges marks the words of each text that the other lacks.
func markChanges(before, after string) (sides [2][]span) {
	old, now := words(clip(before)), words(clip(after))
	var next [2]int
	add := func(side int, all []string, end int, marked bool) {
		if text := strings.Join(all[next[side]:end], ""); text != "" {
			sides[side] = append(sides[side], span{text, marked})
		}
		next[side] = end
	}
	// Blanks are alike whatever their number, so that a column that has only moved is not marked.
	for _, d := range lcs.DiffLines(evenBlanks(old), evenBlanks(now)) {
		add(0, old, d.Start, false)
		add(0, old, d.End, true)
		add(1, now, d.ReplStart, false)
		add(1, now, d.ReplEnd, true)
	}
	add(0, old, len(old), false)
	add(1, now, len(now), false)
	return sides
}

func evenBlanks(words []string) []string {
	even := slices.Clone(words)
	for i, word := range words {
		if i > 0 && strings.TrimSpace(word) == "" {
			even[i] = " "
		}
	}
	return even
}

// words splits a text into words and numbers, runs of blanks, and single signs.
func words(text string) (all []string) {
	const sign, blank, letter = 0, 1, 2
	start, last := 0, sign
	for at, r := range text {
		kind := sign
		isPoint := r == '.' && last == letter && at+1 < len(text) && '0' <= text[at+1] && text[at+1] <= '9'
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' || isPoint {
			kind = letter
		} else if r == ' ' || r == '\t' {
			kind = blank
		}
		if at > 0 && (kind != last || kind == sign) {
			all, start = append(all, text[start:at]), at
		}
		last = kind
	}
	if text != "" {
		all = append(all, text[start:])
	}
	return all
}

func valuesOf(standard string, differences []verdict.Difference) values {
	all := values{Standard: standard}
	for _, d := range differences {
		v := value{Key: d.Key, Sides: markChanges(d.Want, d.Got)}
		// A line of text has no value apart from itself.
		if d.Kind == verdict.Lost && d.Want == "" {
			v.Key, v.Sides[0] = "(lost)", []span{{clip(d.Key), true}}
		} else if d.Kind == verdict.Gained && d.Got == "" {
			v.Key, v.Sides[1] = "(gained)", []span{{clip(d.Key), true}}
		}
		notes := []string{d.Pattern}
		if d.Count > 1 {
			notes = append(notes, strings.TrimSuffix(fmt.Sprintf("likewise %d more: %s", d.Count-1,
				strings.Join(d.Others, ", ")), ": "))
		}
		v.Note = strings.Trim(strings.Join(notes, "; "), "; ")
		all.Rows = append(all.Rows, v)
	}
	return all
}

// change is the one to the script.
type change struct {
	Baseline, Subject string
	Lines             []line
	LeftOut           int
	Private           bool
	Coverage          *verdict.Coverage
}

func changeOf(v *verdict.Verdict) *change {
	d := v.Change
	if d == nil {
		return nil
	}
	c := &change{d.Name, v.Subject.Path, linesOf(*d), d.LeftOut, d.Private, v.Coverage}
	for i, l := range d.Lines {
		switch {
		case l.State == verdict.LineRan:
			c.Lines[i].State = passed.saying("ran")
		case l.State == verdict.LineNeverRan:
			c.Lines[i].State = warned.saying("never ran")
			c.Lines[i].Class += " never"
		case l.Old == 0 && v.Coverage == nil:
			c.Lines[i].State = unknown.saying("not known")
		}
	}
	return c
}
