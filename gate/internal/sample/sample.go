// Package sample reads the data of an input as typed fields, and changes fields while the rest keeps its shape.
//
// Read lists the fields. Replace changes one, and ReplaceEach changes any number. A Sample itself never changes.
package sample

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"
)

// Format is the way in which a sample is laid out.
type Format int

// The formats.
const (
	Opaque Format = iota // it cannot safely be changed, as binary data cannot, so it has no fields
	JSON                 // one or more objects or lists
	XML
	Table // rows of fields, with or without headings; any other text is read as this
	Pairs // lines that each start with a key
	Log   // lines that each have a time of day near their start
)

// Field is one value in a sample, or one key.
type Field struct {
	Kind Kind
	// Text is the value with no quotes, escapes or unit. It is empty for a List.
	Text string
	// Numeric is true if Text is a decimal number. An ID, a State and a Date may or may not be one.
	Numeric bool
	// Key is the nearest name that the sample gives it: a key, an element, an attribute or a heading. It may be empty.
	Key string
	// Label says where it is, for people. It is the same for the same field of each item of a list in JSON or XML.
	Label string
	// Column is its place in a line of text, from 1. It is 0 in JSON and XML.
	Column int
	// IsKey is true of the key of an object in JSON, and Quoted of any string there.
	IsKey, Quoted bool
	// Unit is what follows a number in the same word, such as % or G.
	Unit string
	// Group is the same for the fields of one line, of one object in JSON, or of one element in XML and its children.
	Group int

	span
	outer span // in JSON, the whole value with its quotes and its unit
	// inString is true in JSON that stands within a string of other JSON.
	inString bool
}

// span is a range of bytes in a sample.
type span struct{ start, end int }

// Value returns the number that a Numeric field holds.
func (f Field) Value() float64 {
	value, _ := strconv.ParseFloat(f.Text, 64)
	return value
}

// Sample is the data of one input.
type Sample struct {
	Format Format
	Fields []Field // in the order in which they start

	data []byte
	// bulk is true if data came from a bulk string of Redis, whose length must be kept right.
	bulk    bool
	rows    []row
	members []member // of the objects in JSON
	// headingsEnd is where the rows of a table start, if it lists any number of things.
	headingsEnd int
}

// MaxFields bounds the work on one sample. The fields after so many are not listed.
const MaxFields = 20_000

// maxDepth bounds the nesting of JSON and XML.
const maxDepth = 100

// pattern compiles late, since every sandbox starts this program.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	bulkString = pattern(`(?s)^\$\d+\r\n(.*)\r\n$`)
	// framed matches the other replies that state their own length: HTTP, a list from Redis, and memcached's.
	framed = pattern(`^(?:HTTP/1|\*\d+\r\n|VALUE )`)
)

// Read finds the format and the fields of some data, which must not change afterwards.
func Read(data []byte) *Sample {
	blank := Sample{data: data}
	if match := bulkString().FindSubmatch(data); match != nil {
		blank.data, blank.bulk = match[1], true
	}
	if !utf8.Valid(blank.data) || bytes.IndexByte(blank.data, 0) >= 0 || framed().Match(blank.data) {
		return &blank
	}
	for _, read := range []func(*Sample) bool{readJSON, readXML} {
		s := blank
		if read(&s) {
			slices.SortStableFunc(s.Fields, func(a, b Field) int { return a.start - b.start })
			return &s
		}
	}
	readText(&blank)
	return &blank
}

// isFull lets a reader skip the typing of a field, which costs far more than the parsing.
func (s *Sample) isFull() bool { return len(s.Fields) == MaxFields }

func (s *Sample) add(f Field) {
	if !s.isFull() {
		s.Fields = append(s.Fields, f)
	}
}

// Splice puts a text in the place of some bytes of a sample.
type Splice struct {
	Start, End int
	Text       string
}

// Set returns the splice that gives Fields[i] another text, which is escaped as its place requires. Where JSON has no
// quotes it is written as it is, so it must be JSON, such as a number or [].
func (s *Sample) Set(i int, text string) Splice { return s.Fields[i].with(s.encode(s.Fields[i], text)) }

// SetWhole is Set for a field together with its unit and its quotes. In JSON the text must be JSON.
func (s *Sample) SetWhole(i int, text string) Splice {
	f := s.Fields[i]
	if f.inString {
		text = escapeJSON(text)
	}
	if s.Format == JSON {
		return f.outer.with(text)
	}
	return Splice{f.start, f.end + len(f.Unit), text}
}

// Replace returns the data with another text in the place of Fields[i], as Set puts it.
func (s *Sample) Replace(i int, text string) []byte { return s.Apply(s.Set(i, text)) }

// ReplaceEach is Replace for each field for which a function gives a text. It skips the fields of a replaced List.
func (s *Sample) ReplaceEach(with func(i int, f Field) (text string, changes bool)) []byte {
	var splices []Splice
	for i, f := range s.Fields {
		if text, changes := with(i, f); changes {
			splices = append(splices, s.Set(i, text))
		}
	}
	return s.Apply(splices...)
}

// Null returns JSON with null in the place of Fields[i]. Other formats and keys have no null, so they stay the same.
func (s *Sample) Null(i int) []byte {
	if s.Format != JSON || s.Fields[i].IsKey {
		return s.Apply()
	}
	return s.Apply(s.SetWhole(i, "null"))
}

// Append returns the data with more text at its end.
func (s *Sample) Append(text string) []byte { return s.Apply(Splice{len(s.data), len(s.data), text}) }

// MayHoldBlank reports whether Fields[i] would still be one field to its reader, if it had a blank in it.
func (s *Sample) MayHoldBlank(i int) bool {
	f := s.Fields[i]
	return f.Column == 0 || f.end == len(s.data) || s.data[f.end] != ' '
}

func (s *Sample) encode(f Field, text string) string {
	switch {
	case s.Format == XML:
		return escapeXML(text)
	case f.Quoted && f.inString:
		return escapeJSON(escapeJSON(text))
	case f.Quoted:
		return escapeJSON(text)
	case f.Column > 0 && f.Numeric && bytes.HasSuffix(s.data[:f.start], []byte("  ")):
		// A table may be read by the places of its columns.
		return fmt.Sprintf("%*s", f.end-f.start, text)
	}
	return text
}

func (at span) with(text string) Splice { return Splice{at.start, at.end, text} }

// Apply returns the data with some splices made. It skips any that starts within another.
func (s *Sample) Apply(splices ...Splice) (out []byte) {
	from := 0
	for _, e := range slices.SortedStableFunc(slices.Values(splices), func(a, b Splice) int { return a.Start - b.Start }) {
		if e.Start >= from {
			out = append(append(out, s.data[from:e.Start]...), e.Text...)
			from = e.End
		}
	}
	out = append(out, s.data[from:]...)
	if s.bulk {
		return fmt.Appendf(nil, "$%d\r\n%s\r\n", len(out), out)
	}
	return out
}

// Text returns the data to which the places of a Splice refer.
func (s *Sample) Text() string { return string(s.data) }

// IsInQuotes reports whether Fields[i] is all that stands between two double quotes.
func (s *Sample) IsInQuotes(i int) bool {
	f := s.Fields[i]
	return f.Quoted || f.start > 0 && f.end < len(s.data) && s.data[f.start-1] == '"' && s.data[f.end] == '"'
}
