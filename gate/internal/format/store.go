package format

import (
	"encoding/binary"
	"math"
)

// A ref is a value in four bytes: a kind, and either the value itself or its place in a store.
type ref uint32

const (
	constantKind   ref = iota // The payload is a position in constants.
	integerKind               // The payload is the value.
	wholeFloatKind            // The payload is the value.
	floatKind                 // The payload is the place of eight bytes in the arena.
	stringKind                // The payload is a place in the arena.
	boxedKind                 // The payload is a position in boxed.
	listKind                  // The payload is a position on the tape: a count, and then the items.
	objectKind                // The payload is a position on the tape: a count, and then each key and its value.

	kindBits   = 3
	maxPayload = 1<<(32-kindBits) - 1
)

var constants = [...]any{nil, false, true, ""}

const (
	nullRef ref = iota << kindBits
	falseRef
	trueRef
	emptyStringRef
)

// newRef panics with a *TooLargeError, which Parse recovers, if the store is full.
func newRef(kind ref, payload int) ref {
	if payload > maxPayload {
		panic(&TooLargeError{What: "its values", Limit: maxPayload + 1})
	}
	return ref(payload)<<kindBits | kind
}

func (r ref) kind() ref    { return r & (1<<kindBits - 1) }
func (r ref) payload() int { return int(r >> kindBits) }

// maxPlainBytes is the size of the largest output whose lists are slices. A slice with its boxed items can take
// thirty times the size of its text.
const maxPlainBytes = 256 << 10

// A store holds the values of one document in a few times the size of their text, and makes Go values of them
// only as they are read.
type store struct {
	arena
	tape column[ref]
	// rows holds the cells of a table, whose rows all have the keys of one object.
	rows  column[ref]
	boxed column[any]
	// indexes holds an index of the keys of each large object.
	indexes map[ref]*index
	// pending holds the members of the containers that are still being read.
	pending column[ref]
	// plain is true if lists are to be slices.
	plain bool
	// strayBytes is true if some string is not UTF-8.
	strayBytes bool
}

// The tape begins with a zero, which is the count of every empty container.
const emptyObjectRef = objectKind

func newStore(text string) *store {
	s := &store{plain: len(text) <= maxPlainBytes, indexes: map[ref]*index{}}
	s.tape.add(0)
	return s
}

func (s *store) putString(text string) ref {
	if text == "" {
		return emptyStringRef
	}
	return s.put(text)
}

func (s *store) putFloat(f float64) ref {
	if !math.Signbit(f) && f <= maxPayload && f == math.Trunc(f) {
		return newRef(wholeFloatKind, int(f))
	}
	var bits [8]byte
	binary.LittleEndian.PutUint64(bits[:], math.Float64bits(f))
	return newRef(floatKind, s.put(string(bits[:])).payload())
}

func (s *store) putValue(value any) ref {
	switch v := value.(type) {
	case nil:
		return nullRef
	case bool:
		if v {
			return trueRef
		}
		return falseRef
	case string:
		return s.putString(v)
	case float64:
		return s.putFloat(v)
	case int64:
		// The offset lets small negative numbers fit too.
		if -maxPayload/2 <= v && v <= maxPayload/2 {
			return newRef(integerKind, int(v+maxPayload/2))
		}
	}
	s.boxed.add(value)
	return newRef(boxedKind, s.boxed.length-1)
}

func (s *store) string(r ref) string {
	if r == emptyStringRef {
		return ""
	}
	return s.text(r)
}

func (s *store) value(r ref) any {
	switch at := r.payload(); r.kind() {
	case constantKind:
		return constants[at]
	case integerKind:
		return int64(at - maxPayload/2)
	case wholeFloatKind:
		return float64(at)
	case floatKind:
		return math.Float64frombits(binary.LittleEndian.Uint64([]byte(s.text(r))))
	case stringKind:
		return s.text(r)
	case boxedKind:
		return *s.boxed.at(at)
	case listKind:
		return &List{source: s, first: at + 1, length: int(*s.tape.at(at))}
	}
	return s.object(r)
}

func (s *store) object(r ref) *Object { return &Object{store: s, keys: r, firstCell: -1} }

// item makes the store the source of the lists on its tape.
func (s *store) item(i int) any { return s.value(*s.tape.at(i)) }

// A container is a list or object that is being read. Its members are the end of the store's pending column.
type container struct {
	store *store
	first int
	index *index
}

// maxUnindexed is the number of keys up to which a search beats an index.
const maxUnindexed = 16

func (s *store) open() container { return container{store: s, first: s.pending.length} }

func (c *container) members() int       { return c.store.pending.length - c.first }
func (c *container) add(value ref)      { c.store.pending.add(value) }
func (c *container) keyAt(i int) string { return c.store.string(*c.store.pending.at(c.first + 2*i)) }

// addKey reports whether the key is new. If it is, its value must be added next.
func (c *container) addKey(key string) bool {
	count := c.members() / 2
	if findKey(key, count, c.index, c.keyAt) >= 0 {
		return false
	}
	c.add(c.store.putString(key))
	if count >= maxUnindexed {
		if c.index == nil {
			c.index = &index{}
		}
		c.index.extend(count+1, c.keyAt)
	}
	return true
}

func findKey(key string, count int, x *index, keyAt func(int) string) int {
	if x != nil {
		return x.find(key, keyAt)
	}
	for i := range count {
		if keyAt(i) == key {
			return i
		}
	}
	return -1
}

func (c *container) closeObject() ref {
	r := c.moveToTape(objectKind, c.members()/2)
	if c.index != nil {
		c.store.indexes[r] = c.index
	}
	return r
}

func (c *container) closeList() ref {
	s := c.store
	r := c.moveToTape(listKind, c.members())
	if s.plain {
		return s.putValue(s.value(r).(*List).plain())
	}
	return r
}

func (c *container) moveToTape(kind ref, count int) ref {
	if count == 0 {
		return newRef(kind, 0)
	}
	s := c.store
	r := newRef(kind, s.tape.length)
	s.tape.add(ref(count))
	for i := c.first; i < s.pending.length; i++ {
		s.tape.add(*s.pending.at(i))
	}
	s.pending.length = c.first
	return r
}

// finish frees what only reading needs.
func (s *store) finish() { s.pending = column[ref]{} }

// rowList returns the rows as a list of objects, which have the keys of header.
func (s *store) rowList(header ref) any { return s.rowsFrom(0, header) }

// rowsFrom is rowList for the last of several tables, whose cells begin at firstCell.
func (s *store) rowsFrom(firstCell int, header ref) any {
	source := rowSource{s, header, s.object(header).Len(), firstCell}
	list := &List{source: source, length: (s.rows.length - firstCell) / max(source.width, 1)}
	if s.plain {
		return list.plain()
	}
	return list
}

type rowSource struct {
	store            *store
	header           ref
	width, firstCell int
}

func (r rowSource) item(i int) any {
	return &Object{store: r.store, keys: r.header, firstCell: int32(r.firstCell + i*r.width)}
}
