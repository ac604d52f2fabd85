package format

import "hash/maphash"

// An index finds the position of a string in a list that is kept elsewhere, and that its methods read through
// keyAt. It takes under 11 bytes for each string, where a Go map takes about 50.
type index struct {
	slots []uint32 // Each is a position plus one, or 0 if it is free.
	count int
	seed  maphash.Seed
}

// find returns the position of key, or -1.
func (x *index) find(key string, keyAt func(int) string) int {
	if x.count == 0 {
		return -1
	}
	mask := uint64(len(x.slots) - 1)
	for i, step := maphash.String(x.seed, key)&mask, uint64(1); x.slots[i] != 0; i, step = (i+step)&mask, step+1 {
		if position := int(x.slots[i] - 1); keyAt(position) == key {
			return position
		}
	}
	return -1
}

// extend takes in the strings that have been added to the list, which now has this length. They must be distinct.
func (x *index) extend(length int, keyAt func(int) string) {
	if size := max(len(x.slots), 32); 4*length > 3*len(x.slots) {
		for 4*length > 3*size {
			size *= 2
		}
		*x = index{slots: make([]uint32, size), seed: maphash.MakeSeed()}
	}
	mask := uint64(len(x.slots) - 1)
	for ; x.count < length; x.count++ {
		i := maphash.String(x.seed, keyAt(x.count)) & mask
		for step := uint64(1); x.slots[i] != 0; step++ {
			i = (i + step) & mask
		}
		x.slots[i] = uint32(x.count + 1)
	}
}

// A stringSet numbers distinct strings in order of appearance.
type stringSet struct {
	// texts is where the strings are kept. Left nil, it becomes an arena of the set's own.
	texts *arena
	refs  column[ref]
	index index
}

func (s *stringSet) len() int            { return s.refs.length }
func (s *stringSet) ref(i int) ref       { return *s.refs.at(i) }
func (s *stringSet) at(i int) string     { return s.texts.text(s.ref(i)) }
func (s *stringSet) find(key string) int { return s.index.find(key, s.at) }

func (s *stringSet) add(key string) (position int, added bool) {
	if i := s.find(key); i >= 0 {
		return i, false
	}
	if s.texts == nil {
		s.texts = &arena{}
	}
	s.refs.add(s.texts.put(key))
	s.index.extend(s.len(), s.at)
	return s.len() - 1, true
}

// list returns the strings, and ends the use of the set.
func (s *stringSet) list() []string {
	if s.index = (index{}); s.len() == 0 {
		return nil
	}
	all := make([]string, s.len())
	for i := range all {
		all[i] = s.at(i)
	}
	return all
}

// scoped makes a key for a name that is distinct only within a numbered parent, whose own name may be long.
func scoped(parent int, name string) string {
	return string([]byte{byte(parent), byte(parent >> 8), byte(parent >> 16), byte(parent >> 24)}) + name
}

func unscoped(key string) (parent int, name string) {
	return int(key[0]) | int(key[1])<<8 | int(key[2])<<16 | int(key[3])<<24, key[4:]
}
