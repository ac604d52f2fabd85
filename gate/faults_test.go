package gate

import (
	"os"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/verdict"
)

func TestFaultsFollowTheLegsThatPass(t *testing.T) {
	const top = `subject = "c.sh"
faults = ["failing", "missing"]
stub = { program = "ctl", out = "2\n" }
stdout.contains = "n 2"
`
	const script, twoLegs = "n=$(ctl) || exit 1\necho n $n\n", `leg = [{ name = "a" }, { name = "b", faults = "missing" }]`
	const failingLeg = `leg = [{ name = "a", stdout.contains = "other" }]`
	s := NewSession("", 0)
	defer s.Close()
	for _, c := range []struct {
		name, plan string
		legs       []string
		want       string
		says       string
	}{
		{"each after its leg", twoLegs, nil, "a pass, a[ctl failing] pass, a[ctl missing] pass, b pass, b[ctl missing] pass", ""},
		{"none of a leg that fails", failingLeg, nil, "a fail", "does not pass with nothing broken"},
		{"one by its name", twoLegs, []string{"a[ctl missing]"}, "a[ctl missing] pass", ""},
		{"and its whole leg", twoLegs, []string{"a", "a[ctl missing]"}, "a pass, a[ctl failing] pass, a[ctl missing] pass", ""},
		{"one of a leg that fails", failingLeg, []string{"a[ctl missing]"}, "a unknown", "were not tried"},
		{"a misspelt one", twoLegs, []string{"a[ctl mising]"}, "", `no fault is named "ctl mising"`},
		{"an accept that names none", `accept = "df missing"` + "\nleg = [{ name = 'a', faults = 'all' }]", nil, "", "`accept` names"},
	} {
		path := writeFiles(t, map[string]string{"c.sh": script, "gate.toml": top + c.plan})
		v := s.Run(t.Context(), Options{Plan: path("gate.toml"), Legs: c.legs})[0]
		if c.says == "" && v.Error != nil && v.Isolation == "" && os.Getenv("CI") != "true" {
			t.Skip(v.Error.Message)
		}
		said := append(v.NotProven, lists.Map(v.Checks, func(c verdict.Check) string { return c.Detail })...)
		if v.Error != nil {
			said = append(said, v.Error.Message)
		}
		got := strings.Join(lists.Map(v.Legs, func(leg verdict.Leg) string { return leg.Name + " " + string(leg.Status) }), ", ")
		if c.want != "" && got != c.want || !strings.Contains(strings.Join(said, "\n"), c.says) {
			t.Errorf("%s: got %q, and %q", c.name, got, said)
		}
	}
}
