package expr

import (
	"iter"

	"github.com/gate/gate/gate/internal/format"
)

// An iterator is a generator, or a cursor over any other iterable.
type iterator struct {
	kind class
	next func() (any, bool)
	// unordered is set once an item has come from a set. CPython's order there depends on hashes,
	// so whatever reads the iterator must give an answer that holds in any order, or refuse.
	unordered bool
	claimed   bool
}

const errSetOrder refusal = "the answer depends on the order of a set; use sorted(...) on the set"

// newIterator is for iterators that an expression can keep, and so must pay for.
func (m *machine) newIterator(kind class, next func() (any, bool)) *iterator {
	m.reserve(1, 2*entryBytes)
	return &iterator{kind: kind, next: next}
}

func counting(n int, at func(i int) any) *iterator {
	i := 0
	return &iterator{next: func() (any, bool) {
		if i == n {
			return nil, false
		}
		i++
		return at(i - 1), true
	}}
}

func overItems(items []any) *iterator {
	return counting(len(items), func(i int) any { return items[i] })
}

func (m *machine) iterate(value any) *iterator {
	m.spend(3)
	switch v := value.(type) {
	case *iterator:
		// With one reader each, no iterator is a side effect by which order could leak out of a set.
		if v.claimed {
			panic(refusal("a generator can be read only once; make it a list"))
		}
		v.claimed = true
		return v
	case []any:
		return overItems(v)
	case *format.List:
		return counting(v.Len(), v.At)
	case tuple:
		return overItems(v)
	case string:
		return &iterator{next: func() (any, bool) {
			char := v[:charLength(v)]
			v = v[len(char):]
			return char, char != ""
		}}
	case *set:
		it := overItems(v.keys)
		it.unordered = len(v.keys) > 1
		return it
	case view:
		return counting(v.Len(), v.at)
	case span:
		return counting(v.length, v.at)
	}
	if d, ok := asMapping(value); ok {
		return counting(d.Len(), view{keysView, d}.at)
	}
	panic(typeError("'%s' object is not iterable", classOf(value)))
}

func (m *machine) next(it *iterator) (any, bool) {
	m.descend()
	item, ok := it.next()
	m.ascend()
	return item, ok
}

// nextFor reads source on behalf of reader, which inherits its lack of order.
func (m *machine) nextFor(reader, source *iterator) (any, bool) {
	// Deferred, because it must hold while an exception passes too.
	defer func() { reader.unordered = reader.unordered || source.unordered }()
	return m.next(source)
}

// nextInOrder is for readers that may stop early, to whom it matters which item comes first.
func (m *machine) nextInOrder(it *iterator) (any, bool) {
	defer refuseIfLucky(it)
	item, ok := m.next(it)
	if ok && it.unordered {
		panic(errSetOrder)
	}
	return item, ok
}

// refuseIfLucky is deferred by readers that may stop early. An exception that they met in a set
// might have been missed in another order.
func refuseIfLucky(it *iterator) {
	if !it.unordered {
		return
	}
	switch r := recover().(type) {
	case nil:
	case exception:
		panic(refuse("%s, which might not be reached in another order of the set; use sorted(...) on the set", r))
	default:
		panic(r)
	}
}

// each yields what is left of it, in whatever order.
func (m *machine) each(it *iterator) iter.Seq[any] {
	return func(yield func(any) bool) {
		for {
			if item, ok := m.next(it); !ok || !yield(item) {
				return
			}
		}
	}
}

// collect returns a new slice of the items of value, and whether their order is arbitrary.
func (m *machine) collect(value any) (items []any, unordered bool) {
	if s, ok := value.(span); ok && s.length > m.bytes/slotBytes {
		m.reserve(s.length, slotBytes)
	}
	it := m.iterate(value)
	items = []any{}
	for item := range m.each(it) {
		items = m.push(items, item)
	}
	return items, it.unordered && len(items) > 1
}

// items is collect for callers to whom the order matters.
func (m *machine) items(value any) []any {
	items, unordered := m.collect(value)
	if unordered {
		panic(errSetOrder)
	}
	return items
}

// find reports whether any item of value satisfies test, and stops there.
func (m *machine) find(value any, test func(any) bool) (found bool) {
	it := m.iterate(value)
	defer refuseIfLucky(it)
	for item := range m.each(it) {
		// In another order the items after this one would come first, and one might raise.
		found = test(item) || found
		if found && !it.unordered {
			break
		}
	}
	return found
}

// lazy makes the iterator of map, filter and the like. StopIteration from a function that they call
// would end them silently in CPython.
func (m *machine) lazy(kind class, next func(self *iterator) (any, bool)) *iterator {
	it := m.newIterator(kind, nil)
	it.next = func() (any, bool) {
		defer renameStop(refusal("next() ran out inside map() or filter(); give it a default"))
		return next(it)
	}
	return it
}

// renameStop is deferred, and replaces a StopIteration on its way out.
func renameStop(replacement error) {
	if r := recover(); r == (exception{kind: "StopIteration"}) {
		panic(replacement)
	} else if r != nil {
		panic(r)
	}
}

// A span is a range. Its bounds are small enough that no arithmetic on them overflows.
type span struct {
	start, stop, step int64
	length            int
}

func newSpan(start, stop, step int64) span {
	s := span{start: start, stop: stop, step: step}
	if step > 0 && start < stop {
		s.length = int((stop-start-1)/step + 1)
	} else if step < 0 && start > stop {
		s.length = int((start-stop-1)/-step + 1)
	}
	return s
}

func (s span) Len() int     { return s.length }
func (s span) at(i int) any { return s.start + int64(i)*s.step }

// position returns where value stands in the range, or -1.
func (s span) position(value any) int {
	if f, ok := value.(float64); ok && isWhole(f) {
		value = floatToInt(f)
	}
	n, ok := asInt(value).(int64)
	if !ok || n < min(s.start, s.stop) || n > max(s.start, s.stop) || (n-s.start)%s.step != 0 {
		return -1
	}
	if i := int((n - s.start) / s.step); 0 <= i && i < s.length {
		return i
	}
	return -1
}
