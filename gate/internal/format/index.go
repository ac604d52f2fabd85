package format

import "hash/maphash"

// An index finds the position of a string in a list that is kept elsewhere, and that its methods read through
// keyAt. It takes under 10 bytes for each string, where a Go map takes about 50.
type index struct {
	// A free slot is 0. Any other has a position plus one in its low bits, and part of the hash in the bits that
	// are left, which saves reading most of the strings that do not match.
	slots []uint32
	count int
	seed  maphash.Seed
}

// find returns the position of key, or -1.
func (x *index) find(key string, keyAt func(int) string) int {
	if x.count == 0 {
		return -1
	}
	i, tag, mask := x.hash(key)
	for step := uint32(1); x.slots[i] != 0; i, step = (i+step)&mask, step+1 {
		if position := int(x.slots[i]&mask) - 1; x.slots[i]&^mask == tag && keyAt(position) == key {
			return position
		}
	}
	return -1
}

// extend takes in the strings that have been added to the list, which now has this length. They must be distinct.
func (x *index) extend(length int, keyAt func(int) string) {
	if size := max(len(x.slots), 32); 8*length > 7*len(x.slots) {
		for 8*length > 7*size {
			size *= 2
		}
		*x = index{slots: make([]uint32, size), seed: maphash.MakeSeed()}
	}
	for ; x.count < length; x.count++ {
		i, tag, mask := x.hash(keyAt(x.count))
		for step := uint32(1); x.slots[i] != 0; step++ {
			i = (i + step) & mask
		}
		x.slots[i] = tag | uint32(x.count+1)
	}
}

func (x *index) hash(key string) (slot, tag, mask uint32) {
	hash, mask := uint32(maphash.String(x.seed, key)), uint32(len(x.slots)-1)
	return hash & mask, hash &^ mask, mask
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

// first returns at most n of the strings.
func (s *stringSet) first(n int) []string {
	all := make([]string, min(n, s.len()))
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
