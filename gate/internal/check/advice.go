package check

import (
	"slices"
)

// This file adjusts the hints, once all the checks of a leg are made.

// keepFirstAdvice removes the hints of failures that only follow from an unanswered stub, a crash or an error.
func (j *judge) keepFirstAdvice() {
	cause := slices.IndexFunc(j.checks, func(c Check) bool {
		return c.Status == Fail && (c.ID == "stubs" || c.ID == "traceback" && j.Result.Exit != 0 ||
			c.ID == "diagnostic")
	})
	if cause < 0 {
		return
	}
	for i := range j.checks {
		if c := &j.checks[i]; c.Status == Fail && !c.firm && c.ID != j.checks[cause].ID &&
			(i > cause || j.checks[cause].ID == "diagnostic") {
			c.Hint = ""
		}
	}
}
