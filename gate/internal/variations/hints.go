package variations

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	allTexts := textsOf(sides)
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
		texts := allTexts[i]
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

// sought returns the texts that only one script has, and those on which a line depends that has not run.
func (s *search) sought() (changed, guarding []string) {
	onlyChanged := func(texts []string) []string {
		return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !s.hints.Changed[text] })
	}
	ours := s.sides[ofSubject]
	return wholeTexts(onlyChanged(s.hints.Examples), onlyChanged(s.hints.Words)), s.textsIn(ours, ours.Code.allGuards())
}

// textsIn returns what some lines of a script may search for.
func (s *search) textsIn(script *side, code []byte) []string {
	found := subject.Constants(script.Own.Script.Language, code)
	// Those lines may not parse by themselves, and then give words that the script does not have.
	words := slices.DeleteFunc(found.Words, func(word string) bool { return !slices.Contains(s.hints.Words, word) })
	var examples []string
	for _, expression := range found.Patterns {
		examples = append(examples, pattern.Examples(expression)...)
	}
	return wholeTexts(examples, words)
}

// wholeTexts lets an example of a pattern stand for the words that are a part of it.
func wholeTexts(examples, words []string) []string {
	return slices.Concat(examples, slices.DeleteFunc(words, func(word string) bool {
		return slices.ContainsFunc(examples, func(example string) bool { return strings.Contains(example, word) })
	}))
}

// addOtherMatches tries the other ways through the scripts' patterns, and the keys that they name and an input lacks.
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
	isShared := func(word string) bool { return !s.hints.Changed[word] }
	s.addSteps(root, first, append(changed, s.space.FurtherKeys(slices.DeleteFunc(slices.Clone(s.hints.Words), isShared))...))
	if !s.setup.onlyChanges {
		s.addSteps(root, soon, append(others, s.space.FurtherKeys(s.hints.Words)...))
	}
}

// addNames tries as a name each word of the leg's arguments, such as that of a user to look out for. An edit may have
// added such a name to the script itself.
func (s *search) addNames(root *node, changed []string) {
	ours := s.sides[ofSubject]
	given := subject.ConstantsOfSettings(ours.Own.Leg.Args).Words
	s.addSteps(root, first, s.space.InPlaceOfNames(given))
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

// addAbsences tries each absent path as a file and, if the baseline takes no notice of that, as a folder. A file in JSON
// then gets the keys that stand on the lines which have not run, since an optional one mostly holds settings.
func (s *search) addAbsences(root *node) {
	for _, absence := range s.space.Absences() {
		s.add(first, root, func(n *node) {
			ours := s.sides[ofSubject]
			if s.sides[ofBaseline].effect(root.traces[ofBaseline], n.traces[ofBaseline]) == noEffect {
				s.addSteps(root, soon, []vary.Step{absence.AsFolder})
			} else if !ours.Code.rewritten {
				keys := subject.Constants(ours.Own.Script.Language, ours.Code.unrun()).Words
				s.addSteps(root, soon, absence.WithSettings(keys))
			}
		}, func() []move { return []move{{Step: absence.AsFile}} })
	}
}
