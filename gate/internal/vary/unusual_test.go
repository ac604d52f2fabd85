package vary

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
)

// answersOf returns what a stubbed program prints in each trial of a kind.
func answersOf(kind, sample, printed string) (answers []string) {
	same := func(text string) string { return text }
	h := &Healthy{
		Spec:  spec.Spec{Stubs: []spec.Stub{{Program: "ctl", When: "*", Out: []byte(sample)}}},
		Kinds: []string{kind}, Show: same, MaskOwn: same, MaskTheirs: same,
		Result: &spec.Result{
			Stdout:  spec.Stream{Data: []byte(printed)},
			Effects: spec.Effects{Calls: []spec.Call{{Program: "ctl", Locale: "LANG=C.UTF-8"}}},
		},
	}
	for _, f := range Faults(h) {
		for _, trial := range f.Trials {
			spec := h.Spec
			for _, edit := range trial.Edits {
				edit.Apply(&spec)
			}
			answers = append(answers, string(spec.Stubs[0].Out))
		}
	}
	return answers
}

func TestUnusualDataKeepsTheShapeOfItsSample(t *testing.T) {
	const syslog = "Mar  5 12:00:01 web app[412]: sent 35\n"
	for _, c := range []struct {
		kind, sample string
		want         []string
	}{
		{"zero", "sda1  410 kB\n", []string{"sda1    0 kB\n"}},
		{"zero", "a=1 b=2.5%\n", []string{"a=0 b=2.5%\n", "a=1 b=0%\n", "a=0 b=0%\n"}},
		{"zero", "10.0.0.1 12:30:05 2026-01-02 v1.2 0x1f pid 77 MemTotal: 9\n", nil},
		{"zero", `[{"id": 4, "n": "7"}, {"id": 5, "n": "8"}]`, []string{`[{"id": 4, "n": "0"}, {"id": 5, "n": "8"}]`}},
		{"zero", "\x00\x01 5\n", nil},
		{"huge", "rx 5 load 0.5 at 1798300000 use 7% temp 41\n",
			[]string{"rx 9007199254740993 load 0.5 at 1798300000 use 7% temp 41\n"}},
		{"null", `{"name": "a", "n": "7"}`, []string{`{"name": "a", "n": null}`}},
		{"null", "n 7\n", nil},
		{"empty-list", `{"a": [1, [2]], "b": []}`, []string{`{"a": [], "b": []}`, `{"a": [1, []], "b": []}`}},
		{"empty-list", "NAME N\n----\na 1\nb 2\n", []string{"NAME N\n----\n"}},
		{"empty-list", "  total used\nMem: 9 1\nSwap: 8 2\n", nil},
		{"quotes", "tank 7 ONLINE other\n", []string{`tank"é\x 7 ONLINE other` + "\n"}},
		{"quotes", `{"tank": {"n": 7}}`, []string{`{"tank\"é\\x": {"n": 7}}`}},
		{"quotes", `NAME="tank" N="7"`, nil},
		{"decimal-comma", "load 0.5 at 10.0.0.1\n", []string{"load 0,5 at 10.0.0.1\n"}},
		{"decimal-comma", "a,0.5,1\n", nil},
		{"decimal-comma", `{"load": 0.5}`, nil},
		{"zero", "$9\r\nkeys:12\r\n\r\n", []string{"$8\r\nkeys:0\r\n\r\n"}},
		{"zero", `<d id="4"><n>7</n></d>`, []string{`<d id="4"><n>0</n></d>`}},
		{"quotes", `<d name="tank"/>`, []string{`<d name="tank&#34;é\x"/>`}},
		{"zero", syslog, []string{"Mar  5 12:00:01 web app[412]: sent 0\n"}},
		{"huge", syslog, []string{"Mar  5 12:00:01 web app[412]: sent 9007199254740993\n"}},
		{"leap-day", syslog, []string{"Feb 29 12:00:01 web app[412]: sent 35\n"}},
		{"leap-day", `{"at": "2026-03-05"}`, []string{`{"at": "2028-02-29"}`}},
		{"leap-day", "at 12:00:01 1798300000\n", nil},
		{"exponent", "rate 2.41377 load 0.5\n", []string{"rate 2.41377e+00 load 0.5\n"}},
		{"extra-column", "NAME A B\nx 1 2\n", []string{"NAME A B extra\nx 1 2 0\n"}},
		{"extra-column", "x 1 2\n", nil},
		{"alerting", "PROCS OK: 3 | n=3\n", []string{"PROCS CRITICAL: 3 | n=3\n"}},
		{"truncated", "a 1\nb 2\nc 3\n", []string{"a 1\nb"}},
	} {
		if got := answersOf(c.kind, c.sample, `n{pool="tank",state="ONLINE"} 7`); !slices.Equal(got, c.want) {
			t.Errorf("%s of %q gives %q, want %q", c.kind, c.sample, got, c.want)
		}
	}
}

func TestTheChoiceCoversEveryKindAndBoundsTheTrials(t *testing.T) {
	var all []*Fault
	for i := range 200 {
		f := &Fault{Input: fmt.Sprint(i), Kind: kinds[max(i-195, 0)]}
		for trial := range 50 {
			f.Trials = append(f.Trials, Trial{What: fmt.Sprint(trial), rank: min(49-trial, 1)})
		}
		all = append(all, f)
	}
	chosen := Choose(all, 10, 1)
	if got := slices.Compact(lists.Map(chosen,
		func(f *Fault) *Kind { return f.Kind })); len(chosen) != 10 || len(got) != 5 {
		t.Errorf("%d faults of %d kinds were chosen", len(chosen), len(got))
	}
	for _, f := range chosen {
		if len(f.Trials) != fewestTrials || f.Untried != 50-fewestTrials || f.Trials[fewestTrials-1].What != "49" {
			t.Errorf("%s has %d trials, and %d untried", f.Name(), len(f.Trials), f.Untried)
		}
	}
}

func FuzzSample(f *testing.F) {
	for _, seed := range []string{`{"a": [1, {"b": "tank", "c": "2"}], "d": true}`, "NAME N\ntank  1.5%\nb 2\n",
		"$3\r\na:1\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sample string) {
		wasJSON := json.Valid([]byte(sample)) && strings.ContainsAny(strings.TrimSpace(sample)[:1], "[{")
		for _, kind := range kinds {
			for _, answer := range answersOf(kind.Name, sample, "tank") {
				switch {
				case kind.Group != Unusual:
				case wasJSON && !json.Valid([]byte(answer)):
					t.Errorf("%s of %q is not JSON: %q", kind.Name, sample, answer)
				case kind.Name != "empty-list" && strings.Count(answer, "\n") != strings.Count(sample, "\n"):
					t.Errorf("%s of %q has other lines: %q", kind.Name, sample, answer)
				}
			}
		}
	})
}
