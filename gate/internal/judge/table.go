package judge

import (
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/check/agents"
	"github.com/gate/gate/gate/internal/check/blame"
	"github.com/gate/gate/gate/internal/check/compared"
	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/check/inputs"
	"github.com/gate/gate/gate/internal/check/outputs"
	"github.com/gate/gate/gate/internal/check/process"
	"github.com/gate/gate/gate/internal/check/secrets"
	"github.com/gate/gate/gate/internal/check/writes"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/lists"
)

// table lists every check, in the order in which they run. To add one, write its function and add an entry.
var table = []definition{
	{id: "faults", before: faults.Judge, onFaultLegs: true},
	{id: "stubs", before: inputs.Stubs},
	{id: "exit", before: process.Exit, fixed: true},
	{id: "deadline", before: process.Deadline, fixed: true},
	{id: "traceback", before: process.Traceback, after: inputs.Logs},
	{id: "diagnostic", before: process.Diagnostics},
	{id: "writes", before: writes.Allowed, onFaultLegs: true},

	{id: "exists", output: outputs.Exists, stated: (*compare.Output).IsFile, needsNoContent: true},
	{id: "contains", output: outputs.Contains, stated: func(v *compare.Output) bool { return len(v.Contains) > 0 }},
	{id: "lacks", output: outputs.Lacks, stated: func(v *compare.Output) bool { return len(v.Lacks) > 0 }},
	{id: "matches", output: outputs.Matches, stated: func(v *compare.Output) bool { return len(v.Matches) > 0 }},
	{
		id: "golden", output: compared.Golden, updated: true,
		stated: func(v *compare.Output) bool { return v.Golden != "" },
	},
	{
		id: "same_as", output: compared.SameAs, after: compared.SomethingIsLeft, updated: true,
		stated: func(v *compare.Output) bool { return v.SameAs != "" },
	},
	{
		id:     "format",
		output: outputs.Format,
		stated: func(v *compare.Output) bool { return v.Format != "" && !v.Guessed },
		after:  outputs.WrittenFiles,
	},
	{id: "data", output: outputs.Data, after: outputs.SomethingWasChecked},
	{id: "empty", output: outputs.Empty},
	{id: "require", output: outputs.Required, stated: func(v *compare.Output) bool { return len(v.Required()) > 0 }},
	{id: "assert", output: outputs.Assertions, stated: func(v *compare.Output) bool { return len(v.Asserts) > 0 }},
	{id: "stable", output: compared.Stable, stated: func(v *compare.Output) bool { return v.Stable }},
	{id: "escapes", output: outputs.Escapes},
	{id: "mode", output: outputs.Mode},

	{id: "agent", after: agents.Judge},
	{id: "inputs", after: inputs.DoneWithout},
	{id: "atomic", after: writes.Atomic},
	{id: "baseline", after: compared.Baseline, updated: true},
	{id: "values", updated: true}, // compared.Baseline makes it.
	{id: "secrets", after: secrets.Exposed, onFaultLegs: true},
	{id: "growth", after: process.Growth},
	{id: "orphans", after: process.Orphans},
	{id: "network", after: inputs.Network},
	{id: "sandbox", after: blame.Sandbox, fixed: true},
	{id: "under", last: process.Environment, fixed: true},

	// These are not about a leg's evidence. Package check makes them.
	{id: "variations"},
	{id: "coverage"},
	{id: "launch"},
	{id: "live", fixed: true},
	{id: "replay", fixed: true},
}

// definition is one entry of the table. Any of its functions may be nil.
type definition struct {
	id string
	// fixed is true if a plan's `severity` cannot change the check.
	fixed bool
	// onFaultLegs is true if the check also applies to a leg whose input is broken on purpose. On such a leg, `faults`
	// covers what the other checks would find.
	onFaultLegs bool
	// updated is true if --update replaces what the check compares with, and so accepts its failure.
	updated bool

	before func(*check.Sheet)                  // runs once, before the outputs are judged
	output func(*check.Sheet, *compare.Output) // runs on each output that is there and whole
	after  func(*check.Sheet)                  // runs once, after the outputs are judged
	last   func(*check.Sheet)                  // runs once, after the blame for each failure is settled

	// stated reports whether the plan asks for the check on an output. If so, it is unknown when it cannot run.
	stated func(*compare.Output) bool
	// needsNoContent is true if output also runs on a file that is missing or cut short.
	needsNoContent bool
}

// IDs lists the id of every check.
func IDs() []string { return lists.Map(table, func(d definition) string { return d.id }) }

// AdjustableIDs lists the checks whose severity a plan may set.
func AdjustableIDs() []string {
	var ids []string
	for _, d := range table {
		if !d.fixed {
			ids = append(ids, d.id)
		}
	}
	return ids
}
