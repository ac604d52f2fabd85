package match

import "strings"

// Pattern is a text with gaps, each of which a plan writes as a star.
type Pattern struct {
	Parts  []string // what stands before, between and after the gaps
	Stops  string   // the characters that no gap may hold
	Filled bool     // no gap may be empty
}

// Loose reads a pattern in which each star stands for any text.
func Loose(text string) Pattern { return Pattern{Parts: strings.Split(text, "*")} }

// Strict reads a pattern in which \* is a star, and * stands for any text without the characters of stops.
func Strict(text, stops string) Pattern {
	p := Pattern{Stops: stops}
	var part strings.Builder
	for {
		before, after, found := strings.Cut(text, "*")
		if plain, isEscaped := strings.CutSuffix(before, `\`); isEscaped && found {
			part.WriteString(plain + "*")
			text = after
			continue
		}
		part.WriteString(before)
		p.Parts = append(p.Parts, part.String())
		if !found {
			return p
		}
		part.Reset()
		text = after
	}
}

// IsOpen reports whether the pattern ends in a gap.
func (p Pattern) IsOpen() bool { return len(p.Parts) > 1 && p.Parts[len(p.Parts)-1] == "" }

func (p Pattern) fills(gap string) bool {
	return (gap != "" || !p.Filled) && !strings.ContainsAny(gap, p.Stops)
}

// cut removes from a text the shortest start that some of the first parts match. No longer start could do better, since
// what it passed over would have to fit in a gap too.
func (p Pattern) cut(text string, parts int) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, p.Parts[0])
	for i := 1; ok && i < parts; i++ {
		least := 0
		if p.Filled && rest != "" {
			least = 1
		}
		at := strings.Index(rest[least:], p.Parts[i])
		if at < 0 || !p.fills(rest[:least+at]) {
			return rest, false
		}
		rest = rest[least+at+len(p.Parts[i]):]
	}
	return rest, ok
}

// Matches reports whether the pattern matches the whole of a text.
func (p Pattern) Matches(text string) bool {
	last := len(p.Parts) - 1
	if last == 0 {
		return text == p.Parts[0]
	}
	rest, ok := p.cut(text, last)
	gap, ends := strings.CutSuffix(rest, p.Parts[last])
	return ok && ends && p.fills(gap)
}

// Prefix returns the length of the shortest start of a text that the pattern matches, or -1. A gap at the end takes all
// that it may.
func (p Pattern) Prefix(text string) int {
	rest, ok := p.cut(text, len(p.Parts))
	switch stop := strings.IndexAny(rest, p.Stops); {
	case !ok:
		return -1
	case !p.IsOpen():
		return len(text) - len(rest)
	case stop >= 0:
		return len(text) - len(rest) + stop
	}
	return len(text)
}

// Possible reports whether more might be added to a text so that the pattern matches it.
func (p Pattern) Possible(text string) bool {
	return strings.HasPrefix(p.Parts[0], text) || len(p.Parts) > 1 && strings.HasPrefix(text, p.Parts[0])
}
