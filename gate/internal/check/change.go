package check

import (
	"bytes"
	"fmt"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// Change says how a run of a mutant differs from two of the subject, and which key would notice. Both are empty if it
// differs only in what those two differ in.
func (l Leg) Change(healthy, again, mutant *spec.Result) (detail, hint string) {
	j := &judge{Leg: l, Evidence: Evidence{Result: mutant, Healthy: healthy, Again: again}}
	if mutant.Exit != healthy.Exit {
		return fmt.Sprintf("it %s, not %d", ending(mutant), healthy.Exit), fmt.Sprintf("state exit = %d", healthy.Exit)
	}
	moving := j.movingValues()
	for _, p := range j.pairsOf(healthy, mutant) {
		var ds differences
		_, err := p.after.compareValues(p.before, func(d format.Difference) {
			// A line of text that moves has no name to know it by.
			if document, _ := p.before.parse(); !moving.explains(p.before.Name, d) &&
				(document != nil && document.HasValues() ||
					!moving.outputs[p.before.Name] && !bytes.Equal(p.before.timeless(), p.after.timeless())) {
				ds.add(d)
			}
		})
		switch name := p.after.Name; {
		case !p.after.present():
			return "it did not write " + name, "name that file as an output: " + p.after.key("format")
		case err != nil && !isTooLarge(err):
			return notValid(p.after, err), "state " + p.after.key("format") + " = " + quote.TOML(p.after.Format)
		case ds.total > 0:
			return "in " + name + ", " + ds.String(), "hold that with " + p.after.key("same_as") + " or " + p.after.key("assert")
		}
	}
	if line := newLine(healthy.Stderr.Data, mutant.Stderr.Data); line != "" {
		return "stderr has " + quote.Text(line), "hold that with stderr.lacks or stderr.assert"
	}
	return "", ""
}
