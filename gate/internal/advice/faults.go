package advice

import (
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
)

var faultAdvice = map[verdict.Cause]string{
	verdict.MakesUpValues: "publish no value that was not measured: exit non-zero, " +
		"say so on stderr, or set an `up` series to 0",
	verdict.SaysOK:       "check that the input worked, and report UNKNOWN or exit non-zero if it did not",
	verdict.LosesSeries:  "exit non-zero or say so on stderr, so that somebody learns of it",
	verdict.WaitsForever: "give the call a timeout, or runs of the script will pile up",
	verdict.DoesNotRecover: "use a lock that dies with its process, such as flock, " +
		"and start afresh when the state cannot be used",
	verdict.AbsurdValue: "publish no rate when a counter has fallen, or when the time has not advanced",
	verdict.PartialFile: "write a temporary file in the same folder, check that the write worked, " +
		"and only then rename it",
	verdict.LeavesFile: "remove the temporary file when the write fails",
	verdict.BadOutput:  "check and escape what the script takes from its input",
	verdict.Crashes:    "handle that case, or every series is lost whenever it occurs",
}

// crashAdvice is for a crash in a sequence of runs, by the kind of fault.
var crashAdvice = map[string]string{
	"overlap":      "take a lock for the whole run, such as flock, or wait longer for the other run's",
	"killed":       "write the state to a temporary file and rename that; and start afresh when it cannot be read",
	"state-empty":  "start afresh when the state cannot be read",
	"same-instant": faultAdvice[verdict.AbsurdValue],
}

// OnFinding says how to fix what a fault has found.
func OnFinding(cause verdict.Cause) string { return faultAdvice[cause] }

// OnCrashInSequence says how to survive a kind of fault. It is "" if there is nothing particular to say.
func OnCrashInSequence(kind string) string { return crashAdvice[kind] }

// OnUnstable says how to make an output independent of something.
func OnUnstable(cause vary.Cause, seriesChange bool) string {
	if cause >= vary.Clock && seriesChange {
		return "a name or a label changes, and each new one makes a new series; report it as a value, or leave it out"
	}
	return [...]string{
		vary.HashSeed: "sort what comes from a set before printing it",
		vary.TimeZone: "print times in UTC",
		vary.Locale:   "name each encoding, and do not format by locale",
		vary.Umask:    "set modes explicitly",
		vary.Clock: "leave out times and other figures that move or, if they are the values that it reports, " +
			"mask those with `ignore`",
		vary.Chance: "leave out what is random or is measured anew each time, or mask it with `ignore`",
	}[cause]
}
