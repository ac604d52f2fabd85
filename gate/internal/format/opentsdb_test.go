package format

import (
	"strings"
	"testing"
)

func TestOpenTSDB(t *testing.T) {
	accepts(t, "opentsdb", Options{}, map[string]string{
		"put a.b 1700000000 -1 c=/d  e=f c=/d \r\n\nput g 1700000000.123 1e3f h=i\n": `a.b{c:"/d" e:"f"}=-1 ` +
			`g{h:"i"}=1000f`,
		" a\t1700000000000   9007199254740993\r\nb 1700000000 .5 c=d\n ": `a{}=9007199254740993 b{c:"d"}=0.5f`,
	})
	const at, badValue, badTime = "a 1700000000 ", "line 1: the value", "line 1: the timestamp"
	rejects(t, "opentsdb", Options{}, map[string]string{
		at + "1\nput " + at + "1 b=c\n":      "line 2: begins with put",
		"put " + at + "1 b=c\nError: down\n": `line 2: "Error: down" does not begin with put`,
		"put  " + at + "1 b=c\n":             "line 1: has a tab or a further space",
		"put\t" + at + "1 b=c\n":             "line 1: has a tab or a further space",
		"a 1\n":                              `line 1: "a 1" is not METRIC TIMESTAMP VALUE`,
		"\x1c\n":                             `line 1: "\x1c" is not METRIC`,
		at + "1":                             "line 1: has no newline",
		"put " + at + "1\n":                  "line 1: has no tag",
		"a:b 1700000000 1\n":                 `line 1: the metric "a:b" holds ':'`,
		at + "1 b,c=d\n":                     `line 1: the tag "b,c" holds ','`,
		at + "1 b=c=d\n":                     `line 1: the tag value "c=d" holds '='`,
		at + "1 b=é\n":                       `line 1: the tag value "é" holds`,
		at + "1 b=\n":                        `line 1: "b=" is not TAG=VALUE`,
		at + "1 b=my disk\n":                 `line 1: "disk" is not TAG=VALUE`,
		at + "1 b=c b=d\n":                   `line 1: the tag "b" has two values`,
		at + "NaN\n":                         badValue,
		at + "True\n":                        badValue,
		at + "1e999\n":                       badValue,
		at + "1.5f\n":                        badValue,
		at + "9223372036854775808\n":         `line 1: the value "9223372036854775808" does not fit`,
		"a 1700000000.123456 1\n":            badTime,
		"a +1700000000 1\n":                  badTime,
		"put a 0 1 b=c\n":                    badTime,
		at + "1 b=" + strings.Repeat("c", 1007) + "\n": "line 1: is too long",
	})
	const eightTags = " a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1\n"
	warnsOf(t, "opentsdb", Options{}, map[string]string{
		at + "1 b=" + strings.Repeat("c", 1006) + "\n":  "",
		"put " + at + "1" + eightTags:                   "",
		"put " + at + "1 b=c\nput a 1600000000 1 b=c\n": "",
		at + "1" + eightTags:                            "line 1: reaches OpenTSDB with 9 tags",
		at + "1\na 1700000000000 2\n":                   "line 2: repeats the series and the time of line 1",
		at + "1\na 1600000000 2\n":                      "line 2: is earlier than line 1",
		"a 1700000000.5 1\n":                            `line 1: OpenTSDB reads the timestamp "1700000000.5" as`,
		"put " + at + "1 b=é\n":                         `line 1: "é" holds a letter that is not ASCII`,
	})
	catalogWant{
		has: []string{`a{b="c"}`}, lacks: []string{"put", `a{b="d"}`},
		required: []string{"a"}, keys: []string{`a{b="c"}`},
	}.check(t, "opentsdb", "put "+at+"1 b=c\n")
}
