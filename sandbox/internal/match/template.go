package match

import (
	"slices"
	"strings"
)

// Template matches the parts of one call. In its patterns * matches anything, \* is a star, and each of Names matches
// some text on one line, the same wherever it occurs.
type Template struct {
	Names []string
	Bound map[string]string // what each name has matched so far
}

// piece is a hole, and the literal text after it.
type piece struct{ hole, text string }

// special holds the characters with which all but literal text starts.
const special = `\*<`

// IsLiteral reports whether a pattern is sure to match only its own text.
func IsLiteral(pattern string) bool { return !strings.ContainsAny(pattern, special) }

// split returns the literal start of a pattern, and the rest.
func (t *Template) split(pattern string) (start string, pieces []piece) {
	var texts, holes []string
	var text strings.Builder
	for pattern != "" {
		plain := strings.IndexAny(pattern, special)
		if plain < 0 {
			text.WriteString(pattern)
			break
		}
		text.WriteString(pattern[:plain])
		pattern = pattern[plain:]
		hole := ""
		if i := slices.IndexFunc(t.Names, func(name string) bool { return strings.HasPrefix(pattern, name) }); i >= 0 {
			hole = t.Names[i]
		} else if pattern[0] == '*' {
			hole = "*"
		}
		switch {
		case hole != "":
			texts, holes, pattern = append(texts, text.String()), append(holes, hole), pattern[len(hole):]
			text.Reset()
		case strings.HasPrefix(pattern, `\*`):
			text.WriteByte('*')
			pattern = pattern[2:]
		default:
			text.WriteByte(pattern[0])
			pattern = pattern[1:]
		}
	}
	texts = append(texts, text.String())
	for i, hole := range holes {
		pieces = append(pieces, piece{hole, texts[i+1]})
	}
	return texts[0], pieces
}

// Match reports whether a text matches a pattern, and if so binds the names in that.
func (t *Template) Match(pattern, text string) bool {
	start, pieces := t.split(pattern)
	text, ok := strings.CutPrefix(text, start)
	steps := maxSteps
	return ok && t.match(pieces, text, &steps)
}

// A name matches at most maxPath bytes. maxSteps bounds the search for where the names are.
const maxPath, maxSteps = 4096, 1 << 20

func (t *Template) match(pieces []piece, text string, steps *int) bool {
	if len(pieces) == 0 {
		return text == ""
	}
	first, rest := pieces[0], pieces[1:]
	if value, bound := t.Bound[first.hole]; bound {
		text, ok := strings.CutPrefix(text, value+first.text)
		return ok && t.match(rest, text, steps)
	}
	isName := first.hole != "*"
	for end := 0; end <= len(text) && *steps > 0; end++ {
		*steps--
		next := strings.Index(text[end:], first.text)
		if len(rest) == 0 && strings.HasSuffix(text[end:], first.text) {
			next = len(text) - end - len(first.text)
		}
		end += next
		if next < 0 || isName && (end > maxPath || strings.Contains(text[:end], "\n")) {
			return false
		}
		if isName && end == 0 {
			continue
		}
		if isName {
			t.bind(first.hole, text[:end])
		}
		if t.match(rest, text[end+len(first.text):], steps) {
			return true
		}
		delete(t.Bound, first.hole)
		if !isName && (len(rest) == 0 || rest[0].hole == "*") {
			return false // The next star could have taken whatever a later place would skip.
		}
	}
	return false
}

func (t *Template) bind(name, value string) {
	if t.Bound == nil {
		t.Bound = map[string]string{}
	}
	t.Bound[name] = value
}

// Expand puts in the place of each name what it has matched.
func (t *Template) Expand(text string) string {
	for name, value := range t.Bound {
		text = strings.ReplaceAll(text, name, value)
	}
	return text
}

// Possible reports whether more could be added to a text so that a pattern matches it.
func (t *Template) Possible(pattern, text string) bool {
	start, pieces := t.split(pattern)
	return strings.HasPrefix(start, text) || len(pieces) > 0 && strings.HasPrefix(text, start)
}

// Decides returns how much of a text settles whether a pattern matches it, or -1 if only all of it does.
func (t *Template) Decides(pattern string) int {
	if start, pieces := t.split(pattern); len(pieces) == 1 && pieces[0] == (piece{"*", ""}) {
		return len(start)
	}
	return -1
}

// Differ returns the start of a pattern that agrees with a text which it does not match, and what is left of each. It
// parts them between words, since half of a secret could not be recognised and masked.
func (t *Template) Differ(pattern, text string) (same, wanted, got string) {
	start, pieces := t.split(pattern)
	shown, inShown, inText := start, 0, 0
	for _, p := range pieces {
		shown += p.hole + p.text
	}
	at, from := 0, 0 // how far shown and the text agree
	agree := func(literal string) bool {
		for i := range len(literal) {
			if from == len(text) || text[from] != literal[i] {
				return false
			}
			at, from = at+1, from+1
			if literal[i] == ' ' || literal[i] == '\n' {
				inShown, inText = at, from
			}
		}
		return true
	}
	for agreed := agree(start); agreed && len(pieces) > 0; pieces = pieces[1:] {
		// The hole ends where the next few bytes are found, so that a later difference is placed exactly.
		next := pieces[0].text
		skipped := strings.Index(text[from:], next[:min(len(next), 4)])
		if skipped < 0 || next == "" {
			break
		}
		at, from = at+len(pieces[0].hole), from+skipped
		agreed = agree(next)
	}
	return shown[:inShown], shown[inShown:], text[inText:]
}
