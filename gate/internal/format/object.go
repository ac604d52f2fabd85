package format

import "iter"

// Object is an immutable map from strings to values that keeps its keys in order.
// Documents hold it as *Object.
type Object struct {
	store *store
	keys  ref
	// firstCell is where the values begin in the store's rows, or -1 if they are on the tape beside the keys.
	firstCell int32
}

// Len returns the number of keys.
func (o *Object) Len() int { return int(*o.store.tape.at(o.keys.payload())) }

// At returns the key and the value at position i.
func (o *Object) At(i int) (string, any) { return o.keyAt(i), o.store.value(o.refAt(i)) }

// Get returns the value of key, and whether there is one.
func (o *Object) Get(key string) (any, bool) {
	if i := o.find(key); i >= 0 {
		return o.store.value(o.refAt(i)), true
	}
	return nil, false
}

// All yields the keys and values in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i := range o.Len() {
			if !yield(o.At(i)) {
				return
			}
		}
	}
}

// KnownUTF8 reports whether every string in the object, at any depth, is known to be UTF-8 without reading it.
func (o *Object) KnownUTF8() bool { return !o.store.strayBytes }

func (o *Object) keyAt(i int) string {
	return o.store.string(*o.store.tape.at(o.keys.payload() + 1 + 2*i))
}

func (o *Object) refAt(i int) ref {
	if o.firstCell >= 0 {
		return *o.store.rows.at(int(o.firstCell) + i)
	}
	return *o.store.tape.at(o.keys.payload() + 2 + 2*i)
}

func (o *Object) find(key string) int {
	var x *index
	if o.Len() > maxUnindexed {
		x = o.store.indexes[o.keys]
	}
	return findKey(key, o.Len(), x, o.keyAt)
}
