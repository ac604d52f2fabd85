// Package mask replaces what a plan's `ignore` patterns match, in time that is linear in the input.
//
// Package regexp is linear for one match, but starts afresh for the next. A pattern such as a.*b|a reads to the end
// of the line for every "a", so replacing all of its matches takes quadratic time.
package mask

import (
	"encoding/binary"
	"errors"
	"regexp"
	"unicode/utf8"
)

// Mark stands in for each match.
const Mark = "<ignored>"

// ErrTooCostly means that the patterns need more work or memory than the size of the input allows.
var ErrTooCostly = errors.New("the `ignore` patterns are too costly for an output of this size; " +
	"make each match at least one character, and no more than one line")

// Apply gives the result of calling ReplaceAllLiteral with Mark for each pattern in turn. The patterns must come
// from regexp.Compile, without a call of Longest. If nothing matches, the result is data itself.
func Apply(patterns []*regexp.Regexp, data []byte) ([]byte, error) {
	// One pattern can put a mark before every byte. Only patterns that match inside earlier marks can add more,
	// and those multiply the size each time.
	maxSize := len(data)*(len(Mark)+1) + 1<<20
	for _, pattern := range patterns {
		p, err := programOf(pattern)
		if err != nil {
			return nil, err
		}
		if data, err = replace(p, data, maxSize); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func replace(p *program, data []byte, maxSize int) ([]byte, error) {
	s := newSearch(p, data)
	defer s.release()

	// The matches are noted first, as pairs of a gap and a length, so that the result is allocated only once.
	spans := make([]byte, 0, 64)
	size, done := len(data), 0
	for from := 0; from <= len(data); {
		start, end, err := s.next(from)
		if err != nil {
			return nil, err
		}
		if start < 0 {
			break
		}
		// As in package regexp, an empty match right after another match does not count.
		if end > done || start == 0 {
			spans = binary.AppendUvarint(binary.AppendUvarint(spans, uint64(start-done)), uint64(end-start))
			size += len(Mark) - (end - start)
		}
		_, width := utf8.DecodeRune(data[from:])
		done, from = end, max(end, from+max(width, 1))
	}
	if len(spans) == 0 {
		return data, nil
	}
	if size > maxSize {
		return nil, ErrTooCostly
	}
	masked := make([]byte, 0, size)
	for len(spans) > 0 {
		gap, n := binary.Uvarint(spans)
		length, m := binary.Uvarint(spans[n:])
		masked = append(append(masked, data[:gap]...), Mark...)
		data, spans = data[gap+length:], spans[n+m:]
	}
	return append(masked, data...), nil
}
