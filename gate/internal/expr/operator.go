package expr

import (
	"math/big"
	"slices"
	"strings"

	"github.com/go-python/gpython/ast"

	"github.com/gate/gate/gate/internal/format"
)

// The compiler rejects these where it can see them.
const (
	errPercentFormat  refusal = "formatting with % is not supported; join str(...) values with +"
	errClassUnion     refusal = "a union of types is not supported; write a tuple, as in (int, float)"
	errClassSubscript refusal = "a type cannot be subscripted; test the items with all(isinstance(...) for ...)"
)

func (m *machine) unary(op ast.UnaryOpNumber, operand any) any {
	if op == ast.Not {
		return !truth(operand)
	}
	switch v := asInt(operand).(type) {
	case int64, *big.Int:
		switch op {
		case ast.USub:
			return m.integerOperator(ast.Sub, int64(0), v)
		case ast.Invert:
			return m.integerOperator(ast.Sub, int64(-1), v)
		}
		return v
	case float64:
		switch op {
		case ast.USub:
			return -v
		case ast.UAdd:
			return v
		}
	}
	panic(typeError("bad operand type for unary %s: '%s'", unarySymbol(op), classOf(operand)))
}

func (m *machine) binary(op ast.OperatorNumber, a, b any) any {
	if isNumber(a) && isNumber(b) {
		if result, ok := m.arithmetic(op, a, b); ok {
			return result
		}
	}
	classA, classB := classOf(a), classOf(b)
	switch {
	case op == ast.Modulo && classA == "str":
		panic(errPercentFormat)
	case op == ast.BitOr && (classA == "type" || classB == "type"):
		panic(errClassUnion)
	case op == ast.BitOr && classA == "dict" && classB == "dict":
		return m.newDict(a, b)
	case op == ast.Add && classA == classB && isRepeatable(a):
		return m.concatenate(a, b)
	case op == ast.Mult && isRepeatable(a) && isInteger(b):
		return m.repeat(a, m.smallInt(b))
	case op == ast.Mult && isInteger(a) && isRepeatable(b):
		return m.repeat(b, m.smallInt(a))
	}
	if result, ok := m.setOperator(op, a, b); ok {
		return result
	}
	symbol, _ := operatorSymbol(op)
	panic(typeError("unsupported operand type(s) for %s: '%s' and '%s'", symbol, classA, classB))
}

func isRepeatable(value any) bool {
	switch value.(type) {
	case string, []any, *format.List, tuple:
		return true
	}
	return false
}

func (m *machine) concatenate(a, b any) any {
	if x, ok := a.(string); ok {
		m.reserve(len(x)+len(b.(string)), 1)
		return x + b.(string)
	}
	x, _ := sequence(a)
	y, _ := sequence(b)
	m.reserveItems(0, x.len()+y.len(), slotBytes)
	return sameKindAs(a, slices.Concat(m.plain(x), m.plain(y)))
}

func (m *machine) repeat(value any, times int) any {
	if times < 0 || !truth(value) {
		times = 0
	}
	if text, ok := value.(string); ok {
		m.reserve(times, len(text))
		return strings.Repeat(text, times)
	}
	items, _ := sequence(value)
	m.reserve(times, items.len()*slotBytes)
	return sameKindAs(value, slices.Repeat(m.plain(items), times))
}
