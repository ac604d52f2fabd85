package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

func legWith(name string, status verdict.Status, detail, hint string) verdict.Leg {
	return verdict.Leg{Name: name, Status: status, Checks: []verdict.Check{{ID: "exit", Status: status, Detail: detail, Hint: hint}}}
}

func faultLeg(name string, status verdict.Status, cause verdict.Cause, group int) verdict.Leg {
	leg := legWith(name, status, name+" broke", "mend it\n"+verdict.ToPaste("[[leg]]"))
	leg.Fault = &verdict.Fault{Cause: cause, Group: group}
	return leg
}

// reportOf prints a verdict on a terminal of some lines, or else on a pipe.
func reportOf(t *testing.T, v *verdict.Verdict, view View, height int) string {
	t.Helper()
	var out bytes.Buffer
	c, _ := NewConsole(&out, &out, func(string) string { return "" })
	if height > 0 {
		c.Out.width, c.Out.height = 80, height
	}
	c.Verdict(v, view)
	if err := c.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachCauseIsGivenOnceAndTheWorstFirst(t *testing.T) {
	const pass, warn, fail = verdict.StatusPass, verdict.StatusWarn, verdict.StatusFail
	v := &verdict.Verdict{Verdict: verdict.Fail, Legs: []verdict.Leg{
		legWith("fine", pass, "", ""), legWith("a", warn, "late", "add:\n"+verdict.ToPaste("[[stub]]\nout = 1")+"\nor not"),
		legWith("b", fail, "exited 1", ""), legWith("c", fail, "exited 2", ""), legWith("d", fail, "exited 1", ""),
		faultLeg("x hanging", warn, verdict.WaitsForever, 2), faultLeg("x zero", warn, verdict.Crashes, 4),
		faultLeg("y hanging", warn, verdict.WaitsForever, 3), faultLeg("y zero", warn, verdict.Crashes, 5),
		faultLeg("y failing", fail, verdict.SaysOK, 1), faultLeg("z", pass, "", 0),
	}}
	var got []string
	for line := range strings.Lines(reportOf(t, v, View{}, 0)) {
		if text := strings.Join(strings.Fields(line), " "); !strings.HasPrefix(text, "exit:") {
			got = append(got, text)
		}
	}
	want := `FAIL b|likewise: d|FAIL c|FAIL y failing: the script still says OK|hint: mend it|` +
		`WARN a|hint: add: (-v shows the text)|or not|` +
		`WARN x hanging: the script waits without limit|hint: mend it|likewise: y hanging|` +
		`WARN x zero: the script crashes|hint: mend it|WARN y zero: the script crashes|hint: mend it|` +
		`ok fine|ok 1 fault leg found nothing|live delta`
	if !strings.HasPrefix(strings.Join(got[1:], "|"), want) {
		t.Errorf("got %s", strings.Join(got, "|"))
	}
	if full := reportOf(t, v, View{Verbose: true}, 24); strings.Count(full, " [[leg]]\n") != 6 || !strings.Contains(full, "FAIL  d\n") {
		t.Errorf("-v gives\n%s", full)
	}
}

func TestAReportFitsOnTheScreen(t *testing.T) {
	v := &verdict.Verdict{Verdict: verdict.Fail}
	for i := range 30 {
		v.Legs = append(v.Legs, legWith(fmt.Sprint("leg ", i), verdict.StatusFail, fmt.Sprintf("%100d", i), ""))
	}
	for _, height := range []int{5, 24, 50} {
		text, lines := reportOf(t, v, View{}, height), 0
		for line := range strings.Lines(text) {
			lines += (len(line) + 78) / 80
		}
		shown := strings.Count(text, "FAIL  leg")
		if shown == 0 || shown > 1 && lines > height-2 || lines < height-5 ||
			!strings.Contains(text, fmt.Sprintf("FAIL  %d more, which -v shows", 30-shown)) {
			t.Errorf("on %d lines, it takes %d:\n%s", height, lines, text)
		}
	}
	if text := reportOf(t, v, View{}, 0); strings.Count(text, "FAIL  leg") != 30 {
		t.Errorf("a log lacks some:\n%s", text)
	}
}

func TestTheNextStep(t *testing.T) {
	subject := verdict.Subject{Path: "new one.sh", SHA256: "a"}
	trusted := verdict.Subject{SHA256: "a", ComparedWith: []string{"a"}}
	for want, v := range map[string]verdict.Verdict{
		"fix the first failure":                   {Verdict: verdict.Fail},
		"what the first hint asks for":            {Verdict: verdict.Inconclusive},
		"without --update":                        {Verdict: verdict.Pass, Run: &verdict.RunDetails{Updated: []string{"x"}}},
		"run the whole plan":                      {Verdict: verdict.Pass, Partial: true},
		"`gate record`":                           {Verdict: verdict.Pass, Unchecked: true},
		"`gate adopt v.json` installs it at /d":   {Verdict: verdict.Pass, Subject: verdict.Subject{Dest: "/d"}},
		"add --faults":                            {Verdict: verdict.Pass, Subject: trusted},
		"gate adopt v.json '/p/new one.sh' DEST`": {Verdict: verdict.Pass, Subject: subject, Run: &verdict.RunDetails{Folder: "/p"}},
	} {
		if got := nextStep(&v, View{Saved: "v.json", Here: "/q"}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
