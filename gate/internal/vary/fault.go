// Package vary makes the edits of experiments: the faults of a leg's inputs and of its own state, which it works out
// from a healthy run, and the changes of `stable`.
package vary

import (
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
)

// Group says by which rules a kind of fault is judged.
type Group int

// The groups of kinds.
const (
	Broken    Group = iota // an input does not work
	Unusual                // an input is valid, and rare
	Respelled              // an input gives the same data in another form
	Disk                   // the script's writes fail
	State                  // something happens between or during runs
)

// Kind is one way to break something.
type Kind struct {
	Name  string
	Group Group
	// ReportsError is true if the source says that it failed, so that the script has no excuse for missing it.
	ReportsError bool

	// trials returns none if the kind does not apply to the input.
	trials func(*input) []Trial
}

// kinds lists every kind of fault. To add one, add an entry.
var kinds = []*Kind{
	{"failing", Broken, true, failing},
	{"silent", Broken, false, silent},
	{"garbled", Broken, false, garbled},
	{"missing", Broken, true, missing},
	{"denied", Broken, true, denied},
	{"refused", Broken, true, refused},
	{"unauthorized", Broken, true, unauthorized},
	{"alerting", Broken, true, alerting},
	{"truncated", Broken, false, truncated},
	{"hanging", Broken, true, hanging},
	{"disk-full", Disk, false, diskFull},
	{"zero", Unusual, false, zero},
	{"huge", Unusual, false, huge},
	{"null", Unusual, false, null},
	{"empty-list", Unusual, false, emptyList},
	{"quotes", Unusual, false, quotes},
	{"decimal-comma", Unusual, false, decimalComma},
	{"leap-day", Unusual, false, leapDay},
	{"exponent", Respelled, false, exponent},
	{"extra-column", Respelled, false, extraColumn},
	{"killed", State, false, killed},
	{"state-empty", State, false, stateEmpty},
	{"overlap", State, false, overlap},
	{"counter-reset", State, false, counterReset},
	{"counter-wrap", State, false, counterWrap},
	{"clock-back", State, false, clockBack},
	{"same-instant", State, false, sameInstant},
}

// comparedKinds are tried only beside a baseline, since nothing else says what a script should make of them.
var comparedKinds = []*Kind{
	{"other-exit", Broken, true, otherExit},
	{"not-available", Unusual, false, notAvailable},
	{"left-out", Unusual, false, leftOut},
	{"reordered", Respelled, false, reordered},
}

// FaultKinds lists the name of every kind.
func FaultKinds() []string { return lists.Map(kinds, func(k *Kind) string { return k.Name }) }

// BasicFaultKinds lists the kinds for which `faults = true` is shorthand.
func BasicFaultKinds() []string { return []string{"failing", "silent", "garbled"} }

// Fault is an input, and a kind of fault that applies to it.
type Fault struct {
	// Input names what is broken: a call, a URL, an address, a path, or else "clock", "state" or "writes".
	// Source is the program or the server alone. Neither holds a secret.
	Input, Source string
	Kind          *Kind
	Trials        []Trial
	Untried       int // how many more trials there could have been

	// Changed gives the same input other data, which shows whether the script depends on it. It is nil unless the
	// group is Broken, and is the same for the faults of one input.
	Changed []Trial
	// Varied gives it other numbers and more rows, which shows whether a value counts something. Gone is for a service,
	// and refuses the connection. They are as Changed is, but are run only if a judgement turns on them.
	Varied, Gone []Trial
	// Nonsense is what a garbled input says. A script that repeats it has not reported any trouble.
	Nonsense string
	// Number tells the inputs of one leg apart.
	Number int
	// Service is true of HTTP and sockets, Partial if some of the sample is still there, and Alone if the script has no
	// other source.
	Service, Partial, Alone bool
	// Largest is the largest number that the inputs hold, for the group State.
	Largest float64

	in *input
}

// Name is what `accept` and `fault` call it.
func (f *Fault) Name() string { return f.Input + " " + f.Kind.Name }

// IsIn reports whether a list names the fault, by its input or by its source.
func (f *Fault) IsIn(names []string) bool {
	return slices.Contains(names, f.Name()) || slices.Contains(names, f.Source+" "+f.Kind.Name)
}

// Trial is one run of a fault, such as that for one number of many.
type Trial struct {
	// What says what is broken, as in "smartctl exited 1".
	What  string
	Edits []experiment.Edit
	// Later is true if it is the second of two runs, and the first is healthy.
	Later bool

	rank int // where not all can be run, the lowest are
}

// Healthy is what is known of a leg while nothing is broken.
type Healthy struct {
	Spec  spec.Spec
	Given []spec.Given // those of the plan
	// Result and Again are two runs of it, with Watch.Uses. Again may be nil.
	Result, Again *spec.Result
	// Control is a run after the edit Control, if KeepsState is true.
	Control *spec.Result
	Source  []byte

	Kinds []string
	// Named is true if a plan asks for one fault by its name, so that it must stay valid once the script is fixed.
	Named        bool
	StatesLocale bool // the plan sets it

	// Show gives a path as a verdict does. MaskOwn takes the secrets out of the plan's text, and MaskTheirs out of the
	// script's.
	Show, MaskOwn, MaskTheirs func(string) string

	withProcesses bool // their files count as inputs
}

// Faults returns every fault of the wanted kinds that applies to a leg, by input.
func Faults(h *Healthy) []*Fault {
	return h.faults(slices.DeleteFunc(slices.Clone(kinds), func(k *Kind) bool { return !slices.Contains(h.Kinds, k.Name) }))
}

// FaultsToCompare returns those of some groups on which two scripts are compared. It leaves out the kinds that only set
// a number, which an ordinary variation does.
func FaultsToCompare(h *Healthy, groups ...Group) []*Fault {
	return h.faults(slices.DeleteFunc(slices.Concat(kinds, comparedKinds), func(k *Kind) bool {
		return !slices.Contains(groups, k.Group) || k.Name == "zero" || k.Name == "huge"
	}))
}

func (h *Healthy) faults(kinds []*Kind) (faults []*Fault) {
	inputs := h.inputs()
	sources := map[string]bool{}
	for _, in := range inputs {
		if in.Class != ownState {
			sources[in.source] = true
		}
	}
	for number, in := range inputs {
		for _, kind := range kinds {
			trials := kind.trials
			if in.socket.Protocol != "" {
				trials = func(in *input) []Trial { return in.queryTrials(kind) }
			}
			f := &Fault{
				Input: in.name, Source: in.source, Kind: kind, Trials: trials(in), Number: number + 1,
				Service: in.Class == experiment.HTTP || in.Class == experiment.Socket, Alone: len(sources) == 1, Largest: in.largest,
				in: in,
			}
			if len(f.Trials) == 0 {
				continue
			}
			if kind.Name == "failing" && h.mayCache() {
				f.Trials = append(f.Trials, in.afterHealthyRun(f.Trials[0]))
			}
			if kind.Group == Broken {
				f.describeBroken(in)
			}
			faults = append(faults, f)
		}
	}
	return faults
}
