package excerpt

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gate/gate/gate/verdict"
)

func spell(d verdict.Diff) string {
	var parts []string
	for _, line := range d.Lines {
		parts = append(parts, fmt.Sprintf("%d:%d:%s", line.Old, line.New, line.Text))
	}
	return fmt.Sprintf("%s +%d", strings.Join(parts, " "), d.LeftOut)
}

func TestOnlyTheChangesAndTheirSurroundingsAreKept(t *testing.T) {
	for _, c := range []struct {
		old, now string
		most     int
		want     string
	}{
		{"a b c d e f g", "a b c X e f g", 99, "2:2:b 3:3:c 4:0:d 0:4:X 5:5:e 6:6:f +0"},
		{"a b c", "X a c Y", 99, "0:1:X 1:2:a 2:0:b 3:3:c 0:4:Y +0"},
		{"a b", "", 99, "1:0:a 2:0:b +0"},
		{"a b", "a b", 99, " +0"},
		{"a b c d e f", "U V W X Y Z", 4, "1:0:a 2:0:b 0:1:U 0:2:V +8"},
	} {
		if got := spell(Of("", strings.Fields(c.old), strings.Fields(c.now), nil, c.most)); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.old, c.now, got, c.want)
		}
	}
}

func TestALongLineIsMaskedAndThenCutAroundItsChange(t *testing.T) {
	filler := strings.Repeat("é", 100_000)
	secret := "token=" + strings.Repeat("s", 300)
	d := Of("", []string{filler + secret + " 14% " + filler}, []string{filler + secret + " 90% " + filler}, nil, 9)
	Finish(&d, func(line string) string { return strings.ReplaceAll(line, secret, "token=***") })
	for i, want := range []string{"token=*** 14%", "token=*** 90%"} {
		if text := d.Lines[i].Text; !strings.Contains(text, want) || len(text) > 2*shownBytes ||
			!utf8.ValidString(text) {
			t.Errorf("got %q, want a short line with %q", text, want)
		}
	}
}

func TestAPrivateTextKeepsOnlyItsNumbers(t *testing.T) {
	d := Of("", []string{"a", "b"}, []string{"a", "c"}, nil, 9)
	d.Private = true
	Finish(&d, strings.ToUpper)
	if got, want := spell(d), "1:1: 2:0: 0:2: +0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
