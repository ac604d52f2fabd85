package format

import (
	"slices"
	"strconv"
	"strings"
)

// A jsonCatalog holds the one value of a JSON document, or every record of a jsonl one.
type jsonCatalog struct{ roots *List }

// records returns the values that a required key may start at. A list at the top counts as
// records too, since it has no name of its own to go by.
func (c jsonCatalog) records(yield func(any) bool) {
	for root := range c.roots.all() {
		if !yield(root) {
			return
		}
		items, ok := AsList(root)
		if !ok {
			continue
		}
		for item := range items.all() {
			if _, ok := item.(*Object); ok && !yield(item) {
				return
			}
		}
	}
}

func (c jsonCatalog) missing(paths []string) []string {
	// Each of many records may have a key of its own, so one pass settles those.
	var top stringSet
	if len(paths) > 1 {
		c.required(func(key string) { top.add(key) })
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return top.find(path) >= 0 || c.has(path) })
}

func (c jsonCatalog) has(path string) bool {
	for record := range c.records {
		if reaches(record, path) {
			return true
		}
	}
	return false
}

// reaches tries every way to split path, because a key may itself hold dots or brackets.
func reaches(value any, path string) bool {
	switch v := value.(type) {
	case *Object:
		for end := range len(path) + 1 {
			if end < len(path) && path[end] != '.' && path[end] != '[' {
				continue
			}
			if child, ok := v.Get(path[:end]); ok && continues(child, path[end:]) {
				return true
			}
		}
	case []any, *List:
		items, _ := AsList(v)
		position, rest, ok := cutPosition(path)
		if !ok {
			return false
		}
		if position != "" {
			i, err := strconv.Atoi(position)
			return err == nil && 0 <= i && i < items.Len() && continues(items.At(i), rest)
		}
		for item := range items.all() {
			if continues(item, rest) {
				return true
			}
		}
	}
	return false
}

func continues(value any, rest string) bool {
	if rest == "" {
		return true
	}
	if _, isList := AsList(value); isList && rest[0] == '[' {
		return reaches(value, rest)
	}
	return rest[0] == '.' && reaches(value, rest[1:])
}

// cutPosition takes 0, [0] or [] from the start of path.
func cutPosition(path string) (position, rest string, ok bool) {
	if inside, bracketed := strings.CutPrefix(path, "["); bracketed {
		return strings.Cut(inside, "]")
	}
	end := skipDigits(path, 0)
	return path[:end], path[end:], end > 0
}

func (c jsonCatalog) required(add func(string)) {
	for record := range c.records {
		if object, ok := record.(*Object); ok {
			for key := range object.All() {
				add(key)
			}
		}
	}
}
