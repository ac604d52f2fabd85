package expr

import (
	"math"
	"slices"

	"github.com/go-python/gpython/ast"
)

// builtinSum adds from left to right, as CPython did until 3.12 began to compensate for rounding.
func builtinSum(m *machine, a arguments) any {
	total := a.get(1, "start", int64(0))
	it := m.iterate(a.at(0))
	if _, ok := total.(string); ok {
		panic(typeError("sum() can't sum strings [use ''.join(seq) instead]"))
	}
	var terms termTally
	terms.add(total)
	for item := range m.each(it) {
		total = m.binary(ast.Add, total, item)
		terms.add(item)
	}
	if it.unordered && !terms.commute() {
		panic(errSetOrder)
	}
	return total
}

// A termTally knows whether the terms of a sum give one total in any order.
type termTally struct {
	count          int
	floats, uneven bool
	magnitude      float64
}

func (t *termTally) add(term any) {
	f, exact := exactFloat(asInt(term))
	t.count++
	t.floats = t.floats || !isInteger(term)
	t.uneven = t.uneven || !exact || !isWhole(f)
	t.magnitude += math.Abs(f)
}

func (t *termTally) commute() bool {
	return t.count <= 2 || !t.floats || !t.uneven && t.magnitude < 1<<53
}

// A ranked item carries what it is compared by.
type ranked struct{ item, rank any }

func rankBy(key, item any) ranked {
	if f, ok := key.(function); ok {
		return ranked{item, f(item)}
	}
	return ranked{item, item}
}

func (m *machine) totalOrder(a, b ranked) int {
	m.spend(1)
	order, comparable := m.order(sortOrder, a.rank, b.rank)
	if !comparable {
		panic(refusal("NaN and sets have no order to sort by; filter with x == x, or give a key"))
	}
	return order
}

// extreme makes min or max.
func extreme(better ast.CmpOp) callee {
	return func(m *machine, a arguments) any {
		source, key, fallback := a.at(0), a.get(-1, "key", nil), a.get(-1, "default", unbound{})
		if len(a.positional) > 1 {
			if fallback != (unbound{}) {
				panic(typeError("Cannot specify a default for %s() with multiple positional arguments", a.name))
			}
			source = a.positional
		}
		it := m.iterate(source)
		var best *ranked
		var ties []any
		for item := range m.each(it) {
			next := rankBy(key, item)
			if best != nil && it.unordered && m.totalOrder(next, *best) == 0 {
				m.reserve(1, slotBytes)
				ties = append(ties, item)
			} else if best == nil || m.compare(better, next.rank, best.rank) {
				best, ties = &next, nil
			}
		}
		for _, tie := range ties {
			m.requireAlike(tie, best.item)
		}
		if best != nil {
			return best.item
		}
		if fallback == (unbound{}) {
			panic(valueError("%s() arg is an empty sequence", a.name))
		}
		return fallback
	}
}

func builtinSorted(m *machine, a arguments) any {
	items, unordered := m.collect(a.at(0))
	key, reverse := a.get(-1, "key", nil), m.flag(a.get(-1, "reverse", false))
	m.reserveItems(0, len(items), slotBytes)
	list := make([]ranked, len(items))
	for i, item := range items {
		list[i] = rankBy(key, item)
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		if reverse {
			return m.totalOrder(b, a)
		}
		return m.totalOrder(a, b)
	})
	for i, entry := range list {
		if unordered && i > 0 && m.totalOrder(list[i-1], entry) == 0 {
			m.requireAlike(list[i-1].item, entry.item)
		}
		items[i] = entry.item
	}
	return items
}
