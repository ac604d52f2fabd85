package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// output reads a text with "; " for each newline.
func output(o plan.Output, text string) *Output {
	o.Name = "stdout"
	return &Output{Output: o, IgnoresKeys: true, Data: []byte(strings.ReplaceAll(text, "; ", "\n") + "\n")}
}

func as(format string, varies ...string) plan.Output {
	return plan.Output{Format: format, Varies: varies}
}

func masking(format, pattern string) plan.Output {
	return plan.Output{Format: format, Ignore: []*regexp.Regexp{regexp.MustCompile(plan.Multiline + pattern)}}
}

func TestHowTwoOutputsDiffer(t *testing.T) {
	for _, c := range []struct {
		keys            plan.Output
		want, got, says string
	}{
		{as("prometheus"), `a{x="1",y="2"} 1; b 2`, `b 2.0; a{y="2",x="1"} 1`, ""},
		{as("prometheus"), "a 1; b 2", "a 1; c 2", "lacks b; also has c"},
		{as("prometheus"), "a 100.5", "a 100.501", "a is 100.501, not 100.5 (rounded otherwise)"},
		{as("prometheus"), "a 0.3", "a 0.30000000000000004", ""},
		{as("prometheus"), "a 2; b 3", "a 2048; b 3072", "a is 2048, not 2 (1,024 times larger); likewise 1 more: b"},
		{as("prometheus"), "a 2; b 3", "a 0; b -3", "a is 0, not 2 (now 0); b is -3, not 3 (of the other sign)"},
		{as("prometheus"), "# TYPE a gauge; a 1", "# TYPE a counter; a 1", "the type of a is counter, not gauge"},
		{as("prometheus", "a"), "a 1; ab 2", "a 5; ab 7", "ab is 7, not 2"},
		{as("prometheus", "a"), `a{x="1"} 1; a{x="2"} 1`, `a{x="1"} 5`, `lacks a{x="2"}`},
		{as("prometheus", `a{x="1"}`), `a{x="1"} 1; a{x="2"} 1`, `a{x="1"} 5; a{x="2"} 5`, `a{x="2"} is 5, not 1`},
		{masking("prometheus", `pid="\d+"`), `a{pid="1"} 1; a{pid="2"} 1`, `a{pid="1"} 1`, `lacks a{pid="2"}`},
		{masking("prometheus", `pid="\d+"`), `a{pid="1"} 1; a{pid="2"} 2`, `a{pid="3"} 2; a{pid="4"} 1`, ""},
		{masking("prometheus", `pid="\d+"`), `a{pid="2"} 1`, `a{pid="1"} 1; a{pid="2"} 1`, `also has a{pid="1"}`},
		{masking("prometheus", `^b$`), "a 1; b 2", "a 1", ""},
		{as("influx"), "m f=1i", "m f=1", "m_f is float, not integer"},
		{as("json"), `{"a": [1, 2], "b": 1}`, `{"b": 1, "a": [1]}`, "lacks a[1]"},
		{as("json"), `{"a": 1}`, `{"a": "1"}`, `a is "1", not 1 (no longer a number)`},
		{as("json"), `{"a": true}`, `{"a": null, "b": 1}`, "a is null, not true; also has b"},
		{as("json", "a"), `{"a": {"b": 1}, "ab": 1}`, `{"a": {"b": 7}, "ab": 7}`, "ab is 7, not 1"},
		{as("json", "d[].t", "e.t"), `{"d": [{"t": 1}], "e": [{"t": 1}]}`, `{"d": [{"t": 7}], "e": [{"t": 7}]}`, ""},
		{as("json", "d[0].t"), `{"d": [{"t": 1}, {"t": 1}]}`, `{"d": [{"t": 7}, {"t": 7}]}`, "d[1].t is 7, not 1"},
		{as("json", "1", "2.a.b"), `[1, 1, {"a.b": 1}]`, `[7, 7, {"a.b": 7}]`, "[0] is 7, not 1"},
		{masking("json", `p\d+`), `{"x": {"p1": 1, "p2": 1}}`, `{"x": {"p3": 7}}`, "lacks x.p2; x.p1 is 7, not 1"},
		{masking("json", `^old$`), `{"old": 1, "a": 1}`, `{"a": 1}`, ""},
		{as("jsonl", "t"), `{"a": 1, "t": 1}; {"a": 2, "t": 1}`, `{"a": 2, "t": 7}; {"a": 1, "t": 7}`, ""},
		{as("csv"), "a,b; 1,2; 3,4", "b,a; 4,3.0; 2,1", ""},
		{as("csv"), "a,b; 1,2; 3,4", "a; 1; 3", "lacks b"},
		{as("csv"), "a; 1; 1; 2; 1", "a; 2; 1; 1; 1", ""},
		{as("csv"), "a; 1; 1; 2", "a; 1; 2; 2", "[1].a is 2, not 1 (2 times larger)"},
		{as("csv"), "a; 1", "a; 1; 1", `also has the row {"a": "1"}`},
		{as("csv", "t"), "a,t; x,1; y,2", "a,t; y,8; x,9", ""},
		{as("graphite"), "a 1 10; a 1 20; a 2 30", "a 2 10; a 1 20; a 1 30", ""},
		{as("graphite"), "a 1 10; a 1 20", "a 1 10", "lacks a"},
		{as("prometheus"), "a 9007199254740992", "a 9007199254740994", "a is 9007199254740994, not 9007199254740992"},
		{as("prometheus"), "a NaN; b +Inf", "a NaN; b +Inf", ""},
		{as("prometheus"), "a +Inf", "a 1.5", "a is 1.5, not +Inf"},
		{as("prometheus"), `a{x=""} 1`, "a 1", ""},
		{as("prometheus"), "a 6000", "a 100", "a is 100, not 6000 (60 times smaller)"},
		{as("prometheus"), "a 1", "# TYPE a gauge; a 1", "the type of a is gauge, not unstated"},
		{as("nagios"), "OK | a=1s", "OK | a=1ms", "the unit of a is ms, not s"},
		{as("munin"), "graph_title T; a.label A; a.type DERIVE", "graph_title T; a.label A", "lacks a.type; the type of a is GAUGE, not DERIVE"},
		{as("json"), `[1, 2]`, `[2, 1]`, "[0] is 2, not 1 (2 times larger); [1] is 1, not 2 (2 times smaller)"},
		{as("json"), `{"a": [1]}`, `{"a": [1, 2]}`, "also has a[1]"},
		{as("json"), `{"password": "old one"}`, `{"password": "new one"}`, "password is ***, not ***"},
		{as("json"), `{"a": 1}`, `{"a": {"b": 1}}`, `a is {"b": 1}, not 1 (no longer a number)`},
		{as("json"), `{"a": "x"}`, `{"a": ["x"]}`, `a is ["x"], not "x"`},
		{as("json"), `{"a": ["x"]}`, `{"a": "x"}`, `a is "x", not ["x"]`},
		{as("json"), `{"a": {"y": 1, "x": 2}}`, `{"a": null}`, `a is null, not {"x": 2, "y": 1}`},
		{as("json"), `[0, 1e-7, 1e-6, 1e21]`, `[-0.0, "", "", ""]`, `[1] is "", not 1e-07 (no longer a number); likewise 2 more: [2], [3]`},
		{as("json"), `[1, 2.0000000000001]`, `[1.0000000000001, 2]`, ""},
		{masking("json", `\d`), `{"p1": 1}`, `{"p2": 1, "p3": 1, "p4": 1}`, "also has p3; likewise 1 more: p4"},
		{masking("json", `^new$`), `{"a": 1}`, `{"new": 1, "a": 1}`, ""},
		{as("jsonl"), `{"a": 1}; {"a": "1"}`, `{"a": "1"}; {"a": "1"}`, `[0].a is "1", not 1 (no longer a number)`},
		{as("csv"), "a,b; 1,2", "a,b;  1 ,2e0", ""},
		{as("csv"), "a; 16", "a; 0x1.0p4", `[0].a is "0x1.0p4", not 16 (no longer a number)`},
		{as("csv"), "a; 12345678901234567890", "a; 12345678901234567891",
			`[0].a is "12345678901234567891", not "12345678901234567890"`},
		{as("graphite"), "a 1 10; a 2 20", "a 2 10", "lacks a"},
		{as("graphite"), "a 2 10", "a 1 10; a 2 20", "also has a"},
		{as("prometheus"), "b 1; c 1", "a 1; b 1; c 1", "also has a"},
		{as("prometheus", `a{x=""}`), `a 1; a{x="1"} 1`, `a 5; a{x="1"} 5`, `a{x="1"} is 5, not 1`},
		{as("prometheus", `a{x="1"}`, `a{x="2"}`, `a{y="3"}`), `a{x="1"} 1; a{x="2"} 1; a{y="3"} 1`,
			`a{x="1"} 5; a{x="2"} 5; a{y="3"} 5`, ""},
		{as("prometheus", `a{x="1"}b`), `a{x="1"} 1`, `a{x="1"} 5`, `a{x="1"} is 5, not 1`},
		{as("json", "ab"), `{"a": {"b": 1}}`, `{"a": {"b": 5}}`, "a.b is 5, not 1"},
		{as("nagios"), "OK - fine", "OK - fine | a=1", "also has a"},
		{as("nagios"), "OK - fine | a=1", "OK - fine", "lacks a"},
		{as("munin"), "a.type DERIVE; a.label A", "a.label A; a.type DERIVE", ""},
		{shuffling(as("text"), plan.Words), "a,b c", "c b,a", ""},
		{shuffling(as("text"), plan.Fields), "a 1, b 2|c", "c,b 2 ,(a 1)", ""},
		{shuffling(as("text"), plan.Fields), "a 1", "1 a", "lacks a 1; also has 1 a"},
		{masking("text", `(?P<varies>\d+)?s`), "1s s", "2s s", ""},
		{masking("text", `.+`), "", "", ""},
		{masking("text", `[A-Za-z. ]+`), "a 1", "b 2", "lacks <ignored>1; also has <ignored>2"},
		{as("text"), "a", "a; a", "also has a"},
		{as("text"), "a; b", "a ; b\r", "lacks a; also has a "},
		{as("csv"), "a; 1; 3", "a; 1", `lacks the row {"a": "3"}`},
		{as("text"), "a; b; b", "b; ; a", "lacks b"},
		{masking("text", `\d+`), "at 1; x", "at 2; y", "lacks x; also has y"},
	} {
		var found Summary
		_, err := output(c.keys, c.got).Compare(output(c.keys, c.want), found.Add)
		if says := strings.ReplaceAll(found.String(), "\n", "; "); says != c.says || err != nil {
			t.Errorf("%s for %s: got %q, %v; want %q", c.got, c.want, says, err, c.says)
		}
	}
}

