package census

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// EscapePath returns path as UTF-8 text: a byte that is not UTF-8 becomes \xNN
// and a backslash becomes \\, so no two paths give the same text.
func EscapePath(path string) string {
	if utf8.ValidString(path) && !strings.Contains(path, `\`) {
		return path
	}
	var text strings.Builder
	for len(path) > 0 {
		r, size := utf8.DecodeRuneInString(path)
		switch {
		case r == '\\':
			text.WriteString(`\\`)
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&text, `\x%02x`, path[0])
		default:
			text.WriteString(path[:size])
		}
		path = path[size:]
	}
	return text.String()
}

// UnescapePath undoes [EscapePath]. It refuses any text that EscapePath would
// not have written, so that a path has only one spelling.
func UnescapePath(text string) (string, error) {
	path := text
	if strings.Contains(text, `\`) {
		path = unescape(text)
	}
	if EscapePath(path) != text {
		return "", fmt.Errorf(
			`bad escape in path %.200q: write a backslash as \\, and only a byte that is not UTF-8 as \xNN`, text)
	}
	return path, nil
}

func unescape(text string) string {
	path := make([]byte, 0, len(text))
	for len(text) > 0 {
		c, size := text[0], 1
		if strings.HasPrefix(text, `\\`) {
			size = 2
		} else if strings.HasPrefix(text, `\x`) && len(text) >= 4 {
			if n, err := strconv.ParseUint(text[2:4], 16, 8); err == nil {
				c, size = byte(n), 4
			}
		}
		path, text = append(path, c), text[size:]
	}
	return string(path)
}
