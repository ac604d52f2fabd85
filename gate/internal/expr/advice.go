package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func adviseOnName(name string, known []string) string {
	switch name {
	case "re":
		return "for a regular expression use the output key `matches`"
	case "json", "csv":
		return fmt.Sprintf(`set format = %q and use data`, name)
	case "math":
		return `x != x tests for NaN, float("inf") is infinity, and abs(a - b) < 1e-9 is closeness`
	case "true", "false":
		return "write True or False"
	case "null", "none", "nil":
		return "write None"
	case "nan", "inf":
		return fmt.Sprintf("write float(%q)", name)
	case "stdout", "stderr", "output":
		return "the output is text, lines or data"
	case "frozenset":
		return "use set"
	case "pow":
		return "use **"
	case "format":
		return "use str and round"
	case "hasattr", "getattr":
		return `data holds dicts: use "key" in x and x.get("key")`
	case "open", "os", "sys", "time", "datetime", "subprocess", "eval", "exec", "__import__":
		return "an assertion sees only text, lines and data, and has no files, modules or clock"
	}
	if near := nearest(name, known); near != "" {
		return fmt.Sprintf("did you mean %s?", near)
	}
	return "the names are text, lines and data, and the functions " + strings.Join(slices.Sorted(maps.Keys(builtins())),
		", ")
}

func adviseOnMethod(name string) string {
	switch name {
	case "format", "zfill", "ljust", "rjust", "center":
		return "join str(...) values with +"
	case "sort":
		return "use sorted(...)"
	case "reverse":
		return "use [::-1]"
	case "append", "extend", "insert", "add", "update", "pop", "remove", "discard", "clear", "setdefault", "copy":
		return "values never change, so build a new one with +, | or a comprehension"
	case "encode", "decode":
		return "text is already a str, and there are no bytes"
	case "contains", "includes", "has_key":
		return `use "in"`
	case "length", "len":
		return "use len(...)"
	case "casefold", "title", "capitalize", "swapcase":
		return "use .lower() or .upper()"
	}
	known := slices.Sorted(maps.Keys(methods()))
	advice := fmt.Sprintf("a key of a dict is written [%q]", name)
	if near := nearest(name, known); near != "" && name != "value" {
		return fmt.Sprintf("%s, or did you mean .%s()?", advice, near)
	}
	return advice
}

// nearest returns the first of known that is a slip of the finger away from word, or "".
func nearest(word string, known []string) string {
	word = strings.ToLower(word)
	for _, candidate := range known {
		a, b := word, candidate
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
		if len(word) > 2 && (len(a) <= 1 && len(b) <= 1 || swapped) {
			return candidate
		}
	}
	return ""
}
