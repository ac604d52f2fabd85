// Package match is the one mechanism that matches, counts and explains the calls of every kind of stub.
package match

import (
	"math"
	"slices"

	"github.com/gate/gate/sandbox/spec"
)

// Rule is a stub, as a pattern for each field of a call. The first field says what is called.
type Rule struct {
	Patterns []string
	Times    int  // how many calls it answers; zero is any number
	First    bool // it answers only in the first run of a sequence
}

// Matches reports whether each field of a call matches its pattern.
func (r Rule) Matches(fields []string) bool { return slices.EqualFunc(r.Patterns, fields, Stars) }

// Table holds the rules of one kind. It is not safe for concurrent use.
type Table struct {
	rules []Rule
	// Used counts the calls that each rule has answered. Processes that share a table save and load it.
	Used []uint32
}

// NewTable makes a table with a rule for each stub.
func NewTable[S any](stubs []S, ruleOf func(S) Rule) *Table {
	t := &Table{Used: make([]uint32, len(stubs))}
	for _, stub := range stubs {
		t.rules = append(t.rules, ruleOf(stub))
	}
	return t
}

// retired is the count of a rule that answers no more.
const retired = math.MaxUint32

// UsedUp reports whether a rule has answered all the calls that it may.
func (t *Table) UsedUp(i int) bool {
	return t.Used[i] == retired || t.rules[i].Times > 0 && int(t.Used[i]) >= t.rules[i].Times
}

// Rewind prepares for a run of a sequence after its first.
func (t *Table) Rewind() {
	for i, r := range t.rules {
		t.Used[i] = 0
		if r.First {
			t.Used[i] = retired
		}
	}
}

// Take counts a call against the first rule that is not used up and that passes a test. It returns its index, or -1.
func (t *Table) Take(test func(i int, r Rule) bool) int {
	for i, r := range t.rules {
		if !t.UsedUp(i) && test(i, r) {
			t.Used[i]++
			return i
		}
	}
	return -1
}

// Explain finds the rule that came nearest to answering a call, given the name of each field. It prefers the one that
// matches the most fields in a row, and then the most of the next field.
func (t *Table) Explain(keys, fields []string) spec.Miss {
	nearest, best := spec.Miss{Stub: -1}, [2]int{-1}
	for i, r := range t.rules {
		field := 0
		for field < len(fields) && Stars(r.Patterns[field], fields[field]) {
			field++
		}
		if field == len(fields) {
			return spec.Miss{Stub: i, UsedUp: true}
		}
		inPattern, inText := agreement(r.Patterns[field], fields[field])
		if score := [2]int{field, inText}; slices.Compare(score[:], best[:]) > 0 {
			best, nearest = score, spec.Miss{
				Stub: i, Key: keys[field], Wanted: r.Patterns[field][inPattern:], Got: fields[field][inText:],
				Same: fields[field][:inText],
			}
		}
	}
	return nearest
}
