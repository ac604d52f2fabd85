package ansi

import "bytes"

// Strip returns a copy of b without escape sequences. Of a sequence that is
// never finished only the ESC is removed: the rest may be text.
func Strip(b []byte) []byte {
	text := make([]byte, 0, len(b))
	for {
		start := bytes.IndexByte(b, esc)
		if start < 0 {
			return append(text, b...)
		}
		text = append(text, b[:start]...)
		b = b[start+len(sequenceAt(b[start:])):]
	}
}
