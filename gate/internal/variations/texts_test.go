package variations

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

// edit returns the sources of two scripts that differ in one line of three.
func edit(before, after string) string {
	return "a = b\nc = d\n" + before + becomes + "a = b\nc = d\n" + after
}

// counting returns a collector that counts the matches of an expression.
func counting(expression string) program {
	re := regexp.MustCompile("(?m)" + expression)
	return printing(func(data string) string { return fmt.Sprint("found ", len(re.FindAllString(data, -1))) })
}

func wantFirst(t *testing.T, got []verdict.VariationDifference, want string) {
	t.Helper()
	if (len(got) == 0) != (want == "") || want != "" && !strings.Contains(got[0].String(), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestWhatAScriptSearchesForIsPutIntoItsInput(t *testing.T) {
	const log = "disk 1\nfan 2\n"
	changed := func(sample, before, after string) rewrite {
		return rewrite{"prometheus", sample, edit("x = r'"+before+"'", "x = r'"+after+"'"), counting(before), counting(after)}
	}
	rewritten := changed(log, `^disk \d`, `^disk \d|power is .+ low`)
	rewritten.source = strings.ReplaceAll(rewritten.source, "a = b\nc = d\n", "")
	anyLine := changed(log, `^\w+ \d`, `^\w+ \d|power is .+ low`)
	anyLine.now = counting(`^\w+ \S`)
	for name, c := range map[string]struct {
		rewrite
		want string
	}{
		"another branch":    {changed("ups.heat: 3\n", `^(cell|ups)\.heat:`, `^ups\.heat:`), `also has the line "cell.heat: 3"`},
		"a line":            {changed(log, `^\w+ \d`, `^\w+ \d|power is .+ low`), "power is x low"},
		"a line of its own": {changed(log, `^a: \d`, `^power is .+ low`), `the line "power is x low"`},
		"in place of a number": {
			rewrite{"prometheus", log, edit("x = 1", "x = 'gone'"), counting(`^no such line`), counting(`^disk gone$`)}, "gone in place of 1",
		},
		"a unit": {changed(log, `\d[\ h]`, `\d[\ ]`), "1h"},
		"a line from an input that gave none": {
			rewrite{"prometheus", "", edit("x = 'timed out'", "x = 1"), counting(`^.*timed out`), counting(`^no such line`)}, "timed out",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := c.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
		})
	}
	for name, r := range map[string]rewrite{"a script written anew": rewritten, "scripts that differ on any line": anyLine} {
		result, _ := r.compare(t, 1)
		for _, d := range result.Differences {
			if strings.Contains(d.When, "with the line") {
				t.Errorf("%s: %v", name, d)
			}
		}
	}
}

func TestADifferenceOnAMadeUpLineIsOnlyAGuess(t *testing.T) {
	result, _ := rewrite{"prometheus", "", "x = 1" + becomes + "y = 1", counting(`^.+`), counting(`^no such line`)}.compare(t, 1)
	wantFirst(t, result.Guesses, `when ctl gives the line "alfa`)
	for _, d := range result.Differences {
		if d.Worse == "" {
			t.Errorf("it fails: %v", d)
		}
	}
}

func TestAWarningOnStderrMayBeIgnoredAndNotBeTakenForData(t *testing.T) {
	ignores, counts := counting(`no such word`), counting(`warning`)
	alerts := func(data string, status int) (string, int) {
		text, exit := ignores(data, status)
		return text, max(exit, strings.Count(data, "warning"))
	}
	for _, c := range []struct {
		source   string
		old, now program
		want     string
	}{
		{edit("x = 1", "y = 1"), ignores, counts, "a warning on stderr"},
		{edit("x = 1", "y = 1"), alerts, ignores, "a warning on stderr"},
		{edit("x = 1", "y = 1"), counts, ignores, ""},
		{"x = 1" + becomes + "y = 1", ignores, counts, ""},
	} {
		result, _ := rewrite{"prometheus", "1\n", c.source, c.old, c.now}.compare(t, 1)
		wantFirst(t, result.Differences, c.want)
	}
}

func TestWhatAMadeUpLineShows(t *testing.T) {
	const log = "disk 1\nfan 2\n"
	crashing := func(data string, status int) (string, int) {
		if strings.Contains(data, "power low") && status == 0 {
			return crash, 1
		}
		return counting(`no such word`)(data, status)
	}
	result, _ := rewrite{"prometheus", log, edit("x = 1", "x = 'power low'"), counting(`no such word`), crashing}.compare(t, 1)
	wantFirst(t, result.Guesses, "it crashes with KeyError")

	// The subject's new message has a word that the baseline finds anywhere in a line.
	result, _ = rewrite{"prometheus", "busy 1\nfan 2\n", edit("x = 1", "x = 'a busy count is missing'"),
		printing(func(data string) string {
			return fmt.Sprint("n", strings.Repeat("n", strings.Count(data, "busy c")), " 10")
		}),
		printing(func(string) string { return "n 10" })}.compare(t, 1)
	wantFirst(t, result.Differences, "")
}

func TestASearchThatHasFailedEndsSooner(t *testing.T) {
	var sample, source string
	for i := range 40 {
		sample, source = sample+fmt.Sprintf("k%d: %d\n", i, i+5), source+fmt.Sprintf("k%d = %d\n", i, 1000+i)
	}
	sum := func(n []float64) bool { return n[0]+n[1]+n[2]+n[3] > 5000 }
	passing, _ := rewrite{"nagios", sample, source, alerting(4, sum), alerting(4, sum)}.compare(t, 1)
	failing, _ := rewrite{"nagios", sample, source, alerting(4, sum), alerting(4, func([]float64) bool { return false })}.compare(t, 1)
	if len(failing.Differences) == 0 || failing.Run > passing.Run/2 {
		t.Errorf("it ran %d of %d, and found %v", failing.Run, passing.Run, failing.Differences)
	}
}

func TestAnInputThatOnlySaysAllIsWellGetsWhatTheScriptSearchesFor(t *testing.T) {
	const pattern = ` in (.*) Requests`
	queue := func(reads bool) program {
		return printing(func(data string) string {
			count := 0
			if found := regexp.MustCompile(pattern).FindStringSubmatch(data); reads && found != nil && !strings.Contains(data, "empty") {
				count, _ = strconv.Atoi(found[1])
			}
			return fmt.Sprintf("mails %d\n", count)
		})
	}
	source := "'The queue is empty'; re.search(r'" + pattern + "', x); y = "
	r := rewrite{"prometheus", "The queue is empty\n", edit(source+"a", source+"b"), queue(true), queue(false)}
	result, _ := r.compare(t, 1)
	wantFirst(t, result.Guesses, `says "alfa in 1234 Requests" in place of "The queue is empty"`)
}

func TestASearchForAWordIsToldFromATestForTheWholeWord(t *testing.T) {
	// healthy returns a plugin that alerts unless an expression matches.
	healthy := func(expression string) program {
		re := regexp.MustCompile("(?m)" + expression)
		return func(data string, status int) (string, int) {
			if status != 0 || !re.MatchString(data) {
				return "CRITICAL\n", 2
			}
			return "OK\n", 0
		}
	}
	const list = `x = r'^clean(, checking)?$'; y = `
	for name, c := range map[string]struct{ sample, source, old, now, want string }{
		"a negation":        {"state: active\n", "x = 'active'" + becomes + "y = 'active'", ` active$`, `active$`, "inactive"},
		"a made-up one":     {"state: clean\n", edit("x = 'clean'", "y = 'clean'"), ` clean$`, `clean$`, "unclean"},
		"which is no proof": {"state: clean\n", "x = 'clean'" + becomes + "y = 'clean'", ` clean$`, `clean$`, ""},
		"a stricter test":   {"state: active\n", edit("x = 'active'", "y = 'active'"), `active$`, ` active$`, ""},
		"a list":            {"state: clean\n", edit(list+"1", list+"2"), ` clean(, checking)?$`, ` clean\b`, "clean, unheard"},
		"no sign of a list": {"state: clean\n", edit("x = 'clean'", "y = 'clean'"), ` clean$`, ` clean\b`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := rewrite{"nagios", c.sample, c.source, healthy(c.old), healthy(c.now)}.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
		})
	}
}

