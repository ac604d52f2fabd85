package format

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

// This file compares two lists of series.

// keyed is the samples and settings of a list, in the order of their keys.
type keyed struct {
	*seriesList
	keys    stringSet
	entries []keyedEntry
}

// keyOverhead is about what each key needs beside its text.
const keyOverhead = 12

type keyedEntry struct {
	key                 int32
	name, labels, value ref
	varies              int32 // the position in Varies of the last name that covers it, or -1
}

func (k *keyed) keyOf(e keyedEntry) string { return k.keys.at(int(e.key)) }

// ownKey returns an entry's key as it was before any Rewrite.
func (k *keyed) ownKey(e keyedEntry) string {
	return k.string(e.name) + abridge(labelIdentity(k.labelsOf(e.labels)))
}

func (c *Comparison) sortByKey(s *seriesList, size int) (k *keyed, err error) {
	k = &keyed{seriesList: s, entries: make([]keyedEntry, 0, s.count()+s.settings.length)}
	index := indexSelectors(c.Varies)
	varies := func(groupName string, row sample) int32 {
		last := -1
		if len(index) > 0 {
			for _, name := range s.namesOf(groupName, row) {
				for positions := range index.matching(name, s.object(row.labels)) {
					last = max(last, positions[len(positions)-1])
				}
			}
		}
		return int32(last)
	}
	limit := max(64<<20, 4*size)
	budget, last, suffix := limit, emptyObjectRef, ""
	add := func(groupName string, row sample) {
		if row.labels != last {
			last, suffix = row.labels, abridge(labelIdentity(s.labelsOf(row.labels)))
		}
		key := s.string(row.name) + suffix
		if c.Rewrite != nil {
			key, err = c.Rewrite(key)
		}
		if key == "" || err != nil {
			return
		}
		at, added := k.keys.add(key)
		if added {
			budget -= len(key) + keyOverhead
		}
		if budget < 0 {
			err = &TooLargeError{What: "the names to compare", Limit: limit}
		}
		k.entries = append(k.entries, keyedEntry{int32(at), row.name, row.labels, row.value, varies(groupName, row)})
	}
	for groupName, row := range s.samples() {
		add(groupName, row)
		if err != nil {
			return nil, err
		}
	}
	for i := 0; i < s.settings.length && err == nil; i++ {
		line := s.settings.at(i)
		field, _, _ := strings.Cut(s.string(line.key), ".")
		add(field, sample{line.key, line.labels, line.value})
	}
	slices.SortStableFunc(k.entries, func(a, b keyedEntry) int { return strings.Compare(k.keyOf(a), k.keyOf(b)) })
	return k, err
}

// next takes off the entries that have a key.
func (k *keyed) next(key string) (run []keyedEntry) {
	end := 0
	for end < len(k.entries) && k.keyOf(k.entries[end]) == key {
		end++
	}
	run, k.entries = k.entries[:end], k.entries[end:]
	return run
}

func (c *Comparison) series(wantDocument, gotDocument *Document, wantList, gotList *seriesList) error {
	want, err := c.sortByKey(wantList, wantDocument.size)
	if err != nil {
		return err
	}
	got, err := c.sortByKey(gotList, gotDocument.size)
	if err != nil {
		return err
	}
	for len(want.entries)+len(got.entries) > 0 {
		var key string
		if len(want.entries) > 0 {
			key = want.keyOf(want.entries[0])
		}
		if len(got.entries) > 0 && (key == "" || got.keyOf(got.entries[0]) < key) {
			key = got.keyOf(got.entries[0])
		}
		c.samples(key, want, got, wantDocument.format == influxFormat.Name)
	}
	return nil
}

