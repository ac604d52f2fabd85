package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
)

// This file chooses and runs the fault legs, which come after the ordinary ones.

const defaultSeed = 1

// addFaults returns the outcomes of the ordinary legs with those of their faults, in the plan's order.
func (r *run) addFaults(ctx context.Context, batch *legBatch, ordinary []legOutcome) ([]legOutcome, error) {
	legs := runner.FaultLegs(r.plan, r.options.Legs)
	if len(legs) == 0 {
		return ordinary, nil
	}
	passed := map[*plan.Leg]bool{}
	for _, o := range ordinary {
		if _, known := passed[o.job.Leg]; !o.job.Origin.Added() && (!known || passed[o.job.Leg]) {
			passed[o.job.Leg] = o.healthy
		}
	}
	breakables, errs := make([]runner.Breakable, len(legs)), make([]error, len(legs))
	var group errgroup.Group
	group.SetLimit(batch.parallel)
	for i, leg := range legs {
		if healthy, known := passed[leg]; healthy || !known {
			group.Go(func() error {
				breakables[i], errs[i] = batch.runner.RunHealthy(ctx, leg)
				return nil
			})
		}
	}
	group.Wait()

	all, chooser := ordinary, faultChooser{run: r, batch: batch, accepted: map[string]bool{}}
	for i, leg := range legs {
		_, ranItself := passed[leg]
		why, err := chooser.add(leg, breakables[i], errs[i], ranItself)
		if err != nil {
			return nil, err
		}
		if why == "" {
			continue
		}
		r.notProven(fmt.Sprintf("the faults of the leg %q were not tried, since %s", leg.Name, why))
		if !ranItself {
			job := runner.Job{Leg: leg, Origin: verdict.Origin{Leg: leg.Name}}
			unjudged := judge.New(job, batch.runner.Expectations(job), r.secrets).WithoutEvidence(check.FaultNotTried(why))
			all = append(all, legOutcome{job: job, leg: unjudged})
		}
	}
	chooser.checkAccepted()
	batch.total += len(r.faultJobs)
	trials, err := batch.runAll(ctx, r.faultJobs, batch.parallel+r.session.limit.Waiting())
	if err != nil {
		return nil, err
	}
	all = append(all, r.foldTrials(trials)...)
	order := map[*plan.Leg]int{}
	for i := range r.plan.Legs {
		order[&r.plan.Legs[i]] = i
	}
	slices.SortStableFunc(all, func(a, b legOutcome) int { return order[a.job.Leg] - order[b.job.Leg] })
	return all, nil
}

// faultChooser fills run.faultJobs.
type faultChooser struct {
	*run
	batch *legBatch
	// accepted says, of each entry of `accept` in a leg whose faults are all known, whether it names one.
	accepted map[string]bool
}

// add chooses the faults of a leg, given how its healthy runs went. If it can have none, add says why.
func (c *faultChooser) add(leg *plan.Leg, b runner.Breakable, err error, ranItself bool) (string, error) {
	if stale, is := errors.AsType[*evidence.StaleError](err); is {
		c.addChecks(nil, check.StaleRecord(fmt.Errorf("the faults of the leg %q: %w", leg.Name, stale)))
		return "the record lacks their evidence", nil
	} else if err != nil {
		return "", fmt.Errorf("leg %q: %w", leg.Name, err)
	}
	if len(leg.FaultKinds) > 0 && leg.Fault == "" && c.verdict.Faults == nil {
		c.verdict.Faults = &verdict.Faults{Seed: cmp.Or(c.options.Seed, defaultSeed)}
	}
	if b.Healthy == nil || !ranItself && !c.isHealthy(b) {
		return cmp.Or(b.Skipped, "it does not pass with nothing broken"), nil
	}
	faults := vary.Faults(b.Healthy)
	if len(b.Healthy.Kinds) == len(vary.FaultKinds()) {
		for _, entry := range leg.Accept {
			c.accepted[entry] = c.accepted[entry] ||
				slices.ContainsFunc(faults, func(f *vary.Fault) bool { return f.IsIn([]string{entry}) })
		}
	}
	wanted := runner.NamedFaults(leg, c.options.Legs)
	if leg.Fault != "" {
		wanted = []string{leg.Fault}
	} else if slices.Contains(c.options.Legs, leg.Name) {
		wanted = nil
	}
	known := lists.Map(faults, (*vary.Fault).Name)
	for _, name := range wanted {
		if slices.Contains(known, name) {
			continue
		}
		problem := fmt.Sprintf("no fault is named %q; %s", name, tomlfile.Suggest(name, known))
		if leg.Fault == "" {
			return "", fmt.Errorf("--leg: in the leg %q %s", leg.Name, problem)
		}
		return problem, nil
	}
	if wanted != nil {
		faults = slices.DeleteFunc(faults, func(f *vary.Fault) bool { return !slices.Contains(wanted, f.Name()) })
	} else if len(faults) == 0 {
		return "it has no input of those kinds; `gate record` finds a script's inputs", nil
	}
	chosen := vary.Choose(faults, cmp.Or(c.options.MaxFaults, vary.DefaultMaxFaults), cmp.Or(c.options.Seed, defaultSeed))
	if summary := c.verdict.Faults; summary != nil && leg.Fault == "" {
		summary.Possible, summary.Run = summary.Possible+len(faults), summary.Run+len(chosen)
	}
	if len(chosen) < len(faults) {
		c.notProven(fmt.Sprintf("only %d of the %d faults of the leg %q were tried", len(chosen), len(faults), leg.Name))
	}
	c.faultJobs = append(c.faultJobs, b.Jobs(chosen)...)
	return "", nil
}

// isHealthy stands in for the verdict on a leg that was not itself selected.
func (c *faultChooser) isHealthy(b runner.Breakable) bool {
	expected := c.batch.runner.Expectations(b.Job)
	expected.Severity = map[string]string{"stable": "off", "secrets": "off"}
	for id, level := range b.Job.Leg.Severity {
		expected.Severity[id] = cmp.Or(expected.Severity[id], level)
	}
	expected.Outputs = lists.Map(expected.Outputs, func(o plan.Output) plan.Output {
		o.Stable = false
		return o
	})
	return judge.Leg(expected, b.Evidence()).Healthy
}

func (c *faultChooser) checkAccepted() {
	for _, entry := range slices.Sorted(maps.Keys(c.accepted)) {
		if !c.accepted[entry] && len(c.options.Legs) == 0 {
			c.addChecks(c.plan.Defaults.Severity, check.UnusedAccept(entry))
		}
	}
}

// recordNames lists the names under which evidence is kept, in the order of the plan.
func (r *run) recordNames() []string {
	names := lists.Map(r.jobs, runner.Job.RecordName)
	for _, leg := range runner.FaultLegs(r.plan, r.options.Legs) {
		if !slices.Contains(names, leg.Name) {
			names = append(names, leg.Name)
		}
	}
	return append(names, lists.Map(r.faultJobs, runner.Job.RecordName)...)
}
