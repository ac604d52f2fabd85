package faults

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// This file tells a message from data without knowing its language: a message has words that a healthy run lacks.

// vocabulary holds the words that are no news.
type vocabulary struct {
	known map[string]bool
	// nonsense holds, in lower case, the words of a garbled input, which a script may pass on as if they were data.
	nonsense []string
	// cut holds the known words in order, if the input was cut short. The start of any of them is then known too.
	cut []string
}

// splitWords keeps a name such as raid_up whole. It leaves out single letters, and ids and quantities such as 9f3a.
func splitWords(text string) []string {
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !unicode.IsDigit(r) && r != '_'
	}
	return slices.DeleteFunc(strings.FieldsFunc(text, isSeparator), func(word string) bool {
		return len(strings.Trim(word, "_")) < 2 || strings.ContainsFunc(word, unicode.IsDigit)
	})
}

func (s *signs) wordsOf(healthy ...[]byte) vocabulary {
	v := vocabulary{known: map[string]bool{}, nonsense: splitWords(strings.ToLower(s.Fault.Nonsense))}
	for _, text := range healthy {
		for _, word := range splitWords(string(text)) {
			if !v.known[word] && s.Fault.Partial {
				v.cut = append(v.cut, word)
			}
			v.known[word] = true
		}
	}
	slices.Sort(v.cut)
	return v
}

func (v vocabulary) isNew(word string) bool {
	if at, _ := slices.BinarySearch(v.cut, word); at < len(v.cut) && strings.HasPrefix(v.cut[at], word) {
		return false
	}
	return !v.known[word] && !slices.ContainsFunc(strings.Split(strings.ToLower(word), "_"), func(part string) bool {
		return slices.Contains(v.nonsense, part)
	})
}

func (v vocabulary) newIn(text string) []string {
	return slices.DeleteFunc(splitWords(text), func(word string) bool { return !v.isNew(word) })
}

// hasMessage reports whether an output that does not parse has a line for people. One new word after a known one is
// a bad value, as in "load None".
func (v vocabulary) hasMessage(data []byte) bool {
	for line := range bytes.Lines(data) {
		words := v.newIn(string(line))
		if len(words) > 1 || len(words) == 1 && words[0] == splitWords(string(line))[0] {
			return true
		}
	}
	return false
}

// withoutComments drops lines such as # HELP, which may name a series that only trouble brings out.
func withoutComments(data []byte) (rest []byte) {
	for line := range bytes.Lines(data) {
		if line[0] != '#' {
			rest = append(rest, line...)
		}
	}
	return rest
}
