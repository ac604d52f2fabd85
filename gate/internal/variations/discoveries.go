package variations

import (
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file builds on the variations that lead a script to lines which had not run.

// newLines holds those of a script, or of one of its modules, that ran for the first time.
type newLines struct {
	side  *side
	code  *Code
	lines []int
}

// learnFrom counts the lines of a variation as run, and builds on it if any are new.
func (s *search) learnFrom(n *node, runs [2]run) {
	const deepest = 3
	rank, reached := s.noteLines(runs)
	if reached == nil || n.fault != nil || n.depth >= deepest {
		return
	}
	n.depth++
	if !slices.ContainsFunc(n.edits(), addsStub) {
		n.effects = []spec.Effects{runs[ofBaseline].Effects, runs[ofSubject].Effects}
	}
	s.buildOn(n, rank, reached)
}

// noteLines returns the lines that each script reached for the first time, and how much may lie beyond them.
func (s *search) noteLines(runs [2]run) (rank int, reached []newLines) {
	rank = last
	for i, side := range s.sides {
		for code, lines := range side.Code.split(runs[i].lines) {
			lines = slices.DeleteFunc(lines, func(line int) bool { return code.ran[line] })
			if len(lines) == 0 {
				continue
			}
			for _, line := range lines {
				code.ran[line] = true
			}
			reached = append(reached, newLines{side, code, lines})
			switch {
			case code.leadsTo(code.changed, lines):
				rank = soon
			case slices.ContainsFunc(lines, code.isChanged) && len(code.changed) < len(code.Covered.Statements)/2:
				rank = min(rank, usual)
			case code.leadsTo(code.Covered.Statements, lines):
				rank = min(rank, later)
			}
		}
	}
	return rank, reached
}

// buildOn tries a variation that reached new lines together with each other such one, and with further changes.
func (s *search) buildOn(n *node, rank int, reached []newLines) {
	for i, other := range slices.Backward(s.discoveries) {
		s.add(ranked(usual, len(s.discoveries)-1-i, 4), n, nil, func() []move { return other.moves })
	}
	s.discoveries = append(s.discoveries, n)
	// Each of several numbers that lead there together has a threshold of its own.
	for i, m := range n.moves {
		if m.dial != nil && len(n.moves) > 1 {
			s.addEnds(ranked(soon, i, 8), n, m.dial)
		}
	}
	// The other words were tried on the lines that ran before.
	var guarding, words []string
	for _, r := range reached {
		guarding = append(guarding, s.textsIn(r.side, r.code.guards(r.lines...))...)
		words = append(words, subject.Constants(r.side.Own.Script.Language, r.code.statementsAt(r.lines)).Words...)
	}
	guarding = distinct(guarding)
	s.addBeyond(n, guarding)
	if rank < last {
		s.addNumbers(n, rank)
		s.addSteps(n, rank, s.space.Flags())
		s.addWords(n, rank, slices.DeleteFunc(s.space.Words(), func(word string) bool {
			return !s.hints.Changed[word] && !slices.Contains(words, word)
		}))
	}
}

// addBeyond tries the texts on which the next lines depend, in the inputs whose change led this far.
func (s *search) addBeyond(n *node, guarding []string) {
	if len(guarding) == 0 {
		return
	}
	isElsewhere := func(step vary.Step) bool {
		return !slices.ContainsFunc(n.moves, func(m move) bool { return m.Input == step.Input })
	}
	s.addWords(n, first, slices.DeleteFunc(s.space.Words(), func(word string) bool { return !slices.Contains(guarding, word) }))
	s.addSteps(n, soon, slices.DeleteFunc(s.space.Compounds(guarding), isElsewhere))
	if n.origin() <= vary.FromScript {
		s.addTexts(n, slices.DeleteFunc(s.space.Openings(), func(o vary.Opening) bool {
			return !o.AddsLine || isElsewhere(o.Control)
		}), nil, guarding)
	}
}

// distinct drops each text that stands earlier in a list.
func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		defer func() { seen[text] = true }()
		return seen[text]
	})
}

// addsStub reports whether an edit puts a stub before the leg's own, so that a run no longer shows which of those it used.
func addsStub(edit experiment.Edit) bool {
	switch edit := edit.(type) {
	case experiment.Answer:
		return edit.Input.Shared
	case experiment.ChangeFirst:
		return true
	}
	return false
}
