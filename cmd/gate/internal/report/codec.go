package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

// codec is an encoding, and what to do with a character that it lacks.
type codec struct {
	name     string
	encoding encoding.Encoding // nil for ASCII and UTF-8
	handler  string
}

// The handlers have Python's names, as GATE_ENCODING has the form of PYTHONIOENCODING.
var handlers = []string{"backslashreplace", "xmlcharrefreplace", "replace", "ignore", "strict"}

func chooseCodec(getenv func(string) string) (codec, error) {
	locale, modifier, _ := strings.Cut(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")), "@")
	language, charset, stated := strings.Cut(locale, ".")
	switch {
	case stated:
	case modifier == "euro":
		charset = "iso-8859-15"
	default:
		// A bare language's charset is in the locale's own files. ASCII is part of any of them.
		charset = language
	}
	chosen, _ := findCodec(charset)
	explicit := getenv("GATE_ENCODING")
	name, handler, _ := strings.Cut(strings.ToLower(explicit), ":")
	if handler != "" && !slices.Contains(handlers, handler) {
		return chosen, fmt.Errorf("GATE_ENCODING=%s: the handler must be one of %s", explicit,
			strings.Join(handlers, ", "))
	}
	if name != "" {
		named, known := findCodec(name)
		if !known {
			return chosen, fmt.Errorf("GATE_ENCODING=%s: no such encoding; try utf-8, ascii, latin-1 or cp1252",
				explicit)
		}
		chosen = named
	}
	chosen.handler = cmp.Or(handler, chosen.handler)
	return chosen, nil
}

// ianaSpelling turns the names that locales and Python have for a charset into those of the IANA registry.
var ianaSpelling = []struct{ short, full string }{
	{"iso8859", "iso-8859-"}, {"cp125", "windows-125"}, {"windows", "windows-"}, {"euc", "euc-"}, {"koi8", "koi8-"},
	{"sjis", "shift_jis"}, {"shiftjis", "shift_jis"}, {"gb2312", "gbk"}, {"latin9", "latin-9"},
}

// findCodec gives ASCII for a name that it does not know.
func findCodec(name string) (c codec, known bool) {
	key := strings.NewReplacer("-", "", "_", "", ".", "").Replace(strings.ToLower(name))
	switch key {
	case "utf8":
		return codec{"utf-8", nil, handlers[0]}, true
	case "ascii", "usascii", "ansix341968":
		return codec{"ascii", nil, handlers[0]}, true
	}
	for _, spelling := range ianaSpelling {
		if rest, found := strings.CutPrefix(key, spelling.short); found {
			key = spelling.full + rest
			break
		}
	}
	// Line ends and colours are written as ASCII, so the encoding must be a superset of it.
	if e, _ := ianaindex.IANA.Encoding(key); e != nil {
		if plain, _ := e.NewEncoder().String("a\n"); plain == "a\n" {
			return codec{key, e, handlers[0]}, true
		}
	}
	return codec{"ascii", nil, handlers[0]}, false
}

func (c codec) encode(text string) (encoded []byte, err error) {
	if c.name == "utf-8" {
		return []byte(text), nil
	}
	for _, r := range text {
		if r < utf8.RuneSelf {
			encoded = append(encoded, byte(r))
			continue
		}
		if c.encoding != nil {
			if native, lacks := c.encoding.NewEncoder().String(string(r)); lacks == nil {
				encoded = append(encoded, native...)
				continue
			}
		}
		switch c.handler {
		case "xmlcharrefreplace":
			encoded = fmt.Appendf(encoded, "&#%d;", r)
		case "replace":
			encoded = append(encoded, '?')
		case "ignore":
		case "strict":
			err = fmt.Errorf("%s cannot show %s, and GATE_ENCODING says strict", c.name, backslashed(r))
			fallthrough
		default:
			encoded = append(encoded, backslashed(r)...)
		}
	}
	return encoded, err
}

func backslashed(r rune) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}