func TestAPatternThatMasksEverythingComparesNothing(t *testing.T) {
	for _, all := range []plan.Output{masking("text", ".*"), masking("prometheus", `^\w+$`)} {
		if _, err := output(all, "a 1").Compare(output(all, "b 2"), func(format.Difference) {}); err != ErrAllMasked {
			t.Errorf("%s: got %v", all.Format, err)
		}
	}
}

func TestWhatMovementExplains(t *testing.T) {
	for _, c := range []struct {
		format, first, second, other string
		explained                    bool
	}{
		{"prometheus", "a 1; b 1", "a 2; b 1", "a 9; b 1", true},
		{"prometheus", "a 1; b 1", "a 2; b 1", "a 1; b 9", false},
		{"prometheus", `a{x="1"} 1; a{x="2"} 1`, `a{x="1"} 2; a{x="2"} 1`, `a{x="1"} 1; a{x="2"} 2`, false},
		{"prometheus", "a 1; b 1", "a 2; b 1", "b 1", false},
		{"prometheus", "a 1", "a 2", "a NaN", false},
		{"prometheus", "a 1", "a 2", "a 0", true},
		{"prometheus", "a 9000.1", "a 9000.2", "a 0", false},
		{"prometheus", "a 1; b 1", "a 1", "a 1", true},
		{"json", `{"a": [1], "b": [1]}`, `{"a": [1, 1], "b": [1]}`, `{"a": [], "b": [1]}`, true},
		{"json", `{"a": [1], "b": [1]}`, `{"a": [1, 1], "b": [1]}`, `{"a": [1], "b": []}`, false},
		{"text", "took 1 s; 3 disks", "took 2 s; 3 disks", "took 7 s; 3 disks", true},
		{"text", "took 1 s; 3 disks", "took 2 s; 3 disks", "took 1 s; 4 disks", false},
		{"text", "in tmpa", "in tmpb", "in tmpc", true},
		{"text", "a; 1 s; b 1; c 1", "x; 2 s; b 2; c 2", "y; 3 s; b 3; c 3", true},
		{"text", "1; 2; a; b", "3; 4; a; b", "2; 1; a; b", true},
		{"text", "1; 2; a", "3; 4; a", "1; a; 2", false},
		{"text", "a 1; b 1", "a 2; b 2", "b 3; a 3", false},
		{"text", "1; 2; a 1", "1; 2; a 2", "2; 1; a 1", false},
		{"text", "a; b; c", "b; a; c", "c; b; a", true},
		{"json", `{"a": "x"}`, `{"a": "y"}`, `{"a": "z"}`, true},
		{"json", `{"a": "x"}`, `{"a": "y"}`, `{}`, false},
		{"json", `{"a": 1}`, `{"a": 2}`, `{"a": "3"}`, false},
		{"prometheus", "a 9000.1", "a 9000.2", "a 9003", true},
		{"prometheus", "a 99", "a 100", "a 0", true},
		{"prometheus", "a 100", "a 101", "a 0", false},
	} {
		var moving Moving
		first, explained := output(as(c.format), c.first), true
		moving.Add(first, output(as(c.format), c.second))
		other := output(as(c.format), c.other)
		other.Ordered = true
		other.Compare(first, func(d format.Difference) {
			explained = explained && moving.Explains("stdout", d)
		})
		if explained != c.explained {
			t.Errorf("%+v: got %t", c, explained)
		}
	}
}

