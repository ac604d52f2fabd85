// Package format reads a collector's output as the program that consumes it would.
//
// Parsed values are plain Go: nil, bool, int64 (or *big.Int where that is too small), float64,
// string, *Object, and []any or *List.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Options holds what a parser cannot learn from the bytes.
type Options struct {
	// Columns names the fields of a CSV that has no header.
	Columns []string
	// Exit is the code that a Nagios status word must agree with, or nil if there is none.
	Exit *int
	// Textfile marks output that node_exporter's textfile collector will read, which has rules of its own.
	Textfile bool
	// Journals holds the files beside a database, by the suffixes that Format.Journals lists.
	Journals map[string][]byte
}

// Document is a parsed output. It never changes, so it is safe for concurrent use.
type Document struct {
	// Data is what an assertion sees as `data`.
	Data any
	// Empty is true if the output is well formed but holds no data.
	Empty bool
	// Metrics is true for the formats whose Data is a list of series.
	Metrics bool
	// Warnings lists what only some versions or settings of a consumer reject, and what is merely suspect.
	// Each begins with its line. There is one of each kind, and at most ten in all.
	Warnings []string
	// Outline is what has to agree with the script's other outputs. It is nil if the format has no config output.
	Outline *Outline
	// Text gives the rows of a database, one to a line. It is nil for the formats that are text themselves.
	Text []byte

	catalog  catalog      // It is nil for text.
	families *familyTable // It is nil for every format but Prometheus and OpenMetrics.
	size     int
	format   string
}

// TooLargeError means that an output was not judged, because that would take too much memory.
type TooLargeError struct {
	// What names the part that is too large.
	What string
	// Limit is in bytes.
	Limit int
	// Advice says what to do, where printing less is not it.
	Advice string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%s take more than %d MiB; %s", e.What, e.Limit>>20,
		cmp.Or(e.Advice, "print less, or use shorter names"))
}

// A catalog knows the names that one document holds.
type catalog interface {
	// missing returns those of the names that it lacks.
	missing(names []string) []string
	// required passes add each name, and may repeat one.
	required(add func(name string))
}

// Has reports whether the document holds a series, a dotted JSON key, a table or a column.
// A series may be narrowed by labels, as in up{job="db"}.
func (d *Document) Has(name string) bool { return len(d.Missing([]string{name})) == 0 }

// Missing returns the names of which Has is false. Its cost is that of one pass, however many names there are.
func (d *Document) Missing(names []string) []string {
	if d.catalog == nil {
		return names
	}
	return d.catalog.missing(names)
}

// OnlyNaN reports whether the document is a list of series, none of which has a number for its value.
func (d *Document) OnlyNaN() bool {
	series, isList := AsList(d.Data)
	if !d.Metrics || !isList || series.Len() == 0 {
		return false
	}
	for item := range series.all() {
		value, _ := item.(*Object).Get("value")
		if number, isFloat := value.(float64); !isFloat || !math.IsNaN(number) {
			return false
		}
	}
	return true
}

// Required returns the distinct names in order of appearance. Has is true of each.
func (d *Document) Required() []string {
	names, _ := d.FirstRequired(math.MaxInt)
	return names
}

// FirstRequired returns the first n names of Required and the number of them all, without a slice of them all.
func (d *Document) FirstRequired(n int) (first []string, total int) {
	if d.catalog == nil {
		return nil, 0
	}
	var names stringSet
	d.catalog.required(func(name string) { names.add(name) })
	return names.first(n), names.len()
}

const bom = "\ufeff"

// Parse reads raw in the named format. In a format of text, an error begins with the line at fault.
// Blank input is an Empty document in every format. An error that wraps a *TooLargeError is no fault of the output.
func Parse(name string, raw []byte, o Options) (*Document, error) {
	f := Lookup(name)
	if f.Name == "" {
		return nil, fmt.Errorf("unknown format %q; the formats are %s", name, strings.Join(Names(), ", "))
	}
	return parseAs(&f, raw, o)
}

func parseAs(f *Format, raw []byte, o Options) (document *Document, err error) {
	defer func() {
		// A full store panics, because any value of any format may be the one that fills it.
		if r := recover(); r != nil {
			tooLarge, ok := r.(*TooLargeError)
			if !ok {
				panic(r)
			}
			err = tooLarge
		}
	}()
	if document, err = parse(f, raw, o); err == nil {
		document.size, document.format = len(raw), f.Name
	}
	return document, err
}

func parse(f *Format, raw []byte, o Options) (*Document, error) {
	if f.parseBytes != nil {
		return f.parseBytes(raw, o)
	}
	text := string(raw)
	if f.Unstructured {
		return f.parse(text, o)
	}
	text, hasBOM := strings.CutPrefix(text, bom)
	if err := checkEncoding(text, f.allowsStrayBytes); err != nil {
		return nil, err
	}
	if blank(text) {
		return f.parse("", o)
	}
	if hasBOM && f.keepsBOM {
		return f.parse(bom+text, o)
	}
	if hasBOM && !f.allowsBOM {
		return nil, atLine(1, fmt.Errorf(
			"starts with a byte order mark (BOM), which %s does not allow; write utf-8, not utf-8-sig", f.Name))
	}
	return f.parse(text, o)
}

func checkEncoding(text string, allowsStrayBytes bool) error {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return atLine(1, errors.New("is UTF-16, not UTF-8"))
	}
	if allowsStrayBytes || utf8.ValidString(text) {
		return nil
	}
	for offset := 0; ; {
		r, size := utf8.DecodeRuneInString(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return atLine(lineOf(text, offset), fmt.Errorf("byte 0x%02x is not UTF-8", text[offset]))
		}
		offset += size
	}
}

var errCRLF = errors.New(`ends in a carriage return (CRLF); end lines with "\n" alone`)

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// clip shortens text to limit bytes, at a character boundary.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "..."
}

// excerpt quotes a piece of the output for a message.
func excerpt(text string) string { return fmt.Sprintf("%q", clip(text, 60)) }

// printable is for a piece of a message that has quotes of its own, but may hold any byte.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return utf8.RuneError
		}
		return r
	}, clip(text, 200))
}
