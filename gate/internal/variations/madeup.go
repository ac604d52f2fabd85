package variations

import (
	"bytes"
	"slices"

	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides whether a made-up text shows anything about the scripts. If it does not, it is no evidence, and the
// lines that it reached do not count as run.

// addition is what is known of a text that a move adds to an input.
type addition struct {
	on      *node        // the variation to which it is added
	control *node        // the same place with a meaningless text
	owners  vary.Readers // the scripts that have it
	isBlank bool
}

func (s *search) showsNothing(n, on *node, runs [2]run) bool {
	if len(n.moves) == 1 && n.moves[0].IsLookalike &&
		s.sides[ofBaseline].effect(s.root.traces[ofBaseline], n.traces[ofBaseline]) < otherWay &&
		n.traces[ofBaseline].exit != n.traces[ofSubject].exit {
		return true
	} else if n.origin() == vary.FromSample {
		return false
	} else if !n.copes {
		return true
	}
	m := n.moves[0]
	if n.fault != nil || len(n.moves) > 1 && (m.addition == nil || m.addition.on != on) {
		return false // It is built on one that did.
	}
	since := func(earlier *node, side int) effect {
		return s.sides[side].effect(earlier.traces[side], n.traces[side])
	}
	switch {
	case m.Creates != "":
		isOfPath := func(u spec.Use) bool { return u.Path == m.Creates }
		if slices.ContainsFunc(runs[ofBaseline].Effects.Uses, isOfPath) && since(s.root, ofBaseline) == noEffect {
			return true // The baseline looks for something else there, as for a folder and not a file.
		}
		// A file that is read need never be empty, so scripts that read in different ways may differ on that.
		isRead := func(u spec.Use) bool { return isOfPath(u) && u.Read }
		return s.sides[ofSubject].Code.rewritten &&
			slices.ContainsFunc(slices.Concat(runs[ofBaseline].Effects.Uses, runs[ofSubject].Effects.Uses), isRead)
	case m.IsNoise:
		// The baseline may have taken it for data.
		return since(s.root, ofSubject) == noEffect && since(s.root, ofBaseline) != noEffect &&
			runs[ofBaseline].Exit == s.root.traces[ofBaseline].exit
	case m.Origin == vary.FromNothing:
		// A script need not capture the output of a program that never has any.
		isPassedOn := func(r run) bool { return bytes.Contains(r.Stdout.Data, []byte(vary.Nonsense)) }
		return s.effect(s.root.traces, n.traces) < otherWay && (isPassedOn(runs[ofBaseline]) || isPassedOn(runs[ofSubject]))
	case m.addition == nil:
		return false
	case m.isBlank:
		// A script shows that its source can give a blank line by taking another way on one.
		return since(m.control, ofBaseline) < otherWay
	case m.owners == vary.ByBaseline|vary.BySubject:
		// If only one script finds it, then the other wants it in a place where the real source may put it. But an edit
		// whose new lines deal with the text may be about that very place.
		isFoundByOne := (since(m.control, ofBaseline) == noEffect) != (since(m.control, ofSubject) == noEffect)
		n.isDoubtful = isFoundByOne && s.runsNewChangedLine(m.control, n)
		return isFoundByOne && !n.isDoubtful
	}
	// The script that lacks it must take it as it takes any text, or else it was a part of it that mattered.
	lacking := ofBaseline
	if m.owners == vary.ByBaseline {
		lacking = ofSubject
	}
	found := since(m.control, lacking)
	repeatsAnyText := s.sides[lacking].effect(m.on.traces[lacking], m.control.traces[lacking]) >= otherWords
	return found != noEffect && (found != otherWords || !repeatsAnyText)
}

// runsNewChangedLine reports whether a variation leads either script to a changed line that an earlier one does not.
func (s *search) runsNewChangedLine(earlier, n *node) bool {
	for i, side := range s.sides {
		later := slices.DeleteFunc(slices.Clone(n.traces[i].lines), func(line int) bool {
			return slices.Contains(earlier.traces[i].lines, line)
		})
		for code, lines := range side.Code.split(later) {
			if slices.ContainsFunc(lines, code.isChanged) {
				return true
			}
		}
	}
	return false
}
