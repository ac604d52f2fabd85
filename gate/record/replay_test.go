package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

func TestOnlyADisputedValueThatDriftedMayVary(t *testing.T) {
	const series, text = "a 100\nb 200\n", "load is 100\nfans are 4\n"
	for name, c := range map[string]struct {
		first, rewritten, again string
		holds, lacks            []string
	}{
		"it drifted":             {series, "a 101\nb 200\n", "a 102\nb 200\n", list(`varies = ["a"]`, "a changed on the host"), nil},
		"the rewrite is wrong":   {series, "a 101\nb 200\n", series, nil, list("varies", "changed on")},
		"the rewrite agrees":     {series, series, "a 102\nb 200\n", nil, list("varies", "changed on")},
		"another value drifted":  {series, "a 101\nb 200\n", "a 100\nb 202\n", nil, list("varies", "changed on")},
		"a series that is gone":  {series, "b 200\n", "b 200\n", nil, list("varies", "changed on")},
		"a number in a text":     {text, "load is 101\nfans are 4\n", "load is 102\nfans are 4\n", list("ignore = ", "load is", "changed on"), list("fans")},
		"a text that is wrong":   {text, "load is 101\nfans are 4\n", text, nil, list("ignore")},
		"a text that it matches": {text, text, "load is 102\nfans are 4\n", nil, list("ignore")},
	} {
		t.Run(name, func(t *testing.T) {
			run := plainRun(t)
			prints(c.first)(&run)
			d := draftLeg(run)
			output := func(data string) *compare.Output {
				return &compare.Output{Output: plan.Output{Name: "stdout", Format: d.leg.Stdout.Format, Exact: true}, Data: []byte(data)}
			}
			d.outputs.allowMoving(d.leg.Stdout, replays{
				first: output(c.first), slower: output(c.first), rewritten: output(c.rewritten), drifted: output(c.again), took: time.Second,
			})
			expectPieces(t, d.draft().Encode(), c.holds, c.lacks)
		})
	}
}

func TestASampleThatIsTooUniformIsNoted(t *testing.T) {
	for stdout, noted := range map[string]bool{
		"a 0": true, "a 1": false, "a 1; b 1; c 2": true, "a 1; b 1; c 2; d 3": false, "a_info 1; b_info 1; c 2": false,
	} {
		if text, _ := amended(t, list(stdout)); strings.Contains(text, "too alike") != noted {
			t.Errorf("%s gives\n%s", stdout, text)
		}
	}
}

func TestAReplayThatLackedAnAnswerShowsNoMovement(t *testing.T) {
	for i, result := range []spec.Result{
		{Effects: spec.Effects{Calls: []spec.Call{{}}, Requests: []spec.Request{{}}, Exchanges: []spec.Exchange{{}}}},
		{Stopped: spec.StopDeadline},
		{Effects: spec.Effects{Calls: []spec.Call{{Stub: -1}}}},
		{Effects: spec.Effects{Requests: []spec.Request{{Stub: -1}}}},
		{Effects: spec.Effects{Exchanges: []spec.Exchange{{Stub: -1}}}},
	} {
		if wasAnswered(&result) != (i == 0) {
			t.Errorf("%+v", result.Effects)
		}
	}
}

func TestTheSlowerReplayTakesAsLongAsTheRealCalls(t *testing.T) {
	run := plainRun(t)
	quick, slow, socket := call("a", "1", 0), call("b", "1", 0), talk(7, "a\n", "1", "b\n", "2")
	web := talk(80, message("GET / HTTP/1.1", ""), message("HTTP/1.1 200 OK", ""))
	quick.Took, slow.Took, socket.Took, web.Took = time.Second, time.Minute, time.Second, 2*time.Second
	all(runs(quick, slow), connects(socket, web))(&run)
	edits := slower(draftLeg(run).leg, longestDelay)
	delays := edits[2].(experiment.Delays)
	if got := fmt.Sprint(edits[:2], delays.Programs, delays.HTTP, delays.Sockets); got !=
		"[{1.5s} {1.5s}] [1.03s 3s 0s] [2.03s 0s] [530ms 500ms 0s]" {
		t.Error(got)
	}
}