func TestTimesAreNotNumbersThatMove(t *testing.T) {
	for _, c := range []struct {
		format, first, second string
		move                  bool
	}{
		{"text", "at 1800000000.5", "at 1800000007.25", false},
		{"text", "2026-01-31T10:00:59 10:00", "2026-02-01T10:01:00 10:01", false},
		{"text", "took 1 s", "took 2 s", true},
		{"text", "3800000000 bytes", "3800000007 bytes", true},
		{"prometheus", "a 1", "a 2", false},
	} {
		var moving Moving
		moving.Add(output(as(c.format), c.first), output(as(c.format), c.second))
		if moving.NumbersMove("stdout") != c.move {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestEachIsToldOnlyOfValuesThatChange(t *testing.T) {
	var keys []string
	moving := Moving{Each: func(d format.Difference) { keys = append(keys, d.Key) }}
	moving.Add(output(as("prometheus"), "a 1; b 1; c 1"), output(as("prometheus"), "a 2; c 1; d 1"))
	if !slices.Equal(keys, []string{"a"}) {
		t.Errorf("got %q", keys)
	}
}

func TestASavedFileKeepsItsCRLFOnlyIfTheOutputHasOne(t *testing.T) {
	for printed, want := range map[string]string{"a": "a\n", "a\r": "a\r\n"} {
		if got := output(as("text"), printed).SavedAs([]byte("a\r\n")).Data; string(got) != want {
			t.Errorf("beside %q, got %q", printed, got)
		}
	}
}

func TestAFileIsRewrittenOnlyIfItNoLongerStandsForTheOutput(t *testing.T) {
	v := output(plan.Output{Format: "prometheus", SameAs: "same", Golden: "golden", Varies: []string{"t"}}, "a 1; t 5")
	for _, c := range []struct {
		path, old string
		want      bool
	}{
		{"same", "\ufefft 9\r\na 1.0", false},
		{"same", "a 2\nt 5\n", true},
		{"same", "{", true},
		{"golden", "a 1\nt 5\n", false},
		{"golden", "t 5\na 1\n", true},
	} {
		if got := v.Rewrites(c.path, []byte(c.old)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

// BenchmarkManyNames compares outputs in which every value varies. Its time must grow in proportion.
func BenchmarkManyNames(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		for _, shape := range [][4]string{
			{"prometheus", "m%d 1\n", "m%d", "%s"}, {"prometheus", "m{i=\"%d\"} 1\n", `m{i="%d"}`, "%s"},
			{"json", `"k%d": 1,`, "k%d", `{%s "": 0}`},
		} {
			var text strings.Builder
			keys := as(shape[0])
			for i := range count {
				fmt.Fprintf(&text, shape[1], i)
				keys.Varies = append(keys.Varies, fmt.Sprintf(shape[2], i))
			}
			whole := fmt.Sprintf(shape[3], text.String())
			b.Run(fmt.Sprint(keys.Varies[0], "/", count), func(b *testing.B) {
				for b.Loop() {
					got := output(keys, whole)
					got.Compare(output(keys, whole), func(d format.Difference) { b.Fatal(d) })
					if missing := got.Document.Missing(keys.Varies); len(missing) > 0 {
						b.Fatal(missing[0])
					}
				}
			})
		}
	}
}

func TestALostValueIsRepeatedOnlyIfItIsANumber(t *testing.T) {
	var found Summary
	output(as("influx"), "db n=1").Compare(output(as("influx"), `db n=1,word="hunter2hunter2"`), found.Add)
	if got := found.Differences(); len(got) != 1 || got[0].Want != "" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatAScriptPublishes(t *testing.T) {
	wrote := func(paths ...string) *spec.Result {
		r := &spec.Result{}
		for _, path := range paths {
			r.Files = append(r.Files, spec.File{Path: path, Real: path, Exists: true, Stream: spec.Stream{Data: []byte("a 1\n")}})
			r.Effects.Writes = append(r.Effects.Writes, spec.Write{Path: path, Op: spec.OpCreate})
		}
		return r
	}
	both := []string{"/p/out.txt", "/p/a.prom", "/p/state", "/p/later", "/p/a.lock", "/p/a.log"}
	h := Healthy{Reader: Reader{Dir: "/p"}, Result: wrote(append(both, "/p/tmp123")...), Again: wrote(both...), Others: []*spec.Result{nil, {}}}
	h.Result.Effects.Uses = []spec.Use{{Path: "/p/state", Read: true}, {Path: "/p/a.prom", Read: true}, {Path: "/p/out.txt", Wrote: true}}
	h.Others[1].Effects.Uses = []spec.Use{{Path: "/p/later", Locked: true}}
	var got []string
	for _, p := range h.Pairs(h.Result, wrote("/p/a.prom")) {
		got = append(got, fmt.Sprint(p.Before.Name, " ", p.After.Present()))
	}
	if want := []string{"stdout true", "out.txt false", "a.prom true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
