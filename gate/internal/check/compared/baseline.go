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
	if s.Baseline == nil || s.Baseline.Kept && s.Update {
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
	compareExits(s)
	compared := false
	for _, v := range s.All {
		old := s.Reader().Counterpart(v, s.Baseline.Result)
		if old.Format == "" {
			continue
		}
		compared = true
		if s.Baseline.Kept && slices.ContainsFunc(s.Checks, func(c check.Check) bool {
			return c.ID == "same_as" && c.On == v.Name && c.Status != check.Pass
		}) {
			continue // That file holds what the baseline gives, so the differences have been shown.
		}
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

// compareExits is for a leg that allows several exit codes, as a plugin's does. There the code is a part of the data.
func compareExits(s *check.Sheet) {
	old, after := s.Baseline.Result, s.Baseline.After
	moves := after != nil && after.Stopped == "" && after.Exit != old.Exit
	if s.Result.Exit != old.Exit && !moves && !old.Lasted && s.ExitProblem(s.Result, s.Stdout) == "" {
		s.Add("values", "", check.Fail, "it %s, and %s %s", check.Ending(s.Result), s.Baseline.Name, check.Ending(old)).Hint =
			"fix the script, so that it reports the same state as the baseline on the same inputs"
	}
}

func baselineIsBroken(s *check.Sheet, on, problem string) {
	hint := "gate the baseline alone to see why, or leave it out"
	if s.Recorded && s.Baseline.Kept && s.Baseline.Result != nil {
		// To leave it out would only hide that the recording does not replay here.
		hint = fmt.Sprintf("it worked when it was recorded, so look for what differs here, such as the modules of %s; "+
			"if production has another interpreter, name that with --interpreter", quote.Clip(s.Baseline.Interpreter))
	}
	s.Add("baseline", on, check.Unknown, "the baseline %s is itself broken here: %s", s.Baseline.Name, problem).Hint = hint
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
	reordered     bool // some of the changes are in the order of lines
	moving        compare.Moving
}

// names tells the differences in what a consumer refers to from those in values. It refers to a series, a key, a column,
// or a line of plain text.
type names struct {
	ours, old *compare.Output
	// lacked holds the answers for the keys within lists, each of which may take a pass over the list.
	lacked map[format.Difference]bool
}

// lacks reports whether the subject has no such key anywhere, or for Gained the baseline.
func (n names) lacks(kind format.DifferenceKind, name string) (lacks, isFirst bool) {
	key, document := format.Difference{Kind: kind, Name: name}, n.ours.Document
	if kind == format.Gained {
		document = n.old.Document
	}
	lacks, known := n.lacked[key]
	if !known {
		lacks = !document.Has(name)
		n.lacked[key] = lacks
	}
	return lacks, !known
}

// hold reports whether a difference is one of names. A key that only some items of a list have is a part of their values.
func (n names) hold(d format.Difference) bool {
	switch {
	case d.Kind == format.Changed, d.Part == format.Item:
		return false
	case d.Part == format.Line:
		return format.Lookup(n.old.Format).Unstructured
	case d.Kind == format.Retyped, d.Name == "", d.Name == d.Key:
		return true
	}
	lacks, _ := n.lacks(d.Kind, d.Name)
	return lacks
}

// lostWith passes on the keys that are gone with an item, or with a value that has been replaced.
func (n names) lostWith(d format.Difference, report func(format.Difference)) {
	format.NamesBeneath(d.Name, d.Want, func(name string) {
		masked, _ := n.ours.Mask([]byte(name))
		if lacks, isFirst := n.lacks(format.Lost, name); lacks && isFirst && string(masked) != compare.IgnoredMark {
			report(format.Difference{Kind: format.Lost, Key: name})
		}
	})
}

func sortDifferences(s *check.Sheet, ours, old *compare.Output) (found sorted, err error) {
	// comesAndGoes also covers what lies beneath the values that vary.
	var comesAndGoes compare.Moving
	found.valuesUnknown = true
	if run := s.Baseline.After; run != nil && run.Stopped == "" {
		after := s.Reader().Counterpart(old, run)
		found.valuesUnknown = found.moving.Add(old, after) != nil
		after.Varies = nil
		comesAndGoes.Add(old, after)
	}
	for _, run := range s.Baseline.Reseeded {
		if again := s.Reader().Counterpart(old, run); run.Stopped == "" && again.Present() && !again.Truncated {
			found.moving.Add(old, again)
		}
	}
	ours.IgnoresKeys = true
	ours.Parse()
	// What lies beneath a value that varies has names too, so those need a pass of their own.
	named, n := *ours, names{ours, old, map[format.Difference]bool{}}
	named.Varies = nil
	if _, err = named.Compare(old, func(d format.Difference) {
		switch isName := n.hold(d); {
		case d.Part == format.Order:
		case !isName && !comesAndGoes.Explains(old.Name, d):
			n.lostWith(d, found.lost.Add)
		case !isName, d.Key == compare.IgnoredMark, d.Kind == format.Retyped && d.Want == nil:
		case d.Kind == format.Retyped:
			found.retyped.Add(d)
		case d.Kind == format.Lost:
			found.lost.Add(d)
		default:
			found.gained.Add(d)
		}
	}); err != nil {
		return found, err
	}
	ours.Ordered = !s.Baseline.OrderUnknown
	found.compared, err = ours.Compare(old, func(d format.Difference) {
		if !n.hold(d) && !found.moving.Explains(old.Name, d) {
			found.changed.Add(d)
			found.reordered = found.reordered || d.Part == format.Order
		}
	})
	return found, err
}

// HasOtherOrder reports whether the subject gives the lines of a text in another order than the baseline, and no run of
// the baseline so far shows that its own order moves.
func HasOtherOrder(leg check.Leg, e check.Evidence) bool {
	s := check.NewSheet(leg, e)
	return baselineProblem(s) == "" && slices.ContainsFunc(s.All, func(v *compare.Output) bool {
		old := s.Reader().Counterpart(v, s.Baseline.Result)
		if old.Format == "" || old.HasValues() {
			return false
		}
		v.Format = old.Format
		found, _ := sortDifferences(s, v, old)
		return found.reordered
	})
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
		hint := "fix the script; name in " + ours.Key("varies") + " any value that is meant to differ"
		if found.reordered {
			hint = "keep the order of the lines; if nothing reads them by their place, state " + ours.Key("shuffled") +
				` = ["lines"]`
		}
		report("values", check.Fail, &found.changed,
			fmt.Sprintf("differs from %s, which gave the same before and after\n%s", name, &found.changed), hint)
	case s.Baseline.OrderUnknown && !ours.HasValues():
		s.NotProven = append(s.NotProven, "the order of "+ours.Name+" could not be compared with the baseline's")
	case found.compared > found.moving.Count() && (ours.HasValues() || ours.IsDatabase()):
		s.Pass("values", ours.Name, "the same as %s, where its own two runs agree", name)
	}
}
