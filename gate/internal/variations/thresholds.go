package variations

import (
	"fmt"
	"math"
	"slices"

	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/subject"
)

// This file finds where along a dial a script starts to behave differently.

// addEnds sets a dial to each end of its range, to 0, and to each of its codes.
func (s *search) addEnds(rank int, on *node, d *vary.Dial) {
	from, triedConstants := on.valueOf(d), false
	for _, code := range d.Codes {
		if len(on.moves) == 0 {
			s.add(rank, on, nil, func() []move { return []move{turn(d, code)} })
		}
	}
	for _, end := range slices.Compact([]float64{d.High, d.Low, max(d.Low, 0)}) {
		if end == from {
			continue
		}
		s.add(rank, on, func(n *node) {
			effect := s.effect(on.traces, n.traces)
			s.narrow(on, d, point{from, on}, point{end, n})
			if effect != noEffect && !triedConstants && len(on.moves) == 0 {
				triedConstants = true
				s.addConstants(on, d, effect)
			}
		}, func() []move { return []move{turn(d, end)} })
	}
}

// addSoughtNumbers tries each likely dial at the constants that only one script has, and at those on which a line depends
// that has not run. A script may test a number for one value, and do nothing else with it.
func (s *search) addSoughtNumbers(root *node) {
	ours := s.sides[ofSubject]
	guarding, count := subject.Constants(ours.Own.Script.Language, ours.Code.allGuards()).Numbers, 0
	for _, c := range s.hints.Numbers {
		if !s.hints.Changed[fmt.Sprint(c)] && !slices.Contains(guarding, c) {
			continue
		}
		for _, d := range s.dials {
			if d.Likely && !d.IsTime && d.Low <= c && c <= d.High && c != d.Value && d.Round(c) == c {
				s.add(ranked(soon, count, 8), root, nil, func() []move { return []move{turn(d, c)} })
				count++
			}
		}
	}
}

// addConstants tries a number that matters at the scripts' constants, since a test for one value shows at neither end.
func (s *search) addConstants(on *node, d *vary.Dial, effect effect) {
	count := 0
	for _, c := range s.hints.Numbers {
		rank := soon
		if !s.hints.Changed[fmt.Sprint(c)] && effect == otherValue {
			continue
		} else if !s.hints.Changed[fmt.Sprint(c)] {
			rank = later
		}
		for _, value := range d.Near([]float64{c}, false) {
			count++
			s.add(ranked(rank, count, 12), on, nil, func() []move { return []move{turn(d, value)} })
		}
	}
}

// point is a value of a dial, and what the scripts did there.
type point struct {
	value float64
	*node
}

// maxTurns bounds the runs that look for the thresholds of one dial.
const maxTurns = 48

// turned is a dial, and the variation on which it is turned.
type turned struct {
	on   *node
	dial *vary.Dial
}

// buildOnEdge tries the other inputs with a dial just short of a threshold. A test of two numbers together can be hidden
// at each end of one of them.
func (s *search) buildOnEdge(on *node, d *vary.Dial, a, b point) {
	const most = 4
	code := s.sides[ofSubject].Code
	if code.Covered != nil && !slices.ContainsFunc(code.Covered.Statements, func(l subject.Lines) bool { return !code.hasRun(l) }) {
		return
	}
	for _, edge := range []point{a, b} {
		if len(on.moves) == 0 && edge.value != d.Value && s.effect(on.traces, edge.traces) < otherWay && s.edges < most {
			s.edges++
			for i, other := range slices.DeleteFunc(slices.Clone(s.dials), func(o *vary.Dial) bool { return o == d || !o.Likely }) {
				s.add(ranked(usual, i, 14), edge.node, nil, func() []move { return []move{turn(other, other.High)} })
			}
		}
	}
}

// narrow halves the stretch between two points at which a script behaves differently.
func (s *search) narrow(on *node, d *vary.Dial, a, b point) {
	effect := s.effect(a.traces, b.traces)
	if d.IsRows && effect == otherWords && s.differOnlyByRows(a.traces, b.traces) {
		effect = otherValue // More rows give more lines of output, with no threshold between.
	}
	middle, isGuess, found := between(d, s.hints.Numbers, a.value, b.value)
	if effect >= otherWords && !found {
		a.isEdge, b.isEdge = true, true
	}
	if effect == otherWay && !found {
		s.buildOnEdge(on, d, a, b)
	}
	key := turned{on, d}
	if effect < otherWords || !found || s.turns[key] >= maxTurns {
		return
	}
	s.turns[key]++
	rank := first
	if effect == otherWords {
		rank = soon
	}
	if isGuess || s.turns[key] > maxTurns/2 {
		rank++
	}
	s.add(rank, on, func(n *node) {
		s.narrow(on, d, a, point{middle, n})
		s.narrow(on, d, point{middle, n}, b)
	}, func() []move { return []move{turn(d, middle)} })
}

// between returns the value to try between two others: the middle one of those near a constant, then near a constant in
// another unit, and at last a guess.
func between(d *vary.Dial, constants []float64, a, b float64) (middle float64, isGuess, found bool) {
	low, high := min(a, b), max(a, b)
	for _, scaled := range []bool{false, true} {
		inside := slices.DeleteFunc(d.Near(constants, scaled), func(v float64) bool { return v <= low || v >= high })
		if len(inside) > 0 {
			return inside[len(inside)/2], false, true
		}
	}
	middle = (low + high) / 2
	if low >= 0 && high > 4*(low+d.Resolution) {
		middle = math.Sqrt((low + d.Resolution) * high)
	}
	middle = d.Round(middle)
	// A threshold that is no constant is worked out, and its last digits then depend on the order of the arithmetic.
	const precision = 1e-3
	return middle, true, low < middle && middle < high && high-low > precision*math.Abs(high)
}
