package record

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
)

// amended drafts a leg from what the real run and its replays printed: the first, the slower one, and the one that is
// much later. It returns the plan's text, and a test of another output.
func amended(t testing.TB, runs []string) (text string, passes func(stdout string) bool) {
	lines := func(text string) []byte { return []byte(strings.ReplaceAll(text, "; ", "\n") + "\n") }
	run := plainRun(t)
	run.Result.Stdout.Data = lines(runs[0])
	d := draftLeg(run)
	replay := func(i int) *compare.Output {
		keys := plan.Output{Name: "stdout", Format: d.leg.Stdout.Format, Exact: true}
		return &compare.Output{Output: keys, Data: lines(runs[min(i, len(runs)-1)])}
	}
	d.outputs.allowMoving(d.leg.Stdout, replays{first: replay(1), slower: replay(2), muchLater: replay(3),
		took: 500 * time.Millisecond})
	text = d.draft().Encode()
	p, err := plan.Parse(filepath.Join(run.Plan.Dir, plan.DefaultName), text, vocabulary.All())
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return text, func(stdout string) bool {
		got, same := &compare.Output{Output: p.Legs[0].Outputs[0], Data: lines(stdout)}, true
		_, err := got.Compare(got.SavedAs(lines(runs[0])), func(format.Difference) { same = false })
		return same && err == nil
	}
}

func TestWhatMovesGivesUpAsLittleAsItCan(t *testing.T) {
	for _, c := range []struct {
		name               string
		runs, right, wrong []string
	}{
		{
			"one series of a family", list(`b{f="age"} 3600; b{f="n"} 5`, `b{f="age"} 3600; b{f="n"} 5`,
				`b{f="age"} 3602; b{f="n"} 5`, `b{f="age"} 3700; b{f="n"} 5`),
			list(`b{f="age"} 3630; b{f="n"} 5`),
			list(`b{f="age"} 3600; b{f="n"} 6`, `b{f="age"} 7200; b{f="n"} 5`, `b{f="age"} -3600; b{f="n"} 5`,
				`b{f="age"} 60; b{f="n"} 5`),
		},
		{"an age in days", list("d 3.00001", "d 3", "d 3.00002", "d 3.00116"), list("d 3.001"), list("d 3.5", "d 0")},
		{"a time", list("t 1904281689", "t 1904281689", "t 1904281691", "t 1904281789"), list("t 1904281700"),
			list("t 1904281689000", "t 1904285289")},
		{"a young file's age", list("a 1", "a 0", "a 2", "a 100"), list("a 0", "a 9"), list("a -1", "a 1000")},
		{"a duration", list("s 0.4", "s 0.002", "s 0.04", "s 0.003"), list("s 0", "s 4"),
			list("s 400", "s -0.1", "s NaN")},
		{"one in milliseconds", list("s 31", "s 30", "s 32", "s 30"), list("s 2", "s 2000"), list("s 31000000")},
		{"a steady value", list("s 2.01", "s 2.02", "s 2.03", "s 2.02"), list("s 9"), list("s 2010", "s 0", "s -2")},
		{"a value that crosses 0", list("o 0.2", "o -0.3", "o 1.2", "o 99.7"), list("o -2", "o 0"), list("o 900")},
		{"a time before now", list("t -3600", "t -3600", "t -3602", "t -3700"), list("t -3630"), list("t -7200", "t 3600")},
		{"an age that is too small for a range", list("a 15", "a 15", "a 17", "a 115"), list("a 0", "a 40"), list("a -1")},
		{"a value that is no number once", list("s 0.4", "s 0.4", "s NaN", "s +Inf"), list("s 0.5"), list("s 400")},
		{"a place in JSON", list(`{"a": [500, 7]}`, `{"a": [500, 7]}`, `{"a": [501, 7]}`), list(`{"a": [502, 7]}`),
			list(`{"a": [500, 8]}`, `{"a": [5, 7]}`, `{"a": ["x", 7]}`)},
		{
			"a field of rows", list(`{"k": 1, "t": 500}; {"k": 2, "t": 9000}`,
				`{"k": 1, "t": 500}; {"k": 2, "t": 9000}`, `{"k": 1, "t": 501}; {"k": 2, "t": 9001}`),
			list(`{"k": 2, "t": 9002}; {"k": 1, "t": 502}`), list(`{"k": 1, "t": 0}; {"k": 2, "t": 9000}`),
		},
		{"what only the real run gave", list("a 1; b 1", "a 2; b 1", "a 2; b 1"), nil, list("a 2; b 1")},
		{"the order of lines", list("2; 8", "2; 8"), list("2; 8"), list("8; 2", "2; ; 8")},
		{"lines that are shuffled", list("a is 1; b is 2", "a is 1; b is 2", "b is 2; a is 1"), list("b is 2; a is 1"),
			list("a is 2; b is 1")},
		{"fields that are shuffled", list("a is 1,b is 2", "b is 2,a is 1"), list("b is 2,a is 1"),
			list("a is 2,b is 1")},
		{
			"words that are shuffled, and one that moves",
			list("up: a=1 b=2 t=5000", "up: t=5000 b=2 a=1", "up: b=2 t=5001 a=1"),
			list("up: t=5009 a=1 b=2"), list("up: a=2 b=1 t=5000", "up: a=1 b=2 t=5", "up: a=1 t=5000"),
		},
		{
			"a number in a sentence", list("3 disks, took 0.4s at 07:08:09", "3 disks, took 0.01s at 07:08:09",
				"3 disks, took 0.05s at 07:08:11"),
			list("3 disks, took 2s at 07:09:00"), list("4 disks, took 0.4s at 07:08:09",
				"3 disks, took 400s at 07:08:09", "3 disks, took -1s at 07:08:09"),
		},
		{"one of several bare numbers", list("5000; 6000; 7000", "5000; 6000; 7000", "5000; 6002; 7000"),
			list("5000; 6009; 7000"), list("5001; 6000; 7000", "5000; 6000; 7001", "5000; 6; 7000")},
		{"a word that moves", list("kept in /t/ab for 3", "kept in /t/cd for 3", "kept in /t/e for 3"),
			list("kept in /t/zz for 3"), list("kept in /t/ab for 4", "kept in /u/ab for 3")},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, passes := amended(t, c.runs)
			for i, stdout := range append(c.wrong, append(c.right, c.runs[0])...) {
				if passes(stdout) != (i >= len(c.wrong)) {
					t.Errorf("%s passes: %t, with\n%s", stdout, passes(stdout), text)
				}
			}
		})
	}
}

