package gate

import (
	"context"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file gives the packages beside this one the runs behind a verdict, from which they write plans and score mutants.

// Observation is a verdict, with its evidence.
type Observation struct {
	Verdict *verdict.Verdict
	Err     error           // the cause of Verdict.Error
	Reading *lang.Reading   // nil if the subject was not read
	Place   *evidence.Place // where it ran, if not at its own path
	Legs    []ObservedLeg   // those that ran, in the verdict's order
}

// ObservedLeg is the first run of a leg.
type ObservedLeg struct {
	Job    runner.Job
	Result *spec.Result
	Wanted []string      // the stubs that it lacked, as a plan would hold them
	Totals runner.Totals // of all the runs through the plan's leg from which it comes
}

// Observe is Run for a plan that has been loaded, or that has no file. The edits, by the name of a leg, are made in each
// of the subject's runs through it. The options that Load applies are not applied again.
func (s *Session) Observe(ctx context.Context, p *plan.Plan, o Options, edits map[string][]experiment.Edit) *Observation {
	r := s.runOf(p, nil, o)
	r.edits, r.observed = edits, &Observation{}
	v := s.runAll(ctx, []*run{r}, nil)[0]
	return &Observation{Verdict: v, Err: r.err, Reading: r.reading, Place: r.place, Legs: r.observed.Legs}
}

// Lab returns one for experiments that are not judged. The caller must close its source.
func (s *Session) Lab(p *plan.Plan, debug func(line string)) *experiment.Lab {
	return &experiment.Lab{Plan: p, Secrets: redact.OfPlan(p), Source: evidence.Sandboxes(s.pool, s.limit, debug)}
}
