package expr

import (
	"slices"

	"github.com/go-python/gpython/ast"

	"github.com/gate/gate/gate/internal/format"
)

// The builtins that make or read iterators.

func builtinIter(m *machine, a arguments) any {
	if it, ok := a.at(0).(*iterator); ok {
		return it
	}
	source := m.iterate(a.at(0))
	return m.lazy("iterator", func(self *iterator) (any, bool) { return m.nextFor(self, source) })
}

func builtinNext(m *machine, a arguments) any {
	if _, ok := a.at(0).(*iterator); !ok {
		panic(typeError("'%s' object is not an iterator", classOf(a.at(0))))
	}
	if item, ok := m.nextInOrder(m.iterate(a.at(0))); ok {
		return item
	}
	if len(a.positional) == 1 {
		panic(exception{kind: "StopIteration"})
	}
	return a.at(1)
}

func builtinEnumerate(m *machine, a arguments) any {
	number := asInt(a.get(1, "start", int64(0)))
	if !isInteger(number) {
		panic(typeError("'%s' object cannot be interpreted as an integer", classOf(number)))
	}
	source := m.iterate(a.at(0))
	return m.newIterator("enumerate", func() (any, bool) {
		item, ok := m.nextInOrder(source)
		if !ok {
			return nil, false
		}
		m.reserve(2, slotBytes)
		pair := tuple{number, item}
		number = m.integerOperator(ast.Add, number, int64(1))
		return pair, true
	})
}

func builtinReversed(m *machine, a arguments) any {
	value := a.at(0)
	if d, ok := asMapping(value); ok {
		value = view{keysView, d}
	}
	if text, ok := value.(string); ok {
		value = m.items(text)
	}
	var at func(int) any
	switch v := value.(type) {
	case []any, *format.List, tuple:
		items, _ := sequence(v)
		at = items.at
	case view:
		at = v.at
	case span:
		at = v.at
	default:
		panic(typeError("'%s' object is not reversible", classOf(value)))
	}
	n, _ := size(value)
	return m.newIterator("reversed", counting(n, func(i int) any { return at(n - 1 - i) }).next)
}

func builtinFilter(m *machine, a arguments) any {
	source := m.iterate(a.at(1))
	return m.lazy("filter", func(self *iterator) (any, bool) {
		for {
			if item, ok := m.nextFor(self, source); !ok || truth(rankBy(a.at(0), item).rank) {
				return item, ok
			}
		}
	})
}

func builtinMap(m *machine, a arguments) any {
	sources := m.iterateAll(a.positional[1:])
	return m.lazy("map", func(self *iterator) (any, bool) {
		var row []any
		if len(sources) > 1 {
			row = m.nextRow(sources)
		} else if item, ok := m.nextFor(self, sources[0]); ok {
			row = []any{item}
		}
		if len(row) < len(sources) {
			return nil, false
		}
		apply, ok := a.at(0).(function)
		if !ok {
			panic(typeError("'NoneType' object is not callable"))
		}
		return apply(row...), true
	})
}

func builtinZip(m *machine, a arguments) any {
	sources, strict := m.iterateAll(a.positional), truth(a.get(-1, "strict", false))
	return m.newIterator("zip", func() (any, bool) {
		row := m.nextRow(sources)
		if len(row) == len(sources) {
			return tuple(row), len(row) > 0
		}
		if strict && (len(row) > 0 || slices.ContainsFunc(sources[1:], m.hasMore)) {
			panic(valueError("zip() arguments differ in length"))
		}
		return nil, false
	})
}

func (m *machine) hasMore(it *iterator) bool {
	_, ok := m.nextInOrder(it)
	return ok
}

func (m *machine) iterateAll(values []any) []*iterator {
	m.reserve(len(values), entryBytes)
	sources := make([]*iterator, len(values))
	for i, value := range values {
		sources[i] = m.iterate(value)
	}
	return sources
}

// nextRow takes an item from each source, up to the first that has none.
func (m *machine) nextRow(sources []*iterator) []any {
	m.reserve(len(sources), slotBytes)
	row := make([]any, 0, len(sources))
	for _, source := range sources {
		item, ok := m.nextInOrder(source)
		if !ok {
			break
		}
		row = append(row, item)
	}
	return row
}
