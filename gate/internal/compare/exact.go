package compare

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
)

// This file holds the rules of an output with `exact`, `within` or `shuffled`.

// KeepsSize reports whether a number has the sign and the order of magnitude of another. Beside 0, which has neither, a
// number must be small.
func KeepsSize(want, got float64) bool {
	const factor = 10
	switch {
	case want == got, math.IsNaN(want) && math.IsNaN(got):
		return true
	case want == 0:
		return math.Abs(got) < factor
	}
	return got/want > 1.0/factor && got/want < factor
}

// bounds returns the test of a value that varies. It counts the numbers whose range leaves out 0, since to keep to such
// a range is evidence of a right value.
func (v *Output) bounds(count *int) func(name string, want, got any) bool {
	ranges := map[string]*plan.Range{}
	for i, r := range v.Within {
		for _, name := range r.Names {
			ranges[name] = &v.Within[i]
		}
	}
	return func(name string, want, got any) bool {
		a, wasNumber := format.Number(want)
		b, isNumber := format.Number(got)
		r := ranges[name]
		switch {
		case !wasNumber:
			return true
		case r == nil:
			return isNumber && KeepsSize(a, b)
		case r.Min > 0 || r.Max < 0:
			*count++
		}
		return isNumber && r.Min <= b && b <= r.Max
	}
}

// IsSeparator reports whether a character ends a field of a line.
func IsSeparator(r rune) bool { return strings.ContainsRune(",;|()[]{}", r) }

// EndsWord reports whether a character ends a word of a line.
func EndsWord(r rune) bool { return IsSeparator(r) || unicode.IsSpace(r) }

// SortFields puts the fields or the words of each line in order, if they are among what is shuffled.
func SortFields(text []byte, shuffled []string) []byte {
	ends, glue := IsSeparator, ", "
	if slices.Contains(shuffled, plan.Words) {
		ends, glue = EndsWord, " "
	} else if !slices.Contains(shuffled, plan.Fields) {
		return text
	}
	var sorted bytes.Buffer
	for line := range strings.Lines(string(text)) {
		fields := slices.DeleteFunc(lists.Map(strings.FieldsFunc(line, ends), strings.TrimSpace),
			func(f string) bool { return f == "" })
		slices.Sort(fields)
		sorted.WriteString(strings.Join(fields, glue) + "\n")
	}
	return sorted.Bytes()
}

// withSameRounds cuts the outputs of a script that never exits to the same number of lines, since it may have been
// stopped a round sooner or later. It returns them as they are if that would hide a kind of line, or most of what is
// wanted.
func (v *Output) withSameRounds(want *Output) (*Output, *Output) {
	ours, theirs := slices.Collect(bytes.Lines(v.Data)), slices.Collect(bytes.Lines(want.Data))
	both := min(len(ours), len(theirs))
	if both < len(theirs)/2 || len(ours) == len(theirs) {
		return v, want
	}
	a, b := bytes.Join(ours[:both], nil), bytes.Join(theirs[:both], nil)
	if NewLine(a, v.Data)+NewLine(b, want.Data) != "" {
		return v, want
	}
	return &Output{Output: v.Output, Data: a}, &Output{Output: want.Output, Data: b, saved: want.saved}
}
