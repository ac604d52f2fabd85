package subject

import (
	"bytes"

	"github.com/gate/gate/subject/internal/content"
)

// AsksOwnPlace reports whether a source, in any language, works out where it is, as with $0 or __file__.
func AsksOwnPlace(source []byte) bool { return content.AsksOwnPlace(source) }

// Names reports whether a source holds a name, other than as a part of a longer word.
func Names(source []byte, name string) bool {
	inWord := func(at int) bool {
		if at < 0 || at >= len(source) {
			return false
		}
		c := source[at]
		return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
	}
	for start := 0; name != ""; start++ {
		found := bytes.Index(source[start:], []byte(name))
		if found < 0 {
			break
		}
		start += found
		if !inWord(start-1) && !inWord(start+len(name)) {
			return true
		}
	}
	return false
}