// samples compares those with one key. In some formats a key may have several, which are in no order.
func (c *Comparison) samples(key string, want, got *keyed, typedValues bool) {
	ours, theirs := want.next(key), got.next(key)
	if both := min(len(ours), len(theirs)); c.Endless && both > 0 && both >= len(ours)/2 {
		ours, theirs = ours[:both], theirs[:both]
	}
	if c.Rewrite != nil && len(ours) != len(theirs) {
		ours, theirs = sharedFirst(ours, theirs, want.ownKey, got.ownKey), sharedFirst(theirs, ours, got.ownKey, want.ownKey)
		// Those that are left over are named as they are, so that the reader can tell which they are.
		both := min(len(ours), len(theirs))
		for _, e := range ours[both:] {
			c.Report(Difference{Kind: Lost, Key: want.ownKey(e), Want: want.value(e.value)})
		}
		for _, e := range theirs[both:] {
			c.Report(Difference{Kind: Gained, Key: got.ownKey(e), Got: got.value(e.value)})
		}
		ours, theirs = ours[:both], theirs[:both]
	}
	if len(ours) > 0 && len(theirs) > 0 && ours[0].varies >= 0 {
		for i := range min(len(ours), len(theirs)) {
			if a, b := want.value(ours[i].value), got.value(theirs[i].value); !c.allowed(c.Varies[ours[i].varies], a, b) {
				c.Report(Difference{Kind: Changed, Key: key, Name: want.string(ours[i].name), Want: a, Got: b})
			}
		}
		return
	}
	if len(ours) > 1 || len(theirs) > 1 {
		var equal int
		ours, theirs, equal = withoutEqual(ours, theirs, func(e keyedEntry) string { return Spell(want.value(e.value)) },
			func(e keyedEntry) string { return Spell(got.value(e.value)) })
		c.Compared += equal
	}
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i >= len(theirs):
			c.Report(Difference{Kind: Lost, Key: key, Want: want.value(ours[i].value)})
		case i >= len(ours):
			c.Report(Difference{Kind: Gained, Key: key, Got: got.value(theirs[i].value)})
		default:
			a, b := want.value(ours[i].value), got.value(theirs[i].value)
			c.Compared++
			if typedValues && typeOf(a) != typeOf(b) {
				c.Report(Difference{Kind: Retyped, Key: key, Want: typeOf(a), Got: typeOf(b)})
			} else if !sameValue(a, b) {
				c.Report(Difference{Kind: Changed, Key: key, Name: want.string(ours[i].name), Want: a, Got: b})
			}
		}
	}
}

// sharedFirst moves to the end the entries whose own keys the others lack.
func sharedFirst(entries, others []keyedEntry, keyOf, keyOfOther func(keyedEntry) string) (sorted []keyedEntry) {
	shared := map[string]bool{}
	for _, e := range others {
		shared[keyOfOther(e)] = true
	}
	var rest []keyedEntry
	for _, e := range entries {
		if shared[keyOf(e)] {
			sorted = append(sorted, e)
		} else {
			rest = append(rest, e)
		}
	}
	return append(sorted, rest...)
}

// typeOf names the type of an Influx field, which cannot change once it has been stored.
func typeOf(value any) string {
	switch value.(type) {
	case float64:
		return "float"
	case string:
		return "string"
	case bool:
		return "boolean"
	}
	return "integer"
}

// withoutEqual drops from two lists the items that they have in common, one for one.
func withoutEqual[T any](a, b []T, spellA, spellB func(T) string) (restOfA, restOfB []T, equal int) {
	seed, spare := maphash.MakeSeed(), map[uint64]int32{}
	for _, item := range b {
		spare[maphash.String(seed, spellB(item))]++
	}
	for _, item := range a {
		if key := maphash.String(seed, spellA(item)); spare[key] > 0 {
			spare[key]--
			equal++
		} else {
			restOfA = append(restOfA, item)
		}
	}
	for _, item := range b {
		if key := maphash.String(seed, spellB(item)); spare[key] > 0 {
			spare[key]--
			restOfB = append(restOfB, item)
		}
	}
	return restOfA, restOfB, equal
}

// declared returns the types and units that a document states, each under a key such as "the type of up".
func (d *Document) declared() map[string]string {
	all, s := map[string]string{}, d.catalog.(*seriesList)
	for i := 0; d.families != nil && i < d.families.names.len(); i++ {
		name, family := d.families.names.at(i), d.families.descriptions.at(i)
		all["the type of "+name] = family.kind.String()
		if family.unit != nullRef {
			all["the unit of "+name] = s.string(family.unit)
		}
	}
	for groupName, row := range s.samples() {
		name := cmp.Or(groupName, s.string(row.name))
		if _, known := all["the type of "+name]; !known && d.families != nil {
			all["the type of "+name] = untypedKind.String()
		}
		if _, known := all["the unit of "+name]; !known && (d.families != nil || d.format == nagiosFormat.Name) {
			all["the unit of "+name] = ""
		}
	}
	for i := range s.units.length {
		all["the unit of "+s.string(s.units.at(i).name)] = s.string(s.units.at(i).text)
	}
	for i := range s.settings.length {
		line := s.settings.at(i)
		field, attribute, dotted := strings.Cut(s.string(line.key), ".")
		key := "the type of " + field + labelIdentity(s.labelsOf(line.labels))
		if attribute == "type" {
			all[key] = s.string(line.value)
		} else if dotted && all[key] == "" {
			all[key] = "GAUGE" // Munin's default
		}
	}
	return all
}

// types reports Want as nil where no type or unit was stated.
func (c *Comparison) types(want, got *Document) {
	ours, theirs := want.declared(), got.declared()
	stated := func(text string) any {
		if text == "" || text == untypedKind.String() {
			return nil
		}
		return text
	}
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		if other, both := theirs[key]; both && other != ours[key] {
			c.Report(Difference{Kind: Retyped, Key: key, Want: stated(ours[key]), Got: stated(other)})
		}
	}
}
