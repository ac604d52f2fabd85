package variations

import (
	"strings"
	"testing"
)

// failing returns a collector that gives one result when its program fails.
func failing(stdout string, exit int) program {
	return func(data string, status int) (string, int) {
		if status != 0 {
			return stdout, exit
		}
		return "ctl_up 1\nctl_heat 41\n", 0
	}
}

func TestAnEditMustKeepTheSignsOfTrouble(t *testing.T) {
	anEdit, anew := edit("x = a", "x = b"), "x = a"+becomes+"y = b"
	for name, c := range map[string]struct {
		source   string
		old, now program
		want     string
	}{
		"a flag by another name":   {anEdit, failing("ctl_up 0\n", 0), failing("ctl_on 0\n", 0), "ctl_up"},
		"in a script written anew": {anew, failing("ctl_up 0\n", 0), failing("ctl_on 0\n", 0), ""},
		"a flag for a made-up 0":   {anEdit, failing("ctl_up 1\nctl_heat 0\n", 0), failing("ctl_up 1\nctl_read 0\n", 0), ""},
		"a flag for an exit code":  {anEdit, failing("", 1), failing("ctl_up 0\n", 0), ""},
		"an exit code beside one":  {anEdit, failing("ctl_up 0\n", 1), failing("ctl_up 0\n", 0), ""},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := rewrite{"prometheus", "41\n", c.source, c.old, c.now}.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
		})
	}
}

func TestAnEditMayNotMakeUpAnotherNumberForAValueThatIsLeftOut(t *testing.T) {
	lacking := func(skew string) program {
		return printing(func(data string) string {
			if strings.Contains(data, "skew") {
				return "skew 7\n"
			}
			return "skew " + skew + "\n"
		})
	}
	for _, format := range []string{"prometheus", "text"} {
		// The last is worked out from other values, and so may well be better.
		for _, c := range [][3]string{{"5", "5", "left out skew"}, {"-1", "-1", ""}, {"b", "5", ""}} {
			r := rewrite{format, "skew: 7\nrate: 9\n", edit("skew = 0", "skew = "+c[0]), lacking("0"), lacking(c[1])}
			result, _ := r.compare(t, 1)
			isCaught := false
			for _, d := range result.Differences {
				isCaught = isCaught || strings.Contains(d.When, "left out skew")
			}
			if isCaught != (c[2] != "") {
				t.Errorf("%s, %q: got %v", format, c, result.Differences)
			}
		}
	}
}
