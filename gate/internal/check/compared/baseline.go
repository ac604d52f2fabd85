package compared

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

func baselineProblem(s *check.Sheet) string {
	b := s.Baseline
	if b.Result == nil {
		return b.Problem
	}
	if b.Result.Stopped != "" {
		return "it was stopped at its timeout or a cap"
	}
	leg := s.Leg
	leg.Script, leg.Language = b.Script, cmp.Or(b.Language, s.Language)
	if crash, found := leg.FindCrash(b.Result.Stderr.Data); found {
		return "it raised " + quote.Clip(crash.Message)
	}
	if calls := s.Calls.UnansweredIn(b.Result.Effects); len(calls) > 0 {
		return "no stub " + calls[0].What
	}
	if errors, _ := leg.Diagnose(b.Result); len(errors) > 0 && s.Severity["diagnostic"] != "off" &&
		s.Severity["diagnostic"] != "warn" {
		return errors[0].Detail
	}
	if problem := s.ExitProblem(b.Result, s.Reader().Read(b.Result)[0]); problem != "" {
		return "it " + problem
	}
	return ""
}

// Baseline compares each output with that of the deployed script.
func Baseline(s *check.Sheet) {
	if s.Baseline == nil {
		return
	}
	if s.Result.Stopped != "" {
		s.NotJudged("baseline", "", verdict.LegStopped)
		return
	}
	if problem := baselineProblem(s); problem != "" {
		baselineIsBroken(s, "", problem)
		return
	}
	compared := false
	for _, v := range s.All {
		old := s.Reader().Counterpart(v, s.Baseline.Result)
		if old.Format == "" {
			continue
		}
		compared = true
		ours := *v
		ours.Format = old.Format
		if areComparable(s, v, &ours, old) {
			compareWithBaseline(s, &ours, old)
		}
	}
	for _, write := range s.Baseline.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(s.All,
			func(v *compare.Output) bool { return v.File.Real == write.Path && v.Format != "" })
		if name := format.OfFile(write.Path); name != "" && !isOutput && write.Op != spec.OpRemove &&
			!write.Undone && compared {
			path := s.Show(write.Path)
			s.Add("baseline", path, check.Warn, "%s writes this file, and it was not compared", s.Baseline.Name).Hint =
				fmt.Sprintf("state file.%s.format = %q", quote.TOML(path), name)
		}
	}
	if !compared {
		s.Add("baseline", "", check.Unknown,
			"no output has a format, so there is nothing to compare").Hint = "state stdout.format, or a file's"
	}
}

func baselineIsBroken(s *check.Sheet, on, problem string) {
	s.Add("baseline", on, check.Unknown, "the baseline %s is itself broken here: %s", s.Baseline.Name, problem).Hint =
		"gate the baseline alone to see why, or leave it out"
}

// areComparable says why not, if they are not. Ours is the output v, read in the baseline's format.
func areComparable(s *check.Sheet, v, ours, old *compare.Output) bool {
	before, oldErr := old.Parse()
	_, err := ours.Parse()
	_, masked := old.Comparable()
	switch {
	case compare.IsTooLarge(oldErr), compare.IsTooLarge(err):
		s.CannotCompare("baseline", v, cmp.Or(oldErr, err))
	case before == nil, !old.Present(), old.Truncated, before.Empty && !v.Empty && len(before.Required()) == 0:
		baselineIsBroken(s, v.Name, "it gives no valid "+old.Format+" data")
	case masked != nil:
		s.CannotCompare("baseline", v, masked)
	case v.Truncated:
		s.NotJudged("baseline", v.Name, verdict.OverMaxOutput)
	case err != nil && v.Format != "" && v.Present():
		s.NotJudged("baseline", v.Name, verdict.DoesNotParse)
	case err != nil, !v.Present():
		*ours = compare.Output{Output: ours.Output} // All is lost.
		return true
	default:
		return true
	}
	return false
}

// sorted holds the differences from the baseline, by the check that they belong to.
type sorted struct {
	lost, gained, retyped, changed compare.Summary
	compared                       int
	// valuesUnknown is true if the baseline's second run does not show which values move by themselves.
	valuesUnknown bool
	moving        compare.Moving
}

