package vary

import (
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/sample"
)

// This file holds the changes to the data of an input. Each implements experiment.Change.

// instead replaces all of it.
type instead struct{ Text string }

func (c instead) Of([]byte) []byte { return []byte(c.Text) }

// replaced gives the new data for each answer that is to change.
type replaced struct{ ByOld map[string]string }

func (c replaced) Of(data []byte) []byte {
	if text, changes := c.ByOld[string(data)]; changes {
		return []byte(text)
	}
	return data
}

// appended adds a text at the end.
type appended struct{ Text string }

func (c appended) Of(data []byte) []byte { return sample.Read(data).Append(c.Text) }

// halved keeps the first half.
type halved struct{}

func (halved) Of(data []byte) []byte {
	half, _ := firstHalf(data)
	return half
}

// repeatedRows gives each row twice, the second time with a suffix on its name.
type repeatedRows struct{ Suffix string }

func (c repeatedRows) Of(data []byte) []byte { return sample.Read(data).RepeatRows(c.Suffix) }

// noRows keeps only the headings of a table.
type noRows struct{}

func (noRows) Of(data []byte) []byte {
	headings, _ := sample.Read(data).WithoutRows()
	return headings
}

// oneField puts a text, or null, in the place of one field.
type oneField struct {
	At      int
	Numeric bool // the field was
	Text    string
}

func (c oneField) Of(data []byte) []byte {
	switch s := sample.Read(data); {
	case c.At >= len(s.Fields) || s.Fields[c.At].Numeric != c.Numeric:
		return data // This is the answer to a later call, and has another shape.
	case c.Text == "null":
		return s.Null(c.At)
	default:
		return s.Replace(c.At, c.Text)
	}
}

// fieldRule gives the new text of a field, if it is to change.
type fieldRule interface {
	text(f sample.Field) (text string, changes bool)
}

// everyField applies a rule to all the fields.
type everyField struct{ Rule fieldRule }

func (c everyField) Of(data []byte) []byte {
	return sample.Read(data).ReplaceEach(func(_ int, f sample.Field) (string, bool) { return c.Rule.text(f) })
}

// zeros makes each number 0, where a source could give that.
type zeros struct{}

func (zeros) text(f sample.Field) (string, bool) { return "0", mayBeZero(f) }

// counts gives every count one value.
type counts struct{ Value string }

func (r counts) text(f sample.Field) (string, bool) { return r.Value, isWhole(f) }

// scaledCounts multiplies and divides each count.
type scaledCounts struct{ Times, Over int64 }

func (r scaledCounts) text(f sample.Field) (string, bool) {
	count, err := strconv.ParseInt(f.Text, 10, 59)
	return strconv.FormatInt(count*r.Times/r.Over, 10), err == nil && count > 0 && f.Kind == sample.Count
}

// renamed replaces a value wherever it stands.
type renamed struct{ From, To string }

func (r renamed) text(f sample.Field) (string, bool) { return r.To, f.Text == r.From }

// decimalCommas writes each fraction in a line of text with a comma.
type decimalCommas struct{}

func (decimalCommas) text(f sample.Field) (string, bool) {
	return strings.Replace(f.Text, ".", ",", 1), f.Column > 0 && f.Kind.IsQuantity() && strings.Contains(f.Text, ".")
}

// onDay moves each date to a day.
type onDay struct{ Day time.Time }

func (r onDay) text(f sample.Field) (string, bool) { return f.OnDay(r.Day) }

// otherNumbers leaves ids and states alone, so that the script still takes the data for that of a working source.
type otherNumbers struct{}

func (otherNumbers) text(f sample.Field) (string, bool) {
	return strconv.FormatFloat(3*f.Value()+7, 'f', -1, 64), f.Numeric && f.Kind != sample.ID && f.Kind != sample.State
}

// otherValues changes every number, and every value of JSON.
type otherValues struct{}

func (otherValues) text(f sample.Field) (string, bool) {
	switch number, _ := (otherNumbers{}).text(f); {
	case f.Numeric:
		return number, true
	case f.Column == 0 && !f.Quoted && (f.Text == "true" || f.Text == "false"):
		return strconv.FormatBool(f.Text == "false"), true
	}
	return "failed", f.Quoted && !f.IsKey
}
