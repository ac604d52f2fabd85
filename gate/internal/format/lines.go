package format

import (
	"fmt"
	"strings"
)

// maxFindings bounds the warnings of one document, and the problems that one comparison returns.
const maxFindings = 10

// A lineReader knows which line is being read, and collects the warnings.
type lineReader struct {
	number   int
	warnings []string
	warned   map[string]bool
}

// each passes read every line without its newline, and adds the line number to its error.
func (r *lineReader) each(text string, read func(line string) error) error {
	for line := range strings.Lines(text) {
		r.number++
		if err := read(strings.TrimSuffix(line, "\n")); err != nil {
			return atLine(r.number, err)
		}
	}
	return nil
}

func (r *lineReader) warn(format string, args ...any) { r.warnAt(r.number, format, args...) }

// warnAt keeps only the first warning of each kind, so that one habit of a script cannot hide the others.
func (r *lineReader) warnAt(line int, format string, args ...any) {
	if r.warned[format] || len(r.warnings) == maxFindings {
		return
	}
	if r.warned == nil {
		r.warned = map[string]bool{}
	}
	r.warned[format] = true
	r.warnings = append(r.warnings, atLine(line, fmt.Errorf(format, args...)).Error())
}

// LineError is the error of a format of text.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

func atLine(line int, err error) error { return &LineError{line, err} }

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
