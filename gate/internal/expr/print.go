package expr

import (
	"strings"

	"github.com/go-python/gpython/ast"
)

// A printer writes a compiled node as source, since gpython does not record where a node ends.
type printer struct{ quote byte }

// How tightly each kind of expression binds.
const (
	bindsIf = iota
	bindsOr
	bindsAnd
	bindsNot
	bindsComparison
	bindsBitOr
	bindsBitXor
	bindsBitAnd
	bindsShift
	bindsSum
	bindsProduct
	bindsUnary
	bindsPower
	bindsAtom
)

func (p printer) short(node ast.Expr) string { return shorten(p.source(node, bindsIf), maxShown) }

// source adds parentheses if node binds less tightly than its place needs.
func (p printer) source(node ast.Expr, needed int) string {
	text, binds := p.bare(node)
	if binds < needed {
		return "(" + text + ")"
	}
	return text
}

func (p printer) join(nodes []ast.Expr, separator string, needed int) string {
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		texts[i] = p.source(node, needed)
	}
	return strings.Join(texts, separator)
}

func (p printer) bare(node ast.Expr) (text string, binds int) {
	switch n := node.(type) {
	case *ast.IfExp:
		return p.source(n.Body, bindsOr) + " if " + p.source(n.Test, bindsOr) + " else " +
			p.source(n.Orelse, bindsIf), bindsIf
	case *ast.Lambda:
		var names []string
		for _, parameter := range n.Args.Args {
			names = append(names, string(parameter.Arg))
		}
		return "lambda " + strings.Join(names, ", ") + ": " + p.source(n.Body, bindsIf), bindsIf
	case *ast.BoolOp:
		if n.Op == ast.Or {
			return p.join(n.Values, " or ", bindsAnd), bindsOr
		}
		return p.join(n.Values, " and ", bindsNot), bindsAnd
	case *ast.UnaryOp:
		binds = bindsUnary
		if n.Op == ast.Not {
			binds = bindsNot
		}
		return unarySymbol(n.Op) + p.source(n.Operand, binds), binds
	case *ast.Compare:
		pieces := []string{p.source(n.Left, bindsBitOr)}
		for i, op := range n.Ops {
			pieces = append(pieces, comparisonSymbol(op), p.source(n.Comparators[i], bindsBitOr))
		}
		return strings.Join(pieces, " "), bindsComparison
	case *ast.BinOp:
		symbol, binds := operatorSymbol(n.Op)
		left, right := binds, binds+1
		if n.Op == ast.Pow {
			left, right = bindsAtom, bindsUnary
		}
		return p.source(n.Left, left) + " " + symbol + " " + p.source(n.Right, right), binds
	}
	return p.atom(node), bindsAtom
}

func (p printer) atom(node ast.Expr) string {
	switch n := node.(type) {
	case *ast.Name:
		return string(n.Id)
	case *ast.Num:
		return strings.Replace(show(number(n.N)), "inf", "1e999", 1)
	case *ast.Str:
		return quoteText(string(n.S), p.quote)
	case *ast.NameConstant:
		return show(singleton(n))
	case *ast.Attribute:
		if _, isNumber := n.Value.(*ast.Num); isNumber {
			return "(" + p.atom(n.Value) + ")." + string(n.Attr)
		}
		return p.source(n.Value, bindsAtom) + "." + string(n.Attr)
	case *ast.Subscript:
		return p.source(n.Value, bindsAtom) + "[" + p.slice(n.Slice) + "]"
	case *ast.Call:
		return p.source(n.Func, bindsAtom) + p.arguments(n)
	case *ast.List:
		return "[" + p.join(n.Elts, ", ", bindsIf) + "]"
	case *ast.Set:
		return "{" + p.join(n.Elts, ", ", bindsIf) + "}"
	case *ast.Tuple:
		if len(n.Elts) == 1 {
			return "(" + p.source(n.Elts[0], bindsIf) + ",)"
		}
		return "(" + p.join(n.Elts, ", ", bindsIf) + ")"
	case *ast.Dict:
		pairs := make([]string, len(n.Keys))
		for i, key := range n.Keys {
			pairs[i] = p.join([]ast.Expr{key, n.Values[i]}, ": ", bindsIf)
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case *ast.GeneratorExp:
		return "(" + p.loops(n.Generators, n.Elt) + ")"
	case *ast.ListComp:
		return "[" + p.loops(n.Generators, n.Elt) + "]"
	case *ast.SetComp:
		return "{" + p.loops(n.Generators, n.Elt) + "}"
	case *ast.DictComp:
		return "{" + p.loops(n.Generators, n.Key, n.Value) + "}"
	}
	return "" // the missing end of a slice
}

func (p printer) slice(slicer ast.Slicer) string {
	s, ok := slicer.(*ast.Slice)
	if !ok {
		return p.source(slicer.(*ast.Index).Value, bindsIf)
	}
	return strings.TrimSuffix(p.join([]ast.Expr{s.Lower, s.Upper, s.Step}, ":", bindsIf), ":")
}

func (p printer) arguments(n *ast.Call) string {
	var texts []string
	for _, argument := range n.Args {
		if _, ok := argument.(*ast.GeneratorExp); ok && len(n.Args)+len(n.Keywords) == 1 {
			return p.atom(argument)
		}
		texts = append(texts, p.source(argument, bindsIf))
	}
	for _, keyword := range n.Keywords {
		texts = append(texts, string(keyword.Arg)+"="+p.source(keyword.Value, bindsIf))
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func (p printer) loops(loops []ast.Comprehension, element ...ast.Expr) string {
	pieces := []string{p.join(element, ": ", bindsIf)}
	for _, loop := range loops {
		clause := append([]ast.Expr{loop.Iter}, loop.Ifs...)
		pieces = append(pieces, "for", p.source(loop.Target, bindsIf), "in", p.join(clause, " if ", bindsOr))
	}
	return strings.Join(pieces, " ")
}

func unarySymbol(op ast.UnaryOpNumber) string {
	return [...]string{ast.Invert: "~", ast.Not: "not ", ast.UAdd: "+", ast.USub: "-"}[op]
}

func comparisonSymbol(op ast.CmpOp) string {
	return [...]string{
		sortOrder: "<", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
		ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
	}[op]
}

func operatorSymbol(op ast.OperatorNumber) (symbol string, binds int) {
	operator := [...]struct {
		symbol string
		binds  int
	}{
		ast.BitOr: {"|", bindsBitOr}, ast.BitXor: {"^", bindsBitXor}, ast.BitAnd: {"&", bindsBitAnd},
		ast.LShift: {"<<", bindsShift}, ast.RShift: {">>", bindsShift},
		ast.Add: {"+", bindsSum}, ast.Sub: {"-", bindsSum},
		ast.Mult: {"*", bindsProduct}, ast.Div: {"/", bindsProduct},
		ast.FloorDiv: {"//", bindsProduct}, ast.Modulo: {"%", bindsProduct},
		ast.Pow: {"**", bindsPower},
	}[op]
	return operator.symbol, operator.binds
}
