package faults

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// brokenLeg returns a leg in which the program ctl has a fault, and whose stdout has a format.
func brokenLeg(kind, format string) check.Leg {
	trials := []vary.Trial{{What: "ctl broke"}}
	return check.Leg{
		Language: subject.Default(), Dir: "/plan", Level: spec.Full,
		Limits:  spec.Limits{Output: 1 << 20, Disk: 1 << 20},
		Outputs: []plan.Output{{Name: "stdout", Format: format}},
		Fault: &vary.Fault{
			Input: "ctl", Source: "ctl", Kind: &vary.Kind{Name: kind, ReportsError: kind == "failing"},
			Trials: trials, Changed: trials, Varied: trials, Partial: kind == "truncated",
			Nonsense: map[string]string{"garbled": "?? unexpected output ??"}[kind],
		},
	}
}

func lines(text string) *spec.Result { return printed(strings.ReplaceAll(text, "; ", "\n") + "\n") }

func TestBehaviourTellsASignFromInventedData(t *testing.T) {
	const sign, invented, lost = verdict.Cause(""), verdict.MakesUpValues, verdict.LosesSeries
	for _, c := range []struct {
		kind, format, healthy, broken, varied string
		want                                  verdict.Cause
	}{
		{"failing", "prometheus", "raid_online 1; n 2", "raid_online 0", "raid_online 1; n 13", sign},
		{"failing", "prometheus", "intakt 1; n 2", "intakt 0", "intakt 0; n 13", sign},
		{"failing", "prometheus", "links_up 1", "links_up 0", "links_up 2", invented},
		{"failing", "prometheus", "ratio 1", "ratio 0", "ratio 0.5", invented},
		{"failing", "prometheus", "links_up 2", "links_up 0", "links_up 2", invented},
		{"failing", "prometheus", "fehler 0; n 2", "fehler 1", "fehler 0; n 13", sign},
		{"failing", "prometheus", "errors 0", "errors 1", "errors 7", invented},
		{"failing", "prometheus", "zustand 0; n 2", "zustand 3", "zustand 2; n 13", sign},
		{"failing", "prometheus", "days 0", "days 20000", "days 0", invented},
		{"failing", "prometheus", "n 2", "n -1", "n 13", invented},
		{"failing", "prometheus", "# HELP kaputt K.; n 2", "# HELP kaputt K.; kaputt 1", "", sign},
		{"failing", "prometheus", "n 2", "online 0", "n 13", sign},
		{"failing", "prometheus", "n 2", "shared 0", "n 13; shared 0", lost},
		{"failing", "prometheus", `s{is="gut"} 1`, `s{is="kaputt"} 1`, "", sign},
		{"failing", "prometheus", `heat{disk="sda"} 41`, `heat{disk="none"} 0`, "", lost},
		{"garbled", "prometheus", `heat{disk="sda"} 41`, `heat{disk="unexpected"} 41`, "", lost},
		{"truncated", "prometheus", `heat{disk="system"} 41`, `heat{disk="sys"} 41`, "", lost},
		{"failing", "prometheus", "load 2", "load None", "", lost},
		{"failing", "prometheus", "load 2", "ctl antwortet nicht", "", sign},
		{"hanging", "prometheus", "dauer 0.5; n 2", "dauer 60.5", "", lost},
		{"failing", "json", `{"lage": "gut", "n": 2}`, `{"lage": "kaputt", "n": 0}`, "", sign},
		{"failing", "json", `{"status": "bad", "n": 2}`, `{"status": "ok", "n": 2}`, "", invented},
		{"failing", "json", `{"gut": true, "n": 2}`, `{"gut": false}`, `{"gut": true, "n": 13}`, sign},
		{"failing", "json", `{"fehler": null, "n": 2}`, `{"fehler": "ctl fehlt"}`, "", sign},
		{"failing", "json", `{"fehler": [], "n": 2}`, `{"fehler": ["ctl fehlt"]}`, "", sign},
		{"failing", "json", `[{"id": 1, "of": "sda"}, {"id": 2, "of": "sdb"}]`, `[{"id": 2, "of": "sdb"}]`, "", invented},
		{"failing", "csv", "disk,heat; sda,41; sdb,42", "disk,heat; sdb,43", "", invented},
		{"failing", "text", "2 disks", "0 disks", "", invented},
		{"failing", "text", "2 disks", "keine Antwort", "", sign},
	} {
		e := check.Evidence{Result: lines(c.broken), Healthy: lines(c.healthy), Changed: []*spec.Result{lines(c.healthy)}}
		leg := brokenLeg(c.kind, c.format)
		if asks := Lacks(leg, e) == VariedRuns; asks && c.varied == "" {
			t.Errorf("%q for %q needs more runs", c.broken, c.healthy)
		} else if asks {
			e.Varied = []*spec.Result{lines(c.varied)}
		}
		if got := judged(leg, e); got.Finding.Cause != c.want {
			t.Errorf("%q for %q gives %q, want %q: %+v", c.broken, c.healthy, got.Finding.Cause, c.want, got.Checks)
		}
	}
}

