package verdict

import "slices"

// This file holds what a verdict says of the legs that `faults` adds.

// Faults says how the fault legs were chosen.
type Faults struct {
	Possible int `json:"possible"`
	Run      int `json:"run"`
	// LeftOut counts those that were run and could not be judged. They are named in NotProven.
	LeftOut int `json:"left_out"`
	Seed    int `json:"seed"`
}

// Fault says what was broken in a leg, and what was found.
type Fault struct {
	Input string `json:"input"`
	Kind  string `json:"kind"`
	Cause Cause  `json:"cause,omitempty"`
	// Group is the same for the legs whose findings have one cause. It counts from 1, the worst first.
	Group int `json:"group,omitempty"`
}

// Cause is a kind of finding.
type Cause string

// The kinds of finding.
const (
	MakesUpValues  Cause = "makes-up-values"
	SaysOK         Cause = "says-ok"
	ShowsSecret    Cause = "shows-secret"
	DoesNotRecover Cause = "does-not-recover"
	AbsurdValue    Cause = "absurd-value"
	WaitsForever   Cause = "waits-forever"
	LosesSeries    Cause = "loses-series"
	PartialFile    Cause = "partial-file"
	BadOutput      Cause = "bad-output"
	Crashes        Cause = "crashes"
	LeavesFile     Cause = "leaves-file"
)

// Rank is lower for a worse cause.
func (c Cause) Rank() int {
	return slices.Index([]Cause{
		MakesUpValues, SaysOK, ShowsSecret, DoesNotRecover, AbsurdValue, WaitsForever, LosesSeries, PartialFile,
		BadOutput, Crashes, LeavesFile, "",
	}, c)
}
