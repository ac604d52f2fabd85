package vary

import (
	"math"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/sample"
)

// This file finds which numbers of a sample depend on each other, so that a variation keeps them consistent.

// gauge is something that is partly used. Each is the place of a field, or -1 if the sample lacks that.
type gauge struct {
	used, free, total, percent int
	// capacity is what is used and free together, which may be less than the total.
	capacity float64
}

// maxRelated bounds the numbers of one group among which a relation is sought.
const maxRelated = 12

func (s *source) findRelations() {
	s.gauges, s.bounds = map[int]*gauge{}, map[int]float64{}
	var order []int
	groups := map[int][]int{}
	for at, f := range s.read.Fields {
		if !f.Kind.IsQuantity() {
			continue
		}
		group := f.Group
		if s.read.Format == sample.Pairs && s.isAloneOnLine(at) {
			group = -1
		}
		if groups[group] == nil {
			order = append(order, group)
		}
		groups[group] = append(groups[group], at)
	}
	for _, group := range order {
		s.findBounds(groups[group])
		if len(groups[group]) <= maxRelated {
			s.findGauges(groups[group])
		}
	}
}

func (s *source) isAloneOnLine(at int) bool {
	fields := s.read.Fields
	for _, step := range []int{-1, 1} {
		for i := at + step; i >= 0 && i < len(fields) && fields[i].Group == fields[at].Group; i += step {
			if fields[i].Kind.IsQuantity() {
				return false
			}
		}
	}
	return true
}

func (s *source) value(at int) float64 { return s.read.Fields[at].Value() }

// findBounds gives each number the nearest total of its group, looking upwards first, that it does not exceed.
func (s *source) findBounds(group []int) {
	fields := s.read.Fields
	totals := slices.DeleteFunc(slices.Clone(group), func(at int) bool {
		return !sample.IsBoundKey(fields[at].Key) || fields[at].Kind == sample.Percent
	})
	for _, at := range group {
		next, isTotal := slices.BinarySearch(totals, at)
		if isTotal || len(totals) == 0 || fields[at].Kind == sample.Percent {
			continue
		}
		for _, total := range []int{totals[max(next-1, 0)], totals[0]} {
			// A total of 0 bounds only a number that is named for the same thing, as SwapFree is for SwapTotal.
			sharesName := len(fields[at].Key) > 3 && strings.HasPrefix(fields[total].Key, fields[at].Key[:3])
			if s.value(at) <= s.value(total) && fields[at].Unit == fields[total].Unit && (s.value(total) > 0 || sharesName) {
				s.bounds[at] = s.value(total)
				break
			}
		}
	}
}

func (s *source) findGauges(group []int) {
	fields := s.read.Fields
	var percents, sizes []int
	for _, at := range group {
		if fields[at].Kind == sample.Percent {
			percents = append(percents, at)
		} else if s.value(at) >= 0 && fields[at].Unit == "" {
			sizes = append(sizes, at)
		}
	}
	best, bestScore := gauge{}, 0
	consider := func(g gauge) {
		// Small or round numbers add up by chance, so those need a key that says so.
		score := 0
		if g.total >= 0 && g.free >= 0 && s.value(g.used) > 0 && s.value(g.free) > 0 &&
			(len(strings.Trim(fields[g.total].Text, "0")) >= 4 || sample.IsBoundKey(fields[g.total].Key)) {
			score = 2
		}
		for _, at := range percents {
			if g.capacity > 0 && math.Abs(100*s.value(g.used)/g.capacity-s.value(at)) <= 1 && g.percent < 0 {
				g.percent = at
				score += 3
			}
		}
		if score > 0 && g.free >= 0 {
			score++
		}
		if score > bestScore {
			best, bestScore = g, score
		}
	}
	for _, a := range sizes {
		for _, b := range sizes {
			if a == b {
				continue
			}
			sum := s.value(a) + s.value(b)
			total := slices.IndexFunc(sizes, func(c int) bool { return c != a && c != b && s.value(c) == sum })
			switch {
			case sample.IsBoundKey(fields[a].Key), sample.IsBoundKey(fields[b].Key):
			case total >= 0:
				consider(gauge{a, b, sizes[total], -1, sum})
			default:
				consider(gauge{a, b, -1, -1, sum})
			}
			if s.value(a) <= s.value(b) {
				consider(gauge{a, -1, b, -1, s.value(b)})
			}
		}
	}
	if bestScore == 0 {
		return
	}
	for _, at := range sizes {
		// A file system keeps some blocks back, so its size is only at least what is used and free.
		if best.total < 0 && at != best.used && at != best.free && s.value(at) >= best.capacity {
			best.total = at
		}
	}
	for _, at := range []int{best.used, best.free, best.total, best.percent} {
		if at >= 0 {
			s.gauges[at] = &best
		}
	}
}

// with returns the values of all the fields of a gauge, when one of them has a value.
func (g *gauge) with(s *source, at int, value float64) map[int]float64 {
	used, capacity := value, g.capacity
	values := map[int]float64{}
	switch at {
	case g.total:
		factor := value / s.value(at)
		used, capacity = s.value(g.used)*factor, capacity*factor
	case g.free:
		used = capacity - value
	case g.percent:
		used = capacity * value / 100
	}
	scale := math.Pow10(decimalsOf(s.read.Fields[g.used].Text))
	used = math.Floor(used*scale+1e-6) / scale
	values[g.used], values[g.free] = used, math.Round((capacity-used)*scale)/scale
	if at != g.total {
		values[g.percent] = 100 * used / capacity
	}
	if g.percent >= 0 && s.value(g.percent) > math.Round(100*s.value(g.used)/g.capacity) && at != g.total {
		values[g.percent] = math.Ceil(values[g.percent]) // It rounds upwards, as df does.
	}
	values[at] = value
	delete(values, -1)
	return values
}
