package check

import "github.com/gate/gate/gate/internal/lists"

// table lists every check, in the order in which they run. To add one, write its function and add an entry.
var table []definition

// The table is filled here because some of its functions refer to it.
func init() {
	table = []definition{
		{id: "faults", before: (*judge).checkFault, onFaultLegs: true},
		{id: "stubs", before: (*judge).checkStubs},
		{id: "exit", before: (*judge).checkExit, fixed: true},
		{id: "deadline", before: (*judge).checkDeadline, fixed: true},
		{id: "traceback", before: (*judge).checkTraceback, after: (*judge).checkLogs},
		{id: "diagnostic", before: (*judge).checkDiagnostics},
		{id: "writes", before: (*judge).checkWrites, onFaultLegs: true},

		{id: "exists", output: (*judge).checkExists, stated: (*view).isFile, needsNoContent: true},
		{id: "contains", output: (*judge).checkContains, stated: func(v *view) bool { return len(v.Contains) > 0 }},
		{id: "lacks", output: (*judge).checkLacks, stated: func(v *view) bool { return len(v.Lacks) > 0 }},
		{id: "matches", output: (*judge).checkMatches, stated: func(v *view) bool { return len(v.Matches) > 0 }},
		{id: "golden", output: (*judge).checkGolden, stated: func(v *view) bool { return v.Golden != "" }},
		{id: "same_as", output: (*judge).checkSameAs, stated: func(v *view) bool { return v.SameAs != "" }},
		{
			id:     "format",
			output: (*judge).checkFormat,
			stated: func(v *view) bool { return v.Format != "" && !v.guessed },
			after:  (*judge).checkWrittenFiles,
		},
		{id: "data", output: (*judge).checkData, after: (*judge).checkSomethingWasChecked},
		{id: "empty", output: (*judge).checkEmpty},
		{id: "require", output: (*judge).checkRequired, stated: func(v *view) bool { return len(v.required()) > 0 }},
		{id: "assert", output: (*judge).checkAssertions, stated: func(v *view) bool { return len(v.Asserts) > 0 }},
		{id: "stable", output: (*judge).checkStable, stated: func(v *view) bool { return v.Stable }},
		{id: "escapes", output: (*judge).checkEscapes},
		{id: "mode", output: (*judge).checkMode},

		{id: "inputs", after: (*judge).checkInputs},
		{id: "atomic", after: (*judge).checkAtomic},
		{id: "baseline", after: (*judge).checkBaseline},
		{id: "values"}, // checkBaseline makes it.
		{id: "secrets", after: (*judge).checkSecrets, onFaultLegs: true},
		{id: "growth", after: (*judge).checkGrowth},
		{id: "orphans", after: (*judge).checkOrphans},
		{id: "network", after: (*judge).checkNetwork},
		{id: "sandbox", after: (*judge).checkSandbox, fixed: true},
		{id: "under", last: (*judge).checkEnvironment, fixed: true},

		// These are not about a leg's evidence. The functions in run.go and live.go make them.
		{id: "launch"},
		{id: "live", fixed: true},
		{id: "replay", fixed: true},
	}
}

// definition is one entry of the table. Any of its functions may be nil.
type definition struct {
	id string
	// fixed is true if a plan's `severity` cannot change the check.
	fixed bool
	// onFaultLegs is true if the check also applies to a leg whose input is broken on purpose. On such a leg, `faults`
	// covers what the other checks would find.
	onFaultLegs bool

	before func(*judge)        // runs once, before the outputs are judged
	output func(*judge, *view) // runs on each output that is there and whole
	after  func(*judge)        // runs once, after the outputs are judged
	last   func(*judge)        // runs once, after the blame for each failure is settled

	// stated reports whether the plan asks for the check on an output. If so, it is unknown when it cannot run.
	stated func(*view) bool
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
