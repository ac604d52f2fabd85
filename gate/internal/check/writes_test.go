package check

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/sandbox/spec"
)

func judgeOfWrites(effects spec.Effects) *judge {
	leg := Leg{Writes: &pathset.Set{}, Live: &pathset.Set{}, Dir: "/"}
	leg.Writes.Add("/live/out.json")
	leg.Live.Add("/live")
	j := &judge{Leg: leg, Evidence: Evidence{Result: &spec.Result{Effects: effects}}}
	j.checkWrites()
	return j
}

func TestDenialIsAnObstacleOnlyIfItMightNotHaveCounted(t *testing.T) {
	const create, modify = spec.OpCreate, spec.OpModify
	for denial, want := range map[spec.Denial]Status{
		{Path: "/live/out.json", Op: modify}:                               Unknown,
		{Path: "/live/out.json.1", Op: create}:                             Unknown,
		{Path: "/live/tmpab", Op: create, Folder: true}:                    Unknown,
		{Path: "/tmp/ab", Op: create, Exclusive: true}:                     Unknown,
		{Path: "/live/db", Op: modify, OpenOnly: true, Errno: unix.ENOSPC}: Unknown,
		{Path: "/live/db", Op: modify, OpenOnly: true, Errno: unix.EACCES}: Fail,
		{Path: "/live/db", Op: modify, Errno: unix.ENOSPC}:                 Fail,
		{Path: "/live/other", Op: create}:                                  Fail,
		{Path: "/live/outbox", Op: create, Folder: true}:                   Fail,
		{Path: "/live/old.tmp", Op: spec.OpRemove}:                         Fail,
		{Path: "/tmp/state", Op: create}:                                   Fail,
	} {
		denial.BySandbox = true
		if got := judgeOfWrites(spec.Effects{Denied: []spec.Denial{denial}}).checks; len(got) != 1 ||
			got[0].Status != want {
			t.Errorf("%+v: %+v, want %s", denial, got, want)
		}
	}
}

func TestNoSeverityLiftsAWriteToTheHost(t *testing.T) {
	var effects spec.Effects
	for i := range 2 * maxWriteChecks {
		effects.Writes = append(effects.Writes, spec.Write{Path: fmt.Sprint("/live/", i), Op: spec.OpCreate})
	}
	// Allowed, and past the bound on what is listed.
	effects.Writes = append(effects.Writes, spec.Write{Path: "/live/out.json", Op: spec.OpModify, Host: true})
	if got := Weigh(judgeOfWrites(effects).checks, map[string]string{"writes": "off"}, false); len(got) != 1 ||
		got[0].Status != Fail {
		t.Errorf("got %+v, want one failure", got)
	}
}

func TestWritesPastTheBoundAreNoPass(t *testing.T) {
	if got := judgeOfWrites(spec.Effects{Overflow: true}).checks; len(got) != 1 || got[0].Status != Unknown {
		t.Errorf("got %+v, want one unknown", got)
	}
}
