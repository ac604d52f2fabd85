// Package experiment runs a script on the inputs of a leg, with a list of edits, and returns what was observed. Every
// run of a script goes through [Lab.Run]: a leg's own, a fault's, a baseline's, a mutant's and a recording's.
package experiment

import (
	"context"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// Experiment is one run.
type Experiment struct {
	Script      evidence.Script
	Leg         *plan.Leg
	Environment environment.Environment
	Edits       []Edit // made in this order
	// Name and Role say which run this is in kept evidence.
	Name string
	Role evidence.Role
}

// With returns the experiment in another role, and with more edits.
func (e Experiment) With(role evidence.Role, edits ...Edit) Experiment {
	e.Role, e.Edits = role, slices.Concat(e.Edits, edits)
	return e
}

// Edit is one change to the inputs of a run, or to what is watched. It is plain data, with no function in it, so that
// edits can be compared, combined, shrunk and shown. To add a kind, define a struct with this method.
type Edit interface {
	// Apply must replace a list of the spec, and not write into it, since the plan's leg shares it.
	Apply(*spec.Spec)
}

// Observation is what came of an experiment.
type Observation struct {
	*spec.Result
	Took time.Duration // zero if the evidence was kept earlier
	// Reports holds what the script wrote to the file of each edit [Report], by its path.
	Reports map[string][]byte
}

// Lab runs the experiments of one plan. It is safe for concurrent use.
type Lab struct {
	Plan    *plan.Plan
	Secrets *redact.PlanSecrets
	Source  evidence.Source
}

// Run makes one run.
func (l *Lab) Run(ctx context.Context, e Experiment) (o Observation, err error) {
	s := l.Spec(e)
	if e.Role.Kind != evidence.Own && e.Role.Kind != evidence.Repeat && !s.Watch.Uses {
		s.CollectSuffixes = nil // The other runs are only compared, by their outputs.
	}
	o.Result, err = l.Source.Result(ctx, evidence.Request{
		Leg: e.Name, Role: e.Role, Script: e.Script, Spec: s, Took: &o.Took,
	})
	if place := l.placeOf(e); place != nil && err == nil {
		o.Result = nameOwnFiles(o.Result, place, e.Leg)
	}
	o.Reports = map[string][]byte{}
	for _, edit := range e.Edits {
		if report, asked := edit.(Report); asked && err == nil {
			o.Reports[report.Path] = report.take(o.Result)
		}
	}
	return o, err
}

// Reached reports whether a run came to all that some edits changed. If it did not, it shows nothing about them.
func Reached(edits []Edit, result *spec.Result) bool {
	var added stubCounts
	for _, edit := range slices.Backward(edits) {
		switch edit := edit.(type) {
		case UsualFirst:
			added = stubCounts{len(edit.Programs), len(edit.HTTP), len(edit.Sockets)}
		case Answer:
			if !edit.reached(result.Effects, added) {
				return false
			}
		case Sequence:
			if !result.Struck && edit.Injected != spec.NothingInjected {
				return false
			}
		}
	}
	return true
}
