package pattern

import (
	"slices"
	"strings"
	"testing"
)

func TestExamplesMakeEachChoiceOnce(t *testing.T) {
	for expression, want := range map[string][]string{
		`^D[NL]\s+`:                        {"DL ", "DN "},
		`^(battery|ups)\.heat: [0-9.]+`:    {"battery.heat: 1", "ups.heat: 1"},
		`^clean(, no-errors)?$|^active$`:   {"clean", "clean, no-errors", "active"},
		`kernel-.+ is (?i:NEW)\s*\d{2}.*$`: {"kernel-x is new11"},
		`[Oo][Kk]`:                         {"ok"},
		`[\ h]`:                            {"h"},
		`^(\w+):\s+(\d+)(\.\d+)?%`:         nil,
		`^\s*(#|$)`:                        {"# alfa bravo"},
		`^[;*]`:                            {"; alfa bravo"},
		`^active(,.*)?$`:                   {"active", "active,alfa"},
		`#.*`:                              nil,
		`^\S+\s`:                           nil,
		`up(?!date)`:                       nil,
	} {
		got := Examples(expression)
		if !slices.EqualFunc(got, want, strings.EqualFold) {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
	if got := Examples(strings.Repeat(`(a|bb|cc)`, 40)); len(got) != maxExamples {
		t.Errorf("got %d examples", len(got))
	}
}

func TestSwapsLeadALineAnotherWay(t *testing.T) {
	for _, c := range []struct {
		expression, input string
		want              []string
	}{
		{`^(battery|ups)\.heat: \d+`, "battery.charge: 9\nups.heat: 31\n", []string{"battery.charge: 9\nbattery.heat: 31\n"}},
		{`(\S+) (?:(\d+(?:\.\d+)?)%|\?) rack`, "a 3.1% rack\r\n", []string{"a ? rack\r\n"}},
		{`^U[NJL] `, "UN a\nUL b\n", []string{"UJ a\nUL b\n"}},
		{`is clean(, checking)?$`, "md0 is clean\n", []string{"md0 is clean, checking\n"}},
		// Each way is taken already, so a swap would only repeat a key.
		{`MemFree|Cached`, "MemFree: 1\nCached: 2\n", nil},
		{`^\d+[smh]?$`, "42\n", nil},
		{`[KMG]`, "Mounted on\n", nil},
		{`(\d+)(\.\d+)?[ \t]%`, "14 %\n", nil},
		{`down|failed`, "all is well\n", nil},
	} {
		var got []string
		for _, s := range Swaps(c.expression, c.input) {
			got = append(got, c.input[:s.Start]+s.Text+c.input[s.End:])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.expression, got, c.want)
		}
	}
}

func TestMarksAreThoseThatAWordMayHold(t *testing.T) {
	for expression, want := range map[string]string{`^(\w[\w\#-]+)\s`: "#-", `[a-z.]+`: ".", `[^ ]+ [\d,]+ \w+:`: ""} {
		if got := strings.Join(Marks(expression), ""); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestOptionalMarksAreAddedTogether(t *testing.T) {
	for expression, want := range map[string]string{
		`^\*\s+\(?(.+?)\)?\s*$`: "  old\n* (main)\n",
		`^ +"?(\w+)"?$`:         "  \"old\"\n* main\n",
		`^\*?\s+(\w+)\.?$`:      "  old\n* main\n",
		`^tag \(?\w+\)?`:        "  old\n* main\n",
	} {
		got := "  old\n* main\n"
		for _, s := range slices.Backward(OptionalMarks(expression, got)) {
			got = got[:s.Start] + s.Text + got[s.End:]
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}
