package compared

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
)

// Stable compares an output with those of the runs in which nothing that matters was changed.
func Stable(s *check.Sheet, v *compare.Output) {
	if !v.Stable || len(s.Variants) == 0 {
		return
	}
	ours, err := v.Comparable()
	if err != nil {
		s.CannotCompare("stable", v, err)
		return
	}
	remedies := map[vary.Cause]string{}
	var causes []vary.Cause
	diffs := map[vary.Cause]string{}
	for _, variant := range s.Variants {
		twin := s.Reader().Counterpart(v, variant.Result)
		if variant.Result.Stopped != "" || twin.Truncated {
			s.Add("stable", v.Name, check.Unknown, "the run that varied %s was stopped",
				variant.Cause).Hint = "raise timeout, or the cap that it met"
			return
		}
		if twin.IsUnreadDatabase() {
			s.CannotCompare("stable", v, fmt.Errorf("in the run that varied %s, %w", variant.Cause, twin.ParseErr))
			return
		}
		theirs, err := v.Mask(twin.Data)
		if err != nil {
			s.CannotCompare("stable", v, err)
			return
		}
		differs := !twin.Present() || !bytes.Equal(ours, theirs) || variant.Result.Exit != s.Result.Exit
		if differs && diffs[variant.Cause] == "" {
			causes, remedies[variant.Cause] = append(causes, variant.Cause), advice.OnUnstable(variant.Cause, v.ChangesSeries(twin.Data))
			diffs[variant.Cause] = quote.Diff("first run", "after a change of "+variant.Cause.String(), ours, theirs)
			if variant.Result.Exit != s.Result.Exit {
				diffs[variant.Cause] = fmt.Sprintf("that run %s: %s", check.Ending(variant.Result),
					quote.LastLine(variant.Result.Stderr.Data))
			}
		}
	}
	// Unless the plan sets it, the clock differs in every variant, so that it hides the other causes.
	clockIsSet := slices.ContainsFunc(s.Variants, func(v check.Variant) bool { return v.Cause == vary.Chance })
	if diffs[vary.Chance] != "" {
		s.Add("stable", v.Name, check.Fail, "changes from run to run\n%s", diffs[vary.Chance]).Hint = remedies[vary.Chance]
	} else if diffs[vary.Clock] != "" && !clockIsSet {
		s.Add("stable", v.Name, check.Fail, "changes with %s, or from run to run\n%s", vary.Clock,
			diffs[vary.Clock]).Hint = remedies[vary.Clock]
	} else if len(causes) == 0 {
		s.Pass("stable", v.Name, "the same whatever the hash seed, time zone, locale, umask and clock")
	} else {
		for _, cause := range causes {
			s.Add("stable", v.Name, check.Fail, "changes with %s\n%s", cause, diffs[cause]).Hint = remedies[cause]
		}
	}
	if offset := bytes.IndexByte(v.Data, '\r'); offset >= 0 {
		number, _ := quote.LineAt(v.Data, offset)
		s.Add("stable", v.Name, check.Warn, "line %d ends in CR, which version control may change", number).Hint =
			s.Language.Traits().Phrases.EndLines
	}
}
