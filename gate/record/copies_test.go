package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

func TestTheCopiesOfTheScript(t *testing.T) {
	const code, secret = "#!/bin/sh\n", "#!/bin/sh\npassword='FAKEs3cret99'\n"
	elsewhere := func(code string) func(*realRun) {
		return all(func(r *realRun) {
			r.Reading.Path = filepath.Join(sandbox.Resolve(t.TempDir()), "c.sh")
			r.Plan.Subject = r.Reading.Path
		}, says(code))
	}
	beside := func(text string) func(*realRun) {
		return func(r *realRun) { os.WriteFile(r.Plan.Dir+"/c.sh", []byte(text), 0o644) }
	}
	neighbour := func(r *realRun) { r.Neighbours = []*plan.Plan{{Subject: r.Plan.Dir + "/c.sh", Dest: "/srv/c.sh"}} }
	old := func(subject, baseline string) func(*realRun) {
		return func(r *realRun) {
			r.Old = &plan.Plan{Subject: r.Plan.Dir + subject, Baseline: baseline, Legs: []plan.Leg{{RecordedFrom: "past"}}}
		}
	}
	for name, c := range map[string]struct {
		change       func(*realRun)
		copies       int
		holds, lacks []string
	}{
		"beside the plan":                    {all(), 0, list(`subject = "collect.sh"`, ".digests>>"+digest(code)), list("dest")},
		"elsewhere":                          {elsewhere(code), 1, list(`subject = "c.sh"`, `dest = "/`, "baseline/c.sh>>"+code), nil},
		"copied already":                     {all(elsewhere(code), beside(code)), 0, list(`subject = "c.sh"`), list("differs")},
		"edited already":                     {all(elsewhere(code), beside("x")), 0, list("differs from what was recorded"), nil},
		"another plan's":                     {all(elsewhere(code), neighbour), 1, list(`subject = "c-2.sh"`), nil},
		"that of a plan for the same script": {all(elsewhere(code), neighbour, func(r *realRun) { r.Neighbours[0].Dest = r.Plan.Subject }), 1, list(`subject = "c.sh"`), nil},
		"a plan with only a baseline":        {func(r *realRun) { r.Old = &plan.Plan{Baseline: "b"} }, 0, list("subject ="), list("baseline =")},
		"the plan's dest":                    {all(old("/other.sh", ""), func(r *realRun) { r.Old.Home = r.Reading.Path }), 0, list("baseline ="), nil},
		"a folder's name":                    {all(elsewhere(code), func(r *realRun) { os.Mkdir(r.Plan.Dir+"/c.sh", 0o755) }), 1, list(`"c-2.sh"`), nil},
		"with a secret":                      {elsewhere(secret), 0, list("password='madeup", "is not copied beside", "replaced: what is secret"), list("FAKE", "dest")},
		"one that it needs":                  {all(says(secret), declines(precaution{Baseline: true})), 0, list("has no baseline"), list("FAKE", "baseline =")},
		"changed since":                      {func(r *realRun) { r.Reading.SHA256 = digest("") }, 0, list("changed since it ran"), list("baseline =")},
		"a plan's subject":                   {old("/collect.sh", ""), 0, list("baseline =", "\npast\n"), list("subject =")},
		"not its subject":                    {old("/other.sh", ""), 0, nil, list("baseline =")},
		"it has a baseline":                  {old("/collect.sh", "b"), 0, nil, list("baseline =")},
	} {
		t.Run(name, func(t *testing.T) {
			run := plainRun(t)
			c.change(&run)
			d := draftLeg(run)
			text := show(t, run.Plan.Dir, d.draft())
			expectPieces(t, text, c.holds, c.lacks)
			if len(d.script.beside) != c.copies {
				t.Errorf("it makes %d copies", len(d.script.beside))
			}
			if strings.Contains(text, "madeup") && !d.precautions.isOffered[precaution{Baseline: true}] {
				t.Error("the replay cannot decline the made-up value")
			}
		})
	}
}