// many returns the runs of a script with a line for each number, all of which move.
func many(line string, count int) (runs []string) {
	for _, moved := range []int{0, 0, 2, 100} {
		var lines []string
		for i := range count {
			lines = append(lines, fmt.Sprintf(line, i, 5000+i+moved))
		}
		runs = append(runs, strings.Join(lines, "; "))
	}
	return runs
}

func TestManyMovingValuesMakeAShortPlan(t *testing.T) {
	for _, line := range list(`age{f="%d"} %d`, "the file f%d is %d s old") {
		runs := many(line, 400)
		text, passes := amended(t, runs)
		if len(text) > 1500 || !passes(runs[2]) || passes(strings.Replace(runs[0], "5000", "5", 1)) {
			t.Errorf("%s gives\n%s", line, text)
		}
	}
}

func BenchmarkMovingSeries(b *testing.B) {
	for _, count := range []int{5000, 50_000} {
		runs := many("m%d %d", count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				amended(b, runs)
			}
		})
	}
}

func TestHowManyMovingSeriesAreNamedOneByOne(t *testing.T) {
	stays := func(runs []string) []string {
		return lists.Map(runs, func(run string) string { return run + `; age{f="x"} 1` })
	}
	for i, runs := range [][]string{many(`age{f="%d"} %d`, 21), many(`age{f="%d"} %d`, 20), stays(many(`age{f="%d"} %d`, 21))} {
		if text, _ := amended(t, runs); strings.Contains(text, `varies = ["age"]`) != (i == 0) {
			t.Errorf("case %d gives\n%s", i, text)
		}
	}
	runs := many("m%03d %d", 101)
	_, passes := amended(t, runs)
	if passes(strings.Replace(runs[0], "5099", "9000", 1)) || !passes(strings.Replace(runs[0], "5100", "9000", 1)) {
		t.Error("a narrow range is not for just the first 100")
	}
}
