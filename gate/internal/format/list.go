package format

import "iter"

// List is an immutable list that makes each item as it is read, in constant time. The document of an output over
// 256 KiB holds *List where a smaller one holds []any; AsList reads both.
type List struct {
	source        itemSource
	first, length int
}

type itemSource interface{ item(i int) any }

type sliceSource []any

func (s sliceSource) item(i int) any { return s[i] }

// AsList returns value as a List, and whether it is a list of either kind.
func AsList(value any) (*List, bool) {
	if items, ok := value.([]any); ok {
		return &List{source: sliceSource(items), length: len(items)}, true
	}
	list, ok := value.(*List)
	return list, ok
}

// Len returns the number of items.
func (l *List) Len() int { return l.length }

// At returns the item at position i, which must be less than Len.
func (l *List) At(i int) any { return l.source.item(l.first + i) }

// Slice returns the items from position from up to position to, without copying them.
func (l *List) Slice(from, to int) *List { return &List{l.source, l.first + from, to - from} }

// KnownUTF8 reports whether every string in the list, at any depth, is known to be UTF-8 without reading it.
func (l *List) KnownUTF8() bool {
	switch source := l.source.(type) {
	case *store:
		return !source.strayBytes
	case rowSource:
		return !source.store.strayBytes
	}
	return false
}

func (l *List) all() iter.Seq[any] {
	return func(yield func(any) bool) {
		for i := 0; i < l.length && yield(l.At(i)); i++ {
		}
	}
}

func (l *List) plain() []any {
	items := make([]any, l.length)
	for i := range items {
		items[i] = l.At(i)
	}
	return items
}
