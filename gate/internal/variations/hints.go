package variations

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/pattern"
)

// This file takes from the scripts what their inputs may hold, and tries the texts that they search for.

// hintsOf takes the constants from each script, its modules, and the leg's arguments and variables.
// It also returns which scripts have each.
func hintsOf(sides [2]*side) (vary.Hints, map[string]vary.Readers) {
	hints := vary.Hints{Changed: map[string]bool{}}
	owners := map[string]vary.Readers{}
	for i, s := range sides {
		isNew := func(key string) bool {
			known := owners[key] != 0
			owners[key] |= 1 << i
			return !known
		}
		add := func(list *[]string, texts []string) {
			*list = append(*list, slices.DeleteFunc(texts, func(text string) bool { return !isNew(text) })...)
		}
		script, leg := s.Own.Script, s.Own.Leg
		settings := slices.Concat(leg.Args, slices.Sorted(maps.Values(leg.Env)))
		texts := append([][]byte{s.Code.Source}, s.modules...)
		hints.Code, hints.Settings = hints.Code+string(bytes.Join(texts, []byte("\n")))+"\n", strings.Join(settings, "\n")
		// The settings come first, since a threshold is likeliest to be among them.
		all := []lang.Constants{subject.ConstantsOfSettings(settings)}
		for _, text := range texts {
			all = append(all, subject.Constants(script.Language, text))
		}
		for _, found := range all {
			for _, number := range found.Numbers {
				if isNew(fmt.Sprint(number)) {
					hints.Numbers = append(hints.Numbers, number)
				}
			}
			add(&hints.Words, found.Words)
			for _, expression := range found.Patterns {
				add(&hints.Examples, pattern.Examples(expression))
			}
			add(&hints.Patterns, found.Patterns)
		}
	}
	for key, sides := range owners {
		hints.Changed[key] = sides != 0b11
	}
	// A mark counts if a pattern that only one script has allows it, and those that only the other has do not.
	marks := map[string]vary.Readers{}
	for _, expression := range hints.Patterns {
		for _, mark := range pattern.Marks(expression) {
			if hints.Changed[expression] {
				marks[mark] |= owners[expression]
			}
		}
	}
	hints.Marks = slices.DeleteFunc(slices.Sorted(maps.Keys(marks)), func(mark string) bool { return marks[mark] == 0b11 })
	for _, example := range hints.Examples {
		word := strings.TrimSpace(example)
		hints.Changed[word] = hints.Changed[word] || hints.Changed[example] && owners[word] == 0
	}
	return hints, owners
}

// sought returns the texts that only one script has, and those on which a line depends that has not run. An example of a
// pattern stands for the words that are a part of it.
func (s *search) sought() (changed, guarding []string) {
	whole := func(examples, words []string) []string {
		return slices.Concat(examples, slices.DeleteFunc(words, func(word string) bool {
			return slices.ContainsFunc(examples, func(example string) bool { return strings.Contains(example, word) })
		}))
	}
	onlyChanged := func(texts []string) []string {
		return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !s.hints.Changed[text] })
	}
	ours := s.sides[ofSubject]
	found := subject.Constants(ours.Own.Script.Language, ours.Code.guards())
	// Those lines may not parse by themselves, and then give words that the script does not have.
	words := slices.DeleteFunc(found.Words, func(word string) bool { return !slices.Contains(s.hints.Words, word) })
	var examples []string
	for _, expression := range found.Patterns {
		examples = append(examples, pattern.Examples(expression)...)
	}
	return whole(onlyChanged(s.hints.Examples), onlyChanged(s.hints.Words)), whole(examples, words)
}

// addOtherMatches tries the other ways through the scripts' patterns.
func (s *search) addOtherMatches(root *node) {
	const most = 200
	var changed, others []vary.Step
	for i, expression := range s.hints.Patterns {
		if s.hints.Changed[expression] {
			changed = append(changed, s.space.OtherMatches(expression)...)
		} else if i < most {
			others = append(others, s.space.OtherMatches(expression)...)
		}
		// Whoever writes a script anew may allow for quotes out of habit.
		if s.hints.Changed[expression] && !s.sides[ofSubject].Code.rewritten {
			changed = append(changed, s.space.WithOptionalMarks(expression)...)
		}
	}
	s.addSteps(root, first, changed)
	if !s.setup.onlyChanges {
		s.addSteps(root, usual, others)
	}
}

