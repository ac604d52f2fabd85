package match

import "strings"

// Stars matches a pattern in which * stands for any text, slashes too.
func Stars(pattern, text string) bool { return Loose(pattern).Matches(text) }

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
