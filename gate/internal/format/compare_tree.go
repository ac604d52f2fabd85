package format

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
)

// This file compares JSON values, and the rows of JSON Lines and CSV.

// step is a part of a path: the key of an object, or else a position in a list.
type step struct {
	key      string
	position int // -1 for a key
}

// spellPath gives a path with its positions, and as `varies` would name it.
func spellPath(path []step) (key, name string) {
	for _, s := range path {
		if s.position >= 0 {
			key += fmt.Sprintf("[%d]", s.position)
			if name != "" {
				name += "[]"
			}
			continue
		}
		key, name = strings.TrimPrefix(key+"."+s.key, "."), strings.TrimPrefix(name+"."+s.key, ".")
	}
	return cmp.Or(abridge(key), "the whole value"), name
}

// place is where a comparison stands in two trees.
type place struct {
	path   []step
	varies pathFilter
	// inTable is true if a field that spells a number is taken as that, and the columns are compared elsewhere.
	inTable bool
}

func (p place) at(s step) place { return place{append(p.path, s), p.varies.at(s), p.inTable} }

func member(key string) step { return step{key, -1} }

func (c *Comparison) reportAt(path []step, d Difference) {
	d.Key, d.Name = spellPath(path)
	c.Report(d)
}

func (c *Comparison) tree(p place, want, got any) {
	wantObject, wantsObject := want.(*Object)
	gotObject, isObject := got.(*Object)
	wantList, wantsList := AsList(want)
	gotList, isList := AsList(got)
	if p.inTable {
		want, got = asNumber(want), asNumber(got)
	}
	switch name := p.varies.name(); {
	case name != "":
		if !wantsObject && !wantsList && !c.allowed(name, want, got) {
			c.reportAt(p.path, Difference{Kind: Changed, Want: want, Got: got})
		}
	case wantsObject && isObject:
		c.objects(p, wantObject, gotObject)
	case wantsList && isList:
		for i := range max(wantList.Len(), gotList.Len()) {
			switch item := p.at(step{position: i}); {
			case i >= gotList.Len():
				c.reportAt(item.path, Difference{Kind: Lost, Part: Item, Want: wantList.At(i)})
			case i >= wantList.Len():
				c.reportAt(item.path, Difference{Kind: Gained, Part: Item})
			default:
				c.tree(item, wantList.At(i), gotList.At(i))
			}
		}
	default:
		c.Compared++
		if !sameValue(want, got) {
			c.reportAt(p.path, Difference{Kind: Changed, Want: want, Got: got})
		}
	}
}

func (c *Comparison) objects(p place, want, got *Object) {
	var lost, gained []string
	for key, value := range want.All() {
		if other, found := got.Get(key); found {
			c.tree(p.at(member(key)), value, other)
		} else {
			lost = append(lost, key)
		}
	}
	if p.inTable {
		return
	}
	for key := range got.All() {
		if _, found := want.Get(key); !found {
			gained = append(gained, key)
		}
	}
	c.unmatched(p.path, lost, gained, func(ours, theirs string) {
		a, _ := want.Get(ours)
		b, _ := got.Get(theirs)
		c.tree(p.at(member(ours)), a, b)
	})
}

// unmatched reports the keys that only one side has, except for those that Rewrite leaves out or makes a pair of.
func (c *Comparison) unmatched(path []step, lost, gained []string, pair func(ours, theirs string)) {
	alike := func(key string) (name string) {
		if c.Rewrite == nil || !c.RewritesKeys {
			return "." + key
		}
		_, name = spellPath(append(path, member(key)))
		if c.err == nil {
			name, c.err = c.Rewrite(name)
		}
		return name
	}
	spare := map[string][]string{}
	for _, key := range gained {
		spare[alike(key)] = append(spare[alike(key)], key)
	}
	for _, key := range lost {
		switch name := alike(key); {
		case name == "":
		case len(spare[name]) > 0:
			pair(key, spare[name][0])
			spare[name] = spare[name][1:]
		default:
			c.reportAt(append(path, member(key)), Difference{Kind: Lost})
		}
	}
	for _, key := range gained {
		if name := alike(key); name != "" && len(spare[name]) > 0 && spare[name][0] == key {
			spare[name] = spare[name][1:]
			c.reportAt(append(path, member(key)), Difference{Kind: Gained})
		}
	}
}

// rows compares two lists in any order. The rows that have no equal are paired in the order in which they come.
func (c *Comparison) rows(p place, want, got *List) {
	positions := func(list *List) (all []int) {
		for i := range list.Len() {
			all = append(all, i)
		}
		return all
	}
	spell := func(list *List) func(int) string {
		return func(i int) string { return spellCompared(p, list.At(i)) }
	}
	ours, theirs, equal := withoutEqual(positions(want), positions(got), spell(want), spell(got))
	if c.Allows != nil && len(c.Varies) > 0 {
		c.alikeRows(p, want, got)
	} else {
		c.Compared += equal
	}
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i >= len(theirs):
			c.Report(Difference{Kind: Lost, Part: Item, Key: "the row " + abridge(Spell(want.At(ours[i]))), Want: want.At(ours[i])})
		case i >= len(ours):
			c.Report(Difference{Kind: Gained, Part: Item, Key: "the row " + abridge(Spell(got.At(theirs[i])))})
		default:
			c.tree(p.at(step{position: ours[i]}), want.At(ours[i]), got.At(theirs[i]))
		}
	}
}

// alikeRows compares the rows that are equal but for what varies, so that Allows sees that.
func (c *Comparison) alikeRows(p place, want, got *List) {
	seed, spare := maphash.MakeSeed(), map[uint64][]int{}
	for i := range got.Len() {
		key := maphash.String(seed, spellCompared(p, got.At(i)))
		spare[key] = append(spare[key], i)
	}
	for i := range want.Len() {
		if key := maphash.String(seed, spellCompared(p, want.At(i))); len(spare[key]) > 0 {
			c.tree(p.at(step{position: i}), want.At(i), got.At(spare[key][0]))
			spare[key] = spare[key][1:]
		}
	}
}

// spellCompared is Spell without what varies.
func spellCompared(p place, value any) string {
	object, isObject := value.(*Object)
	switch {
	case p.varies.covers():
		return ""
	case !isObject && p.inTable:
		return Spell(asNumber(value))
	case !isObject:
		return Spell(value)
	}
	var members []string
	for key, value := range object.All() {
		members = append(members, strconv.Quote(key)+spellCompared(p.at(member(key)), value))
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}

// NamesBeneath yields the name of each key within a value, given the value's own name. It may repeat one.
func NamesBeneath(name string, value any, yield func(string)) {
	if object, isObject := value.(*Object); isObject {
		for key, member := range object.All() {
			inner := strings.TrimPrefix(name+"."+key, ".")
			yield(inner)
			NamesBeneath(inner, member, yield)
		}
	} else if items, isList := AsList(value); isList {
		for item := range items.all() {
			NamesBeneath(name+"[]", item, yield)
		}
	}
}
