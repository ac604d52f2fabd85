package check

import (
	"slices"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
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
		if c := &j.checks[i]; c.Status == Fail && !c.neverBlameSandbox && c.ID != j.checks[cause].ID &&
			(i > cause || j.checks[cause].ID == "diagnostic") {
			c.Hint = ""
		}
	}
}

// offerRecording adds to the first check that a recorded leg did not pass what it asked for and did not get, or took from the
// host, and the command that would record that.
func (j *judge) offerRecording() {
	i := slices.IndexFunc(j.checks, func(c Check) bool { return (c.Status == Fail || c.Status == Unknown) && c.Hint != "" })
	if j.RecordCommand == nil || i < 0 {
		return
	}
	effects := j.Result.Effects
	asked := slices.Clone(j.Unrecorded)
	for _, call := range effects.Unstarted {
		asked = append(asked, call.Program)
	}
	for _, lookup := range j.missingLookups() {
		if !slices.ContainsFunc(j.Absent, func(path string) bool { return sandbox.Within(lookup.Path, path) }) {
			asked = append(asked, lookup.Path)
		}
	}
	what := "this was not recorded"
	if len(asked) > 0 {
		what = "the recording lacks " + quote.Some(lists.Map(asked, j.show))
	} else if len(j.wanted()) == 0 && !slices.ContainsFunc(effects.Connects, func(c spec.Connect) bool { return c.Blocked }) {
		return
	}
	j.checks[i].Hint += "\n" + what + "; record this version on a host where it works, compare the two legs' outputs, " +
		"and remove the old leg:"
	j.checks[i].OffersRecording = true
}
