package expr

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/gate/gate/gate/internal/format"
)

// A table keeps distinct keys in order of insertion.
type table struct {
	keys      []any
	positions map[any]int // by hashKey
}

func (t *table) Len() int { return len(t.keys) }

// insert returns the position of key, and whether it is new.
func (m *machine) insert(t *table, key any) (position int, added bool) {
	hash := m.hashKey(key)
	if i, ok := t.positions[hash]; ok {
		return i, false
	}
	if t.positions == nil {
		m.reserve(2, entryBytes)
		t.positions = map[any]int{}
	}
	if encoded, ok := hash.(encodedKey); ok {
		m.reserve(len(encoded), 1)
	}
	m.reserveItems(len(t.keys), 1, entryBytes)
	t.positions[hash] = len(t.keys)
	t.keys = append(t.keys, key)
	return len(t.keys) - 1, true
}

// An encodedKey stands for a tuple or a big integer, which Go cannot use as map keys.
type encodedKey string

// hashKey returns a Go value that is equal for values that are equal in Python, such as 1 and 1.0.
func (m *machine) hashKey(value any) any {
	m.spend(2)
	switch v := value.(type) {
	case nil, int64, class:
		return value
	case string:
		m.scan(v)
		return value
	case bool:
		return asInt(v)
	case float64:
		if math.IsNaN(v) {
			panic(errNaNIdentity)
		}
		if isWhole(v) {
			return m.hashKey(floatToInt(v))
		}
		return value
	case *big.Int:
		m.spend(len(v.Bits()))
		return encodedKey(v.Text(16))
	case tuple:
		return encodedKey(m.appendKey(nil, v))
	case span, *iterator:
	case view:
		if v.kind != valuesView {
			panic(typeError("unhashable type: '%s'", v.kind))
		}
	default:
		panic(typeError("unhashable type: '%s'", classOf(value)))
	}
	panic(refuse("a %s cannot be a key or stand in a set; make it a tuple", classOf(value)))
}

func (m *machine) appendKey(out []byte, value any) []byte {
	if items, ok := value.(tuple); ok {
		m.descend()
		out = append(out, '(')
		for _, item := range items {
			out = m.appendKey(out, item)
		}
		m.ascend()
		return append(out, ')')
	}
	before := len(out)
	switch key := m.hashKey(value).(type) {
	case string:
		out = append(strconv.AppendInt(append(out, 's'), int64(len(key)), 10), ':')
		out = append(out, key...)
	case int64:
		out = append(strconv.AppendInt(out, key, 10), ',')
	default:
		m.spend(8)
		out = fmt.Appendf(out, "%T %v,", key, key)
	}
	m.reserve(len(out)-before, 1)
	return out
}

// A dict is one that the expression built. Those of the input are *format.Object.
type dict struct {
	table
	values []any
}

func (m *machine) store(d *dict, key, value any) {
	if i, added := m.insert(&d.table, key); added {
		d.values = append(d.values, value)
	} else {
		d.values[i] = value
	}
}

// newDict builds a dict from a mapping or from pairs.
func (m *machine) newDict(sources ...any) *dict {
	m.reserve(1, entryBytes)
	d := &dict{}
	for _, source := range sources {
		if from, ok := asMapping(source); ok {
			source = view{itemsView, from}
		}
		it, count := m.iterate(source), 0
		for item := range m.each(it) {
			count++
			if count > 1 && it.unordered {
				panic(errSetOrder)
			}
			pair := m.unpackPair(item)
			m.store(d, pair[0], pair[1])
		}
	}
	return d
}

func (m *machine) unpackPair(item any) []any {
	if _, ok := sequence(item); !ok {
		item = m.items(item)
	}
	return m.unpack(item, 2)
}

// A mapping is either kind of dict.
type mapping interface {
	Len() int
	entry(i int) (key, value any)
	get(m *machine, key any) (value any, ok bool)
}

func asMapping(value any) (mapping, bool) {
	switch v := value.(type) {
	case *format.Object:
		return objectMapping{v}, true
	case *dict:
		return v, true
	}
	return nil, false
}

func (d *dict) entry(i int) (key, value any) { return d.keys[i], d.values[i] }

func (d *dict) get(m *machine, key any) (any, bool) {
	if i, ok := d.positions[m.hashKey(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

type objectMapping struct{ *format.Object }

func (o objectMapping) entry(i int) (key, value any) { return o.At(i) }

func (o objectMapping) get(m *machine, key any) (any, bool) {
	if name, ok := m.hashKey(key).(string); ok {
		return o.Get(name)
	}
	return nil, false
}

// A view is the result of keys(), values() or items().
type view struct {
	kind class
	of   mapping
}

const (
	keysView   class = "dict_keys"
	valuesView class = "dict_values"
	itemsView  class = "dict_items"
)

func (v view) Len() int { return v.of.Len() }

func (v view) at(i int) any {
	key, value := v.of.entry(i)
	switch v.kind {
	case keysView:
		return key
	case valuesView:
		return value
	}
	return tuple{key, value}
}
