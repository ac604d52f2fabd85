package check

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
)

// Config is the outline that a config leg printed, such as a Munin plugin's.
type Config struct {
	Leg     string
	Outline *format.Outline
	// SameInputs is true if nothing that the leg was given could make it describe other fields than the fetch has.
	SameInputs bool
}

// CompareOutlines checks the values of a fetch against the config legs, one of which must describe them.
// It returns nothing if there is no such leg.
func CompareOutlines(fetch *format.Outline, configs []Config) (checks []Check) {
	same := slices.DeleteFunc(slices.Clone(configs), func(c Config) bool { return !c.SameInputs })
	if len(same) > 0 {
		configs = same
	}
	if len(configs) == 0 {
		return nil
	}
	if i := slices.IndexFunc(configs, func(c Config) bool { return len(c.Outline.Check(fetch)) == 0 }); i >= 0 {
		return []Check{{ID: "format", On: "stdout", Status: Pass, Detail: fmt.Sprintf("agrees with the leg %q",
			configs[i].Leg)}}
	}
	config := configs[0]
	for _, problem := range config.Outline.Check(fetch) {
		c := Check{
			ID: "format", On: "stdout", Status: Fail,
			Detail: fmt.Sprintf("disagrees with the leg %q: %s", config.Leg, quote.Clip(problem.Error())),
		}
		if !config.SameInputs {
			c.Hint = "that leg has other inputs than this one; add a config leg with the same, to be sure"
		}
		if problem.Warning || !config.SameInputs {
			c.Status = Warn
		}
		checks = append(checks, c)
	}
	return checks
}
