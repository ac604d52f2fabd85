package format

import (
	"strings"
	"testing"
)

func TestGraphite(t *testing.T) {
	accepts(t, "graphite", Options{}, map[string]string{
		"a.b 1 1700000000\r\n  c\t-2.5e1   1700000000.5 \n": "a.b{}=1f c{}=-25f",
		"a;z=1;b=x=y 1_0 -1\n~a;b=1;b=2;name=c inf -1\n":    `a{z:"1" b:"x=y"}=10f a{b:"2"}=+Inff`,
		`a{b="c\"",d="e"} 1 -1` + "\n":                      `a{b:"c\"" d:"e"}=1f`,
		"a;b= 1 -1\nc -NaN -1\n":                            "a;b={}=1f c{}=<nil>",
		bom + "a 1 -1\n":                                    bom + "a{}=1f",
	})
	rejects(t, "graphite", Options{}, map[string]string{
		"a 1 -1\na 1\n":                         `line 2: "a 1" is not the three words`,
		"my disk 1 -1\n":                        `line 1: "my disk 1 -1" is not the three words`,
		"a None -1\n":                           `line 1: the value "None" is not a number`,
		"a 0x1p3 -1\n":                          "line 1: the value",
		"a 1__0 -1\n":                           "line 1: the value",
		"a 1 N\n":                               `line 1: the timestamp "N" is not a number`,
		"a 1 inf\n":                             `line 1: the timestamp "inf" is not a number`,
		"a 1 1700000000000\n":                   `line 1: the timestamp "1700000000000" is too large`,
		strings.Repeat("a.", 8192) + "a 1 -1\n": "line 1: is longer than 16384 bytes",
	})
	const badTags = "line 1: Carbon cannot read the tags"
	warnsOf(t, "graphite", Options{}, map[string]string{
		"a 1 1700000000\r\na 2 1700000060\n": "",
		"a;b=/c..d;b=/c..d 1 -1\n":           "",
		bom + "a 1 -1\n":                     "line 1: starts with a byte order mark",
		"a 1 -1\n\n":                         "line 2: is blank",
		"a 1 -1\nb 1 -1":                     "line 2: has no newline",
		"a nan -1\n":                         "line 1: the value is NaN",
		"a 1700000000 41\n":                  `line 1: the timestamp "41" is decades ago`,
		"a;b=1;c=2 1 -1\na;c=2;b=1 2 -1\n":   "line 2: repeats the path and the time of line 1",
		"a;b 1 -1\n":                         badTags,
		"a;=b 1 -1\n":                        badTags,
		"a;b!=c 1 -1\n":                      badTags,
		"a;b=~c 1 -1\n":                      badTags,
		";b=c 1 -1\n":                        badTags,
		`a{b="c"d="e"} 1 -1` + "\n":          badTags,
		"a;b=1;b=2 1 -1\n":                   `line 1: the tag "b" has two values`,
		"a;name=b 1 -1\n":                    `line 1: Carbon replaces the tag "name"`,
		"df./var 1 -1\n":                     `line 1: the path "df./var" holds a slash`,
		"a..b 1 -1\n":                        `line 1: the path "a..b" has an empty node`,
		"a. 1 -1\n":                          `line 1: the path "a." has an empty node`,
		strings.Repeat("a", 251) + " 1 -1\n": "",
		strings.Repeat("a", 252) + " 1 -1\n": "line 1: a node of",
		"a" + numbered(";t%d=1", 200) + ";t20=2 1 -1\n": `line 1: the tag "t20" has two values`,
	})
	catalogWant{
		has: []string{`a.b{z="1"}`}, lacks: []string{"a", "c", `a.b{z="2"}`},
		required: []string{"a.b"}, keys: []string{`a.b{y="2",z="1"}`, "c"},
	}.check(t, "graphite", "a.b;z=1;y=2 1 -1\nc nan -1\n")
}
