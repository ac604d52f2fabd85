package check

import (
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Evidence is all that was collected for one leg.
type Evidence struct {
	Result *spec.Result
	// Goldens holds the golden files that could be read, by path.
	Goldens  map[string][]byte
	Variants []Variant
	Baseline *Baseline
	// Healthy is a run of the same leg with nothing broken, for a leg with a Fault. Again is another, and Control is a
	// sequence of them; those two may be nil.
	Healthy, Again, Control *spec.Result
	// These are the runs of the Fault's trials of the same names. Each is nil unless the judgement asked for it.
	Changed, Varied, Gone []*spec.Result
	// Probe is a run of the language's ProbeCommand, for a leg with an Environment.
	Probe *spec.Result
	// Started is true if the leg has a command, and that started the script.
	Started bool
	// OtherAccount names the job's account, if the leg could not run as that.
	OtherAccount string
	// NeedsSIGPIPE is true if the leg met its deadline only because its agent has that signal ignored.
	NeedsSIGPIPE bool
	// Explored is a run with every connection accepted, if one was blocked. It serves only for hints.
	Explored *spec.Result
	// Unrecorded lists the host's files and programs that a recorded leg used.
	Unrecorded []string
	// OnOperatorPath maps the name of a missing program to where the operator's own PATH has it.
	OnOperatorPath map[string]string
	// LiveNames maps a path that the leg wrote, or tried to, to the live paths that are the same file through a link.
	LiveNames map[string][]string
	// Neighbours holds, by path, the other textfiles that are in a folder where the leg wrote one.
	Neighbours map[string][]byte
	// LogStarts holds, by path, how much of a log was there before the leg added to it.
	LogStarts map[string]int64
}

// Baseline is the deployed script's run through the same leg.
type Baseline struct {
	Name        string
	Script      string // as in Leg
	Language    subject.Language
	Interpreter string // its path
	Result      *spec.Result
	After       *spec.Result // a second run, after the subject's, if their outputs differed
	IsSubject   bool         // it has the subject's own bytes
	Kept        bool         // it is a copy that --update replaces
	Problem     string       // why there is no Result
	// Reseeded holds more runs, with other hash seeds, if the subject gave its lines in another order. OrderUnknown is
	// true if kept evidence lacks them.
	Reseeded     []*spec.Result
	OrderUnknown bool
}

// Variant is the same leg, run with one thing changed.
type Variant struct {
	Cause  vary.Cause
	Result *spec.Result
}

// Finding is what a fault leg shows.
type Finding struct {
	Cause verdict.Cause // empty if it shows nothing wrong
	// Place is the same for the findings of one cause that one change to the script would fix.
	Place string
	// LeftOut, if it is set, says why the leg proves nothing either way.
	LeftOut string
}

// AllRuns returns the runs of a sequence, given its last.
func AllRuns(last *spec.Result) (runs []*spec.Result) {
	for i := range last.Earlier {
		runs = append(runs, &last.Earlier[i])
	}
	return append(runs, last)
}
