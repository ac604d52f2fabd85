package compare

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/plan"
)

func exact(o plan.Output) plan.Output {
	o.Exact = true
	return o
}

func TestAnExactOutput(t *testing.T) {
	ranged := exact(as("prometheus", "a"))
	ranged.Within = []plan.Range{{Names: []string{"a"}, Min: 5, Max: 7}}
	for _, c := range []struct {
		keys            plan.Output
		endless         bool
		want, got, says string
		compared        int
	}{
		{as("prometheus", "a"), false, "a 5", "a -5000", "", 0},
		{exact(as("prometheus", "a")), false, "a 5", "a 49", "", 0},
		{exact(as("prometheus", "a")), false, "a 5", "a 50", "a is 50, not 5 (10 times larger)", 0},
		{exact(as("prometheus", "a")), false, "a 5", "a 0.5", "a is 0.5, not 5 (10 times smaller)", 0},
		{exact(as("prometheus", "a")), false, "a 0", "a -1", "", 0},
		{ranged, false, "a 6", "a 7", "", 1},
		{ranged, false, "a 6", "a 8", "a is 8, not 6", 1},
		{as("text"), false, "2; 8", "8; 2", "", 2},
		{exact(as("text")), false, "2; 8", "8; 2", `line 1 is "8", not "2"; likewise 1 more: line 2`, 2},
		{exact(masking("text", `^(?P<varies>\d+)$`)), false, "2", "8", "", 0},
		{masking("text", `at (?P<varies>\d+) of \d`), false, "at 1 of 2", "at 7 of 3",
			"lacks at <ignored> of 2; also has at <ignored> of 3", 1},
		{exact(as("influx")), true, "m f=1; m f=2; m f=3", "m f=1; m f=2", "", 2},
		{exact(as("influx")), true, "m f=1; n f=2", "m f=1", "lacks n_f", 1},
		{exact(as("text")), true, "a; b", "a; b; a; b", "", 2},
		{exact(as("text")), true, "a; b", "a", "lacks b", 2},
		{exact(as("text")), true, "a; a; a; a", "a", "lacks a; likewise 2 more", 4},
	} {
		var found Summary
		got := output(c.keys, c.got)
		got.endless = c.endless
		compared, err := got.Compare(got.SavedAs(output(c.keys, c.want).Data), found.Add)
		if says := strings.ReplaceAll(found.String(), "\n", "; "); says != c.says || compared != c.compared ||
			err != nil {
			t.Errorf("%s for %s: got %q in %d values, %v; want %q", c.got, c.want, says, compared, err, c.says)
		}
	}
}
