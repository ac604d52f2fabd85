package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file runs the script for real.

// terms starts with what will run.
func (r *recorder) terms(what string, included []string) []string {
	variables := "It gets your whole environment, of which the plan keeps only what it names or needs."
	if r.base.Agent != "" {
		variables = "It gets the variables that " + r.base.Agent + " would give it, and none of yours."
	}
	return slices.Concat(
		[]string{fmt.Sprintf("%s, for real, as %s.", what, cmp.Or(r.account, files.Operator()).Username)},
		generalTerms(included),
		[]string{variables, fmt.Sprintf("What it reads and prints is saved in %s and %s, with made-up values in "+
			"place of its secrets.", r.path, filepath.Join(r.dir, cmp.Or(r.refreshed.samples, r.samples)))},
	)
}

// generalTerms are those of every real run.
func generalTerms(included []string) []string {
	terms := []string{
		"Real: the programs that it starts, its privileges, its locks, the devices, the sockets and the network. What it sends is sent.",
		"Not real: its writes to files, which are redirected and thrown away.",
	}
	if os.Geteuid() != 0 {
		terms = append(terms, "A setuid program, such as sudo, gains no rights. If the script needs one, record as root, with --user.")
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(included))) {
		terms = append(terms, quote.Text(path)+" is copied even if it is private, as --include asked.")
	}
	return terms
}

// runForReal tries the levels that can redirect any write first. One that this host lacks fails before the script runs.
func (r *recorder) runForReal(ctx context.Context, script string) (seen observation, observed *verdict.Verdict) {
	levels := []spec.Level{r.Isolation}
	if r.account != nil {
		levels = []spec.Level{spec.Full}
	} else if r.Isolation == "" || r.Isolation == spec.Auto {
		levels = []spec.Level{spec.Full, spec.Landlock, spec.User}
	}
	p, err := r.realPlan(script)
	if err != nil {
		return seen, verdict.Failure(err)
	}
	for _, level := range levels {
		s := gate.NewSession(level, 1)
		var all *gate.Observation
		seen, all = observe(ctx, s, p, gate.Options{Timeout: r.Timeout, Debug: r.Debug}, experiment.Record{})
		s.Close()
		observed = all.Verdict
		if _, lacking := errors.AsType[*spec.UnavailableError](all.Err); !lacking {
			break
		}
	}
	if seen.Place != nil {
		// What it read and ran was relative to where it seemed to be.
		placed := *seen.Plan
		placed.Subject, seen.Plan = seen.Place.Dest, &placed
	}
	return seen, observed
}

// realPlan returns the plan of the real run, which has no file.
func (r *recorder) realPlan(script string) (*plan.Plan, error) {
	o := r.runOptions()
	o.Subject, o.Args, o.Timeout = script, r.Args, r.Timeout
	if r.old != nil && o.Python+o.Interpreter == "" {
		o.Python, o.Interpreter = r.old.Python, r.old.Interpreter
	}
	blank := plan.Empty(r.dir).WithLegs(r.statedLeg())
	if r.old != nil {
		blank.Dest, blank.Home = r.old.Dest, r.old.Home
		if script == r.old.Baseline && baseline.Open(script) != nil {
			blank.Baseline = script // That has it run in the subject's place.
		}
	}
	if r.job != nil && blank.Dest == "" {
		blank.Dest, blank.Home = r.job.Script, r.job.Script
	}
	p, err := o.Apply(blank)
	if err != nil {
		return nil, err
	}
	leg := p.Legs[0]
	leg.Network, leg.Env, leg.User = "host", r.variables.real(), r.account
	leg.Given, leg.Cwd = lackingStateFolders(leg.Env), cmp.Or(leg.Cwd, r.variables.folder)
	return p.WithLegs(leg), nil
}

// statedLeg returns the keys of the plan and the flags that say how the script is run and judged. It leaves out those
// that stand in for real inputs, and those that compare with an earlier run.
func (r *recorder) statedLeg() plan.Leg {
	base := r.base
	leg := plan.Leg{
		Name: plan.DefaultLeg().Name, Runs: 1, Args: base.Args, PassEnv: base.PassEnv, Stdin: base.Stdin, As: base.As,
		Cwd:     base.Cwd,
		Timeout: base.Timeout, RunFor: cmp.Or(r.RunFor, base.RunFor), Limits: base.Limits, Exit: base.Exit,
		Severity: base.Severity,
		Agent:    base.Agent, Job: base.Job, UserName: base.UserName, Groups: base.Groups, Unit: base.Unit,
		Command: base.Command, Call: base.Call, OwnArgs: base.Command != "", OwnTimeout: base.OwnTimeout,
	}
	if r.Exit != nil {
		leg.Exit = []int{*r.Exit}
	}
	for _, output := range base.Outputs {
		output.Golden, output.SameAs, output.Stable, output.Varies, output.Within = "", "", false, nil, nil
		leg.Outputs = append(leg.Outputs, output)
	}
	if i := slices.IndexFunc(leg.Outputs, func(o plan.Output) bool { return o.Kind == plan.Stdout }); i >= 0 {
		leg.Outputs[i].Format = cmp.Or(r.Format, leg.Outputs[i].Format)
	} else if r.Format != "" {
		leg.Outputs = append(leg.Outputs, plan.Output{Kind: plan.Stdout, Name: "stdout", Format: r.Format})
	}
	return leg
}