// addTexts adds to the inputs what the scripts search for. What stands around such a text is made up, so it is tried only
// on a subject that reads its inputs much as the baseline does.
func (s *search) addTexts(root *node, changed, guarding []string) {
	const mostChanged = 24 // With more, most are messages or help.
	if len(changed) > mostChanged {
		changed = changed[:mostChanged]
	}
	for _, opening := range s.space.Openings() {
		unfit := func(text string) bool {
			return s.sides[ofSubject].Code.rewritten || !opening.Fits(text) || !s.space.IsNew(text)
		}
		own := slices.DeleteFunc(slices.Clone(changed), unfit)
		if opening.IsWhole && !s.setup.onlyChanges {
			// A test for equality shows all that the source says, so nothing around the text is made up.
			own = append(own, slices.DeleteFunc(s.wholeAnswers(), func(text string) bool {
				return !opening.Fits(text) || !s.space.IsNew(text) || slices.Contains(own, text)
			})...)
		}
		texts, rank := slices.Concat(own, slices.DeleteFunc(slices.Clone(guarding), unfit)), usual
		if opening.WasAllClear {
			const mostExamples = 8
			examples := slices.DeleteFunc(slices.Clone(s.hints.Examples), unfit)
			texts = slices.Concat(own, examples[:min(len(examples), mostExamples)], texts[len(own):])
		}
		if opening.Control.Origin == vary.FromNothing || opening.WasAllClear || len(own) > 0 {
			rank = soon
		} else if len(texts) == 0 {
			continue
		}
		s.add(rank, root, func(control *node) {
			// Neither script need cope when all that it reads is meaningless.
			theirs, ours := control.traces[ofBaseline], control.traces[ofSubject]
			if !control.agrees && !(opening.IsWhole && theirs.exit == ours.exit && slices.Equal(theirs.words, ours.words)) {
				return
			}
			for i, text := range texts {
				rank := soon
				if i >= len(own) {
					rank = usual
				}
				s.add(ranked(rank, i, 4), root, nil, func() []move {
					return []move{{Step: opening.With(text), addition: &addition{control, s.owners[text]}}}
				})
			}
		}, func() []move { return []move{{Step: opening.Control}} })
	}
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

// addNames tries as a name each word of the leg's arguments, such as that of a user to look out for. An edit may have
// added such a name to the script itself.
func (s *search) addNames(root *node, changed []string) {
	ours := s.sides[ofSubject]
	given := subject.ConstantsOfSettings(ours.Own.Leg.Args).Words
	s.addSteps(root, soon, s.space.InPlaceOfNames(given))
	s.addSteps(root, usual, s.space.InPlaceOfNames(vary.NearNames(given)))
	if !ours.Code.rewritten {
		s.addSteps(root, usual, s.space.InPlaceOfNames(changed))
	}
}

// addLookalikes tries the states that hold the usual word. One that may be no English word is only for an edit.
func (s *search) addLookalikes(root *node, changed []string) {
	negations := slices.DeleteFunc(s.space.Negations(), func(step vary.Step) bool {
		return step.Origin != vary.FromSample && s.sides[ofSubject].Code.rewritten
	})
	s.addSteps(root, soon, slices.Concat(negations, s.space.Compounds(slices.Concat(changed, s.guarding))))
}

// addAbsences tries each absent path as a file and, if the baseline takes no notice of that, as a folder.
func (s *search) addAbsences(root *node) {
	for _, absence := range s.space.Absences() {
		s.add(first, root, func(n *node) {
			if s.sides[ofBaseline].effect(root.traces[ofBaseline], n.traces[ofBaseline]) == noEffect {
				s.addSteps(root, soon, []vary.Step{absence.AsFolder})
			}
		}, func() []move { return []move{{Step: absence.AsFile}} })
	}
}
