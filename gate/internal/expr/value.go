package expr

import (
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/format"
)

// Beside the values of package format, an expression can build these, and a *dict, a *set, a view,
// a span or an *iterator. Nothing changes a value once it is built.
type (
	tuple []any
	// A class is a type such as int, by its name.
	class string
)

func classOf(v any) class {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case []any, *format.List:
		return "list"
	case tuple:
		return "tuple"
	case *format.Object, *dict:
		return "dict"
	case *set:
		return "set"
	case view:
		return v.kind
	case span:
		return "range"
	case *iterator:
		return v.kind
	case class:
		return "type"
	}
	panic(fmt.Sprintf("a value of Go type %T", v))
}

func truth(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	}
	n, sized := size(v)
	return !sized || n > 0
}

// size is the length of any container but a string.
func size(v any) (n int, ok bool) {
	switch v := v.(type) {
	case []any:
		return len(v), true
	case tuple:
		return len(v), true
	case interface{ Len() int }:
		return v.Len(), true
	}
	return 0, false
}

// indexed is the items of a list or tuple. Those of a long input are made as they are read.
type indexed struct {
	items []any
	lazy  *format.List
}

// sequence returns the items of a list or tuple.
func sequence(v any) (items indexed, ok bool) {
	switch v := v.(type) {
	case []any:
		return indexed{items: v}, true
	case tuple:
		return indexed{items: v}, true
	case *format.List:
		return indexed{lazy: v}, true
	}
	return indexed{}, false
}

func (s indexed) len() int {
	if s.lazy != nil {
		return s.lazy.Len()
	}
	return len(s.items)
}

func (s indexed) at(i int) any {
	if s.lazy != nil {
		return s.lazy.At(i)
	}
	return s.items[i]
}

// index returns the position of the first item that satisfies test, or -1.
func (s indexed) index(test func(any) bool) int {
	for i := range s.len() {
		if test(s.at(i)) {
			return i
		}
	}
	return -1
}

// plain returns the items as a slice, which the caller must not change.
func (m *machine) plain(s indexed) []any {
	if s.lazy != nil {
		return m.pick(s, newSpan(0, int64(s.len()), 1))
	}
	return s.items
}

// sameKindAs makes items a tuple if model is one.
func sameKindAs(model any, items []any) any {
	if _, ok := model.(tuple); ok {
		return tuple(items)
	}
	return items
}

// admit makes an input fit for evaluation. Nearly always that is the input itself: only the
// containers around a string that is not UTF-8 are copied, and only one level each.
func (m *machine) admit(input any) (value any, changed bool) {
	switch v := input.(type) {
	case string:
		m.spend(len(v) / bytesPerStep)
		if !utf8.ValidString(v) {
			return m.escapeStrays(v), true
		}
	case *big.Int:
		if v.IsInt64() {
			return v.Int64(), true
		}
	case []string:
		items := make([]any, len(v))
		for i, item := range v {
			items[i], _ = m.admit(item)
		}
		return items, true
	case []any:
		for i, item := range v {
			if item, differs := m.admit(item); differs {
				if !changed {
					v, changed = slices.Clone(v), true
				}
				v[i] = item
			}
		}
		if changed {
			return v, true
		}
	case *format.List:
		if !v.KnownUTF8() {
			return m.admitList(v)
		}
	case *format.Object:
		if !v.KnownUTF8() {
			return m.admitObject(v)
		}
	}
	return input, false
}

func (m *machine) admitList(list *format.List) (value any, changed bool) {
	var copied []any
	for i := range list.Len() {
		if item, differs := m.admit(list.At(i)); differs {
			if copied == nil {
				copied = m.plain(indexed{lazy: list})
			}
			copied[i] = item
		}
	}
	if copied == nil {
		return list, false
	}
	return copied, true
}

func (m *machine) admitObject(object *format.Object) (value any, changed bool) {
	m.spend(object.Len())
	var copied *dict
	for i := range object.Len() {
		key, item := object.At(i)
		item, differs := m.admit(item)
		m.spend(len(key) / bytesPerStep)
		if !utf8.ValidString(key) {
			key, differs = m.escapeStrays(key), true
		}
		if differs && copied == nil {
			copied = &dict{}
			for j := range i {
				earlierKey, earlier := object.At(j)
				m.store(copied, earlierKey, earlier)
			}
		}
		if copied != nil {
			m.store(copied, key, item)
		}
	}
	if copied == nil {
		return object, false
	}
	return copied, true
}
