package compare

import (
	"bytes"
	"errors"
	"regexp"
	"time"
)

// This file applies an output's `ignore` patterns.

// IgnoredMark stands in for each match.
const IgnoredMark = "<ignored>"

var errTooCostly = errors.New("the `ignore` patterns are too costly for an output of this size; " +
	"make each match at least one character, and no more than one line")

// Mask replaces what the output's `ignore` matches.
func (v *Output) Mask(data []byte) ([]byte, error) {
	// One pattern can put a mark before every byte, and each further one would multiply the size again.
	limit := len(data)*(len(IgnoredMark)+1) + 1<<20
	for _, pattern := range v.Ignore {
		if len(data) > limit {
			return nil, errTooCostly
		}
		const perMiB = 10 * time.Second // many times what any pattern takes that reads the text once
		var err error
		if data, err = replaceWithin(time.Duration(1+len(data)>>20)*perMiB, pattern, data); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// replaceWithin gives up after a time. Package regexp is linear for one match, but starts afresh for the next, so a pattern
// such as a.*b|a can read to the end of a long line for each of its characters. That search cannot be stopped, and ends
// with the program.
func replaceWithin(limit time.Duration, pattern *regexp.Regexp, data []byte) ([]byte, error) {
	const small = 4 << 10
	if len(data) <= small {
		return mask(pattern, data), nil
	}
	done := make(chan []byte, 1)
	go func() { done <- mask(pattern, data) }()
	select {
	case masked := <-done:
		return masked, nil
	case <-time.After(limit):
		return nil, errTooCostly
	}
}

// MaskedGroup is the name of the groups of a pattern that are masked in place of its whole match.
const MaskedGroup = "varies"

func mask(pattern *regexp.Regexp, data []byte) []byte {
	if pattern.SubexpIndex(MaskedGroup) < 0 {
		return pattern.ReplaceAllLiteral(data, []byte(IgnoredMark))
	}
	var masked []byte
	from := 0
	for _, match := range pattern.FindAllSubmatchIndex(data, -1) {
		for i, name := range pattern.SubexpNames() {
			if start := match[2*i]; name == MaskedGroup && start >= from {
				masked, from = append(append(masked, data[from:start]...), IgnoredMark...), match[2*i+1]
			}
		}
	}
	return append(masked, data[from:]...)
}

// ErrAllMasked means that a comparison would pass whatever the script printed.
var ErrAllMasked = errors.New("`ignore` masks all of it")

// Comparable is mask for the output that is being judged, of which something must be left.
func (v *Output) Comparable() ([]byte, error) {
	masked, err := v.Mask(v.Data)
	if err != nil || len(v.Ignore) == 0 || IsBlank(v.Data) {
		return masked, err
	}
	for piece := range bytes.SplitSeq(masked, []byte(IgnoredMark)) {
		if !IsBlank(piece) {
			return masked, nil
		}
	}
	// Patterns such as [0-9]+ mask all of a bare number, yet still tell it from an error message.
	if other, err := v.Mask([]byte("Any other text.")); err == nil &&
		len(bytes.ReplaceAll(other, []byte(IgnoredMark), nil)) > 0 {
		return masked, nil
	}
	return nil, ErrAllMasked
}
