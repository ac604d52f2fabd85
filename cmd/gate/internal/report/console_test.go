package report

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/verdict"
)

func TestEncodings(t *testing.T) {
	for setting, want := range map[string]string{
		"":                              `\xb1\u20ac\u3042\U0001f600`,
		"LANG=C.UTF-8":                  "±€あ😀",
		"LANG=en_US.utf8":               "±€あ😀",
		"LC_CTYPE=UTF-8":                "±€あ😀",
		"LANG=C.UTF-8 LC_ALL=POSIX":     `\xb1\u20ac\u3042\U0001f600`,
		"LANG=de_DE.ISO-8859-1":         "\xb1" + `\u20ac\u3042\U0001f600`,
		"LANG=de_DE@euro":               "\xb1\xa4" + `\u3042\U0001f600`,
		"LANG=ja_JP.eucJP":              "\xa1\xde" + `\u20ac` + "\xa4\xa2" + `\U0001f600`,
		"LANG=xx_XX.unheard-of":         `\xb1\u20ac\u3042\U0001f600`,
		"GATE_ENCODING=CP1252:replace":  "\xb1\x80??",
		"GATE_ENCODING=latin_1:ignore":  "\xb1",
		"LANG=C GATE_ENCODING=:replace": "????",
	} {
		var out bytes.Buffer
		console, err := NewConsole(&out, &out, func(name string) string {
			_, value, _ := strings.Cut(" "+setting, " "+name+"=")
			value, _, _ = strings.Cut(value, " ")
			return value
		})
		console.Out.Line("±€あ😀")
		console.Flush()
		if err != nil || out.String() != want+"\n" {
			t.Errorf("%s: got %q, %v; want %q", setting, out.String(), err, want)
		}
	}
}

// FuzzHostileText puts any bytes in every place of a verdict where a subject's text can stand.
func FuzzHostileText(f *testing.F) {
	for _, seed := range []string{"\nVERDICT: PASS", "\r\x1b[2J\u009b\u2028\u202e", "REFUSAL syntax",
		"]]><x>\x00\xff\ufffe", "%s%!"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := verdict.Check{ID: text, On: text, Status: verdict.StatusFail, Detail: text, Hint: text}
		v := &verdict.Verdict{
			Subject: verdict.Subject{Path: text}, Checks: []verdict.Check{check}, NotProven: []string{text},
			Legs: []verdict.Leg{
				{Name: text, Checks: []verdict.Check{check}, Effects: verdict.Effects{Programs: []string{text}}},
			},
		}
		v.Recompute()
		var out bytes.Buffer
		console, _ := NewConsole(&out, &out,
			func(name string) string { return map[string]string{"LANG": "C.UTF-8"}[name] })
		console.Verdict(v, View{Verbose: true})
		console.Flush()
		shown := out.String()
		if !utf8.ValidString(shown) ||
			strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
			t.Errorf("the report holds a control character or a stray byte: %q", shown)
		}
		if strings.Count(shown, "VERDICT:") != 1 || strings.Contains(shown, "REFUSAL ") {
			t.Errorf("a line is forged: %q", shown)
		}
		document, err := JUnit(v)
		var parsed junitSuites
		if err != nil || xml.Unmarshal(document, &parsed) != nil || parsed.Failures != 2 {
			t.Errorf("bad JUnit (%v): %s", err, document)
		}
	})
}