func TestPunctuationThatOnlyOneScriptAllowsIsTried(t *testing.T) {
	// showing returns a collector that prints the length of what an expression captures.
	showing := func(expression string) program {
		re := regexp.MustCompile("(?m)" + expression)
		return printing(func(data string) string {
			length := 0
			for _, found := range re.FindAllStringSubmatch(data, -1) {
				length += len(found[len(found)-1])
			}
			return fmt.Sprint("length ", length)
		})
	}
	const plain, bracketed = `^on (.+)$`, `^on \(?(.+?)\)?$`
	for name, c := range map[string]struct {
		source   string
		old, now program
		want     string
	}{
		"a comment":             {edit("x = 1", "x = r'^#'"), counting(`^.+$`), counting(`^[^#\n].*$`), `the line "# alfa bravo"`},
		"brackets":              {edit("x = r'"+plain+"'", "x = r'"+bracketed+"'"), showing(plain), showing(bracketed), `says "on (main)" in place of "on main"`},
		"a script written anew": {"x = r'" + plain + "'" + becomes + "y = r'" + bracketed + "'", showing(plain), showing(bracketed), ""},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := rewrite{"prometheus", "on main\n", c.source, c.old, c.now}.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
		})
	}
}

func TestAQuotedValueMayBeEmptyInAnEdit(t *testing.T) {
	for source, want := range map[string]string{edit("x = 1", "y = 1"): `says "" in place of`, "x = 1" + becomes + "y = 1": ""} {
		result, _ := rewrite{"prometheus", `"192.0.2.1:8300"`, source, counting(`^""$`), counting(`no such word`)}.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}

func TestAnObjectThatListsThingsByNameMayBeEmpty(t *testing.T) {
	for source, want := range map[string]string{"x = 1": "has 0 entries like dn1 in place of 2", "x = 'dn1'": ""} {
		r := rewrite{"prometheus", `{"dn1": {"n": 3}, "dn2": {"n": 4}}`, edit(source, source+"; y"), counting(`^\{\}$`), counting(`no such word`)}
		result, _ := r.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}

func TestAProgramMaySayOnlyASentenceThatAScriptKnows(t *testing.T) {
	lines := func(none string) program {
		return printing(func(data string) string {
			if strings.TrimSpace(data) == none {
				return "pools 0"
			}
			return fmt.Sprint("pools ", strings.Count(data, "\n"))
		})
	}
	const want = `says "no pools available" in place of`
	for source, want := range map[string]string{
		edit("x = 'no pools available'", "x = 1"):       want,
		"x == 'no pools available'" + becomes + "y = 1": want,
		"x = 'no pools available'" + becomes + "y = 1":  "",
	} {
		result, _ := rewrite{"prometheus", "tank 1\nvault 2\n", source, lines("no pools available"), lines("-")}.compare(t, 1)
		wantFirst(t, result.Guesses, want)
	}
}

func TestScriptsThatSayTheSameOnABrokenInputDoEquallyWell(t *testing.T) {
	down := func(string, int) (string, int) { return "ctl_up 0\n", 0 }
	honest := func(data string, status int) (string, int) {
		if status != 0 || data != "1\n" {
			return down(data, status)
		}
		return "ctl_up 1\n", 0
	}
	result, _ := rewrite{"prometheus", "1\n", edit("x = 1", "y = 1"), down, honest}.compare(t, 1)
	wantFirst(t, result.Better, "")
}

func TestACodeThatIsALevelHasItsThresholdFound(t *testing.T) {
	from := func(level float64) program { return alerting(1, func(n []float64) bool { return n[0] >= level }) }
	result, _ := rewrite{"nagios", "Stratum : 3\n", edit("x = a", "x = b"), from(6), from(7)}.compare(t, 1)
	wantFirst(t, result.Differences, "says 6 in place of 3")
}

func TestAPluginThatSwallowsACrashDoesWorse(t *testing.T) {
	reading := func(text string, exit int) program {
		return func(data string, status int) (string, int) {
			if strings.Contains(data, "N/A") {
				return text, exit
			}
			return atNinety(data, status)
		}
	}
	result, _ := rewrite{"nagios", df, edit("x = a", "x = b"), reading(crash, 3), reading("", 0)}.compare(t, 1)
	wantFirst(t, result.Differences, "N/A")
	wantFirst(t, result.Better, "")
}

func TestAPartOfAnInputThatAGoodDayLacksIsAdded(t *testing.T) {
	const counts = `(\d+) received(, (\d+) errors)?, time (\d+)`
	never := counting(`no such word`)
	for name, c := range map[string]struct {
		rewrite
		want string
	}{
		"an optional group": {
			rewrite{"prometheus", "5 received, time 3ms\n", "x = r'" + counts + "'", counting(`, \d errors`), never}, "received, 1 errors",
		},
		"a key of a family": {
			rewrite{"prometheus", "ups.model: X\nups.load: 7\n", "x = 'ups.alarm'", counting(`^ups.alarm: 7$`), never},
			`also has the line "ups.alarm: 7"`,
		},
		"one beside a secret": {
			rewrite{"prometheus", "ups.auth_token: Zq8vK2mW9xT4\nups.auth: on\n", "x = 'ups.alarm'", counting(`^ups.alarm: `), never},
			`also has the line "ups.alarm: alfa"`,
		},
		"a key of no family": {
			rewrite{"prometheus", "ups.model: X\nups.load: 7\n", "x = 'fan.alarm'", counting(`^fan.alarm: 7$`), never}, "",
		},
		"a mark on a row": {
			rewrite{"prometheus", "1 2 /lib/a\n3 4 /lib/b\n", edit("x = '(gone)'", "x = 1"), counting(`^1 2 /lib/a \(gone\)$`), never},
			`has "(gone)" at the end of its lines`,
		},
		"another last line": {
			rewrite{"prometheus", "sent 5 now\nrtt is 7\n", edit("x = 'pipe '", "x = 1"), counting(`now\npipe \d`), never},
			`says "pipe 2" in place of its last line`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := c.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
		})
	}
}
