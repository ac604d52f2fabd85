package record

import (
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestALegHoldsTheInputsOfTwoScripts(t *testing.T) {
	old, other := plainRun(t), plainRun(t)
	all(runs(call("df -k", "1", 0)), uses(read("/srv/app/a", "old", 0o644)))(&old)
	all(runs(call("df -k", "2", 0), call("df -h", "3", 0)), prints("jobs 99\n"),
		uses(read("/srv/app/a", "later", 0o644), read("/srv/app/b", "new", 0o644)))(&other)
	d := draftLeg(old.withInputsOf(other, old.Result))
	programStubs{d.workspace}.amend(replayEffects{
		first: spec.Effects{Calls: []spec.Call{{Stub: 0}}}, rewritten: &spec.Effects{Calls: []spec.Call{{Stub: 0}, {Stub: 2}}},
	})
	expectPieces(t, show(t, old.Plan.Dir, d.draft()), list(`out = "1"`, `out = "3"`, `"old"`, `"new"`, "jobs 17"),
		list(`out = "2"`, "times", "later", "jobs 99"))
}
