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

func TestAStubStaysIfEitherScriptReachedIt(t *testing.T) {
	for _, rewritten := range []*spec.Effects{nil, {Requests: []spec.Request{{Stub: 1}}}, {}} {
		run, get := plainRun(t), message("GET / HTTP/1.1", "")
		connects(talk(80, get, message("HTTP/1.1 200 OK", "1"), get, message("HTTP/1.1 200 OK", "2")))(&run)
		d := draftLeg(run)
		newHTTPStubs(d.workspace).amend(replayEffects{rewritten: rewritten})
		if dropped := rewritten != nil && rewritten.Requests == nil; (len(d.leg.HTTP) == 1) != dropped {
			t.Errorf("%d stubs stay after %+v", len(d.leg.HTTP), rewritten)
		}
	}
}

func TestAllThatARewriteUsedIsAdded(t *testing.T) {
	old, other := plainRun(t), plainRun(t)
	other.Plan, other.Passed = old.Plan, list("ITS", "KEPT")
	old.Env, old.Spare = map[string]string{"KEPT": "1"}, map[string]string{"ITS": "2", "SPARE": "3"}
	old.Result.Recording.Disks = []spec.Disk{{Path: "/a", Size: 1}}
	*other.Result.Recording = spec.Recording{
		Disks: []spec.Disk{{Path: "/a", Size: 2}, {Path: "/b", Size: 3}}, AskedName: true, Devices: list("/dev/x"), Callers: []int{4242},
	}
	all(connects(talk(7, "a\n", "1")), runs(call("ps 4242", "1", 0)), writes("s", "1", 0o600),
		effects(func(e *spec.Effects) { e.Missing = list("/srv/no-raid") }))(&other)
	expectPieces(t, draftLeg(old.withInputsOf(other, old.Result)).draft().Encode(), list(
		`"/a" = { size = 1`, `"/b" = { size = 3`, "hostname", "/dev/x", `args = ["*"]`, "leg.socket", `writes = ["s"]`,
		"/srv/no-raid", `ITS = "2"`, `KEPT = "1"`,
	), list("SPARE"))
}
