package compared

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
)

// This file makes the checks on the variations, which are about the run as a whole.

// VariationLimits says what the variations could not do.
type VariationLimits struct {
	// HasData is false if no leg has a stub or a given file whose data could be changed.
	HasData bool
	// Apart is true if the scripts read different inputs, which could not be varied together.
	Apart bool
	// Unanswered describes a variation on which the subject made a call of its own, which the plan cannot answer.
	Unanswered string
	// Guesses holds the differences that may be due to the form of a made-up line.
	Guesses []verdict.VariationDifference
}

// Variations fails each difference, unless --update accepts it.
func Variations(v *verdict.Variations, limits VariationLimits, update bool) (checks []check.Check) {
	add := func(status check.Status, detail, hint string) {
		c := check.Check{ID: "variations", Status: status, Detail: detail, Hint: hint, Optional: status == check.Unknown}
		if update && status != check.Pass {
			c = check.Check{ID: c.ID, Status: check.Pass, Detail: "--update accepts this: " + detail, Accepted: true}
		}
		checks = append(checks, c)
	}
	for i, d := range v.Differences {
		hint := ""
		if i == len(v.Differences)-1 {
			hint = "fix the script; if the differences are meant, run it again with `--update`, which makes it the baseline"
		}
		add(check.Fail, d.String(), hint)
		checks[i].Differences = slices.Clone(d.Values)
	}
	switch {
	case limits.Apart:
		add(check.Unknown, "the two scripts read different inputs, which cannot be varied together",
			"compare the two by reading them, above all their thresholds; `--update` then accepts the new one")
	case limits.Unanswered != "":
		add(check.Unknown, limits.Unanswered,
			"add a stub for that call, so that what follows it is compared; `--update` accepts it as it is")
	case len(checks) > 0:
	case len(limits.Guesses) > 0:
		d := limits.Guesses[0]
		add(check.Unknown, fmt.Sprintf("the scripts differ on a made-up line, since the leg %q has no real one like it: %v", d.Leg, d),
			"fix the script, or add a leg with a real line, as `gate record --leg NAME` does on such a day; "+
				"`--update` accepts it as it is")
	case v.Usable == 0:
		add(check.Unknown, fmt.Sprintf("none of the %d variations is evidence, since the baseline did not cope with any", v.Run),
			"raise --variations, or gate the baseline with --faults to see what it cannot take")
	case !limits.HasData:
		add(check.Warn, "no leg has a stub or a given file with data to vary, so the scripts were compared on the host's data alone",
			"`gate record` saves a script's inputs, so that they can be varied")
	default:
		add(check.Pass, fmt.Sprintf("no difference in %d variations", v.Usable), "")
	}
	return checks
}

// Coverage warns of the changed lines that never ran.
func Coverage(c *verdict.Coverage, update bool) check.Check {
	if c.Ran == c.Changed {
		return check.Check{ID: "coverage", Status: check.Pass, Detail: fmt.Sprintf("%d of %d changed lines ran", c.Ran, c.Changed)}
	}
	var places []string
	if len(c.NeverRan) > 0 {
		places = append(places, spellLines(c.NeverRan))
	}
	if len(c.RemovedNeverRan) > 0 {
		places = append(places, spellLines(c.RemovedNeverRan)+" of the baseline, which the subject drops")
	}
	for _, module := range c.Modules {
		name := quote.Valid(module.Path)
		if len(module.NeverRan) > 0 {
			places = append(places, spellLines(module.NeverRan)+" of "+name)
		}
		if len(module.RemovedNeverRan) > 0 {
			places = append(places, spellLines(module.RemovedNeverRan)+" of the baseline's "+name+", which the subject drops")
		}
	}
	found := check.Check{
		ID: "coverage", Status: check.Warn,
		Detail: fmt.Sprintf("%d of %d changed lines never ran: %s", c.Changed-c.Ran, c.Changed, strings.Join(places, "; ")),
		Hint: "add a leg that leads there, with other arguments or inputs, as `gate record --leg NAME` does; " +
			"if you have checked those lines in another way, `--update` accepts them",
	}
	switch {
	case update:
		found.Status, found.Accepted, found.Hint, found.Detail = check.Pass, true, "", "--update accepts this: "+found.Detail
	case c.Ran == 0:
		found.Status, found.Optional = check.Unknown, true
	}
	return found
}

// spellLines gives sorted numbers as in "lines 3, 7-9, 12".
func spellLines(lines []int) string {
	var ranges []string
	for start := 0; start < len(lines); {
		end := start
		for end+1 < len(lines) && lines[end+1] == lines[end]+1 {
			end++
		}
		text := strconv.Itoa(lines[start])
		if end > start {
			text += "-" + strconv.Itoa(lines[end])
		}
		ranges, start = append(ranges, text), end+1
	}
	if len(lines) == 1 {
		return "line " + ranges[0]
	}
	return "lines " + quote.Some(ranges)
}
