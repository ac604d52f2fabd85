package format

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// readPerfdata passes take each item of text, with the number of bytes of text that follow the item.
func readPerfdata(text string, take func(label, unit string, value any, following int)) error {
	length := len(text)
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	trailing := length - len(text)
	for text = strings.TrimSpace(text); text != ""; {
		label, rest, ok := cutPerfLabel(text)
		if !ok {
			return fmt.Errorf("performance data %s is not label=value; "+
				"quote a label that holds spaces, and keep | out of the text", excerpt(text))
		}
		var fields string
		fields, text = cutWord(rest)
		value, err := readPerfFields(fields)
		if err != nil {
			return fmt.Errorf("performance data %s: %w", excerpt(label), err)
		}
		number, _, _ := strings.Cut(fields, ";")
		take(label, strings.TrimPrefix(number[decimalLength(number):], "U"), value, len(rest)-len(fields)+trailing)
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
		case field == "" || field == "U":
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
