package format

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
)

// keyOverhead is the size of a string's header in a slice.
const keyOverhead = 16

// Keys returns the sorted identities of what the document holds, without their values, for comparing two outputs.
// Keys repeat the names of their parents, so they can take far more memory than the output; see BoundedKeys.
func (d *Document) Keys() []string {
	keys, _ := d.keysWithin(math.MaxInt)
	return keys
}

// BoundedKeys is Keys, but returns a *TooLargeError if the keys would take more than 64 MiB and more than four
// times the size of the output. The caller owns the slice, and need not copy it.
func (d *Document) BoundedKeys() ([]string, error) { return d.keysWithin(max(64<<20, 4*d.size)) }

func (d *Document) keysWithin(limit int) ([]string, error) {
	if d.catalog == nil {
		return nil, nil
	}
	set := keySet{room: limit}
	keys := d.catalog.keys(&set)
	if set.full() {
		return nil, &TooLargeError{What: "the names to compare", Limit: limit}
	}
	slices.Sort(keys)
	return keys, nil
}

// A keySet collects distinct keys until they have filled its room.
type keySet struct {
	keys stringSet
	room int
}

func (s *keySet) full() bool { return s.room < 0 }

func (s *keySet) add(key string) {
	if s.full() {
		return
	}
	if _, added := s.keys.add(key); added {
		s.room -= keyOverhead + len(key)
	}
}

func (s *keySet) list() []string {
	if s.full() {
		return nil
	}
	return s.keys.list()
}

// abridge bounds the part that many keys share and keeps it distinct. Otherwise one long parent
// with many children would make Keys quadratic in the size of the output.
func abridge(shared string) string {
	if len(shared) <= 512 {
		return shared
	}
	digest := sha256.Sum256([]byte(shared))
	return fmt.Sprintf("%s%x", clip(shared, 120), digest[:8])
}
