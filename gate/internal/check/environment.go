package check

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
)

// checkEnvironment runs last, because if the environment is not what it claims to be, no other failure can be trusted.
func (j *judge) checkEnvironment() {
	if j.Environment.Name == "" {
		return
	}
	seen := map[string]environment.Fact{}
	for _, line := range strings.Fields(string(j.Probe.Stdout.Data)) {
		name, value, _ := strings.Cut(line, "=")
		seen[name] = environment.Fact{Name: name, Value: value}
	}
	for _, claim := range j.Claims {
		fact, answered := seen[claim.Name]
		if fact == claim {
			continue
		}
		for i := range j.checks {
			if c := &j.checks[i]; c.Status == Fail && !c.neverBlameSandbox {
				c.Status = Unknown
			}
		}
		got := fact.String()
		if !answered {
			got = fmt.Sprintf("no answer (%s)", quote.LastLine(j.Probe.Stderr.Data))
		}
		j.add("under", "", Unknown, "the environment %s is not what it claims: expected %s, got %s",
			j.Environment.Name, claim, quote.Clip(got)).Hint = j.Language.Phrases().IgnoredVariables
		return
	}
	j.add("under", "", Pass, "confirmed: %s",
		strings.Join(lists.Map(j.Claims, environment.Fact.String), ", "))
}
