package variations

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/vary"
)

// This file adds to the inputs what the scripts search for. What stands around such a text is made up, so it is tried only
// on a subject that reads its inputs much as the baseline does.

// addTexts takes the texts that only one script has, and those on which a line depends that has not run.
func (s *search) addTexts(on *node, openings []vary.Opening, changed, guarding []string) {
	const mostChanged = 24 // With more, most are messages or help.
	changed = changed[:min(len(changed), mostChanged)]
	isEdit := !s.sides[ofSubject].Code.rewritten
	for _, opening := range openings {
		fitting := func(texts []string) []string {
			return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
				return !isEdit || !opening.Fits(text) || !s.space.IsNew(text)
			})
		}
		own, others, rank := fitting(changed), fitting(guarding), usual
		if opening.IsWhole && !s.setup.onlyChanges {
			// A test for equality shows all that the source says, so nothing around the text is made up.
			own = append(own, slices.DeleteFunc(s.wholeAnswers(), func(text string) bool {
				return !opening.Fits(text) || !s.space.IsNew(text) || slices.Contains(own, text)
			})...)
		}
		if opening.WasAllClear {
			const mostExamples = 8
			examples := fitting(s.hints.Examples)
			others = slices.Concat(examples[:min(len(examples), mostExamples)], others)
		}
		if opening.MarksRows && !s.setup.onlyChanges {
			const few = 8
			ours := s.sides[ofSubject]
			others = distinct(slices.Concat(others, fitting(s.textsIn(ours, ours.Code.unrun()))))
			others = others[:min(len(others), few)]
		}
		if opening.MayBeBlank && isEdit && on == s.root && !s.setup.onlyChanges {
			others = append(others, "")
		}
		if opening.Control.Origin == vary.FromNothing || opening.WasAllClear || len(own) > 0 || on != s.root {
			rank = soon
		} else if len(others) == 0 {
			continue
		}
		s.add(rank, on, func(control *node) {
			// Neither script need cope when a part that it needs is meaningless.
			theirs, ours := control.traces[ofBaseline], control.traces[ofSubject]
			if control.agrees || opening.Replaces && theirs.exit == ours.exit && (!control.copes || slices.Equal(theirs.words, ours.words)) {
				at := place{opening, on, control}
				s.addEach(at, soon, own)
				s.addTogether(at, others)
			}
		}, func() []move { return []move{{Step: opening.Control}} })
	}
}

// place is an opening in the inputs of a variation, and what the scripts did with a meaningless text there.
type place struct {
	vary.Opening
	on, control *node
}

func (s *search) addEach(at place, rank int, texts []string) {
	for i, text := range texts {
		s.add(ranked(rank, i, 4), at.on, nil, func() []move {
			return []move{{Step: at.With(text), addition: &addition{at.on, at.control, s.owners[text], text == ""}}}
		})
	}
}

// addTogether first tries several texts in one run, if a meaningless one did nothing. Most do nothing either.
func (s *search) addTogether(at place, texts []string) {
	const several = 3
	if len(texts) < several || at.Joint == "" || s.effect(at.on.traces, at.control.traces) != noEffect {
		s.addEach(at, usual, texts)
		return
	}
	all := at.With(strings.Join(texts, at.Joint))
	all.Origin = vary.AsControl
	s.add(usual, at.on, func(n *node) {
		if !n.agrees || s.effect(at.on.traces, n.traces) != noEffect {
			s.addEach(at, usual, texts)
		}
	}, func() []move { return []move{{Step: all}} })
}

// equality matches a test of whether something is a text, in any of the languages.
var equality = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[=!]=|" =|\b(?:eq|ne)) *(?:"([\w .,:-]+)"|'([\w .,:-]+)')`)
})

// wholeAnswers returns the first few sentences for which the baseline has such a test.
func (s *search) wholeAnswers() (texts []string) {
	const few = 4
	for _, match := range equality().FindAllStringSubmatch(string(s.sides[ofBaseline].Code.Source), -1) {
		if text := match[1] + match[2]; len(strings.Fields(text)) > 2 && len(texts) < few && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