func TestHeadersThatAReplayDoesNotRepeat(t *testing.T) {
	get := func(path string) string { return message("GET "+path+" HTTP/1.1|X-A: 1|X-B: 2", "") }
	ok := message("HTTP/1.1 200 OK", "")
	for want, miss := range map[string]spec.HeaderMiss{
		"map[X-A:* X-B:2] map[X-A:* X-B:2]":       {Changes: list("X-A"), Lacks: list("X-B")},
		"map[X-A:1 X-B:2] map[X-A:1]":             {Stub: 1, Lacks: list("X-B")},
		"map[X-A:1 X-B:2 X-C:*] map[X-A:1 X-B:2]": {Adds: list("X-C")},
	} {
		run := plainRun(t)
		connects(talk(80, get("/a"), ok, get("/b"), ok))(&run)
		run.UnsteadyHeaders = map[unsteadyHeader]bool{}
		stubs, requests := draftLeg(run).leg.HTTP, []spec.Request{{}, {Headers: &miss}, {Headers: &spec.HeaderMiss{Stub: 2}}}
		if !findUnsteadyHeaders(run.UnsteadyHeaders, stubs, requests) || findUnsteadyHeaders(run.UnsteadyHeaders, stubs, requests) {
			t.Errorf("%+v is not new exactly once", miss)
		}
		stubs = draftLeg(run).leg.HTTP
		if got := fmt.Sprint(stubs[0].RequestHeaders, stubs[1].RequestHeaders); got != want {
			t.Errorf("%+v gives %s", miss, got)
		}
	}
}

func TestAVariableThatAReplayDoesNotRepeat(t *testing.T) {
	run := plainRun(t)
	calls(func(_ *realRun, c *spec.ProgramRun) {
		c.Env = []spec.Variable{{Name: "A", Value: "1"}, {Name: "B", Value: "2"}, {Name: "C", Value: "3"}}
	})(&run)
	run.Unsteady = map[string]bool{}
	misses := func(key string, how spec.Mismatch) spec.Call { return spec.Call{Miss: &spec.Miss{Key: key, How: how}} }
	programStubs{newWorkspace(run)}.amend(replayEffects{
		first:  spec.Effects{Calls: []spec.Call{{}, misses("env.A", spec.OtherValue), misses("env.B", spec.CallLacks)}},
		slower: spec.Effects{Calls: []spec.Call{misses("env.C", spec.OtherValue), misses("B", spec.OtherValue)}},
	})
	expectPieces(t, draftLeg(run).draft().Encode(), list(`env = { A = "*", B = "2", C = "*" }`), nil)
}

func TestASpareVariableIsKeptOnlyIfItHelps(t *testing.T) {
	for _, c := range []struct {
		needs, want []string
	}{{nil, nil}, {list("B"), list("B")}, {list("A", "C"), list("A", "C")}, {list("not set"), nil}} {
		run := plainRun(t)
		run.Env, run.Spare = map[string]string{}, map[string]string{"A": "1", "B": "2", "C": "3"}
		best, err := settle(run, func(run realRun) (attempt, error) {
			a := attempt{newDrafter(run), &verdict.Verdict{Verdict: verdict.Pass}}
			if slices.ContainsFunc(c.needs, func(name string) bool { return run.Env[name] == "" }) {
				a.verdict = &verdict.Verdict{Legs: []verdict.Leg{{Checks: []verdict.Check{{Status: verdict.StatusUnknown}}}}}
			}
			return a, nil
		})
		if err != nil || !slices.Equal(best.Passed, c.want) {
			t.Errorf("for %q it keeps %q: %v", c.needs, best.Passed, err)
		}
	}
}

func TestAnErrorEndsTheSearchForPrecautions(t *testing.T) {
	stopped := errors.New("stopped")
	for failing := 1; failing <= 3; failing++ {
		attempts := 0
		_, err := takePrecautions(func(declined map[precaution]bool) (attempt, error) {
			a := attempt{offering(precaution{Value: "a"}, precaution{Value: "b"}), &verdict.Verdict{}}
			attempts++
			if attempts == failing {
				return a, stopped
			} else if len(declined) == 2 {
				a.verdict.Verdict = verdict.Pass
			}
			return a, nil
		})
		if err != stopped || attempts != failing {
			t.Errorf("attempt %d: %v after %d", failing, err, attempts)
		}
	}
}
