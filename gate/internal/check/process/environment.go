package process

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
)

// Environment runs last, because if the environment is not what it claims to be, no other failure can be trusted.
func Environment(s *check.Sheet) {
	if s.Environment.Name == "" {
		return
	}
	seen := map[string]environment.Fact{}
	for _, line := range strings.Fields(string(s.Probe.Stdout.Data)) {
		name, value, _ := strings.Cut(line, "=")
		seen[name] = environment.Fact{Name: name, Value: value}
	}
	for _, claim := range s.Claims {
		fact, answered := seen[claim.Name]
		if fact == claim {
			continue
		}
		for i := range s.Checks {
			if c := &s.Checks[i]; c.Status == check.Fail && !c.NeverBlameSandbox {
				c.Status = check.Unknown
			}
		}
		got := fact.String()
		if !answered {
			got = fmt.Sprintf("no answer (%s)", quote.LastLine(s.Probe.Stderr.Data))
		}
		s.Add("under", "", check.Unknown, "the environment %s is not what it claims: expected %s, got %s",
			s.Environment.Name, claim, quote.Clip(got)).Hint = s.Language.Traits().Phrases.IgnoredVariables
		return
	}
	s.Add("under", "", check.Pass, "confirmed: %s",
		strings.Join(lists.Map(s.Claims, environment.Fact.String), ", "))
}
