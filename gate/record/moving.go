package record

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file works out what a plan must allow to move, from two replays of a recording.

// allowMoving amends the draft of an output with what differs between two replays.
func (d *drafter) allowMoving(output *plan.OutputDraft, first, second *compare.Output) {
	var moving compare.Moving
	moving.Add(first, second)
	real := output.SameAs.Data
	document, err := format.Parse(first.Format, real, format.Options{})
	if err != nil || !document.HasValues() {
		if moving.Count() > 0 {
			output.Ignore = movingLines(string(real), string(first.Data), string(second.Data))
		}
		return
	}
	output.Varies = moving.Names(first.Name)
	if document.Metrics {
		output.Asserts = clockBounds(document, output.Varies, d.recording)
		output.Explain("assert", "they follow the clock, and must keep their unit")
	}
	d.judgeSample(output, document)
}

// movingLines returns a pattern for each line that differs between two replays. It still holds the words that do not.
func movingLines(real, first, second string) (patterns []string) {
	lines := [][]string{strings.Split(real, "\n"), strings.Split(first, "\n"), strings.Split(second, "\n")}
	for i := range min(len(lines[0]), len(lines[1]), len(lines[2])) {
		ours, a, b := strings.Fields(lines[0][i]), strings.Fields(lines[1][i]), strings.Fields(lines[2][i])
		if slices.Equal(a, b) || len(a) != len(b) || len(a) != len(ours) || len(patterns) == maxRequired {
			continue
		}
		for j := range ours {
			ours[j] = regexp.QuoteMeta(strings.ToValidUTF8(ours[j], ""))
			if a[j] != b[j] {
				ours[j] = `\S+`
			}
		}
		if pattern := `^[ \t]*` + strings.Join(ours, `[ \t]+`); !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// clockBounds keeps a check on the series that vary only because they are the time or the age of a file. To give those
// in another unit is a common mistake.
func clockBounds(document *format.Document, varies []string, recording *spec.Recording) (asserts []string) {
	const near, slack = 60, 600 // seconds
	times := []float64{float64(recording.Started.Unix())}
	for _, input := range recording.Inputs {
		if age := recording.Started.Sub(input.Modified).Seconds(); age > slack && !input.Modified.IsZero() {
			times = append(times, age)
		}
	}
	for _, name := range varies[:min(len(varies), maxFileOutputs)] {
		least, most := math.Inf(1), math.Inf(-1)
		for series, number := range document.Numbers {
			if series == name {
				least, most = min(least, number), max(most, number)
			}
		}
		for _, unit := range []float64{1, 1000} {
			isTime := func(number float64) bool {
				return slices.ContainsFunc(times, func(t float64) bool { return math.Abs(number/unit-t) < near })
			}
			if isTime(least) && isTime(most) && quote.Visible(name) == name && !strings.ContainsAny(name, `'\`) {
				asserts = append(asserts, fmt.Sprintf("all(%.0f < s['value'] < %.0f for s in data if s['name'] == '%s')",
					least-slack*unit, most+slack*unit, name))
			}
		}
	}
	return asserts
}
