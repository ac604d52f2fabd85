package format

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// keyOverhead is about what a KeySet needs for each key beside its text.
const keyOverhead = 12

// Keys returns the sorted identities of what the document holds, without their values, for comparing two outputs.
// They can take far more memory than the output, since each repeats the names of its parents. KeySet has a limit.
func (d *Document) Keys() []string {
	set := KeySet{budget: math.MaxInt}
	if d.catalog != nil {
		d.catalog.keys(set.add)
	}
	keys := set.keys.first(math.MaxInt)
	slices.Sort(keys)
	return keys
}

// KeySet holds the keys of one output compactly. A nil *KeySet is empty.
type KeySet struct {
	keys   stringSet
	budget int
}

// A Rewrite gives the form in which a key is compared, or "" to leave the key out. It is called for repeats too.
// A nil Rewrite changes nothing.
type Rewrite func(key string) (string, error)

// KeySet returns the same keys as Keys, after rewrite, and without an empty one. The error is rewrite's, or else a
// *TooLargeError if the keys take more than 64 MiB and more than four times the size of the output.
func (d *Document) KeySet(rewrite Rewrite) (*KeySet, error) {
	if d.catalog == nil {
		return nil, nil
	}
	return collectKeys(d.catalog.keys, d.size, rewrite)
}

// LineSet is KeySet for unstructured text, whose keys are its lines.
func LineSet(text string, rewrite Rewrite) (*KeySet, error) {
	return collectKeys(func(add func(string)) {
		for line := range strings.SplitSeq(text, "\n") {
			add(line)
		}
	}, len(text), rewrite)
}

func collectKeys(each func(add func(string)), size int, rewrite Rewrite) (*KeySet, error) {
	limit := max(64<<20, 4*size)
	set, last := &KeySet{budget: limit}, ""
	var err error
	each(func(key string) {
		if err != nil || key == last && rewrite == nil {
			return
		}
		last = key
		if rewrite != nil {
			key, err = rewrite(key)
		}
		if err != nil || key == "" {
			return
		}
		set.add(key)
		if set.budget < 0 {
			err = &TooLargeError{What: "the names to compare", Limit: limit}
		}
	})
	if err != nil {
		return nil, err
	}
	return set, nil
}

func (s *KeySet) add(key string) {
	if _, added := s.keys.add(key); added {
		s.budget -= keyOverhead + len(key)
	}
}

// Len returns the number of keys.
func (s *KeySet) Len() int {
	if s == nil {
		return 0
	}
	return s.keys.len()
}

// NotIn yields the keys that other lacks, in their order of appearance.
func (s *KeySet) NotIn(other *KeySet) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range s.Len() {
			if key := s.keys.at(i); (other == nil || other.keys.find(key) < 0) && !yield(key) {
				return
			}
		}
	}
}

// Without counts the keys that other lacks, and returns the first n of them in sorted order.
func (s *KeySet) Without(other *KeySet, n int) (first []string, total int) {
	for key := range s.NotIn(other) {
		total++
		if at, _ := slices.BinarySearch(first, key); at < n {
			first = slices.Insert(first[:min(len(first), n-1)], at, key)
		}
	}
	return first, total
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
