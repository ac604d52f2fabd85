package verdict

import "slices"

// Recompute derives the verdict's word, exit code, counts and legs' statuses
// from its checks. Whatever was stored in them is ignored.
func (v *Verdict) Recompute() {
	v.Counts = Counts{}
	worst := v.tally(v.Checks)
	judged := len(v.Legs) > 0 && slices.ContainsFunc(v.Checks, func(c Check) bool { return c.ID == "live" })
	for i := range v.Legs {
		leg := &v.Legs[i]
		leg.Status = v.tally(leg.Checks)
		if len(leg.Checks) == 0 {
			leg.Status = StatusUnknown
		}
		worst = Worse(worst, leg.Status)
	}
	v.Live.Delta = max(v.Live.Delta, len(v.Live.Changes))
	switch {
	case v.Error != nil:
		v.Verdict = Error
	case v.Refusal != nil:
		v.Verdict = Refused
	case worst == StatusFail:
		v.Verdict = Fail
	case worst == StatusUnknown || !judged || v.Live.Delta != 0 || v.Sandboxes.Left != 0:
		v.Verdict = Inconclusive
	default:
		v.Verdict = Pass
	}
	v.Exit = v.Verdict.ExitCode()
}

func (v *Verdict) tally(checks []Check) Status {
	for _, c := range checks {
		switch c.Status {
		case StatusPass:
			v.Counts.Passed++
		case StatusWarn:
			v.Counts.Warned++
		case StatusFail:
			v.Counts.Failed++
		default:
			v.Counts.Unknown++
		}
	}
	return WorstOf(checks)
}

// WorstOf returns the worst status among the checks.
func WorstOf(checks []Check) Status {
	worst := StatusPass
	for _, c := range checks {
		worst = Worse(worst, c.Status)
	}
	return worst
}

// Worse returns the worse of two statuses. A word that it does not know counts as StatusUnknown.
func Worse(a, b Status) Status {
	return worstFirst[min(a.Rank(), b.Rank())]
}

var worstFirst = []Status{StatusFail, StatusUnknown, StatusWarn, StatusPass}

// Rank is lower for a worse status.
func (s Status) Rank() int {
	if !slices.Contains(worstFirst, s) {
		s = StatusUnknown
	}
	return slices.Index(worstFirst, s)
}

// CheckedNoData reports whether the verdict says nothing of the script's data: there was none, or nothing was expected
// of it.
func (v *Verdict) CheckedNoData() bool { return v.NoData || v.Unchecked }
