package expr

import (
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A method is one name, with what it does on each class that has it in CPython.
type method struct {
	signature
	on map[class]callee
}

// bind finds the method for a receiver. On a class, as in str.lower, the receiver is an argument.
func (found method) bind(name string, receiver any) callee {
	owner, isClass := receiver.(class)
	if !isClass {
		owner = classOf(receiver)
	}
	run := found.on[owner]
	if run == nil {
		panic(raise("AttributeError", "'%s' object has no attribute '%s'", owner, name))
	}
	return func(m *machine, a arguments) any {
		if isClass {
			if len(a.positional) == 0 || !m.isInstance(a.positional[0], owner) {
				panic(typeError("descriptor '%s' needs a '%s' object", name, owner))
			}
			a.receiver, a.positional = a.positional[0], a.positional[1:]
		}
		if complaint := found.complaint(name, len(a.positional)); complaint != "" {
			panic(typeError("%s", complaint))
		}
		return run(m, a)
	}
}

var methods = sync.OnceValue(func() map[string]method {
	table := map[string]method{}
	add := func(owner class, name string, s signature, run callee) {
		if table[name].on == nil {
			table[name] = method{s, map[class]callee{}}
		}
		table[name].on[owner] = run
	}
	text := func(name string, s signature, run textMethod) {
		add("str", name, s, func(m *machine, a arguments) any { return run(m, a.receiver.(string), a) })
	}

	text("startswith", takes(1, 3), hasAffix(strings.HasPrefix))
	text("endswith", takes(1, 3), hasAffix(strings.HasSuffix))
	text("removeprefix", takes(1, 1), removeAffix(strings.TrimPrefix))
	text("removesuffix", takes(1, 1), removeAffix(strings.TrimSuffix))
	text("count", takes(1, 3), countText)
	text("replace", takes(2, 3), replaceText)
	text("join", takes(1, 1), joinText)
	text("splitlines", takes(0, 1, "keepends"), splitLines)
	text("split", takes(0, 2, "sep", "maxsplit"), splitText(fromLeft))
	text("rsplit", takes(0, 2, "sep", "maxsplit"), splitText(fromRight))
	text("partition", takes(1, 1), partitionText(fromLeft))
	text("rpartition", takes(1, 1), partitionText(fromRight))
	text("find", takes(1, 3), findText(fromLeft))
	text("rfind", takes(1, 3), findText(fromRight))
	text("index", takes(1, 3), mustFind(findText(fromLeft)))
	text("rindex", takes(1, 3), mustFind(findText(fromRight)))
	text("strip", takes(0, 1), stripText(fromLeft, fromRight))
	text("lstrip", takes(0, 1), stripText(fromLeft))
	text("rstrip", takes(0, 1), stripText(fromRight))
	text("lower", takes(0, 0), changeCase(unicode.LowerCase))
	text("upper", takes(0, 0), changeCase(unicode.UpperCase))
	text("islower", takes(0, 0), hasCase(unicode.IsLower, unicode.IsUpper))
	text("isupper", takes(0, 0), hasCase(unicode.IsUpper, unicode.IsLower))
	text("isalpha", takes(0, 0), everyChar(unicode.IsLetter))
	text("isalnum", takes(0, 0), everyChar(isAlphanumeric))
	text("isdecimal", takes(0, 0), everyChar(unicode.IsDigit))
	text("isdigit", takes(0, 0), everyChar(isDigit))
	text("isnumeric", takes(0, 0), everyChar(isNumeric))
	text("isspace", takes(0, 0), everyChar(isSpace))
	text("isascii", takes(0, 0), isASCII)

	for _, owner := range []class{"list", "tuple", "range"} {
		add(owner, "count", takes(1, 3), countItems)
		add(owner, "index", takes(1, 3), indexItem)
	}

	add("dict", "get", takes(1, 2), dictGet)
	for name, kind := range map[string]class{"keys": keysView, "values": valuesView, "items": itemsView} {
		add("dict", name, takes(0, 0), func(_ *machine, a arguments) any {
			d, _ := asMapping(a.receiver)
			return view{kind, d}
		})
	}

	for _, owner := range []class{"set", keysView, itemsView} {
		add(owner, "isdisjoint", takes(1, 1),
			func(m *machine, a arguments) any { return m.isDisjoint(a.receiver, a.at(0)) })
	}
	add("set", "issubset", takes(1, 1), func(m *machine, a arguments) any {
		return m.isSubset(a.receiver, m.settled(a.at(0)))
	})
	add("set", "issuperset", takes(1, 1), func(m *machine, a arguments) any {
		return m.isSubset(m.settled(a.at(0)), a.receiver)
	})
	add("set", "symmetric_difference", takes(1, 1), func(m *machine, a arguments) any {
		return m.symmetricDifference(a.receiver.(*set), m.newSet(a.at(0)))
	})
	add("set", "union", takes(0, unlimited), func(m *machine, a arguments) any {
		return m.newSet(append([]any{a.receiver}, a.positional...)...)
	})
	add("set", "difference", takes(0, unlimited), foldSets((*machine).difference))
	add("set", "intersection", takes(0, unlimited), foldSets(func(m *machine, s *set, other any) *set {
		return m.intersection(s, other)
	}))

	add("float", "is_integer", takes(0, 0), func(_ *machine, a arguments) any { return isWhole(a.receiver.(float64)) })
	for _, owner := range []class{"int", "bool"} {
		add(owner, "is_integer", takes(0, 0), func(*machine, arguments) any {
			panic(refusal("an int has is_integer() only since Python 3.12; write x == int(x)"))
		})
	}
	return table
})

func dictGet(m *machine, a arguments) any {
	d, _ := asMapping(a.receiver)
	if value, ok := d.get(m, a.at(0)); ok {
		return value
	}
	return a.at(1)
}

func foldSets(combine func(*machine, *set, any) *set) callee {
	return func(m *machine, a arguments) any {
		result := a.receiver.(*set)
		for _, other := range a.positional {
			result = combine(m, result, other)
		}
		return result
	}
}

func countItems(m *machine, a arguments) any {
	if len(a.positional) > 1 {
		panic(typeError("%s.count() takes exactly one argument", classOf(a.receiver)))
	}
	count := int64(0)
	for item := range m.each(m.iterate(a.receiver)) {
		if m.equalItems(item, a.at(0)) {
			count++
		}
	}
	return count
}

func indexItem(m *machine, a arguments) any {
	items, isSequence := sequence(a.receiver)
	if slices.Contains(a.positional[1:], nil) || !isSequence && len(a.positional) > 1 {
		panic(typeError("%s.index() cannot take these bounds", classOf(a.receiver)))
	}
	n := items.len()
	for i, end := bound(a.at(1), 0, n, 0, n), bound(a.at(2), n, n, 0, n); i < end; i++ {
		if m.equalItems(items.at(i), a.at(0)) {
			return int64(i)
		}
	}
	if r, ok := a.receiver.(span); ok && r.position(a.at(0)) >= 0 {
		return int64(r.position(a.at(0)))
	}
	panic(valueError("%s is not in %s", show(a.at(0)), classOf(a.receiver)))
}
