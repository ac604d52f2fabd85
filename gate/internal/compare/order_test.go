package compare

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
)

func shuffling(o plan.Output, what ...string) plan.Output {
	o.Shuffled = what
	return o
}

func TestALineMustKeepItsPlace(t *testing.T) {
	text := as("text")
	for _, c := range []struct {
		name              string
		keys              plan.Output
		want, got, places string
	}{
		{"a swap", text, "a; b; c", "a; c; b", "line 2, line 3"},
		{"a swap of bare numbers", text, "2; 8", "8; 2", "line 1, line 2"},
		{"with no format", as(""), "a; b", "b; a", "line 1, line 2"},
		{"below a status", as("nagios"), "OK; a; b", "OK; b; a", "line 2, line 3"},
		{"beside a line that changed", text, "took 1 s; 2; 8", "took 3 s; 8; 2", "line 2, line 3"},
		{"of lines whose numbers changed", text, "in 1; out 2", "out 3; in 4", "line 1, line 2"},
		{"beside a line that is lost", text, "x; a; b", "b; a", "line 2, line 3"},
		{"a lost line shifts nothing", text, "x; a; b", "a; b", ""},
		{"nor does a new one", text, "a; b", "x; a; b", ""},
		{"nor one of two that are alike", text, "a; b; a", "b; a", ""},
		{"nor a blank one", text, "a; b", "a;  ; b", ""},
		{"nor a blank one that moved", text, "a; ; b; c", "a; b; ; c", ""},
		{"nor one with only blanks", text, "a;  ; b; c", "a; b;  ; c", ""},
		{"but with exact it does", exact(text), "a; b", "a; ; b", "line 2"},
		{"unless a line is lost too", exact(text), "x; a; b", "a; ; b", ""},
		{"or it is the last", exact(text), "a; ; b", "a;  ; b; ", ""},
		{"line endings and a byte order mark", exact(text), "a; b", "\ufeffa\r; b\r", ""},
		{"shuffled lines", shuffling(exact(text), plan.Lines), "a; b", "b; a", ""},
		{"shuffled words leave the lines in order", shuffling(text, plan.Words), "a b; c", "c; b a", "line 1, line 2"},
		{"the comments of metrics", as("prometheus"), "# a; # b", "# b; # a", ""},
	} {
		var places []string
		got := output(c.keys, c.got)
		got.Ordered = true
		_, err := got.Compare(output(c.keys, c.want), func(d format.Difference) {
			if d.Part == format.Order {
				places = append(places, d.Key)
			}
		})
		if strings.Join(places, ", ") != c.places || err != nil {
			t.Errorf("%s: got %q, %v", c.name, places, err)
		}
	}
}
