package vary

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
)

// DefaultMaxFaults is how many fault legs one leg gets, unless another number is asked for.
const DefaultMaxFaults = 100

const (
	// extraTrials is how many runs beyond its first a leg may have, on average.
	extraTrials = 2
	// fewestTrials is how many a leg may have in any case.
	fewestTrials = 4
)

// Choose keeps at most some of the faults, and bounds their trials. It takes from each kind in turn, by a hash of the
// seed and the names, so the choice is the same on every host.
func Choose(faults []*Fault, most int, seed int) []*Fault {
	draw := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, seed, " ", name))) }
	drawn := keepLowest(faults, len(faults), func(f *Fault) (int, string) { return 0, draw(f.Name()) }, false)
	turn, taken := map[*Fault]int{}, map[*Kind]int{}
	for _, f := range drawn {
		taken[f.Kind]++
		turn[f] = taken[f.Kind]
	}
	chosen := keepLowest(faults, most, func(f *Fault) (int, string) { return turn[f], draw(f.Name()) }, true)

	extra := func(each int) (total int) {
		for _, f := range chosen {
			total += min(len(f.Trials), each) - 1
		}
		return total
	}
	each := fewestTrials
	for extra(each+1) > extra(each) && extra(each+1) <= extraTrials*most {
		each++
	}
	for _, f := range chosen {
		f.Untried = max(len(f.Trials)-each, 0)
		f.Trials = keepLowest(f.Trials, each, func(t Trial) (int, string) { return t.rank, draw(t.What) }, true)
	}
	return chosen
}

// keepLowest returns the items with the lowest keys, in the order of those or else in their own.
func keepLowest[T any](items []T, most int, keyOf func(T) (int, string), ownOrder bool) (kept []T) {
	type keyed struct {
		at, rank int
		draw     string
	}
	keys := make([]keyed, len(items))
	for i, item := range items {
		keys[i].at = i
		keys[i].rank, keys[i].draw = keyOf(item)
	}
	slices.SortStableFunc(keys, func(a, b keyed) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.draw, b.draw)) })
	keys = keys[:min(len(keys), most)]
	if ownOrder {
		slices.SortFunc(keys, func(a, b keyed) int { return a.at - b.at })
	}
	for _, key := range keys {
		kept = append(kept, items[key.at])
	}
	return kept
}
