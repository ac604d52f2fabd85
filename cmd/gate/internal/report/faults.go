package report

import (
	"cmp"
	"slices"

	"github.com/gate/gate/gate/verdict"
)

// CauseWords says each kind of finding, as it follows "the script".
var CauseWords = map[verdict.Cause]string{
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

// faultFindings shows one leg of each cause in full, and names the others. Crashes have one cause only if they are in one place.
func faultFindings(legs []verdict.Leg, view View) (all []finding) {
	legs = slices.DeleteFunc(slices.Clone(legs), func(leg verdict.Leg) bool { return leg.Fault == nil })
	slices.SortStableFunc(legs, func(a, b verdict.Leg) int {
		return cmp.Or(a.Status.Rank()-b.Status.Rank(), a.Fault.Cause.Rank()-b.Fault.Cause.Rank(), a.Fault.Group-b.Fault.Group)
	})
	alike := func(a, b verdict.Leg) bool {
		if a.Fault.Cause == "" {
			return troubleOf(a) == troubleOf(b)
		}
		return a.Status == b.Status && a.Fault.Cause == b.Fault.Cause &&
			(a.Fault.Cause != verdict.Crashes || a.Fault.Group == b.Fault.Group)
	}
	for len(legs) > 0 {
		first, count := legs[0], 1
		for count < len(legs) && !view.Verbose && alike(first, legs[count]) {
			count++
		}
		others := legs[1:count]
		legs = legs[count:]
		all = append(all, finding{first.Status, func(s *Stream) {
			if first.Status == verdict.StatusPass && !view.Verbose {
				s.Status(first.Status, "%s found nothing", Count(count, "fault leg"))
				return
			}
			titled := first
			if words := CauseWords[first.Fault.Cause]; words != "" {
				titled.Name += ": the script " + words
			}
			s.Leg(titled, view)
			s.likewise(others)
		}})
	}
	return all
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
