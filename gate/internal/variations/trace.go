package variations

import (
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/sandbox/spec"
)

// This file tells whether two runs of one script took the same way through it. It only steers the search.

// trace is what is kept of a run for that.
type trace struct {
	exit  int
	lines []int
	words []string // of its outputs, with each number as a word of its own
}

func (s *side) traceOf(r run) trace { return trace{r.Exit, r.lines, s.wordsOf(r.Result)} }

var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\pL+`) })

func (s *side) wordsOf(result *spec.Result) (words []string) {
	const most = 10_000
	for _, output := range s.outputsOf(result) {
		for _, word := range token().FindAll(output.Data, most) {
			words = append(words, string(word))
		}
	}
	return words
}

func differingWords(a, b []string) map[int]bool {
	places := map[int]bool{}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			places[i] = true
		}
	}
	return places
}

// effect is how much a change of input did to a script.
type effect int

const (
	noEffect   effect = iota
	otherValue        // only numbers differ
	otherWords        // it printed something else, or another code
	otherWay          // it ran other lines, or gave another exit code
)

func (s *side) effect(a, b trace) (found effect) {
	switch {
	case a.exit != b.exit || !slices.Equal(a.lines, b.lines):
		return otherWay
	case len(a.words) != len(b.words):
		return otherWords
	}
	isCode := func(word string) bool { return slices.Contains([]string{"-1", "0", "1", "2", "3"}, word) }
	for i := range differingWords(a.words, b.words) {
		switch x, y := a.words[i], b.words[i]; {
		case s.noisy[i]:
		case !isNumber(x) || !isNumber(y) || isCode(x) && isCode(y):
			return otherWords
		default:
			found = otherValue
		}
	}
	return found
}

// effect returns the greater of the effects on the two scripts.
func (p *pair) effect(a, b [2]trace) effect {
	return max(p.sides[0].effect(a[0], b[0]), p.sides[1].effect(a[1], b[1]))
}

// differOnlyByRows reports whether the outputs of two runs differ in length, and in no word of the scripts' own. The words
// that come and go with a row are its name and its data.
func (p *pair) differOnlyByRows(a, b [2]trace) bool {
	for i, s := range p.sides {
		if len(a[i].words) == len(b[i].words) && s.effect(a[i], b[i]) >= otherWords ||
			!maps.Equal(s.ownWordsIn(a[i].words), s.ownWordsIn(b[i].words)) {
			return false
		}
	}
	return true
}

// ownWordsIn returns those of some words that stand in the text of the script or its modules, apart from numbers.
func (s *side) ownWordsIn(words []string) map[string]bool {
	if s.vocabulary == nil {
		s.vocabulary = map[string]bool{}
		for _, source := range append(slices.Clip(s.modules), s.Code.Source) {
			for _, word := range token().FindAllString(string(source), -1) {
				s.vocabulary[word] = !isNumber(word)
			}
		}
	}
	own := map[string]bool{}
	for _, word := range words {
		if s.vocabulary[word] {
			own[word] = true
		}
	}
	return own
}

func isNumber(word string) bool { return word[0] == '-' || '0' <= word[0] && word[0] <= '9' }
