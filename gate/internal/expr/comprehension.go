package expr

import (
	"slices"

	"github.com/go-python/gpython/ast"
)

// A clause is one "for" of a comprehension, with the "if"s that follow it.
type clause struct {
	source  code
	assign  assignment
	filters []code
}

type assignment func(m *machine, f *frame, value any)

// comprehension compiles any of the four kinds. source compiles the first iterable, and element
// what is built for each item.
func (c *compiler) comprehension(node ast.Expr, source, element compileFunc) code {
	var loops []ast.Comprehension
	var item ast.Expr
	var build func(*machine, *iterator) any
	switch n := node.(type) {
	case *ast.GeneratorExp:
		loops, item = n.Generators, n.Elt
		build = func(_ *machine, it *iterator) any {
			next := it.next
			it.next = func() (any, bool) {
				defer renameStop(exception{"RuntimeError", "generator raised StopIteration"})
				return next()
			}
			return it
		}
	case *ast.ListComp:
		loops, item = n.Generators, n.Elt
		build = func(m *machine, it *iterator) any { return m.items(it) }
	case *ast.SetComp:
		loops, item = n.Generators, n.Elt
		build = func(m *machine, it *iterator) any { return m.newSet(it) }
	case *ast.DictComp:
		loops, item = n.Generators, &ast.Tuple{Elts: []ast.Expr{n.Key, n.Value}}
		build = func(m *machine, it *iterator) any { return m.newDict(it) }
	}

	// As in Python, the first iterable belongs to the enclosing scope, and is evaluated at once.
	first := source(loops[0].Iter)
	inner := &scope{outer: c.scope}
	clauses := make([]clause, len(loops))
	boundAfter := make([]int, len(loops))
	for i, loop := range loops {
		clauses[i].assign = inner.assignment(loop.Target)
		boundAfter[i] = len(inner.names)
	}
	c.scope = inner
	for i, loop := range loops {
		if i > 0 {
			clauses[i].source = c.value(loop.Iter)
		}
		inner.bound = boundAfter[i]
		clauses[i].filters = compileAll(loop.Ifs, c.value)
	}
	yield := element(item)
	c.scope = inner.outer

	return func(m *machine, f *frame) any {
		m.reserve(len(inner.names), slotBytes)
		g := generator{
			m:       m,
			clauses: clauses,
			yield:   yield,
			frame:   frame{variables: make([]any, len(inner.names)), outer: f},
		}
		g.self = m.newIterator("generator", g.next)
		g.open(first(m, f))
		return build(m, g.self)
	}
}

// assignment compiles the target of a "for", and adds its names to the scope.
func (s *scope) assignment(target ast.Expr) assignment {
	var targets []ast.Expr
	switch n := target.(type) {
	case *ast.Name:
		if !slices.Contains(s.names, string(n.Id)) {
			s.names = append(s.names, string(n.Id))
		}
		slot := slices.Index(s.names, string(n.Id))
		return func(_ *machine, f *frame, value any) { f.variables[slot] = value }
	case *ast.Tuple:
		targets = n.Elts
	case *ast.List:
		targets = n.Elts
	default:
		reject(`only names and tuples of names may follow "for"; take a slice in place of *rest`)
	}
	assigns := make([]assignment, len(targets))
	for i, target := range targets {
		assigns[i] = s.assignment(target)
	}
	return func(m *machine, f *frame, value any) {
		for i, item := range m.unpack(value, len(assigns)) {
			assigns[i](m, f, item)
		}
	}
}

func (m *machine) unpack(value any, count int) []any {
	m.spend(count)
	known, _ := sequence(value)
	items := known.items
	if items == nil {
		for it := m.iterate(value); len(items) <= count; {
			item, ok := m.nextInOrder(it)
			if !ok {
				break
			}
			items = append(items, item)
		}
	}
	if len(items) > count {
		panic(valueError("too many values to unpack (expected %d)", count))
	}
	if len(items) < count {
		panic(valueError("not enough values to unpack (expected %d, got %d)", count, len(items)))
	}
	return items
}

// A generator is a running comprehension.
type generator struct {
	m       *machine
	clauses []clause
	yield   code
	frame   frame
	loops   []*iterator // one for each clause that has been entered
	self    *iterator
}

func (g *generator) open(source any) { g.loops = append(g.loops, g.m.iterate(source)) }

func (g *generator) next() (any, bool) {
	m, f := g.m, &g.frame
	for len(g.loops) > 0 {
		level := len(g.loops) - 1
		item, ok := m.nextFor(g.self, g.loops[level])
		if !ok {
			g.loops = g.loops[:level]
			continue
		}
		g.clauses[level].assign(m, f, item)
		if slices.ContainsFunc(g.clauses[level].filters, func(keep code) bool { return !truth(keep(m, f)) }) {
			continue
		}
		if level+1 == len(g.clauses) {
			return g.yield(m, f), true
		}
		g.open(g.clauses[level+1].source(m, f))
	}
	return nil, false
}
