package runner

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/variations"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file prepares the comparison of the two scripts on variations of a leg's inputs.

// CodeOf reads a script, and has a copy made that reports its lines if its language can do that.
func CodeOf(ctx context.Context, script evidence.Script) *variations.Code {
	source := script.Source
	if source == nil {
		source = subject.Source(script.Reading.Path)
	}
	covered, err := subject.Cover(ctx, script.Language, script.Reading, source, variations.ReportPath)
	if err != nil {
		return variations.NewCode(source, nil)
	}
	return variations.NewCode(source, &covered)
}

// ToVary describes the subject or the baseline in a leg.
func (r *Runner) ToVary(leg *plan.Leg, script evidence.Script, code *variations.Code) variations.Script {
	own, job := *r, plainJob(leg)
	own.Subject = script
	x, expected := own.experiment(job, script), own.Expectations(job)
	expected.Script = cmp.Or(leg.As, filepath.Base(own.Spec(x).Script))
	return variations.Script{Own: x, Expected: expected, Code: code, Describe: func(healthy *spec.Result) *vary.Healthy {
		h := own.describe(leg, own.Spec(x))
		h.Result = healthy
		return h
	}}
}
