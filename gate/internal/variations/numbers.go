package variations

import (
	"slices"

	"github.com/gate/gate/gate/internal/vary"
)

// This file finds the numbers that matter, by changing many at once.

// maxAtOnce bounds the moves of one variation.
const maxAtOnce = 2000

// addAllAtOnce makes every number distinct, and sets the likely ones to their ends together.
func (s *search) addAllAtOnce(root *node) {
	s.add(first, root, nil, func() []move { return otherValues(s.dials) })
	for _, high := range []bool{true, false} {
		s.add(soon, root, nil, func() []move { return atEnds(s.likelyDials(), high) })
	}
}

func atEnds(dials []*vary.Dial, high bool) (moves []move) {
	for _, d := range dials {
		if end := map[bool]float64{true: d.High, false: max(d.Low, 0)}[high]; end != d.Value && !d.IsTime && !d.IsRows {
			moves = append(moves, turn(d, end))
		}
	}
	return moves[:min(len(moves), maxAtOnce)]
}

func otherValues(dials []*vary.Dial) (moves []move) {
	taken := map[float64]bool{}
	for i, d := range dials[:min(len(dials), maxAtOnce)] {
		value := d.Other(i)
		for n := 1; taken[value] && n < 10; n++ {
			value = d.Other(i + n)
		}
		taken[value] = true
		if !d.IsTime && !d.IsRows && value != d.Value {
			moves = append(moves, turn(d, value))
		}
	}
	return moves
}

// addUnlikely finds, by halves, the numbers that matter among those that seem not to.
func (s *search) addUnlikely(root *node, dials []*vary.Dial) {
	switch len(dials) {
	case 0:
	case 1:
		s.addEnds(later, root, dials[0])
	default:
		rank := soon
		if len(dials) < len(s.dials)/4 {
			rank = later
		}
		s.add(rank, root, func(n *node) {
			if s.effect(root.traces, n.traces) != noEffect {
				s.addUnlikely(root, dials[:len(dials)/2])
				s.addUnlikely(root, dials[len(dials)/2:])
			}
		}, func() []move { return otherValues(dials) })
	}
}

func (s *search) likelyDials() []*vary.Dial {
	return slices.DeleteFunc(slices.Clone(s.dials), func(d *vary.Dial) bool { return !d.Likely })
}

func (s *search) addEndsOf(on *node, rank int, dials []*vary.Dial) {
	for i, d := range dials {
		s.addEnds(ranked(rank, i, 14), on, d)
	}
}

// addNumbers tries the likely numbers on a variation that reached new lines. Those of an input that has several are tried
// one by one only if they do something together.
func (s *search) addNumbers(on *node, rank int) {
	const several = 4
	var inputs []string
	byInput := map[string][]*vary.Dial{}
	for _, d := range s.likelyDials() {
		if byInput[d.Input] == nil {
			inputs = append(inputs, d.Input)
		}
		byInput[d.Input] = append(byInput[d.Input], d)
	}
	for _, input := range inputs {
		dials, matter := byInput[input], false
		if input == "" || len(dials) < several {
			s.addEndsOf(on, rank, dials)
			continue
		}
		// Those that lead there keep their values.
		others := slices.DeleteFunc(slices.Clone(dials), func(d *vary.Dial) bool { return on.valueOf(d) != d.Value })
		for _, moves := range [][]move{otherValues(others), atEnds(others, true), atEnds(others, false)} {
			s.add(rank, on, func(n *node) {
				if !matter && s.effect(on.traces, n.traces) != noEffect {
					matter = true
					s.addEndsOf(on, rank, dials)
				}
			}, func() []move { return moves })
		}
	}
}
