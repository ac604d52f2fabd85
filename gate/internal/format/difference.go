package format

import (
	"fmt"
	"hash/maphash"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// This file defines how two outputs differ by value.

// DifferenceKind says in what way a part of an output differs.
type DifferenceKind int

// The kinds of difference, the gravest first.
const (
	Lost DifferenceKind = iota
	Retyped
	Changed
	Gained
)

// Part says what sort of thing differs.
type Part int

// The parts of an output.
const (
	Named Part = iota // a series, a member of an object, a table or a column, to which a consumer may refer
	Item              // an item of a list, or a row
	Line              // a line of text
	Order             // the order of the lines of a text
)

// Difference is one way in which an output is not what was wanted.
type Difference struct {
	Kind DifferenceKind
	Part Part
	// Key says what differs: a series with its labels, a path in JSON, a field of a row, or a line.
	Key string
	// Name is what `varies` would name to cover it and its like: a series with no labels, or a path with no positions.
	// It is "" if nothing can.
	Name string
	// Want and Got are the two values, or for Retyped the two types. Each is nil if there is none.
	Want, Got any
}

// Comparison says how to compare two outputs, and takes what is found.
type Comparison struct {
	// Varies holds names, as in `require`, whose values are not compared.
	Varies []string
	// Allows, if it is not nil, judges each single value that one of those names covers.
	Allows func(name string, want, got any) bool
	// Endless is true of a script that was stopped, so that a series may have come more often or a little less often.
	Endless bool
	// Rewrite, if it is not nil, gives the form in which a name is compared, or "" to leave it out. Names that it makes
	// alike are paired one to one.
	Rewrite func(name string) (string, error)
	// RewritesKeys is true if Rewrite also applies to the keys in JSON and to columns, and not only to series.
	RewritesKeys bool
	Report       func(Difference)
	// Compared is increased for each pair of values that is compared.
	Compared int

	err error // the first of Rewrite's, in a tree
}

// HasValues reports whether a document can be compared by value. Any other is compared by its lines.
func (d *Document) HasValues() bool {
	series, isSeries := d.catalog.(*seriesList)
	return d.catalog != nil && d.Text == nil && (!isSeries || series.count()+series.settings.length > 0)
}

// HasRows reports whether a document is a list in no order, so that a position in it names nothing.
func (d *Document) HasRows() bool {
	_, isList := AsList(d.Data)
	return isList && !d.Metrics && d.format != jsonFormat.Name
}

// Documents compares two documents in one format. Of a database it compares the tables and the columns, since its rows
// are Text. The error is Rewrite's, or a *TooLargeError.
func (c *Comparison) Documents(want, got *Document) error {
	if ours, isSeries := want.catalog.(*seriesList); isSeries {
		c.types(want, got)
		return c.series(want, got, ours, got.catalog.(*seriesList))
	}
	_, isJSON := want.catalog.(jsonCatalog)
	if !isJSON {
		c.unmatched(nil, got.Missing(want.Required()), want.Missing(got.Required()), func(string, string) {})
	}
	wantRows, _ := AsList(want.Data)
	gotRows, _ := AsList(got.Data)
	switch top := (place{varies: newPathFilter(c.Varies), inTable: !isJSON}); {
	case want.Text != nil:
	case want.HasRows():
		c.rows(top, wantRows, gotRows)
	default:
		c.tree(top, want.Data, got.Data)
	}
	return c.err
}

// Lines compares two texts by their lines, in any order. Line endings and blank lines make no difference.
func (c *Comparison) Lines(want, got string) {
	seed, spare := maphash.MakeSeed(), map[uint64]int32{}
	each := func(text string, visit func(line string, key uint64)) {
		for line := range strings.Lines(strings.TrimPrefix(text, bom)) {
			line = strings.TrimRight(line, "\r\n")
			if !blank(line) {
				visit(line, maphash.String(seed, line))
			}
		}
	}
	each(got, func(_ string, key uint64) { spare[key]++ })
	each(want, func(line string, key uint64) {
		c.Compared++
		spare[key]--
		if spare[key] < 0 {
			c.Report(Difference{Kind: Lost, Part: Line, Key: line})
		}
	})
	each(got, func(line string, key uint64) {
		spare[key]--
		if spare[key] >= 0 {
			c.Report(Difference{Kind: Gained, Part: Line, Key: line})
		}
	})
}

// allowed reports whether a value that varies is as it may be.
func (c *Comparison) allowed(name string, want, got any) bool {
	return c.Allows == nil || c.Allows(name, want, got)
}

// Number returns a value as a float, if it is a number.
func Number(value any) (float64, bool) {
	switch v := value.(type) {
	case float64:
		return v, true
	case int64:
		return float64(v), true
	case *big.Int:
		number, _ := v.Float64()
		return number, true
	}
	return 0, false
}

// Spell gives a value in one form, whatever its spelling in the output was.
func Spell(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(v)
	case float64:
		if v == 0 {
			return "0"
		} else if size := math.Abs(v); size >= 1e-6 && size < 1e21 {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	case *Object:
		var members []string
		for key, member := range v.All() {
			members = append(members, strconv.Quote(key)+": "+Spell(member))
		}
		slices.Sort(members)
		return "{" + strings.Join(members, ", ") + "}"
	case []any, *List:
		items, _ := AsList(v)
		var spelled []string
		for item := range items.all() {
			spelled = append(spelled, Spell(item))
		}
		return "[" + strings.Join(spelled, ", ") + "]"
	}
	return fmt.Sprint(value)
}

// sameValue forgives the last digits of a fraction, which depend on the order of the arithmetic.
func sameValue(a, b any) bool {
	x, isNumber := Number(a)
	y, both := Number(b)
	if isNumber && both && (x != math.Trunc(x) || y != math.Trunc(y)) && math.Abs(x-y) <= 1e-12*math.Abs(x) &&
		!math.IsInf(x, 0) {
		return true
	}
	return Spell(a) == Spell(b)
}

// asNumber reads a field of a table as the number that it spells, if it does.
func asNumber(value any) any {
	if text, isText := value.(string); isText {
		text = strings.TrimSpace(text)
		if text != "" && decimalLength(text) == len(text) {
			if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
				return whole
			} else if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
				return number
			}
		}
	}
	return value
}

// Numbers yields each number in a document, with the name of what it is the value of.
func (d *Document) Numbers(yield func(name string, number float64) bool) {
	if series, isSeries := d.catalog.(*seriesList); isSeries {
		for _, row := range series.samples() {
			if number, ok := Number(series.value(row.value)); ok && !yield(series.string(row.name), number) {
				return
			}
		}
		return
	}
	var walk func(name string, value any) bool
	walk = func(name string, value any) bool {
		if Lookup(d.format).TakesColumns {
			value = asNumber(value)
		}
		if object, isObject := value.(*Object); isObject {
			for key, member := range object.All() {
				if !walk(key, member) {
					return false
				}
			}
		} else if items, isList := AsList(value); isList {
			for item := range items.all() {
				if !walk(name, item) {
					return false
				}
			}
		}
		number, isNumber := Number(value)
		return !isNumber || yield(name, number)
	}
	walk("", d.Data)
}