// isName reports whether a difference is in what a consumer refers to: a series, a key, a column, or a line of text.
// A key that only some items of a list have is a part of their values, unless the other output lacks it altogether.
func isName(d format.Difference, ours, old *compare.Output) bool {
	switch {
	case d.Kind == format.Changed, d.Part == format.Item:
		return false
	case d.Part == format.Line:
		return !old.IsDatabase()
	case d.Kind == format.Retyped, d.Name == "", d.Name == d.Key:
		return true
	case d.Kind == format.Lost:
		return !ours.Document.Has(d.Name)
	}
	return !old.Document.Has(d.Name)
}

func sortDifferences(s *check.Sheet, ours, old *compare.Output) (found sorted, err error) {
	after := s.Baseline.After
	found.valuesUnknown = after == nil || after.Stopped != "" || found.moving.Add(old, s.Reader().Counterpart(old, after)) != nil
	inNames := func(d format.Difference) {
		switch {
		case d.Key == compare.IgnoredMark, d.Kind == format.Retyped && d.Want == nil:
		case d.Kind == format.Retyped:
			found.retyped.Add(d)
		case d.Kind == format.Lost:
			found.lost.Add(d)
		default:
			found.gained.Add(d)
		}
	}
	// What lies beneath a value that varies has names too, so those need a pass of their own.
	named, isName := *ours, cached(func(d format.Difference) bool { return isName(d, ours, old) })
	named.Varies = nil
	if _, err = named.Compare(old, func(d format.Difference) {
		if isName(d) {
			inNames(d)
		}
	}); err != nil {
		return found, err
	}
	found.compared, err = ours.Compare(old, func(d format.Difference) {
		if !isName(d) && !found.moving.Explains(old.Name, d) {
			found.changed.Add(d)
		}
	})
	return found, err
}

// cached asks once about each key of a list's items, since the answer may take a pass over the list.
func cached(isName func(format.Difference) bool) func(format.Difference) bool {
	known := map[format.Difference]bool{}
	return func(d format.Difference) bool {
		if d.Name == "" || d.Name == d.Key || d.Kind == format.Changed {
			return isName(d)
		}
		key := format.Difference{Kind: d.Kind, Part: d.Part, Name: d.Name}
		if _, asked := known[key]; !asked {
			known[key] = isName(d)
		}
		return known[key]
	}
}

func compareWithBaseline(s *check.Sheet, ours, old *compare.Output) {
	found, err := sortDifferences(s, ours, old)
	if err != nil {
		s.CannotCompare("baseline", ours, err)
		return
	}
	name := s.Baseline.Name
	report := func(id string, status check.Status, differences *compare.Summary, detail, hint string) {
		if differences.Total > 0 {
			c := s.Add(id, ours.Name, status, "%s", detail)
			c.Differences, c.Hint = differences.Differences(), hint
		}
	}
	bringBack := "dashboards and alerts may use these, so bring them back; if a loss is meant, put that whole name in `ignore`"
	if found.gained.Total > 0 {
		bringBack = "dashboards and alerts may use these, so keep their names and labels as they were; " +
			"a label that changes from run to run should be a value"
	}
	report("baseline", check.Fail, &found.lost, fmt.Sprintf("lost %d that %s gives: %s", found.lost.Total, name, found.lost.Names()),
		bringBack)
	report("baseline", check.Warn, &found.gained,
		fmt.Sprintf("gives %d that %s does not: %s", found.gained.Total, name, found.gained.Names()), "see that these are meant")
	if found.lost.Total+found.gained.Total == 0 {
		s.Pass("baseline", ours.Name, "the same names as %s", name)
	}
	report("baseline", check.Fail, &found.retyped, fmt.Sprintf("a type or a unit is not that of %s\n%s", name, &found.retyped),
		"what is stored under the old one would be misread; keep it, or give the series a new name")
	switch {
	case found.changed.Total > 0 && found.valuesUnknown:
		s.NotProven = append(s.NotProven, "the values of "+ours.Name+" could not be compared with the baseline's")
	case found.changed.Total > 0:
		report("values", check.Fail, &found.changed,
			fmt.Sprintf("differs from %s, which gave the same before and after\n%s", name, &found.changed),
			"fix the script; name in "+ours.Key("varies")+" any value that is meant to differ")
	case found.compared > found.moving.Count() && (ours.HasValues() || ours.IsDatabase()):
		s.Pass("values", ours.Name, "the same as %s, where its own two runs agree", name)
	}
}
