package check

import "github.com/gate/gate/gate/internal/format"

// guessFormat gives stdout the format that it clearly has. A tentative guess is used only where it cannot fail a plan
// that passes without it: where the plan needs `data`, or where it checks nothing and so already gets a warning.
func (l Leg) guessFormat(stdout *view) {
	name := format.Guess(stdout.data)
	if format.Lookup(name).Tentative && !stdout.usesData() &&
		(l.expects() || len(stdout.Lacks) > 0 || stdout.Stable || len(l.Severity) > 0) {
		return
	}
	stdout.Format, stdout.guessed = name, name != ""
}

// faultStatus is the status of a fault that shows only because the output is read in its format.
func (v *view) faultStatus() Status {
	if v.guessed && format.Lookup(v.Format).Tentative && !v.usesData() {
		return Warn
	}
	return Fail
}
