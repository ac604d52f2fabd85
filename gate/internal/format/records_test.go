package format

import (
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	accepts(t, "json", Options{}, map[string]string{
		`{"b": [1, 1.0, -0, 1e2], "a": {"": null}}` + "\r\n": `{b:[1 1f 0 100f] a:{:<nil>}}`,
		`[9223372036854775808, true, false, []]`:             `[9223372036854775808 true false []]`,
		`["\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00", "\\u0041"]`:  `["\"\\/\b\f\n\r\té😀" "\\u0041"]`,
		`["\udcfe", "\udcff"]`:                               `["\xfe" "\xff"]`,
		`[{"a": 1, "b": 2}, {"ab": 3}, {"b": 4, "a": 5}]`:    `[{a:1 b:2} {ab:3} {b:4 a:5}]`,
	})
	rejects(t, "json", Options{}, map[string]string{
		"{\"a\": {\"x\": 1},\n\"\\u0061\": 2\n}":                        `line 2: the key "a" is repeated`,
		`{"1":0,"2":0,"3":0,"4":0,"5":0,"6":0,"7":0,"8":0,"9":0,"2":0}`: `line 1: the key "2" is repeated`,
		"[1,\nNaN]":   "line 2: NaN and Infinity",
		"[-Infinity]": "line 1: NaN and Infinity",
		"[1e999]":     `line 1: "1e999" is too large`,
		"{'a': 1}": `line 1: invalid character '\'' looking for beginning of object key string; ` +
			`this looks like Python's repr`,
		"{}\n{}\n":                "line 2: a second value",
		"[1,\n2\n":                "line 2: the JSON is cut short",
		"[1,]":                    "line 1: invalid character ']'",
		`"\ud800"`:                `line 1: \ud800 is half`,
		`"\udcc3\udca9"`:          "line 1: 'é' is written as lone surrogates",
		strings.Repeat("9", 4301): "line 1: an integer has more than",
		strings.Repeat("[", 1001) + strings.Repeat("]", 1001): "line 1: values are nested",
		strings.Repeat("[", 20000):                            "line 1: values are nested",
	})
	catalogWant{
		has:      []string{"disks.0.temp", "disks[1].id", "disks[].id", "a.b.c", "a.x"},
		lacks:    []string{"", "temp", "disks.temp", "disks.2", "disks.1.temp", "disks[-1]", "a.", "a.b.d", "disks0"},
		required: []string{"disks", "a.b", "a"},
	}.check(t, "json", `{"disks": [{"temp": 1}, {"id": 2}], "a.b": {"c": null}, "a": {"x": []}}`)
	catalogWant{has: []string{"1.b", "[].a"}, required: []string{"a", "b"}}.
		check(t, "json", `[{"a": 1}, {"b": 2}]`)
}

func TestJSONLines(t *testing.T) {
	accepts(t, "jsonl", Options{}, map[string]string{"{\"a\": 1}\r\n[2]\n3": "[{a:1} [2] 3]", "": "[]"})
	rejects(t, "jsonl", Options{}, map[string]string{
		"1\n\n2\n": "line 2: is blank", "1\n{\n}\n": "line 2: the JSON is cut short",
	})
	catalogWant{
		has: []string{"b.c"}, lacks: []string{"c"}, required: []string{"a", "b"},
	}.check(t, "jsonl", "{\"a\": 1}\n{\"b\": {\"c\": 2}, \"a\": 3}\n")
}

func TestCSV(t *testing.T) {
	accepts(t, "csv", Options{}, map[string]string{
		bom + "b,a\r\n1,\"x,\"\"y\"\"\nz\"\r\n\n3,": `[{b:"1" a:"x,\"y\"\nz"} {b:"3" a:""}]`,
	})
	rejects(t, "csv", Options{}, map[string]string{
		"a,b\n\"1\n\",2\n3\n": "line 4: the number of fields is 1, but the header names 2",
		"a,a\n":               `line 1: the column "a" is repeated`,
		"a\n\"1\n2\n":         `line 2: extraneous or missing "`,
	})
	named := Options{Columns: []string{"x", "y"}}
	accepts(t, "csv", named, map[string]string{"1,1\n": `[{x:"1" y:"1"}]`})
	rejects(t, "csv", named, map[string]string{"1,2,3\n": "line 1: the number of fields is 3, but `columns` names 2"})
	rejects(t, "csv", Options{Columns: []string{"x", "x"}}, map[string]string{"1,2\n": "`columns` names \"x\" twice"})
	catalogWant{lacks: []string{"1"}, required: []string{"b", "a"}}.
		check(t, "csv", "b,a\n1,2\n")
}
