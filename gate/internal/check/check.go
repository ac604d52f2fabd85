// Package check holds what all the checks of a leg share: what is expected, the evidence, and the sheet on which they
// are written. The checks are in the packages beneath it. None starts a process, opens a file, or knows a language.
package check

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/verdict"
)

// Status is a check's result.
type Status = verdict.Status

// These are short names for the statuses.
const (
	Pass    = verdict.StatusPass
	Warn    = verdict.StatusWarn
	Unknown = verdict.StatusUnknown
	Fail    = verdict.StatusFail
)

// Check is one judgement, before its text is redacted for the verdict.
type Check struct {
	ID, On, Where string
	Status        Status
	Detail, Hint  string
	NotJudged     verdict.Reason
	Guessed       string
	Differences   []verdict.Difference
	// OffersRecording is true if the hint is to be followed by Leg.RecordCommand, which no mask may spoil.
	OffersRecording bool
	OffersUpdate    bool // the hint names --update, which must not take what a leg gives without one of its inputs
	Accepted        bool // it passes only because --update accepts the differences in Detail

	// NeverBlameSandbox marks a failure that has its own evidence, whatever stopped the leg.
	NeverBlameSandbox bool
	// Optional marks an unknown that is a matter of policy, so that severity may change it.
	Optional bool
	// Fixed marks a failure that no severity can lift.
	Fixed bool
	// Own marks a failure that the sandbox cannot have caused, although it may have caused others.
	Own bool
	// Explained marks a failure whose hint already names its cause.
	Explained bool
	// Suspect marks a warning that the script may have stopped short, so that it is given the likely cause.
	Suspect bool
}

// Weigh applies a plan's severities, and then --strict.
func Weigh(checks []Check, severity map[string]string, strict bool) []Check {
	var weighed []Check
	for _, c := range checks {
		switch level := severity[c.ID]; {
		case c.Fixed:
		case level == "off":
			continue
		case level != "" && (c.Status == Fail || c.Status == Warn || c.Optional):
			c.Status = Status(level)
		}
		if c.Status == Warn && strict {
			c.Status = Fail
		}
		weighed = append(weighed, c)
	}
	return weighed
}

// maxAlike bounds the checks of one kind, such as those on writes.
const maxAlike = 20

// WorstFew sorts checks with the worst first, and folds those past a bound into one.
func WorstFew(found []Check) []Check {
	slices.SortStableFunc(found, func(a, b Check) int { return a.Status.Rank() - b.Status.Rank() })
	if len(found) > maxAlike {
		rest := found[maxAlike:]
		rest[0].Detail = fmt.Sprintf("and %d more; `--json` lists them under effects", len(rest))
		rest[0].Fixed = slices.ContainsFunc(rest, func(c Check) bool { return c.Fixed })
		found = found[:maxAlike+1]
	}
	return found
}

// FindSwallowedError is the hint for an output that holds nothing.
const FindSwallowedError = "look for an input that the script lacks, or an error that it swallowed"
