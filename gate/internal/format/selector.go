package format

import (
	"errors"
	"fmt"
	"strings"
)

// A selector is name{label="value",...}, as it begins a Prometheus line or stands in `require`.
type selector struct {
	name   string
	labels []label
	// quoted is true if a name is in quotes or the metric's name is inside the braces, as Prometheus 3 allows.
	quoted bool
	// badName is true if a name needs quotes and has none. That is no fault in `require`.
	badName bool
}

type label struct{ name, value string }

// maxLabels exists because expfmt takes quadratic time in the labels of one line.
const maxLabels = 256

var errMalformed = errors.New(`expected name{label="value"} number`)

// read takes a selector from the start of text and returns what follows it.
func (s *selector) read(text string) (rest string, err error) {
	*s = selector{labels: s.labels[:0]}
	if s.name, rest, err = s.cutName(text); err != nil {
		return "", err
	}
	if inside, ok := strings.CutPrefix(trimBlanks(rest), "{"); ok {
		return s.readBraces(inside)
	}
	if s.name != "" && rest != "" && rest == trimBlanks(rest) {
		word, _, _ := strings.Cut(text, " ")
		return "", fmt.Errorf("invalid metric name %s; use letters, digits, underscores and colons", excerpt(word))
	}
	return rest, nil
}

// readBraces reads from after the opening brace. Since Prometheus 3 the name may stand in there.
func (s *selector) readBraces(text string) (rest string, err error) {
	for rest = trimBlanks(text); !strings.HasPrefix(rest, "}"); {
		var name, value string
		bare := !strings.HasPrefix(rest, `"`)
		if name, rest, err = s.cutName(rest); err != nil || name == "" {
			return "", errMalformed
		}
		s.badName = s.badName || bare && strings.Contains(name, ":")
		if after, paired := strings.CutPrefix(trimBlanks(rest), "="); paired {
			if value, rest, err = cutQuoted(trimBlanks(after)); err != nil {
				return "", err
			}
			if len(s.labels) == maxLabels {
				return "", fmt.Errorf("a series has more than %d labels", maxLabels)
			}
			s.labels = append(s.labels, label{name, value})
		} else if s.name == "" {
			s.name, s.quoted = name, true
		} else {
			return "", errMalformed
		}
		var more bool
		rest, more = strings.CutPrefix(trimBlanks(rest), ",")
		rest = trimBlanks(rest)
		if !more && !strings.HasPrefix(rest, "}") {
			return "", errMalformed
		}
	}
	return rest[1:], nil
}

func (s *selector) cutName(text string) (name, rest string, err error) {
	if strings.HasPrefix(text, `"`) {
		s.quoted = true
		return cutQuoted(text)
	}
	end := bareNameLength(text)
	s.badName = s.badName || skipDigits(text, 0) > 0
	return text[:end], text[end:], nil
}

func bareNameLength(text string) int {
	for i := range len(text) {
		if !isWordByte(text[i]) && text[i] != ':' {
			return i
		}
	}
	return len(text)
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

func cutQuoted(text string) (value, rest string, err error) {
	rest, ok := strings.CutPrefix(text, `"`)
	if !ok {
		return "", "", errMalformed
	}
	var unescaped []byte
	for {
		i := strings.IndexAny(rest, `"\`)
		switch {
		case i >= 0 && rest[i] == '"' && unescaped == nil:
			return rest[:i], rest[i+1:], nil
		case i >= 0 && rest[i] == '"':
			return string(unescaped) + rest[:i], rest[i+1:], nil
		case i < 0 || i+1 == len(rest):
			return "", "", errMalformed
		}
		escape := strings.IndexByte(`"\n`, rest[i+1])
		if escape < 0 {
			return "", "", errMalformed
		}
		unescaped = append(append(unescaped, rest[:i]...), "\"\\\n"[escape])
		rest = rest[i+2:]
	}
}

func trimBlanks(text string) string { return strings.TrimLeft(text, " \t") }

// cutWord splits text at its first run of blanks.
func cutWord(text string) (word, rest string) {
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return text[:i], trimBlanks(text[i:])
	}
	return text, ""
}
