package expr

import (
	"cmp"
	"math"
	"math/big"
	"strings"

	"github.com/go-python/gpython/ast"

	"github.com/gate/gate/gate/internal/format"
)

// Inside a container CPython takes a NaN to equal itself only if it is the same object.
const errNaNIdentity refusal = "a NaN inside a container has no reliable equality; filter with x == x first"

func (m *machine) compare(op ast.CmpOp, a, b any) bool {
	switch op {
	case ast.Eq, ast.NotEq:
		return m.equal(a, b) == (op == ast.Eq)
	case ast.In, ast.NotIn:
		return m.contains(b, a) == (op == ast.In)
	case ast.Is, ast.IsNot:
		// One side is None, a bool or a class, so Go's == cannot meet a slice on both.
		return (a == b) == (op == ast.Is)
	}
	order, comparable := m.order(op, a, b)
	switch op {
	case ast.Lt:
		return comparable && order < 0
	case ast.LtE:
		return comparable && order <= 0
	case ast.Gt:
		return comparable && order > 0
	}
	return comparable && order >= 0
}

// order compares a and b for op. Some pairs have no order: NaN with anything, and sets of which
// neither holds the other.
func (m *machine) order(op ast.CmpOp, a, b any) (order int, comparable bool) {
	if isNumber(a) && isNumber(b) {
		return m.orderNumbers(a, b)
	}
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			m.spend(min(len(x), len(y)) / bytesPerStep)
			return strings.Compare(x, y), true
		}
	}
	if x, ok := sequence(a); ok && classOf(a) == classOf(b) {
		y, _ := sequence(b)
		m.descend()
		defer m.ascend()
		for i := range min(x.len(), y.len()) {
			if !m.equalItems(x.at(i), y.at(i)) {
				return m.order(op, x.at(i), y.at(i))
			}
		}
		return cmp.Compare(x.len(), y.len()), true
	}
	if isSetLike(a) && isSetLike(b) {
		return m.orderSets(op, a, b)
	}
	panic(
		typeError("'%s' not supported between instances of '%s' and '%s'", comparisonSymbol(op), classOf(a),
			classOf(b)))
}

// sortOrder asks order for a total order, without which a result depends on the algorithm.
const sortOrder ast.CmpOp = 0

func (m *machine) orderSets(op ast.CmpOp, a, b any) (order int, comparable bool) {
	sizeA, _ := size(a)
	sizeB, _ := size(b)
	order = cmp.Compare(sizeA, sizeB)
	switch {
	case op == sortOrder, order == 0 && (op == ast.Lt || op == ast.Gt):
		return 0, false
	case op == ast.Lt || op == ast.LtE:
		return order, m.isSubset(a, b)
	}
	return order, m.isSubset(b, a)
}

func (m *machine) orderNumbers(a, b any) (order int, comparable bool) {
	a, b = asInt(a), asInt(b)
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			return cmp.Compare(x, y), true
		}
	}
	if isNaN(a) || isNaN(b) {
		return 0, false
	}
	if x, ok := exactFloat(a); ok {
		if y, ok := exactFloat(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	wide := func(n any) *big.Float {
		if f, ok := n.(float64); ok {
			return big.NewFloat(f)
		}
		m.spend(4 + len(widen(n).Bits())/4)
		return new(big.Float).SetInt(widen(n))
	}
	return wide(a).Cmp(wide(b)), true
}

func isNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

// equalItems is equality as containers apply it to what they hold.
func (m *machine) equalItems(a, b any) bool {
	if isNaN(a) && isNaN(b) {
		panic(errNaNIdentity)
	}
	m.descend()
	equal := m.equal(a, b)
	m.ascend()
	return equal
}

func (m *machine) equal(a, b any) bool {
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		if len(x) == len(y) {
			m.spend(len(x) / bytesPerStep)
		}
		return ok && x == y
	case nil, class, *iterator:
		return a == b
	case bool, int64, *big.Int, float64:
		if !isNumber(b) {
			return false
		}
		order, comparable := m.orderNumbers(a, b)
		return comparable && order == 0
	case []any, *format.List, tuple:
		return classOf(a) == classOf(b) && m.equalSequences(a, b)
	case span:
		y, ok := b.(span)
		return ok && x.length == y.length && (x.length == 0 || x.start == y.start && (x.length == 1 || x.step == y.step))
	}
	sizeA, _ := size(a)
	sizeB, _ := size(b)
	if classOf(a) == valuesView && classOf(b) == valuesView {
		panic(refusal("values() compare by identity; compare list(...) or sorted(...) of them"))
	}
	if isSetLike(a) && isSetLike(b) {
		if _, isView := b.(view); isView && classOf(a) == "set" {
			a, b = b, a // the view's comparison is the one that runs
		}
		return sizeA == sizeB && m.isSubset(a, b)
	}
	x, aIsDict := asMapping(a)
	y, bIsDict := asMapping(b)
	return aIsDict && bIsDict && sizeA == sizeB && m.isSubset(view{itemsView, x}, view{itemsView, y})
}

func (m *machine) equalSequences(a, b any) bool {
	x, _ := sequence(a)
	y, _ := sequence(b)
	equal := x.len() == y.len()
	for i := 0; equal && i < x.len(); i++ {
		equal = m.equalItems(x.at(i), y.at(i))
	}
	return equal
}

func (m *machine) contains(container, item any) bool {
	switch c := container.(type) {
	case string:
		needle, ok := item.(string)
		if !ok {
			panic(typeError("'in <string>' requires string as left operand, not %s", classOf(item)))
		}
		return m.search(c, needle) >= 0
	case span:
		return c.position(item) >= 0
	case *set:
		// CPython looks a set up as a frozenset, and here no set holds one.
		return classOf(item) != "set" && m.holds(c, item)
	case nil, bool, int64, *big.Int, float64, class:
		panic(typeError("argument of type '%s' is not iterable", classOf(container)))
	}
	if isSetLike(container) {
		return m.holds(container, item)
	}
	if d, ok := asMapping(container); ok {
		_, found := d.get(m, item)
		return found
	}
	matches := func(candidate any) bool { return m.equalItems(candidate, item) }
	if items, ok := sequence(container); ok {
		return items.index(matches) >= 0
	}
	return m.find(container, matches)
}
