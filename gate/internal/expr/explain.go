package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-python/gpython/ast"
)

// An assertion notes its parts while it runs, and drops the notes of whatever went well. What is
// left at the end explains the failure, with no second evaluation.

// A part is a piece of the expression with the value that it had.
type part struct {
	source string
	value  any
}

const maxParts = 6

func describe(parts []part) string {
	var shown []string
	for _, p := range parts {
		text := p.source + " = " + show(p.value)
		if slices.Contains(shown, text) {
			continue
		}
		if len(shown) == maxParts {
			return strings.Join(shown, ", ") + ", ..."
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, ", ")
}

// condition compiles a node whose truth must be want for the assertion to hold.
func (c *compiler) condition(node ast.Expr, want bool) code {
	same := func(operand ast.Expr) code { return c.condition(operand, want) }
	return c.metered(func() code {
		switch n := node.(type) {
		case *ast.UnaryOp:
			if n.Op == ast.Not {
				return c.unary(n, func(operand ast.Expr) code { return c.condition(operand, !want) })
			}
		case *ast.BoolOp:
			return c.boolean(n, same, (n.Op == ast.And) == want)
		case *ast.IfExp:
			return conditional(c.noted(n.Test), same(n.Body), same(n.Orelse))
		case *ast.Compare:
			return c.comparison(n, c.noted)
		case *ast.Call:
			return c.conditionCall(n, want)
		}
		return c.noted(node)
	})
}

func (c *compiler) conditionCall(n *ast.Call, want bool) code {
	var name ast.Identifier
	if function, ok := n.Func.(*ast.Name); ok {
		name = function.Id
	}
	if name != "all" && name != "any" {
		return c.noting(n, c.call(n, c.noted), func(value any) bool { return classOf(value) != "bool" })
	}
	// all() that should be true, or any() that should be false, fails on one item.
	oneCulprit := (name == "all") == want
	return c.call(n, func(argument ast.Expr) code {
		switch argument.(type) {
		case *ast.GeneratorExp, *ast.ListComp:
			if oneCulprit {
				return c.comprehension(argument, c.value, func(element ast.Expr) code { return c.culprit(element, want) })
			}
			return c.comprehension(argument, c.noted, c.value)
		}
		if oneCulprit {
			return c.culpritOfList(argument, want)
		}
		return c.noted(argument)
	})
}

// culprit compiles the element of a comprehension, and keeps the notes of the first that fails.
func (c *compiler) culprit(element ast.Expr, want bool) code {
	names, run := c.scope.names, c.condition(element, want)
	return func(m *machine, f *frame) any {
		mark := len(m.parts)
		m.spend(len(names))
		for slot, name := range names {
			if name != "_" {
				m.parts = append(m.parts, part{name, f.variables[slot]})
			}
		}
		value := run(m, f)
		if truth(value) == want || f.explained {
			m.parts = m.parts[:mark]
		} else {
			f.explained = true
		}
		return value
	}
}

func (c *compiler) culpritOfList(node ast.Expr, want bool) code {
	run := c.value(node)
	source := c.printer.short(node)
	return func(m *machine, f *frame) any {
		value := run(m, f)
		note := part{source, value}
		items, _ := sequence(value)
		if i := items.index(func(item any) bool { return truth(item) != want }); i >= 0 {
			note = part{fmt.Sprintf("%s[%d]", source, i), items.at(i)}
		}
		if _, lazy := value.(*iterator); !lazy {
			m.parts = append(m.parts, note)
		}
		return value
	}
}

// noted compiles an operand whose value is worth showing. Arithmetic shows its own operands too.
func (c *compiler) noted(node ast.Expr) code {
	var run code
	if n, ok := node.(*ast.BinOp); ok {
		run = c.metered(func() code { return c.binary(n, c.noted) })
	} else {
		run = c.value(node)
	}
	return c.noting(node, run, func(value any) bool {
		_, lazy := value.(*iterator)
		return !lazy
	})
}

func (c *compiler) noting(node ast.Expr, run code, worthShowing func(any) bool) code {
	if isLiteral(node) {
		return run
	}
	source := c.printer.short(node)
	return func(m *machine, f *frame) any {
		value := run(m, f)
		if worthShowing(value) {
			m.parts = append(m.parts, part{source, value})
		}
		return value
	}
}

// isLiteral reports whether the reader can see the value of node in its source.
func isLiteral(node ast.Expr) bool {
	literal := true
	ast.Walk(node, func(child ast.Ast) bool {
		switch n := child.(type) {
		case *ast.Name:
			literal = literal && isClassName(string(n.Id))
		case *ast.Call:
			literal = false
		}
		return literal
	})
	return literal
}
