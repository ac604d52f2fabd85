package python

import (
	"bytes"
	"strings"

	"github.com/gate/gate/subject/internal/shebang"
)

const bom = shebang.BOM

// A cookie is a PEP 263 encoding declaration. It is found here only to name the
// encoding and to edit around it; whether it is valid is for the interpreter.
type cookie struct {
	name               string // empty if there is none
	nameStart          int
	lineStart, lineEnd int
}

func findCookie(source []byte) cookie {
	start := afterBOM(source)
	for range 2 {
		end := nextLine(source, start)
		line := bytes.TrimLeft(source[start:end], " \t\f\r\n")
		if len(line) > 0 && line[0] != '#' {
			break
		}
		for found := true; found; {
			_, line, found = bytes.Cut(line, []byte("coding"))
			if len(line) == 0 || line[0] != ':' && line[0] != '=' {
				continue
			}
			value := bytes.TrimLeft(line[1:], " \t")
			if length := len(value) - len(bytes.TrimLeftFunc(value, isCodecRune)); length > 0 {
				return cookie{string(value[:length]), end - len(value), start, end}
			}
		}
		start = end
	}
	return cookie{}
}

func isCodecRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-_.", r)
}

// codec is the name that the tokenizer looks up: it knows two families of
// spellings, such as Emacs's latin-1-unix, that the codec registry does not.
func (c cookie) codec() string {
	name := strings.ReplaceAll(strings.ToLower(c.name), "_", "-") + "-"
	if c.name == "" || strings.HasPrefix(name, "utf-8-") {
		return "utf-8"
	}
	for _, family := range []string{"latin-1-", "iso-8859-1-", "iso-latin-1-"} {
		if strings.HasPrefix(name, family) {
			return "iso-8859-1"
		}
	}
	return c.name
}

func afterBOM(source []byte) int {
	if bytes.HasPrefix(source, []byte(bom)) {
		return len(bom)
	}
	return 0
}

// afterShebang returns the offset past the BOM and the shebang line, if any.
func afterShebang(source []byte) int {
	start := afterBOM(source)
	if bytes.HasPrefix(source[start:], []byte("#!")) {
		return nextLine(source, start)
	}
	return start
}

// nextLine returns the offset past the first LF, CRLF or CR from offset on, or
// else the end of the source.
func nextLine(source []byte, offset int) int {
	i := bytes.IndexAny(source[offset:], "\r\n")
	switch {
	case i < 0:
		return len(source)
	case bytes.HasPrefix(source[offset+i:], []byte("\r\n")):
		return offset + i + 2
	}
	return offset + i + 1
}

// lineAt returns the number, from 1, of the line that holds offset.
func lineAt(source []byte, offset int) int {
	count := func(ending string) int { return bytes.Count(source[:offset], []byte(ending)) }
	return 1 + count("\n") + count("\r") - count("\r\n")
}
