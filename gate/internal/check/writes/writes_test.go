package writes

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

func judgeOfWrites(effects spec.Effects) *check.Sheet {
	leg := check.Leg{Writes: &pathset.Set{}, Live: &pathset.Set{}, Dir: "/"}
	leg.Writes.Add("/live/out.json")
	leg.Live.Add("/live")
	j := check.NewSheet(leg, check.Evidence{Result: &spec.Result{Effects: effects}})
	Allowed(j)
	return j
}

func TestDenialIsAnObstacleOnlyIfItMightNotHaveCounted(t *testing.T) {
	const create, modify = spec.OpCreate, spec.OpModify
	for denial, want := range map[spec.Denial]check.Status{
		{Path: "/live/out.json", Op: modify}:                               check.Unknown,
		{Path: "/live/out.json.1", Op: create}:                             check.Unknown,
		{Path: "/live/tmpab", Op: create, Folder: true}:                    check.Unknown,
		{Path: "/tmp/ab", Op: create, Exclusive: true}:                     check.Unknown,
		{Path: "/live/db", Op: modify, OpenOnly: true, Errno: unix.ENOSPC}: check.Unknown,
		{Path: "/live/db", Op: modify, OpenOnly: true, Errno: unix.EACCES}: check.Fail,
		{Path: "/live/db", Op: modify, Errno: unix.ENOSPC}:                 check.Fail,
		{Path: "/live/other", Op: create}:                                  check.Fail,
		{Path: "/live/outbox", Op: create, Folder: true}:                   check.Fail,
		{Path: "/live/old.tmp", Op: spec.OpRemove}:                         check.Fail,
		{Path: "/tmp/state", Op: create}:                                   check.Fail,
	} {
		denial.BySandbox = true
		if got := judgeOfWrites(spec.Effects{Denied: []spec.Denial{denial}}).Checks; len(got) != 1 ||
			got[0].Status != want {
			t.Errorf("%+v: %+v, want %s", denial, got, want)
		}
	}
}

func TestNoSeverityLiftsAWriteToTheHost(t *testing.T) {
	var effects spec.Effects
	for i := range 50 {
		effects.Writes = append(effects.Writes, spec.Write{Path: fmt.Sprint("/live/", i), Op: spec.OpCreate})
	}
	// Allowed, and past the bound on what is listed.
	effects.Writes = append(effects.Writes, spec.Write{Path: "/live/out.json", Op: spec.OpModify, Host: true})
	if got := check.Weigh(judgeOfWrites(effects).Checks, map[string]string{"writes": "off"}, false); len(got) != 1 ||
		got[0].Status != check.Fail {
		t.Errorf("got %+v, want one failure", got)
	}
}

func TestWritesPastTheBoundAreNoPass(t *testing.T) {
	if got := judgeOfWrites(spec.Effects{Overflow: true}).Checks; len(got) != 1 || got[0].Status != check.Unknown {
		t.Errorf("got %+v, want one unknown", got)
	}
}

func TestOnlyARecordedScriptsStateMayBeOverwrittenInPlace(t *testing.T) {
	for _, c := range []struct {
		path              string
		recorded, carried bool
		want              check.Status
	}{
		{"/lib/state.json", true, true, check.Pass},
		{"/lib/state.json", false, true, check.Warn},
		{"/lib/other.json", true, false, check.Warn},
		{"/lib/a.prom", true, true, check.Warn},
	} {
		leg, result := checktest.Leg(plan.Output{}), checktest.Printed("")
		leg.Recorded, result.Traced = c.recorded, true
		result.Effects.Writes = []spec.Write{{Path: c.path, Op: spec.OpModify, InPlace: true, Carried: c.carried}}
		s := check.NewSheet(leg, check.Evidence{Result: result})
		Atomic(s)
		if len(s.Checks) != 1 || s.Checks[0].Status != c.want {
			t.Errorf("%+v: got %+v", c, s.Checks)
		}
	}
}
