package check

import (
	"errors"
	"regexp"
	"time"
)

// This file applies an output's `ignore` patterns.

// ignoredMark stands in for each match.
const ignoredMark = "<ignored>"

var errTooCostly = errors.New("the `ignore` patterns are too costly for an output of this size; " +
	"make each match at least one character, and no more than one line")

func (o Output) mask(data []byte) ([]byte, error) {
	// One pattern can put a mark before every byte, and each further one would multiply the size again.
	limit := len(data)*(len(ignoredMark)+1) + 1<<20
	for _, pattern := range o.Ignore {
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
		return pattern.ReplaceAllLiteral(data, []byte(ignoredMark)), nil
	}
	done := make(chan []byte, 1)
	go func() { done <- pattern.ReplaceAllLiteral(data, []byte(ignoredMark)) }()
	select {
	case masked := <-done:
		return masked, nil
	case <-time.After(limit):
		return nil, errTooCostly
	}
}
