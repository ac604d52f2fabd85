// Package variations compares the subject with its baseline on other inputs than a leg's own. The baseline knows the
// right answer for any input, so only a difference between the two is a finding.
//
// The search is steered by what the scripts do. A number is first set to each end of its range. If either script then
// takes another way, the stretch between is halved, at the scripts' own constants first, until the threshold is found:
// a threshold that has moved shows on the way. A variation that reaches new lines is built on.
package variations

import (
	"context"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// DefaultMost is how many variations a run tries, unless another number is asked for.
const DefaultMost = 300

// Script is the baseline or the subject, in one leg.
type Script struct {
	// Own is its ordinary run, and Expected what that is judged by.
	Own      experiment.Experiment
	Expected check.Leg
	// Describe prepares for finding the faults of the leg, given a healthy run.
	Describe func(healthy *spec.Result) *vary.Healthy
	// Code is shared by the legs, which add the lines that they ran.
	Code *Code
}

// Setup says what to compare in one leg.
type Setup struct {
	Lab               *experiment.Lab
	Baseline, Subject Script
	Most, Seed        int
	// ListsAll is true if the search is to go on to its end, even once it is certain to fail.
	ListsAll bool
	// IndentationMatters is as for MarkChanges, which the search calls for the modules.
	IndentationMatters bool
	// Progress, if it is not nil, is told of each variation that has been run, with how many more are known to come.
	Progress func(run, waiting int)

	onlyChanges bool // it tries only the constants that one script lacks
}

// Result is what the variations of one leg showed. It is not yet redacted.
type Result struct {
	verdict.Variations
	// HasData is false if the leg has no stub and no given file whose data could be changed.
	HasData bool
	// Apart is true if the scripts read different inputs, and a value that matters stands only in one's.
	Apart bool
	// Unanswered describes a variation on which the scripts part ways at a call that the plan does not hold.
	Unanswered string
	// Guesses holds the differences that may be due to the form of a made-up line.
	Guesses []verdict.VariationDifference
	// Reworded holds an example, if the subject's status text has other words than the baseline's.
	Reworded []verdict.VariationDifference
	// Exhausted is true if there were more variations to try.
	Exhausted bool
	// Quoted holds the runs of which the differences repeat a part.
	Quoted []*spec.Result
	// Healthy holds a run of the baseline on the leg's own inputs, and one of the subject.
	Healthy []*spec.Result
	// Modules holds those that the subject loaded in any run.
	Modules []spec.Load
}

// Compare runs the variations of one leg.
func Compare(ctx context.Context, setup Setup) (*Result, error) {
	s, err := newSearch(ctx, setup)
	if err == nil {
		err = s.compareSequences(ctx)
	}
	// A search that stopped early goes on, if what it had found cannot be confirmed.
	for _, mayStop := range []bool{!setup.ListsAll, false} {
		if err == nil {
			err = s.run(ctx, mayStop)
		}
		if err == nil {
			err = s.report(ctx)
		}
		if err != nil || len(s.result.Differences) > 0 {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	s.result.Healthy = []*spec.Result{s.sides[ofBaseline].healthy.Result, s.sides[ofSubject].healthy.Result}
	return &s.result, nil
}
