package judge

import (
	"slices"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/blame"
	"github.com/gate/gate/gate/internal/check/outputs"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/verdict"
)

// Judgement is what the evidence for one leg shows.
type Judgement struct {
	Checks    []check.Check
	NotProven []string
	Wanted    []string // the stubs that the leg lacked, as a plan would hold them
	Patterns  advice.Patterns
	HasData   bool // the leg printed or wrote something that could be a collector's result
	// CheckedData is true if it gave data, and that was held to an expectation or compared with a baseline.
	CheckedData bool
	// Rewritten is true if the baseline ran, and its code or that of a module was not the subject's.
	Rewritten bool
	// Healthy is true if no check failed or is unknown, other than the warnings that --strict turned into failures.
	Healthy bool
	// Updatable is true if it would be healthy once --update had accepted its outputs.
	Updatable bool
	ExitOnly  bool // all that it was held to is a failing exit code
	// Outline is that of stdout, if its format has one. See check.CompareOutlines.
	Outline *format.Outline
	Finding check.Finding
}

// Leg makes a leg's checks, in the order of the table.
func Leg(leg check.Leg, evidence check.Evidence) Judgement {
	s := check.NewSheet(leg, evidence)
	phase := func(of func(definition) func(*check.Sheet)) {
		for _, d := range table {
			if run := of(d); run != nil && (leg.Fault == nil || d.onFaultLegs) {
				run(s)
			}
		}
	}
	phase(func(d definition) func(*check.Sheet) { return d.before })
	if leg.Fault == nil {
		for _, v := range s.All {
			checkOutput(s, v)
		}
	}
	phase(func(d definition) func(*check.Sheet) { return d.after })
	blame.Settle(s)
	phase(func(d definition) func(*check.Sheet) { return d.last })
	judgement := Judgement{
		Checks: check.Weigh(s.Checks, leg.Severity, leg.Strict), NotProven: s.NotProven, Wanted: s.Calls.Wanted(),
		Patterns: s.Calls.Patterns, Finding: s.Finding,
	}
	troubles := slices.DeleteFunc(check.Weigh(s.Checks, leg.Severity, false), func(c check.Check) bool {
		return c.Status != check.Fail && c.Status != check.Unknown
	})
	judgement.Healthy = len(troubles) == 0
	judgement.Updatable = !slices.ContainsFunc(troubles, func(c check.Check) bool {
		return !slices.ContainsFunc(table, func(d definition) bool { return d.id == c.ID && d.updated })
	})
	if leg.Fault == nil {
		judgement.HasData, judgement.ExitOnly = s.HasData(), outputs.IsExitOnly(s)
		judgement.CheckedData = judgement.HasData && outputs.ExpectsData(s)
		judgement.Rewritten = s.Baseline != nil && s.Baseline.Result != nil && !outputs.IsOwnBaseline(s)
		if document := s.Stdout.Document; document != nil {
			judgement.Outline = document.Outline
		}
	}
	return judgement
}

// checkOutput runs the checks on one output or, if it cannot be judged, says so for each that the plan states.
func checkOutput(s *check.Sheet, v *compare.Output) {
	var reason verdict.Reason
	switch {
	case s.Result.Stopped != "":
		reason = verdict.LegStopped
	case !v.Present():
		reason = verdict.NoSuchFile
	case v.Truncated:
		reason = verdict.OverMaxOutput
	}
	for _, d := range table {
		switch isStated := d.stated != nil && d.stated(v); {
		case d.output == nil:
		case reason == "" && v.IsUnreadDatabase() && d.id != "format" && !d.needsNoContent:
			if isStated {
				s.NotJudged(d.id, v.Name, verdict.DoesNotParse)
			}
		case reason == "" || d.needsNoContent && reason != verdict.LegStopped:
			d.output(s, v)
		case isStated:
			s.NotJudged(d.id, v.Name, reason)
		}
	}
}
