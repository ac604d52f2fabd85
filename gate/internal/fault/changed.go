package fault

import (
	"strconv"

	"github.com/gate/gate/gate/internal/sample"
)

// This file gives a working input other data, to show how the script's output depends on it.

func (in *input) withData(edits ...func([]byte) []byte) (trials []Trial) {
	for _, edit := range edits {
		trials = append(trials, in.give(answer{edit: edit, valid: true}))
	}
	return trials
}

func otherNumber(f sample.Field) string { return strconv.FormatFloat(3*f.Value()+7, 'f', -1, 64) }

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
