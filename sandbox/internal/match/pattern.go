package match

import "strings"

// Stars matches a pattern in which * stands for any text, slashes too.
func Stars(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// Prefix returns the length of the shortest start of a text that a pattern matches, or -1. A pattern that ends in *
// takes all of the text.
func Prefix(pattern, text string) int {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, parts[0])
	for i := 1; ok && i < len(parts); i++ {
		_, rest, ok = strings.Cut(rest, parts[i])
		if parts[i] == "" && i == len(parts)-1 {
			rest = ""
		}
	}
	if !ok {
		return -1
	}
	return len(text) - len(rest)
}

// Possible reports whether more could be added to a text so that a pattern matches it.
func Possible(pattern, text string) bool {
	first, _, hasStar := strings.Cut(pattern, "*")
	return strings.HasPrefix(first, text) || hasStar && strings.HasPrefix(text, first)
}

// agreement returns how far a pattern and a text that it does not match go together.
func agreement(pattern, text string) (inPattern, inText int) {
	for inPattern < len(pattern) {
		if pattern[inPattern] == '*' {
			part, _, more := strings.Cut(pattern[inPattern+1:], "*")
			at := strings.Index(text[inText:], part)
			if at < 0 || !more {
				break
			}
			inPattern, inText = inPattern+1+len(part), inText+at+len(part)
		} else if inText < len(text) && text[inText] == pattern[inPattern] {
			inPattern, inText = inPattern+1, inText+1
		} else {
			break
		}
	}
	return inPattern, inText
}
