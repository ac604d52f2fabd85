package compare

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
)

func exact(o plan.Output) plan.Output {
	o.Exact = true
	return o
}

// within gives the first of the names that vary a range.
func within(format string, least, most float64, varies ...string) plan.Output {
	o := exact(as(format, varies...))
	o.Within = []plan.Range{{Names: varies[:1], Min: least, Max: most}}
	return o
}

func TestOnlyASavedOutputBoundsWhatVaries(t *testing.T) {
	keys := exact(as("prometheus", "a"))
	output(keys, "a 5000").Compare(output(keys, "a 5"), func(d format.Difference) { t.Errorf("got %+v", d) })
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
		{ranged, false, "a 6", "a 5", "", 1},
		{ranged, false, "a 6", "a 4", "a is 4, not 6", 1},
		{ranged, false, "a 6", "a NaN", "a is NaN, not 6 (no longer a number)", 1},
		{within("json", -7, -5, "a"), false, `{"a": -6}`, `{"a": -5}`, "", 1},
		{within("json", -7, 0, "a"), false, `{"a": -6}`, `{"a": -5}`, "", 0},
		{within("json", 0, 7, "a"), false, `{"a": 6}`, `{"a": null}`, "a is null, not 6 (no longer a number)", 0},
		{within("json", 5, 7, "a[0]", "a"), false, `{"a": [6], "b": 1}`, `{"a": [60], "b": 1}`, "", 1},
		{within("json", 5, 7, "a[0].t", "a.t"), false, `{"a": [{"t": 6}]}`, `{"a": [{"t": 8}]}`, "a[0].t is 8, not 6", 1},
		{exact(as("prometheus", "a")), false, "a 5", "a -5", "a is -5, not 5 (of the other sign)", 0},
		{exact(as("prometheus", "a")), false, "a 0", "a 10", "a is 10, not 0", 0},
		{exact(as("prometheus", "a", "b")), false, "a NaN; b +Inf", "a NaN; b +Inf", "", 0},
		{exact(as("prometheus", "a")), false, "a NaN", "a 1", "a is 1, not NaN", 0},
		{exact(as("prometheus", "a")), false, "a 1", "a NaN", "a is NaN, not 1 (no longer a number)", 0},
		{exact(as("json", "a")), false, `{"a": "x"}`, `{"a": "y"}`, "", 0},
		{exact(as("json", "a")), false, `{"a": 0}`, `{"a": "y"}`, `a is "y", not 0 (no longer a number)`, 0},
		{exact(as("csv", "t")), false, "a,t; x,1; y,200; x,3000", "a,t; y,201; x,2; x,3001", "", 3},
		{exact(as("csv", "t")), false, "a,t; x,1; y,2", "a,t; y,70; x,1", "[1].t is 70, not 2", 2},
		{exact(as("csv", "t")), false, "a,t; x,1; y,2", "a,t; x,1", `lacks the row {"a": "y", "t": "2"}`, 1},
		{exact(as("csv")), false, "a,t; x,1; y,2", "a,t; y,2; x,1", "", 2},
		{as("csv", "t"), false, "a,b,t; x,1,1", "a,b,t; x,1,70", "", 1},
		{masking("text", `^\d+$`), false, "2", "8", "", 1},
		{exact(as("text")), false, "a\r; b\r", "a\r; b\r", "", 2},
		{as("text"), true, "a; a", "a", "lacks a", 2},
		{exact(as("text")), false, "a; a", "a", "lacks a", 2},
		{exact(as("text")), true, "a; a; a; a", "a; a", "", 2},
		{exact(as("")), true, "a; a", "a", "", 1},
		{exact(as("jsonl")), true, "[1]; [1]", "[1]", "", 1},
		{exact(as("nagios")), true, "OK; OK", "OK", "", 1},
		{exact(as("influx")), true, "m f=1; m f=1; m f=1; m f=1", "m f=1; m f=1", "", 2},
		{exact(as("influx")), true, "m f=1; m f=1; m f=1; m f=1", "m f=1", "lacks m_f; likewise 2 more", 1},
		{exact(as("influx")), true, "m f=1; n f=2; m f=1; n f=2", "n f=2; n f=2; m f=1", "", 3},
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
