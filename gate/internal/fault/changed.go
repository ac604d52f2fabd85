package fault

import (
	"strconv"

	"github.com/gate/gate/gate/internal/sample"
)

// This file gives a working input other data, to show how the script's output depends on it.

// describeBroken adds what is needed to judge a fault of the group Broken.
func (f *Fault) describeBroken(in *input) {
	f.Changed = in.withData(otherValues, withBadNews)
	// A script may count rows by their names, or only those that have one name.
	f.Varied = in.withData(otherNumbers, repeatingRows(""), repeatingRows("2"))
	if f.Service {
		f.Gone = []Trial{in.give(answer{gone: true})}
	}
	f.Partial = f.Kind.Name == "truncated"
	if f.Kind.Name == "garbled" {
		f.Nonsense = garbage + string(welcomePage(nil))
	}
}

func (in *input) withData(edits ...func([]byte) []byte) (trials []Trial) {
	for _, edit := range edits {
		trials = append(trials, in.give(answer{edit: edit, valid: true}))
	}
	return trials
}

func otherNumber(f sample.Field) string { return strconv.FormatFloat(3*f.Value()+7, 'f', -1, 64) }

// otherNumbers leaves ids and states alone, so that the script still takes the data for that of a working source.
var otherNumbers = replacing(func(_ int, f sample.Field) (string, bool) {
	return otherNumber(f), f.Numeric && f.Kind != sample.ID && f.Kind != sample.State
})

func repeatingRows(suffix string) func([]byte) []byte {
	return func(data []byte) []byte { return sample.Read(data).RepeatRows(suffix) }
}

// otherValues changes the numbers of a sample, and every value of JSON.
var otherValues = replacing(func(_ int, f sample.Field) (string, bool) {
	switch {
	case f.Numeric:
		return otherNumber(f), true
	case f.Column == 0 && !f.Quoted && (f.Text == "true" || f.Text == "false"):
		return strconv.FormatBool(f.Text == "false"), true
	}
	return "failed", f.Quoted && !f.IsKey
})

// withBadNews adds a line with the words that a script may search a sample for.
func withBadNews(data []byte) []byte {
	return sample.Read(data).Append(
		"failed Failed FAILED degraded Degraded DEGRADED error Error ERROR CRITICAL down offline\n")
}
