package check

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// Variant is the same leg, run with one thing changed.
type Variant struct {
	Cause  Cause
	Result *spec.Result
}

// Cause is the thing that a Variant changes.
type Cause int

// The causes. In the variant for Clock, nothing differs but the time. In that for Chance, which is made only if the
// plan sets the clock, nothing differs at all.
const (
	HashSeed Cause = iota
	TimeZone
	Locale
	Umask
	Clock
	Chance
)

var causeTexts = [...]struct{ name, remedy string }{
	HashSeed: {"the hash seed", "sort what comes from a set before printing it"},
	TimeZone: {"the time zone", "print times in UTC"},
	Locale:   {"the locale", "name each encoding, and do not format by locale"},
	Umask:    {"the umask", "set modes explicitly"},
	Clock: {"the clock", "leave out times and other figures that move or, if they are the values that it reports, " +
		"mask those with `ignore`"},
	Chance: {"nothing", "leave out what is random or is measured anew each time, or mask it with `ignore`"},
}

func (c Cause) String() string { return causeTexts[c].name }

func (j *judge) checkStable(v *view) {
	if !v.Stable || len(j.Variants) == 0 {
		return
	}
	ours, err := v.comparable()
	if err != nil {
		j.cannotCompare("stable", v, err)
		return
	}
	remedies := map[Cause]string{}
	var causes []Cause
	diffs := map[Cause]string{}
	for _, variant := range j.Variants {
		twin := j.counterpart(v, variant.Result)
		if variant.Result.Stopped != "" || twin.truncated {
			j.add("stable", v.Name, Unknown, "the run that varied %s was stopped",
				variant.Cause).Hint = "raise timeout, or the cap that it met"
			return
		}
		if twin.isUnreadDatabase() {
			j.cannotCompare("stable", v, fmt.Errorf("in the run that varied %s, %w", variant.Cause, twin.parseErr))
			return
		}
		theirs, err := v.mask(twin.data)
		if err != nil {
			j.cannotCompare("stable", v, err)
			return
		}
		differs := !twin.present() || !bytes.Equal(ours, theirs) || variant.Result.Exit != j.Result.Exit
		if differs && diffs[variant.Cause] == "" {
			causes, remedies[variant.Cause] = append(causes, variant.Cause), causeTexts[variant.Cause].remedy
			if variant.Cause >= Clock && v.changesSeries(twin.data) {
				remedies[variant.Cause] = changingLabelAdvice
			}
			diffs[variant.Cause] = quote.Diff("first run", "after a change of "+variant.Cause.String(), ours, theirs)
			if variant.Result.Exit != j.Result.Exit {
				diffs[variant.Cause] = fmt.Sprintf("that run %s: %s", ending(variant.Result),
					quote.LastLine(variant.Result.Stderr.Data))
			}
		}
	}
	// Unless the plan sets it, the clock differs in every variant, so that it hides the other causes.
	clockIsSet := slices.ContainsFunc(j.Variants, func(v Variant) bool { return v.Cause == Chance })
	if diffs[Chance] != "" {
		j.add("stable", v.Name, Fail, "changes from run to run\n%s", diffs[Chance]).Hint = remedies[Chance]
	} else if diffs[Clock] != "" && !clockIsSet {
		j.add("stable", v.Name, Fail, "changes with %s, or from run to run\n%s", Clock,
			diffs[Clock]).Hint = remedies[Clock]
	} else if len(causes) == 0 {
		j.pass("stable", v.Name, "the same whatever the hash seed, time zone, locale, umask and clock")
	} else {
		for _, cause := range causes {
			j.add("stable", v.Name, Fail, "changes with %s\n%s", cause, diffs[cause]).Hint = remedies[cause]
		}
	}
	if offset := bytes.IndexByte(v.data, '\r'); offset >= 0 {
		number, _ := quote.LineAt(v.data, offset)
		j.add("stable", v.Name, Warn, "line %d ends in CR, which version control may change", number).Hint =
			j.Language.Phrases().EndLines
	}
}
