// Package format reads a collector's output as the program that consumes it would.
//
// Parsed values are plain Go: nil, bool, int64 (or *big.Int where that is too small), float64,
// string, []any and *Object.
package format

import (
	"crypto/sha256"
	"errors"
	"fmt"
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
	// Textfile marks a file for node_exporter's textfile collector, which rejects timestamps.
	Textfile bool
}

// Document is a parsed output. It never changes, so it is safe for concurrent use.
type Document struct {
	// Data is what an assertion sees as `data`.
	Data any
	// Empty is true if the output is well formed but holds no data.
	Empty bool
	// Metrics is true for the formats whose Data is a list of series.
	Metrics bool

	catalog catalog // nil for text
}

// A catalog knows the names that one document holds.
type catalog interface {
	has(name string) bool
	required() []string
	keys() []string
}

// Has reports whether the document holds a series, a dotted JSON key or a CSV column.
// A series may be narrowed by labels, as in up{job="db"}.
func (d *Document) Has(name string) bool {
	return d.catalog != nil && d.catalog.has(name)
}

// Required returns the distinct names in order of appearance. Has is true of each.
func (d *Document) Required() []string {
	if d.catalog == nil {
		return nil
	}
	return d.catalog.required()
}

// Keys returns the sorted identities of what the document holds, without their values, for
// comparing two outputs.
func (d *Document) Keys() []string {
	if d.catalog == nil {
		return nil
	}
	return d.catalog.keys()
}

const bom = "\ufeff"

// Parse reads raw in the named format. An error begins with the line at fault.
// Blank input is an Empty document in every format.
func Parse(name string, raw []byte, o Options) (*Document, error) {
	f := Lookup(name)
	if f.parse == nil {
		return nil, fmt.Errorf("unknown format %q; the formats are %s", name, strings.Join(Names(), ", "))
	}
	// This is the only copy: parsed strings are slices of it wherever they need no unescaping.
	text := string(raw)
	if f.Unstructured {
		return f.parse(text, o)
	}
	text, hasBOM := strings.CutPrefix(text, bom)
	if err := checkUTF8(text); err != nil {
		return nil, err
	}
	if blank(text) {
		return f.parse("", o)
	}
	if hasBOM && !f.allowsBOM {
		return nil, atLine(1, fmt.Errorf(
			"starts with a byte order mark (BOM), which %s does not allow; write utf-8, not utf-8-sig", name))
	}
	return f.parse(text, o)
}

func checkUTF8(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return atLine(1, errors.New("is UTF-16, not UTF-8"))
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

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// eachLine passes read every line without its newline, and adds the line number to its error.
func eachLine(text string, read func(line string) error) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := read(strings.TrimSuffix(line, "\n")); err != nil {
			return atLine(number, err)
		}
	}
	return nil
}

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

// abridge bounds the part that many keys share and keeps it distinct. Otherwise one long parent
// with many children would make Keys quadratic in the size of the output.
func abridge(shared string) string {
	if len(shared) <= 512 {
		return shared
	}
	digest := sha256.Sum256([]byte(shared))
	return fmt.Sprintf("%s%x", clip(shared, 120), digest[:8])
}
