package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
)

// This file adjusts the hints, once all the checks of a leg are made.

// adviseOnMissing adds, to a leg's first failure or lack of data, the programs that it could not find.
func (j *judge) adviseOnMissing() {
	i := slices.IndexFunc(j.checks,
		func(c Check) bool { return c.Status == Fail && !c.firm || c.ID == "data" && c.Status == Unknown })
	if i < 0 {
		return
	}
	var advice []string
	missing := j.Result.Effects.Missing
	for _, program := range missing[:min(len(missing), 3)] {
		shown := j.show(program)
		if own := j.OnOperatorPath[program]; own != "" {
			advice = append(advice,
				fmt.Sprintf("the program %s is on your PATH, at %s, but not on the leg's: call it by that path, "+
					"or set env.PATH",
					quote.Clip(shown), quote.Clip(own)))
		} else {
			advice = append(advice, fmt.Sprintf("the program %s is missing: install it, or add to the "+
				"plan:\n[[stub]]\nprogram = %s\nout = \"what it prints\"", quote.Clip(shown), quote.TOML(shown)))
		}
	}
	if len(advice) > 0 {
		j.checks[i].Hint = strings.Join(advice, "\n")
	}
}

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
