package report

import (
	"slices"
	"strings"

	"github.com/gate/gate/gate/verdict"
)

var causeWords = map[verdict.Cause]string{
	verdict.MakesUpValues:  "makes values up",
	verdict.SaysOK:         "still says OK",
	verdict.ShowsSecret:    "shows a secret",
	verdict.DoesNotRecover: "does not recover",
	verdict.AbsurdValue:    "publishes an absurd value",
	verdict.WaitsForever:   "waits without limit",
	verdict.LosesSeries:    "loses data in silence",
	verdict.PartialFile:    "spoils a published file",
	verdict.BadOutput:      "prints what does not parse",
	verdict.Crashes:        "crashes",
	verdict.LeavesFile:     "leaves a temporary file",
}

// faults prints one leg of each group of findings in full, the worst first, and names the others.
func (s *Stream) faults(v *verdict.Verdict, view View) {
	legs := slices.DeleteFunc(slices.Clone(v.Legs), func(leg verdict.Leg) bool { return leg.Fault == nil })
	last := func(leg verdict.Leg) int { return map[bool]int{true: len(legs) + 1}[leg.Fault.Group == 0] }
	slices.SortStableFunc(legs, func(a, b verdict.Leg) int { return a.Fault.Group + last(a) - b.Fault.Group - last(b) })
	quiet, cause := 0, verdict.Cause("")
	for i := 0; i < len(legs); i++ {
		leg := legs[i]
		if leg.Fault.Group == 0 {
			if leg.Status == verdict.StatusPass && !view.Verbose {
				quiet++
			} else {
				s.Leg(leg, view)
			}
			continue
		}
		if cause != leg.Fault.Cause {
			cause = leg.Fault.Cause
			s.Line("the script %s:", causeWords[cause])
		}
		s.Status(leg.Status, "%s", leg.Name)
		s.checks(leg.Checks, view)
		if view.Verbose {
			s.effects(leg.Effects)
			continue
		}
		var alike []string
		for ; i+1 < len(legs) && legs[i+1].Fault.Group == leg.Fault.Group && legs[i+1].Status == leg.Status; i++ {
			alike = append(alike, legs[i+1].Name)
		}
		if len(alike) > 0 {
			s.Block(indent+"likewise: ", indent+"          ", strings.Join(alike, "\n"))
		}
	}
	if quiet > 0 {
		s.Status(verdict.StatusPass, "%s found nothing", Count(quiet, "fault leg"))
	}
	s.faultChoice(v.Faults)
}

func (s *Stream) faultChoice(f *verdict.Faults) {
	switch {
	case f == nil:
		return
	case f.Possible == 0:
		s.Line("note: no fault was tried; -v says why")
	case f.Run < f.Possible:
		s.Line("note: %d of %d faults were tried, chosen by the seed %d; see --max-faults and --seed", f.Run,
			f.Possible, f.Seed)
	}
	if f.LeftOut > 0 {
		s.Line("note: %s could not be judged; -v says why", Count(f.LeftOut, "fault leg"))
	}
}
