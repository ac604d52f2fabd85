package vary

import (
	"slices"
	"strings"
	"unicode"
)

// This file holds the texts that have a known word as a part. They tell a test for the whole word from a search for it.

// namedStates returns the first few states that are words which the scripts spell out.
func (s *Space) namedStates() []field {
	named := slices.DeleteFunc(slices.Clone(s.states), func(at field) bool {
		f := at.get()
		return f.Numeric || isLiteral(f) || !slices.Contains(s.hints.Words, f.Text) && !slices.Contains(s.hints.Examples, f.Text)
	})
	return named[:min(len(named), maxEach/2)]
}

// Negations returns a step for each such state, in which "active" becomes "inactive", for example.
func (s *Space) Negations() (steps []Step) {
	for _, at := range s.namedStates() {
		text := at.get().Text
		if len(text) <= longestUnit || opposite(text) != "" {
			continue
		}
		prefix, isEnglish := map[string]string{"active": "in", "valid": "in", "connected": "dis"}[strings.ToLower(text)]
		if !isEnglish {
			prefix = "un"
		}
		if text == strings.ToUpper(text) {
			prefix = strings.ToUpper(prefix)
		}
		step := at.saying(prefix + text)
		step.IsLookalike = true
		if !isEnglish {
			step.Origin = FromScript
		}
		steps = append(steps, step)
	}
	return steps
}

// Compounds is for a state to which its source may add another. A script shows that by a text such as "clean, checking".
// The steps put each of some words, and one that no script knows, in the place of that second state.
func (s *Space) Compounds(words []string) (steps []Step) {
	for _, at := range s.namedStates() {
		text, known := at.get().Text, slices.Concat(s.hints.Words, s.hints.Examples)
		i := slices.IndexFunc(known, func(other string) bool { return joint(text, other) != "" })
		if i < 0 || at.get().Column == 0 && !at.get().Quoted {
			continue
		}
		for _, word := range slices.Concat([]string{"unheard"}, words[:min(len(words), 2*maxEach)]) {
			if word != text && optionalWord().MatchString(word) {
				steps = append(steps, at.saying(text+joint(text, known[i])+word))
			}
		}
	}
	return steps
}

// joint returns the punctuation by which a text adds one more word to a state, or "". A blank alone is no sign of a
// list, since any message has those.
func joint(state, text string) string {
	rest, starts := strings.CutPrefix(text, state)
	word := strings.TrimLeft(rest, ",+|/ ")
	between := strings.TrimSuffix(rest, word)
	if !starts || strings.TrimSpace(between) == "" || !optionalWord().MatchString(word) {
		return ""
	}
	return between
}

// NearNames returns a shorter and a longer name for each of some. Anybody may be called so.
func NearNames(names []string) (near []string) {
	for _, name := range names[:min(len(names), maxEach/2)] {
		if letters := []rune(name); len(letters) > 2 && !slices.ContainsFunc(letters, func(r rune) bool { return !unicode.IsLetter(r) }) {
			near = append(near, string(letters[:len(letters)-1]), name+"x")
		}
	}
	return near
}
