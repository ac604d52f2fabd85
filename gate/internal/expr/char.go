package expr

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Inside the evaluator a string is UTF-8 in which surrogates are encoded like any other character.
// So a stray byte of the input, once it is U+DCxx, can neither join a neighbour nor match inside
// one, and the order of bytes is the order of characters.

func (m *machine) escapeStrays(text string) string {
	m.reserve(len(text), 3)
	out := make([]byte, 0, len(text)+16)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			r = 0xdc00 + rune(text[0])
		}
		out, text = appendChar(out, r), text[size:]
	}
	return string(out)
}

func appendChar(out []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(out, r)
}

// decodeChar returns the first character.
func decodeChar(text string) rune {
	if text[0] == 0xed {
		return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f)
	}
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

// charLength returns the bytes in the first character, or 0 for the empty string.
func charLength(text string) int {
	n := min(1, len(text))
	for n < len(text) && !utf8.RuneStart(text[n]) {
		n++
	}
	return n
}

func lastCharStart(text string) int {
	i := len(text) - 1
	for !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

func chars(text string) iter.Seq[rune] {
	return func(yield func(rune) bool) {
		for text != "" && yield(decodeChar(text)) {
			text = text[charLength(text):]
		}
	}
}

func charCount(text string) (count int) {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			count++
		}
	}
	return count
}

// substring returns the characters from start to end of a text that has length of them.
func substring(text string, length, start, end int) string {
	if length == len(text) {
		return text[start:end]
	}
	text = text[charOffset(text, start):]
	return text[:charOffset(text, end-start)]
}

func charOffset(text string, count int) int {
	for i := range len(text) {
		if utf8.RuneStart(text[i]) {
			count--
			if count < 0 {
				return i
			}
		}
	}
	return len(text)
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// Go's tables lack the numeric values by which Python tells ² from ½, and 三 from other ideographs.
func isDigit(r rune) bool {
	if unicode.Is(unicode.No, r) {
		panic(refuse("isdigit() is not supported for %+q; use isdecimal()", r))
	}
	return unicode.IsDigit(r)
}

func isNumeric(r rune) bool {
	if unicode.Is(unicode.Han, r) && unicode.IsLetter(r) {
		panic(refuse("isnumeric() is not supported for %+q; use isdecimal()", r))
	}
	return unicode.IsNumber(r)
}

func everyChar(test func(rune) bool) textMethod {
	return func(m *machine, text string, _ arguments) any {
		for r := range chars(text) {
			m.spend(1)
			if !test(r) {
				return false
			}
		}
		return text != ""
	}
}

func isASCII(m *machine, text string, _ arguments) any { return m.length(text) == len(text) }

// checkCase refuses letters whose case takes more than Go's one-to-one tables: those outside Latin,
// Greek and Cyrillic as commonly written, and the few there that change length.
func (m *machine) checkCase(r rune) {
	m.spend(3)
	common := r < 0x180 || 0x386 <= r && r <= 0x3ce || 0x400 <= r && r <= 0x52f
	cased := unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.Other_Lowercase, unicode.Other_Uppercase)
	if cased && (!common || strings.ContainsRune("ªºİŉΐΰ", r)) {
		panic(refuse("the case of %+q is not supported; compare the text as it is", r))
	}
}

func changeCase(to int) textMethod {
	return func(m *machine, text string, _ arguments) any {
		m.reserve(len(text), 1)
		m.spend(len(text) / 8)
		out := make([]byte, 0, len(text))
		for r := range chars(text) {
			if r > unicode.MaxASCII {
				m.checkCase(r)
			}
			switch {
			case r == 'ß' && to == unicode.UpperCase:
				out = append(out, "SS"...)
			case r == 'Σ' && to == unicode.LowerCase:
				panic(refusal("the lower case of a sigma depends on its place; use upper()"))
			default:
				out = appendChar(out, unicode.To(to, r))
			}
		}
		return string(out)
	}
}

func hasCase(wanted, opposite func(rune) bool) textMethod {
	return func(m *machine, text string, _ arguments) any {
		m.spend(len(text) / 8)
		found := false
		for r := range chars(text) {
			if r > unicode.MaxASCII {
				m.checkCase(r)
			}
			if opposite(r) {
				return false
			}
			found = found || wanted(r)
		}
		return found
	}
}
