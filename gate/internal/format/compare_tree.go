package format

import (
	"cmp"
	"fmt"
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

// covers reports whether a name, as in `require`, is that of a path or of one of its parents.
func covers(name string, path []step) bool {
	if name == "" || len(path) == 0 {
		return name == ""
	}
	name = strings.TrimPrefix(name, ".")
	if s := path[0]; s.position < 0 {
		rest, found := strings.CutPrefix(name, s.key)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[') && covers(rest, path[1:])
	}
	position, rest, stated := cutPosition(name)
	return stated && (position == "" || position == strconv.Itoa(path[0].position)) && covers(rest, path[1:]) ||
		covers(name, path[1:])
}

func (c *Comparison) varies(path []step) bool {
	return slices.ContainsFunc(c.Varies, func(name string) bool { return covers(name, path) })
}

func (c *Comparison) reportAt(path []step, d Difference) {
	d.Key, d.Name = spellPath(path)
	if d.Kind != Changed {
		d.Name = ""
	}
	c.Report(d)
}

// tree compares two values. In a table, a field that spells a number is taken as that.
func (c *Comparison) tree(path []step, want, got any, inTable bool) {
	if c.varies(path) {
		return
	}
	wantObject, wantsObject := want.(*Object)
	gotObject, isObject := got.(*Object)
	wantList, wantsList := AsList(want)
	gotList, isList := AsList(got)
	switch {
	case wantsObject && isObject:
		for key, member := range wantObject.All() {
			if other, found := gotObject.Get(key); found {
				c.tree(append(path, step{key, -1}), member, other, inTable)
			} else {
				c.reportAt(append(path, step{key, -1}), Difference{Kind: Lost})
			}
		}
		for key := range gotObject.All() {
			if _, found := wantObject.Get(key); !found {
				c.reportAt(append(path, step{key, -1}), Difference{Kind: Gained})
			}
		}
	case wantsList && isList:
		for i := range max(wantList.Len(), gotList.Len()) {
			switch at := append(path, step{position: i}); {
			case i >= gotList.Len():
				c.reportAt(at, Difference{Kind: Lost})
			case i >= wantList.Len():
				c.reportAt(at, Difference{Kind: Gained})
			default:
				c.tree(at, wantList.At(i), gotList.At(i), inTable)
			}
		}
	default:
		if inTable {
			want, got = asNumber(want), asNumber(got)
		}
		c.Compared++
		if !sameValue(want, got) {
			c.reportAt(path, Difference{Kind: Changed, Want: want, Got: got})
		}
	}
}

// rows compares two lists in any order. The rows that have no equal are paired in the order in which they come.
func (c *Comparison) rows(want, got *List, inTable bool) {
	positions := func(list *List) (all []int) {
		for i := range list.Len() {
			all = append(all, i)
		}
		return all
	}
	spell := func(list *List) func(int) string {
		return func(i int) string { return c.spellCompared(nil, list.At(i), inTable) }
	}
	ours, theirs, equal := withoutEqual(positions(want), positions(got), spell(want), spell(got))
	c.Compared += equal
	for i := range max(len(ours), len(theirs)) {
		switch {
		case i >= len(theirs):
			c.Report(Difference{Kind: Lost, Key: "the row " + abridge(Spell(want.At(ours[i])))})
		case i >= len(ours):
			c.Report(Difference{Kind: Gained, Key: "the row " + abridge(Spell(got.At(theirs[i])))})
		default:
			c.tree([]step{{position: ours[i]}}, want.At(ours[i]), got.At(theirs[i]), inTable)
		}
	}
}

// spellCompared is Spell without what varies.
func (c *Comparison) spellCompared(path []step, value any, inTable bool) string {
	object, isObject := value.(*Object)
	switch {
	case c.varies(path):
		return ""
	case !isObject && inTable:
		return Spell(asNumber(value))
	case !isObject:
		return Spell(value)
	}
	var members []string
	for key, member := range object.All() {
		members = append(members, strconv.Quote(key)+c.spellCompared(append(path, step{key, -1}), member, inTable))
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}
