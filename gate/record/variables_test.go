package record

import (
	"maps"
	"slices"
	"testing"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

func TestTheVariablesThatALegKeeps(t *testing.T) {
	run := plainRun(t)
	run.Source = []byte("echo $NAMED $V2 $HOME $MUNIN_STATEFILE $SAME")
	v := variables{
		operators: map[string]string{"NAMED": "1", "V2": "v", "SPARE": "2", "V": "\xff", "PATH": plan.DefaultPath, "HOME": "/h", "MK_VARDIR": "/own", "SAME": "s", "CHANGED": "b"},
		supplied:  map[string]string{"TZ": "UTC0", "MK_VARDIR": "/usual", "MK_LIBDIR": "/lib"},
		stated:    map[string]string{"SAME": "s", "CHANGED": "a"},
	}
	run = v.keepNamed(run)
	want := map[string]string{"NAMED": "1", "V2": "v", "TZ": "UTC0", "MK_VARDIR": "/own", "MK_LIBDIR": "/lib", "CHANGED": "b"}
	if !maps.Equal(run.Env, want) {
		t.Errorf("it keeps %v", run.Env)
	}
	if got := run.candidates(); !slices.Equal(got, list("HOME", "LANG", "SPARE", "TMPDIR")) {
		t.Errorf("it would try %v", got)
	}
}

func TestTheSearchFindsJustTheVariablesThatAreNeeded(t *testing.T) {
	names := list("a", "b", "c", "d", "e", "f", "g")
	for set := 1; set < 1<<len(names); set++ {
		var needed []string
		for i, name := range names {
			if set>>i&1 == 1 {
				needed = append(needed, name)
			}
		}
		got := leastOf(nil, names, func(kept []string) bool {
			return !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(kept, name) })
		})
		if !slices.Equal(got, needed) {
			t.Errorf("got %v, not %v", got, needed)
		}
	}
}

func TestAValueThatIsWrongIsNearerToAPassThanOneThatIsMissing(t *testing.T) {
	with := func(kind verdict.DifferenceKind) attempt {
		failed := verdict.Check{Status: verdict.StatusFail, Differences: []verdict.Difference{{Kind: kind, Count: 1}}}
		return attempt{verdict: &verdict.Verdict{Legs: []verdict.Leg{{Checks: []verdict.Check{failed}}}}}
	}
	if wrong, missing := with(verdict.Changed).troubles(), with(verdict.Lost).troubles(); wrong >= missing {
		t.Errorf("a wrong value counts %d, and a missing one %d", wrong, missing)
	}
}
