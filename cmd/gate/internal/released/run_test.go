package released

import (
	"testing"

	"github.com/gate/gate/census"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
)

// Programs may use these types as map keys, so no later field may make them incomparable.
var _ = []any{
	map[gate.Check]bool{}, map[gate.Import]bool{}, map[gate.Connect]bool{}, map[gate.Write]bool{},
	map[gate.Denial]bool{}, map[gate.Stream]bool{}, map[gate.Counts]bool{}, map[gate.Content]bool{},
	map[sandbox.Connect]bool{}, map[sandbox.Write]bool{}, map[sandbox.Denial]bool{}, map[sandbox.Limits]bool{},
	map[census.Gap]bool{},
}

var _ func(tomlfile.Value, func(tomlfile.Value) string) []string = tomlfile.Each[string]

// The compiler checks the names and types. Programs and stored files also depend on these values.
func TestReleasedConstantsKeepTheirValues(t *testing.T) {
	for _, c := range [][2]string{
		{gate.Schema, "gate.verdict/1"},
		{fixtures.Schema, "gate.suite/1"},
		{gate.TimeFormat, "2006-01-02T15:04:05.000000Z"},
		{sandbox.ScriptPath, "\x00script\x00"},
		{sandbox.Untraced, "ptrace was not available: denied writes, programs, connections and imports were not seen"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
