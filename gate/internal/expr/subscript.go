package expr

import (
	"math/big"
	"strings"

	"github.com/gate/gate/gate/internal/format"
)

func (m *machine) item(container, key any) any {
	if d, ok := asMapping(container); ok {
		value, found := d.get(m, key)
		if !found {
			panic(exception{"KeyError", show(key)})
		}
		return value
	}
	length := m.subscriptable(container)
	name := classOf(container)
	if name == "str" {
		name = "string"
	}
	if !isInteger(key) {
		panic(typeError("%s indices must be integers or slices, not %s", name, classOf(key)))
	}
	i := clampedInt(key)
	if i < 0 {
		i += length
	}
	if i < 0 || i >= length {
		panic(raise("IndexError", "%s index out of range", name))
	}
	switch c := container.(type) {
	case string:
		return substring(c, length, i, i+1)
	case span:
		return c.at(i)
	}
	items, _ := sequence(container)
	return items.at(i)
}

// subscriptable returns the length of a value that has positions.
func (m *machine) subscriptable(container any) int {
	switch container.(type) {
	case string, []any, *format.List, tuple, span:
		return m.length(container)
	case class:
		panic(errClassSubscript)
	}
	panic(typeError("'%s' object is not subscriptable", classOf(container)))
}

func (m *machine) length(value any) int {
	if text, ok := value.(string); ok {
		m.scan(text)
		return charCount(text)
	}
	n, ok := size(value)
	if !ok {
		panic(typeError("object of type '%s' has no len()", classOf(value)))
	}
	return n
}

// farthest is beyond the end of anything, yet small enough to add to without overflow.
const farthest = 1 << 61

func clampedInt(value any) int {
	switch n := asInt(value).(type) {
	case int64:
		return int(min(max(n, -farthest), farthest))
	case *big.Int:
		return n.Sign() * farthest
	}
	panic(typeError("slice indices must be integers or None, not %s", classOf(value)))
}

// bound resolves one end of a slice to a position between low and high.
func bound(value any, fallback, length, low, high int) int {
	if value == nil {
		return fallback
	}
	i := clampedInt(value)
	if i < 0 {
		i += length
	}
	return min(max(i, low), high)
}

func (m *machine) slice(container, start, stop, step any) any {
	if classOf(container) == "dict" {
		panic(typeError("unhashable type: 'slice'"))
	}
	length, stride := m.subscriptable(container), 1
	if step != nil {
		stride = clampedInt(step)
	}
	var from, to int
	switch {
	case stride == 0:
		panic(valueError("slice step cannot be zero"))
	case stride > 0:
		from, to = bound(start, 0, length, 0, length), bound(stop, length, length, 0, length)
	default:
		from, to = bound(start, length-1, length, -1, length-1), bound(stop, -1, length, -1, length-1)
	}
	positions := newSpan(int64(from), int64(to), int64(stride))
	switch c := container.(type) {
	case span:
		panic(refusal("a range cannot be sliced; change its bounds, or make it a list"))
	case string:
		if stride == 1 {
			return substring(c, length, from, from+positions.length)
		}
		var joined strings.Builder
		for _, char := range m.pick(indexed{items: m.items(c)}, positions) {
			joined.WriteString(char.(string))
		}
		return joined.String()
	}
	items, _ := sequence(container)
	if stride == 1 && items.lazy != nil {
		return items.lazy.Slice(from, from+positions.length)
	}
	if stride == 1 {
		return sameKindAs(container, items.items[from:from+positions.length])
	}
	return sameKindAs(container, m.pick(items, positions))
}

func (m *machine) pick(items indexed, positions span) []any {
	m.reserveItems(0, positions.length, slotBytes)
	picked := make([]any, positions.length)
	for i := range picked {
		picked[i] = items.at(int(positions.start + int64(i)*positions.step))
	}
	return picked
}
