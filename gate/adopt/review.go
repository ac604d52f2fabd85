package adopt

// checks is the review of a candidate, in the order in which the findings are shown. A check changes nothing but the
// findings, so each can be run alone.
var checks = []struct {
	run      func(*candidate, *findings)
	inVerify bool // it needs no destination, and starts no interpreter
}{
	{checkOrigin, false},
	{checkEvidence, true},
	{repeatWarnings, false},
	{checkPlan, true},
	{checkReplaced, false},
	{checkModules, true},
	{checkStart, false},
	{checkAccounts, false},
	{checkNeeds, true},
	{checkUnloaded, false}, // It passes over the files that the checks before it have judged.
	{checkNeighbours, false},
}

func review(c *candidate) (f findings) {
	for _, check := range checks {
		if c.dest != nil || check.inVerify {
			check.run(c, &f)
		}
	}
	return f
}
