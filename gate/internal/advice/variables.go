package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
)

// This file advises on the variables that a script lacks.

// Variables says which a leg has, and which of those reach its script.
type Variables struct {
	Unset []string // the script reads them, and starts without them
	Held  []string // the leg has them
	// ShebangClears is true if the script's first line empties the environment. ShebangRemoves holds those that it
	// unsets.
	ShebangClears  bool
	ShebangRemoves []string
}

// whyRemoved returns "" if a variable would reach the script from the plan.
func (v Variables) whyRemoved(name string) string {
	shown := quote.Clip(name)
	switch {
	case v.ShebangClears:
		return fmt.Sprintf("it reads the variable %s, and `env -i` on its first line removes every variable: "+
			"set it on that line, as in %[1]s=${%[1]s}, or take out the -i", shown)
	case slices.Contains(v.ShebangRemoves, name):
		return fmt.Sprintf("it reads the variable %s, which `env -u` on its first line removes: take that out", shown)
	case slices.Contains(v.Held, name) && !slices.Contains(v.Unset, name):
		return fmt.Sprintf("the leg has the variable %s, so it is empty, or the script removes it, as `env -i` and "+
			"`unset` do: pass it on to what reads it", shown)
	}
	return ""
}

func (v Variables) advise(name string) string {
	return cmp.Or(v.whyRemoved(name), fmt.Sprintf("it reads the variable %s, and a leg inherits no environment: "+
		"add at the top of the plan\nenv.%s = %q",
		quote.Clip(name), quote.TOML(name), cmp.Or(environment.AgentValue(name), PlaceholderValue)))
}

// Variables advises on the first variables that the script reads, and the leg lacks.
func (m Missing) Variables() []string { return lists.Map(m.likelyVariables(), m.Env.advise) }

func (m Missing) likelyVariables() []string {
	names := m.Env.Unset
	// A variable that the script's own error names is the likeliest.
	last := m.lastWords()
	if named := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.Contains(last, name)
	}); len(named) > 0 {
		names = named
	}
	return names[:min(len(names), maxCauses)]
}
