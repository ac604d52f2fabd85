package check

import (
	"slices"
)

// This file adjusts the hints, once all the checks of a leg are made.

// keepFirstAdvice removes the hints of failures that only follow from an unanswered stub or a crash.
func (j *judge) keepFirstAdvice() {
	cause := slices.IndexFunc(j.checks, func(c Check) bool {
		return c.Status == Fail && (c.ID == "stubs" || c.ID == "traceback" && j.Result.Exit != 0)
	})
	if cause < 0 {
		return
	}
	for i := cause + 1; i < len(j.checks); i++ {
		if c := &j.checks[i]; c.Status == Fail && !c.firm && c.ID != j.checks[cause].ID {
			c.Hint = ""
		}
	}
}
