package format

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// This file finds, among the many names of `require` or `varies`, those that cover a value.

// selectorIndex groups selectors by their name, and then by the labels that they ask for.
type selectorIndex map[string][]selectorGroup

type selectorGroup struct {
	labels []string
	// byValues maps the values of those labels to the positions of the names that want them.
	byValues map[string][]int
}

func indexSelectors(names []string) selectorIndex {
	index := selectorIndex{}
	for position, name := range names {
		for _, want := range selectorsOf(name) {
			var labels []string
			var values []byte
			for _, l := range want.labels {
				labels, values = append(labels, l.name), appendQuoted(values, l.value)
			}
			groups := index[want.name]
			at := slices.IndexFunc(groups, func(g selectorGroup) bool { return slices.Equal(g.labels, labels) })
			if at < 0 {
				at, groups = len(groups), append(groups, selectorGroup{labels, map[string][]int{}})
				index[want.name] = groups
			}
			groups[at].byValues[string(values)] = append(groups[at].byValues[string(values)], position)
		}
	}
	return index
}

// selectorsOf lists the ways in which a name in `require` can be read.
func selectorsOf(name string) []selector {
	all := []selector{{name: name}}
	brace := strings.IndexByte(name, '{')
	if brace < 0 {
		return all
	}
	// Only the labels follow Prometheus's syntax: a Nagios name may be "/var".
	want := selector{name: strings.TrimSpace(name[:brace])}
	if rest, err := want.readBraces(name[brace+1:]); err == nil && blank(rest) {
		all = append(all, want)
	}
	return all
}

// matching yields the positions of the names that select a series. A label that it lacks is an empty one.
func (x selectorIndex) matching(name string, labels *Object) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for _, group := range x[name] {
			var values []byte
			for _, label := range group.labels {
				value := ""
				if i := labels.find(label); i >= 0 {
					value = labels.store.string(labels.refAt(i))
				}
				values = appendQuoted(values, value)
			}
			if positions := group.byValues[string(values)]; positions != nil && !yield(positions) {
				return
			}
		}
	}
}

// pathFilter holds the names of paths that could still cover a value, during a walk down a tree.
type pathFilter struct {
	sorted []string
	open   []prefixRange
}

// prefixRange is the sorted names from low up to high, whose first length bytes spell the path so far.
type prefixRange struct{ low, high, length int }

func newPathFilter(names []string) pathFilter {
	if len(names) == 0 {
		return pathFilter{}
	}
	return pathFilter{slices.Sorted(slices.Values(names)), []prefixRange{{0, len(names), 0}}}
}

// covers reports whether a name is that of the path so far.
func (f pathFilter) covers() bool { return f.name() != "" }

// name returns the longest such name, or "".
func (f pathFilter) name() (longest string) {
	for _, r := range f.open {
		if name := f.sorted[r.low]; len(name) == r.length && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}

// at returns the filter for a member or an item. A name may leave out the position of an item.
func (f pathFilter) at(s step) pathFilter {
	next := pathFilter{sorted: f.sorted}
	keep := func(r prefixRange) {
		if r.low < r.high && !slices.Contains(next.open, r) {
			next.open = append(next.open, r)
		}
	}
	for _, r := range f.open {
		name := s.key
		if s.position >= 0 {
			name = strconv.Itoa(s.position)
			keep(r)
			keep(f.narrow(r, "[]"))
			keep(f.narrow(r, "["+name+"]"))
		}
		keep(f.narrow(r, "."+name))
		if r.length == 0 {
			keep(f.narrow(r, name))
		}
	}
	return next
}

// narrow keeps the names that go on with a text.
func (f pathFilter) narrow(r prefixRange, text string) prefixRange {
	rest := func(i int) string { return f.sorted[i][r.length:] }
	low := r.low + sort.Search(r.high-r.low, func(i int) bool { return rest(r.low+i) >= text })
	high := low + sort.Search(r.high-low, func(i int) bool { return !strings.HasPrefix(rest(low+i), text) })
	return prefixRange{low, high, r.length + len(text)}
}

// abridge bounds the part that many keys share and keeps it distinct. Otherwise one long parent with many children
// would make a comparison quadratic in the size of the output.
func abridge(shared string) string {
	if len(shared) <= 512 {
		return shared
	}
	digest := sha256.Sum256([]byte(shared))
	return fmt.Sprintf("%s%x", clip(shared, 120), digest[:8])
}
