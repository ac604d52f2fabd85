package outputs

import (
	"slices"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file asks whether a leg shows anything about the script's data.

const stateAnExpectation = "say in a plan what the data must hold, with `require`, `assert` or `contains`; " +
	"`gate record` writes one from a script that works, and --baseline compares with the one that is deployed"

// ExpectsData reports whether anything says what the leg's data must be. A script always agrees with itself.
func ExpectsData(s *check.Sheet) bool {
	return s.Baseline != nil && !IsOwnBaseline(s) ||
		slices.ContainsFunc(s.Outputs, func(o plan.Output) bool { return o.Kind != plan.Stderr && o.Expects() })
}

// IsOwnBaseline reports whether the baseline ran the very code that the subject did, modules included.
func IsOwnBaseline(s *check.Sheet) bool {
	digests := func(run *spec.Result) []string {
		return slices.Sorted(slices.Values(lists.Map(run.Effects.Loaded, func(l spec.Load) string { return l.SHA256 })))
	}
	b := s.Baseline
	return b.IsSubject && b.Result != nil && slices.Equal(digests(b.Result), digests(s.Result))
}

// SomethingWasChecked keeps a leg with no expectation from passing on no evidence. Data that is merely well formed
// is none, since an error message can be well formed too.
func SomethingWasChecked(s *check.Sheet) {
	stdout := s.Stdout
	reported := slices.ContainsFunc(s.Checks, func(c check.Check) bool { return c.ID == "data" && c.Status != check.Pass })
	if s.Expects() || s.Result.Stopped != "" || s.Failed() || reported {
		return
	}
	switch {
	case s.Baseline != nil && (!compare.IsBlank(stdout.Data) || s.WroteData()):
	case stdout.Guessed:
		s.Add("data", "stdout", check.Warn, "nothing checks the %s that it printed", stdout.Format).Hint = stateAnExpectation
	case !compare.IsBlank(stdout.Data):
		c := s.Add("data", "stdout", check.Warn, "nothing checks what it printed: %s", quote.Sample(stdout.Data))
		c.Suspect, c.Hint = true, stateAnExpectation
	case !s.WroteData():
		c := s.Add("data", "stdout", check.Unknown,
			"it printed nothing on stdout and wrote nothing that holds data, so nothing shows that it works")
		if last := quote.LastLine(s.Stderr.Data); last != "" {
			c.Detail += `; stderr ends "` + last + `"`
		}
		c.Optional, c.Hint = true, "give it what it needs to produce its data; its arguments go after --"
	case s.Severity["data"] == "fail":
		// This is how a plan asks for a file whose name is new each time, which no output can name.
	default:
		s.Add("data", "", check.Warn, "nothing checks what it wrote").Hint = stateAnExpectation
	}
}

// IsExitOnly reports whether the plan holds the leg to nothing but a failing exit code, and it gave no data.
func IsExitOnly(s *check.Sheet) bool {
	return s.ExitedWithFailure() && slices.Contains(s.Exit, s.Result.Exit) && !s.HasData() &&
		!slices.ContainsFunc(s.Outputs, func(o plan.Output) bool {
			return o.ChecksContent() || o.Kind == plan.File || o.Format != "" && !o.Empty &&
				!format.Lookup(o.Format).Unstructured
		})
}
