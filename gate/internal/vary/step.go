package vary

import (
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file defines the steps of which a variation is made. A variation is a change to a leg's inputs that their real
// sources could give, and on which two scripts are compared.

// Step is one change.
type Step struct {
	// Input names what is changed. Before and After are short, and either may be empty.
	Input, Before, After string
	// What says all that, as in "df says 90% in place of 14%".
	What string
	// Origin says how sure it is that the source could give it.
	Origin Origin
	// IsNoise is true if it leaves the data as it is, so that a script does right to give its usual result.
	IsNoise bool
	// IsLookalike is true if it has the usual word within another. It shows nothing if the baseline takes it for that.
	IsLookalike bool
	// Creates is the path at which it puts a file or a folder, or "". That is empty unless IsSettings is true.
	Creates    string
	IsSettings bool

	splices []splice
	edits   []experiment.Edit
	// setting names what the edits set, such as the clock. Two steps with the same do not combine.
	setting string
}

// Origin is where the text of a step comes from.
type Origin int

// The origins, from the surest.
const (
	FromSample  Origin = iota // it has the form of what the source gave
	FromScript                // a script searches for it, but what stands around it is made up
	FromNothing               // it is all made up, for a source that gave nothing
	AsControl                 // it is all made up, to show what the scripts make of any text in its place
)

type splice struct {
	in *source
	sample.Splice
}

// Places holds what some steps have changed.
type Places map[place]bool

type place struct {
	in      *source
	start   int
	setting string
}

// Take adds the places of a step, and reports whether they were all free. If one was not, it adds none.
func (p Places) Take(s Step) bool {
	own := lists.Map(s.splices, func(s splice) place { return place{in: s.in, start: s.Start} })
	if s.setting != "" {
		own = append(own, place{setting: s.setting})
	}
	if slices.ContainsFunc(own, func(at place) bool { return p[at] }) {
		return false
	}
	for _, at := range own {
		p[at] = true
	}
	return true
}

// Readers says which of the two scripts use an input.
type Readers int

// The scripts, as bits.
const (
	ByBaseline Readers = 1 << iota
	BySubject
)

// OneSided reports whether a step changes an input that only one script reads, and nothing that only the other reads.
func (s Step) OneSided() bool {
	only := map[Readers]bool{}
	for _, splice := range s.splices {
		only[splice.in.readers] = true
	}
	return only[ByBaseline] != only[BySubject]
}

// IsUnreadIn reports whether a step changes only the data of inputs that some runs did not use.
func (s Step) IsUnreadIn(runs []spec.Effects) bool {
	return len(s.splices) > 0 && !slices.ContainsFunc(s.splices, func(s splice) bool {
		return slices.ContainsFunc(runs, s.in.isUsedIn)
	})
}

// Edits returns those that make some steps.
func Edits(steps []Step) (edits []experiment.Edit) {
	var inputs []*input
	var last []experiment.Edit
	splices := map[*source][]sample.Splice{}
	for _, step := range steps {
		for _, s := range step.splices {
			if !slices.Contains(inputs, s.in.input) {
				inputs = append(inputs, s.in.input)
			}
			splices[s.in] = append(splices[s.in], s.Splice)
		}
		last = append(last, step.edits...)
	}
	added := map[experiment.Class]int{}
	for _, in := range inputs {
		change := replaced{map[string]string{}}
		for s, own := range splices {
			if s.input == in {
				change.ByOld[string(s.data)] = string(s.read.Apply(own...))
			}
		}
		// The stub for a call that shared one goes first, and so moves the others.
		target := in.Input
		target.Stubs = lists.Map(target.Stubs, func(stub int) int { return stub + added[in.Class] })
		if in.Shared {
			added[in.Class]++
		}
		edits = append(edits, experiment.Answer{Input: target, Reply: experiment.Reply{Change: change, Valid: true}})
	}
	return append(edits, last...)
}
