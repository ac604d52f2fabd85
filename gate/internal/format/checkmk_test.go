package format

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCheckmkSections(t *testing.T) {
	accepts(t, "checkmk", Options{}, map[string]string{
		"<<<a>>>\r\n b \t c\r\n\n<<<d:sep(59):cached(1,2)>>>\n e f;;g \n": `a{}=["b" "c"] d{}=["e f" "" "g"]`,
		"<<<a:sep(0):nostrip():persist(5)>>>\n b c \n<<<>>>\nlost":        `a{}=[" b c "]`,
		"<<<<h>>>>\n<<<a>>>\nb\n<<<<>>>>\n<<<a>>>\ncaf\xe9\n":             `a{host:"h"}=["b"] a{}=["café"]`,
	})
	const badOption = "line 1: the option"
	rejects(t, "checkmk", Options{}, map[string]string{
		"<<<my-app>>>\n":                             `line 1: the section name "my-app" is not valid`,
		"<<<a>>\nb\n":                                `line 1: "<<<a>>" is not a header`,
		"<<<local>>>\n<<<a>>> \n":                    `line 2: "<<<a>>> " is not a header`,
		"<<<a:sep(;)>>>\n":                           badOption + ` "sep(;)" makes Checkmk drop the section`,
		"<<<a:sep(-1)>>>\n":                          badOption,
		"<<<a:encoding(nosuch)>>>\nb\n":              `line 1: the encoding "nosuch" is unknown`,
		"<<<a:cached(1)>>>\n":                        badOption,
		"<<<a:cached(1.5,60)>>>\n":                   badOption,
		"<<<a:persist(soon)>>>\n":                    badOption,
		"<<<<" + strings.Repeat("h", 256) + ">>>>\n": "line 1: the host",
	})
	warnsOf(t, "checkmk", Options{}, map[string]string{
		"<<<a:encoding(cp1252)>>>\n\xe9\n<<<:b>>>\n":           "",
		"0 a - b\n<<<<h>>>>\n<<<local>>>\n0 a - b\n<<<<>>>>\n": "",
		"<<<a:sep(;):sep(59):encoding(Latin-1)>>>\nb\n":        "",
		"<<<a:sep(59>>>\nb\n":                                  `line 1: Checkmk ignores the option "sep(59", and older`,
		"<<<a>>>\nb":                                           "line 2: has no newline at its end",
		"starting\n<<<a>>>\nb\n":                               "line 1: comes before the first header",
		"<<<a>>>\n<<<b>>\n":                                    `line 2: "<<<b>>" is not a header`,
		"<<<a>>>\n<<<<h>>>>\nb\n<<<<>>>>\n":                    "line 3: is in no section",
		"<<<a>>>\n\xe9\n":                                      "line 2: is not UTF-8",
		"<<<a:sep=59>>>\n":                                     `line 1: Checkmk ignores the option "sep=59"`,
		"<<<<my vm>>>>\n<<<<>>>>\n":                            `line 1: Checkmk renames or ignores the host "my vm"`,
		"<<<<h>>>>\n<<<a>>>\nb\n":                              `line 1: the data for the host "h" is not closed`,
	})
	catalogWant{
		has:      []string{"local", `a{host="h"}`, `t{service="My disk"}`},
		lacks:    []string{"empty", "b", `a{host="i"}`},
		required: []string{"a", "My disk", "t"},
		keys:     []string{`My disk{host="h"}`, "a", `a{host="h"}`, `t{host="h",service="My disk"}`},
	}.check(t, "checkmk", "<<<empty>>>\n<<<a>>>\nb\nc\n<<<<h>>>>\n<<<a>>>\nb\n<<<local>>>\n0 \"My disk\" t=1 x\n")
}

func TestCheckmkLocalChecks(t *testing.T) {
	accepts(t, "checkmk", Options{}, map[string]string{
		"2 a - down\r\ncached(1,2) 0 'b c' d=5MB;1;2|e=-1.5\n": `a{}=2 b c{}=0 ` +
			`d{service:"b c"}=5f e{service:"b c"}=-1.5f`,
		"<<<local>>>\n1  a\t-  text\n": "a{}=1",
		"P a b=1;2;3\n":                `a{}=0 b{service:"a"}=1f`,
		"P a b=2;2;3|c=0\n":            `a{}=1 b{service:"a"}=2f c{service:"a"}=0f`,
		"P a b=3;;3\n":                 `a{}=2 b{service:"a"}=3f`,
		"P a b=2;3:7;2:8\n":            `a{}=1 b{service:"a"}=2f`,
		"P a b=1;3:7;2:8\n":            `a{}=2 b{service:"a"}=1f`,
	})
	rejects(t, "checkmk", Options{}, map[string]string{
		"0 a - b\nOK a - b\n":           `line 2: "OK a - b" is not a local check`,
		"<<<local:sep(0)>>>\n4 a - b\n": `line 2: "4 a - b" is not a local check`,
		"cached(1.5,2) 0 a - b\n":       `line 1: "cached(1.5,2) 0 a - b" is not a local check`,
		"0 a\n":                         `line 1: "0 a" is not STATE SERVICE METRICS TEXT`,
		"0 a - b\n0 c - d":              "line 2: has no newline at its end",
		"0 a -  \\nb\n":                 `line 1: its text starts with \n`,
		"0 \"Bob's\" - b\n":             `line 1: "0 \"Bob's\" - b" is not STATE`,
		"0 My disk - fine\n":            `line 1: the metric "disk" is not name=value`,
		"0 a b=1| c\n":                  `line 1: the metric "" is not name=value`,
		"0 a /var=1 b\n":                `line 1: the metric name "/var"`,
	})
	warnsOf(t, "checkmk", Options{}, map[string]string{
		"0 a -   b\\nc\n":       "",
		"cached(1,0) 0 a - b\n": "line 1: has a cache interval of 0",
		"0  a - b\n":            "line 1: has several spaces",
		"0 \"a b\"  c=5 d\n":    "line 1: has several spaces",
		"0 a b=5%;;;0;100\n":    "",
		"0 a - b\n1 a - c\n":    `line 2: the service "a" is repeated`,
		"2 a b=1\n":             "line 1: has no text",
		"0 a -\n":               "line 1: has no text",
		"0 a b=None c\n":        `line 1: Checkmk reads the value "None" as 0`,
		"0 a b=1,5 c\n":         `line 1: Checkmk reads the value "1,5" as 1`,
		"P a b=95;80%;90 c\n\n": `line 1: Checkmk ignores the level "80%"`,
	})
}

func TestCodecNamesAreThoseThatPythonTakes(t *testing.T) {
	const program = `
import sys
for name in sys.argv[1:]:
    try:
        b"text".decode(name, "ignore")
    except LookupError:
        print(False)
    else:
        print(True)`
	names := []string{
		"utf-8", "UTF8", " utf 8 ", "utf--8", "utf.8", "utf-8-sig", "latin-1", "ISO-8859-15", "iso_8859-1_1987", "cp1252",
		"windows-1252", "ANSI_X3.4-1968", "Shift_JIS", "utf-16le", "", "nosuch", "hex", "rot13", "mbcs", "ansi", "utf-9",
	}
	output, err := exec.Command("python3", append([]string{"-I", "-c", program}, names...)...).Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(names) {
		t.Fatalf("%v: %s", err, output)
	}
	for i, name := range names {
		if got := isPythonCodec(name); got != (answers[i] == "True") {
			t.Errorf("isPythonCodec(%q) = %t", name, got)
		}
	}
}