func TestAValueThatMovesIsInventedOnlyIfItIsFarFromZero(t *testing.T) {
	for _, c := range []struct {
		healthy, again, broken string
		want                   verdict.Cause
	}{
		{"age 9000.1", "age 9000.2", "age 0", verdict.MakesUpValues},
		{"age 9000.1", "age 9000.2", "age 9003", ""},
		{"took 0.01", "took 0.02", "took 0", ""},
	} {
		e := check.Evidence{Result: lines(c.broken), Healthy: lines(c.healthy), Again: lines(c.again)}
		if got := judged(brokenLeg("silent", "prometheus"), e).Finding.Cause; got != c.want {
			t.Errorf("%q for %q gives %q, want %q", c.broken, c.healthy, got, c.want)
		}
	}
}

func TestNewWordsInALogAreASign(t *testing.T) {
	logging := func(stdout, line string) *spec.Result {
		r := lines(stdout)
		r.Files = []spec.File{{Path: "/plan/a.log", Real: "/plan/a.log", Exists: true}}
		r.Files[0].Data = []byte(line)
		r.Effects.Writes = []spec.Write{{Path: "/plan/a.log", Op: spec.OpCreate}}
		return r
	}
	for line, want := range map[string]verdict.Cause{
		"ctl antwortet nicht":     "",
		"0 errors, kept in tmpzz": verdict.MakesUpValues,
	} {
		e := check.Evidence{
			Result: logging("n 0", line), Healthy: logging("n 2", "2 errors, kept in tmpxx"),
			Again: logging("n 2", "2 errors, kept in tmpyy"),
		}
		if got := judged(brokenLeg("failing", "prometheus"), e).Finding.Cause; got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestASeriesThatStaysAtOneClaimsHealth(t *testing.T) {
	for _, c := range []struct {
		healthy, gone string
		alone         bool
		want          verdict.Cause
	}{
		{"app_online 1; n 2", "app_online 0; n 2", false, verdict.SaysOK},
		{"other_up 1; n 2", "other_up 1; n 2", false, ""},
		{"app_online 1", "app_online 1", true, verdict.SaysOK},
		{"build_info 1; n 2", "build_info 1; n 2", true, ""},
	} {
		leg, same := brokenLeg("failing", "prometheus"), lines(c.healthy)
		leg.Fault.Alone = c.alone
		e := check.Evidence{Result: same, Healthy: same, Changed: []*spec.Result{same}, Gone: []*spec.Result{lines(c.gone)}}
		if got := judged(leg, e).Finding.Cause; got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestAcceptCoversOnlyTheKindThatItNames(t *testing.T) {
	for entry, want := range map[string]verdict.Cause{"ctl silent": "", "ctl failing": verdict.MakesUpValues} {
		leg := brokenLeg("silent", "prometheus")
		leg.Accept = []string{entry}
		if got := judged(leg, check.Evidence{Result: lines("n 0"), Healthy: lines("n 2")}).Finding.Cause; got != want {
			t.Errorf("with %q accepted, the finding is %q, want %q", entry, got, want)
		}
	}
}

func printed(stdout string) *spec.Result {
	return &spec.Result{Run: 1, Traced: true, Stdout: spec.Stream{Data: []byte(stdout)}}
}

func judged(leg check.Leg, e check.Evidence) *check.Sheet {
	s := check.NewSheet(leg, e)
	Judge(s)
	return s
}
