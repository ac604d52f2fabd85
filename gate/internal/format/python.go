package format

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
)

// This file reads words and numbers as Python does, since Carbon, tcollector and Checkmk are written in it.

// isPythonSpace reports whether str.split and str.strip take r for white space.
func isPythonSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// pythonWords appends the words of a line to a slice, which saves making one for each line.
func pythonWords(words []string, line string) []string {
	for word := range strings.FieldsFuncSeq(line, isPythonSpace) {
		words = append(words, word)
	}
	return words
}

// withoutDigitSeparators turns 1_000 into 1000. It changes nothing if an underscore is not between two digits.
func withoutDigitSeparators(text string) string {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || skipDigits(text[:i], i-1) < i || skipDigits(text, i+1) == i+1) {
			return text
		}
	}
	return strings.ReplaceAll(text, "_", "")
}

// pythonFloat is float(text), for ASCII digits.
func pythonFloat(text string) (value float64, ok bool) {
	text = withoutDigitSeparators(text)
	if unsigned := text[skipSign(text, 0):]; strings.EqualFold(unsigned, "nan") {
		text = unsigned
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "xX_")
}

// pythonInt is int(text), for ASCII digits and 64 bits.
func pythonInt(text string) (value int64, ok bool) {
	value, err := strconv.ParseInt(withoutDigitSeparators(strings.TrimSpace(text)), 10, 64)
	return value, err == nil
}
