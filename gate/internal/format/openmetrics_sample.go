package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// An openSample is a line of OpenMetrics that holds a value. Its syntax allows no space that is not needed, and any
// escape, so it cannot share the reader of the Prometheus format.
type openSample struct {
	selector
	value, time float64
	hasExemplar bool
	// exemplarLength counts the characters in the names and values of the exemplar's labels.
	exemplarLength int
}

// find returns the position of a label, or -1.
func (s *openSample) find(name string) int {
	return slices.IndexFunc(s.labels, func(l label) bool { return l.name == name })
}

func readOpenSample(line string) (s openSample, err error) {
	rest := line
	if line[0] != '"' {
		s.name, rest, _ = cutOpenName(line, true)
	}
	if inside, braced := strings.CutPrefix(rest, "{"); braced {
		if rest, err = s.readOpenLabels(inside); err != nil {
			return s, err
		}
	}
	if s.name == "" || !strings.HasPrefix(rest, " ") {
		return s, fmt.Errorf(`%s is not name{label="value"} NUMBER; use letters, digits, underscores and colons in a `+
			"name, and one space before the value", excerpt(line))
	}
	numbers, exemplar, hasExemplar := strings.Cut(rest, " # {")
	if s.value, s.time, err = readValueAndTime(numbers); err != nil || !hasExemplar {
		return s, err
	}
	s.hasExemplar = true
	if err := s.readExemplar(exemplar); err != nil {
		return s, fmt.Errorf("in the exemplar, %w", err)
	}
	return s, nil
}

// readExemplar reads from after the opening brace.
func (s *openSample) readExemplar(text string) error {
	// With a name already there, a quoted label that has no value is not taken for one.
	exemplar := selector{name: s.name}
	rest, err := exemplar.readOpenLabels(text)
	if err != nil {
		return err
	}
	for _, l := range exemplar.labels {
		s.exemplarLength += utf8.RuneCountInString(l.name) + utf8.RuneCountInString(l.value)
	}
	_, _, err = readValueAndTime(rest)
	return err
}

// readValueAndTime reads " VALUE" or " VALUE TIMESTAMP".
func readValueAndTime(text string) (value, time float64, err error) {
	text, spaced := strings.CutPrefix(text, " ")
	number, timestamp, timed := strings.Cut(text, " ")
	if !spaced || number == "" || timed && (timestamp == "" || strings.Contains(timestamp, " ")) {
		return 0, 0, errors.New("the value is missing, or has a further space or word beside it; " +
			"print VALUE or VALUE TIMESTAMP, with single spaces")
	}
	value, ok := parsePrometheusFloat(number)
	if !ok {
		return 0, 0, fmt.Errorf("the value %s is not a number; print one, or leave the line out", excerpt(number))
	}
	if !timed {
		return value, untimed, nil
	}
	if time, ok = parsePrometheusFloat(timestamp); !ok || math.IsNaN(time) || math.IsInf(time, 0) {
		return 0, 0, fmt.Errorf("the timestamp %s is not a number; print seconds since 1970", excerpt(timestamp))
	}
	return value, time, nil
}

// readOpenLabels reads from after the opening brace, and returns what follows the closing one.
func (s *selector) readOpenLabels(text string) (string, error) {
	for !strings.HasPrefix(text, "}") {
		name, rest, quoted := cutOpenName(text, false)
		ok := name != ""
		if after, paired := strings.CutPrefix(rest, "="); paired && ok {
			var value string
			value, rest, ok = cutOpenQuoted(after)
			s.labels = append(s.labels, label{name, value})
		} else if ok = ok && quoted && s.name == ""; ok {
			s.name = name
		}
		rest, more := strings.CutPrefix(rest, ",")
		if !ok || !more && !strings.HasPrefix(rest, "}") {
			return "", fmt.Errorf(`the labels are malformed at %s; write {a="1",b="2"} with no spaces, `+
				`and a quote in a value as \"`, excerpt(text))
		}
		text, s.quoted = rest, s.quoted || quoted
	}
	return text[1:], nil
}

// cutOpenName takes a bare or quoted name from the start of text. The name is "" if there is none.
func cutOpenName(text string, allowsColon bool) (name, rest string, quoted bool) {
	name, rest, quoted = cutOpenQuoted(text)
	if quoted {
		return name, rest, true
	}
	end := bareNameLength(text)
	if skipDigits(text, 0) > 0 || !allowsColon && strings.Contains(text[:end], ":") {
		end = 0
	}
	return text[:end], text[end:], false
}

// cutOpenQuoted keeps the backslash of an escape that it does not know, as Prometheus does.
func cutOpenQuoted(text string) (value, rest string, ok bool) {
	if value, rest, err := cutQuoted(text); err == nil || !strings.HasPrefix(text, `"`) {
		return value, rest, err == nil
	}
	var out []byte
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return string(out), text[i+1:], true
		}
		if c == '\\' && i+1 < len(text) {
			if escape := strings.IndexByte(`"\n`, text[i+1]); escape >= 0 {
				c, i = "\"\\\n"[escape], i+1
			}
		}
		out = append(out, c)
	}
	return "", "", false
}
