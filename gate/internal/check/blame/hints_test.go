package blame

import (
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/checktest"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

func TestTheFirstHintNamesTheCause(t *testing.T) {
	type change = func(*check.Leg, *spec.Result)
	lacks := func(paths ...string) change {
		return func(_ *check.Leg, r *spec.Result) {
			for _, path := range paths {
				r.Effects.Absent = append(r.Effects.Absent, spec.Lookup{Path: path})
			}
		}
	}
	recorded := func(l *check.Leg, _ *spec.Result) { l.RecordCommand, l.Absent = []string{"gate"}, []string{"/srv/old"} }
	says := func(text string) change { return func(_ *check.Leg, r *spec.Result) { r.Stderr.Data = []byte(text) } }
	has := func(v advice.Variables) change { return func(l *check.Leg, _ *spec.Result) { l.Variables = v } }
	unset := []string{"REGION"}
	for name, c := range map[string]struct {
		id                   string
		changes              []change
		starts, holds, lacks string
	}{
		"nothing is missing":       {"same_as", nil, "use --update", "", ""},
		"optional settings":        {"same_as", []change{lacks("/etc/a.conf")}, "use --update", "", ""},
		"a missing input":          {"same_as", []change{lacks("/srv/a")}, "this host lacks /srv/a", "", "--update"},
		"one that is not recorded": {"same_as", []change{recorded, lacks("/srv/a")}, "fix", "the recording lacks /srv/a", "--update"},
		"one that never was there": {"same_as", []change{recorded, lacks("/srv/old")}, "use --update", "", "/srv/old"},
		"the gate's own paths":     {"exit", []change{recorded, lacks("/dev/.gate/bin/a", "/tmp/.gate/as/b")}, "use", "", ".gate"},
		"a pipe's name":            {"exit", []change{recorded, lacks("/dev/fd/63")}, "use", "", "/dev/fd"},
		"the one that it names": {"exit", []change{lacks("/srv/a", "/srv/b", "/srv/c", "/srv/d"), says("no /srv/d")},
			"this host lacks /srv/d", "", ""},
		"a variable that it names": {"exit", []change{lacks("/srv/a"), says("set REGION"), has(advice.Variables{Unset: unset})},
			"it reads the variable REGION", `env."REGION"`, ""},
		"env -i": {"exit", []change{has(advice.Variables{Unset: unset, ShebangClears: true})}, "it reads", "env -i", "plan"},
	} {
		leg, result := checktest.Leg(plan.Output{}), checktest.Printed("a 1")
		for _, change := range c.changes {
			change(&leg, result)
		}
		s := check.NewSheet(leg, check.Evidence{Result: result})
		failed := s.Add(c.id, "", check.Fail, "it failed")
		failed.Hint, failed.OffersUpdate = "use --update", c.id == "same_as"
		Settle(s)
		if hint := s.Checks[0].Hint; !strings.HasPrefix(hint, c.starts) || !strings.Contains(hint, c.holds) ||
			c.lacks != "" && strings.Contains(hint, c.lacks) {
			t.Errorf("%s: got %q", name, hint)
		}
	}
}
