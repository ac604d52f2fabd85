package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var nagiosFormat = Format{
	Name: "nagios", StatusExits: []int{0, 1, 2}, parse: parseNagios, allowsBOM: true, certain: startsWithStatus,
}

func startsWithStatus(raw []byte) bool {
	first, _, _ := bytes.Cut(raw, []byte("\n"))
	summary, perfdata, _ := strings.Cut(string(first), "|")
	found, ok := findStatus(summary)
	return ok && (found.delimited() || strings.Contains(perfdata, "="))
}

// statusWords is indexed by exit code.
var statusWords = []string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}

// statusPattern finds the status word after at most four words that name the service.
var statusPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*((?:[\pL\[(/]\S*\s+(?:-\s+)?){0,4}?)\[?(OK|WARNING|CRITICAL|UNKNOWN)\]?($|[\s:,.;!(-].*)`)
})

// A status is the status word of a line, with what stands around it.
type status struct{ service, word, after string }

func findStatus(summary string) (status, bool) {
	match := statusPattern().FindStringSubmatch(clip(summary, 1024))
	if match == nil {
		return status{}, false
	}
	return status{match[1], match[2], match[3]}, true
}

// delimited reports whether the word is set off as in "DISK OK - ..." or "OK: ...".
func (s status) delimited() bool {
	return strings.HasPrefix(s.after, ": ") || strings.HasPrefix(s.after, " - ")
}

func parseNagios(text string, o Options) (*Document, error) {
	series := newSeriesList()
	first, inPerfdata := true, false
	err := eachLine(text, func(line string) error {
		if inPerfdata {
			return readPerfdata(series, line)
		}
		summary, perfdata, piped := strings.Cut(line, "|")
		if first {
			if blank(line) {
				return errors.New("is blank, but Nagios takes the status from the first line")
			}
			if err := checkStatus(summary, o.Exit); err != nil {
				return err
			}
		}
		// After the pipe in the long text, every line is performance data.
		first, inPerfdata = false, piped && !first
		return readPerfdata(series, perfdata)
	})
	if err != nil {
		return nil, err
	}
	document := series.document()
	summary, _, _ := strings.Cut(text, "|")
	document.Empty = document.Empty && blank(summary)
	return document, nil
}

func checkStatus(summary string, exit *int) error {
	found, ok := findStatus(summary)
	if !ok || exit == nil {
		return nil
	}
	code := slices.Index(statusWords, found.word)
	if code == *exit {
		return nil
	}
	meaning := "out of bounds"
	if 0 <= *exit && *exit < len(statusWords) {
		meaning = statusWords[*exit]
		// "sda OK, sdb CRITICAL" lists parts, and has no one status word.
		if found.service != "" && !found.delimited() && strings.Contains(found.after, meaning) {
			return nil
		}
	}
	return fmt.Errorf("says %s, but the exit code is %d, which Nagios reads as %s; %s is exit code %d", found.word, *exit, meaning, found.word, code)
}

func readPerfdata(series *seriesList, text string) error {
	for text = strings.TrimSpace(text); text != ""; {
		label, rest, ok := cutPerfLabel(text)
		if !ok {
			return fmt.Errorf("performance data %s is not label=value; quote a label that holds spaces, and keep | out of the text", excerpt(text))
		}
		var fields string
		fields, text = cutWord(rest)
		value, err := readPerfFields(fields)
		if err != nil {
			return fmt.Errorf("performance data %s: %w", excerpt(label), err)
		}
		series.add(label, series.noLabels(), value)
	}
	return nil
}

// cutPerfLabel takes label= or 'label'= from the start of text. Two quotes stand for one.
func cutPerfLabel(text string) (label, rest string, ok bool) {
	label, rest, ok = strings.Cut(text, "=")
	if !ok || label == "" {
		return "", "", false
	}
	if label[0] != '\'' {
		return label, rest, !strings.ContainsAny(label, " \t'")
	}
	label, ok = strings.CutSuffix(label[1:], "'")
	if !ok || label == "" || strings.Contains(strings.ReplaceAll(label, "''", ""), "'") {
		return "", "", false
	}
	return strings.ReplaceAll(label, "''", "'"), rest, true
}

// readPerfFields reads value[UOM];[warn];[crit];[min];[max]. The value U is nil.
func readPerfFields(text string) (value any, err error) {
	fields := strings.SplitN(strings.TrimRight(text, ";"), ";", 6)
	if len(fields) > 5 {
		return nil, errors.New("has more fields than value;warn;crit;min;max")
	}
	length := decimalLength(fields[0])
	unit := fields[0][length:]
	switch {
	case fields[0] == "U":
	case length == 0:
		return nil, fmt.Errorf("the value %s is not a number; print U where there is none", excerpt(fields[0]))
	case strings.Contains(unit, ","):
		return nil, fmt.Errorf("%s holds a comma; use a decimal point, and spaces between items", excerpt(fields[0]))
	case strings.ContainsFunc(unit, notInUnit):
		return nil, fmt.Errorf("%s is not a number with a unit", excerpt(fields[0]))
	default:
		if value, err = parseDecimal(fields[0][:length]); err != nil {
			return nil, err
		}
	}
	isNumber := func(field string) bool {
		length := decimalLength(field)
		return length > 0 && (length == len(field) || field[length:] == unit)
	}
	for i, field := range fields[1:] {
		name := [...]string{"warn", "crit", "min", "max"}[i]
		switch {
		case field == "":
		case i < 2 && !isRange(field, isNumber):
			return nil, fmt.Errorf("%s is %s, not a range such as 10, 10:, ~:10 or @10:20", name, excerpt(field))
		case i >= 2 && !isNumber(field):
			return nil, fmt.Errorf("%s is %s, not a number", name, excerpt(field))
		}
	}
	return value, nil
}

func notInUnit(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsControl(r) || strings.ContainsRune(`.:='"|+`, r)
}

func isRange(field string, isNumber func(string) bool) bool {
	start, end, paired := strings.Cut(strings.TrimPrefix(field, "@"), ":")
	if !paired {
		return isNumber(start)
	}
	return (start == "" || start == "~" || isNumber(start)) && (end == "" || isNumber(end))
}
