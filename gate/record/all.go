package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file records all of a host's collectors.

// Choice is what All is to do with a job.
type Choice struct {
	Job discover.Job
	// LeftOut says why it is not to be recorded. If that is empty, Plan is where its plan goes.
	LeftOut, Plan string
}

// Outcome is what came of recording a job.
type Outcome struct {
	Choice
	Saved []*Recording
	// Verdict is that of the first leg that could not be saved, or else that of the whole plan.
	Verdict *verdict.Verdict
	Failed  bool
}

// runAnyCommand lists the monitoring agents that are also used to repair a host, by commands which the server asks for
// only when something is wrong.
var runAnyCommand = []string{"nrpe", "zabbix", "snmpd"}

// Choose decides which of a host's jobs are collectors. One that may be something else is tried in a sandbox for that,
// and none is run for real.
func Choose(ctx context.Context, o Options, host *discover.Result) ([]Choice, error) {
	if o.Isolation == spec.None {
		return nil, errors.New("with no isolation the jobs would write the host's files; leave out --isolation")
	}
	s := gate.NewSession(o.Isolation, 4) // Many a trial only waits.
	defer s.Close()
	choices, owners := make([]Choice, len(host.Jobs)), map[string]string{}
	var trials errgroup.Group
	trials.SetLimit(s.Jobs())
	for i, job := range host.Jobs {
		c := &choices[i]
		*c = Choice{Job: job, LeftOut: whyNotRecordable(job),
			Plan: filepath.Join(folderFor(host, job), plan.DefaultName)}
		if c.LeftOut != "" {
			continue
		}
		// Only the links of one Munin plugin share a plan.
		if other, isTaken := owners[c.Plan]; isTaken && other != job.Script {
			c.Plan = filepath.Join(job.Name, plan.DefaultName)
		}
		owners[c.Plan] = job.Script
		if _, err := os.Lstat(c.Plan); err == nil {
			c.LeftOut = "it has a plan already, " + c.Plan
		} else if !job.IsPlugin || slices.Contains(runAnyCommand, job.Agent) {
			trials.Go(func() error {
				c.LeftOut = whyNoCollector(ctx, s, job)
				return nil
			})
		}
	}
	trials.Wait()
	return choices, context.Cause(ctx)
}

// folderFor names a folder for the job, or for its script if the legs of several jobs go into one plan.
func folderFor(host *discover.Result, job discover.Job) string {
	if job.As != "" && slices.ContainsFunc(host.Jobs, func(other discover.Job) bool {
		return other.Script == job.Script && other.As != "" && other.Name != job.Name
	}) {
		return filepath.Join(job.Agent, filepath.Base(job.Script))
	}
	return job.Name
}

// All asks once, and then records each chosen job into a folder of its own beneath the current one. It goes on after
// a job that fails.
func All(ctx context.Context, o Options, host *discover.Result, choices []Choice, report func(Outcome)) error {
	chosen := slices.DeleteFunc(slices.Clone(choices), func(c Choice) bool { return c.LeftOut != "" })
	if len(chosen) == 0 {
		return nil
	}
	who := "as its own account"
	if os.Geteuid() != 0 {
		who = "as you, since only root can change account"
	}
	if _, err := findIncluded(o.Include); err != nil {
		return err
	}
	if err := o.Confirm(slices.Concat(
		[]string{fmt.Sprintf("Each of the %d jobs to be recorded will run for real, %s.", len(chosen), who)},
		generalTerms(o.Include),
		[]string{"What each reads and prints is saved in its folder, with made-up values in place of its secrets."},
	)); err != nil {
		return err
	}
	o.Confirm = func([]string) error { return nil }
	done := map[string]bool{}
	for _, c := range chosen {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if !done[c.Plan] {
			done[c.Plan] = true
			report(recordChoice(ctx, o, host, c))
		}
	}
	return nil
}

func recordChoice(ctx context.Context, o Options, host *discover.Result, c Choice) Outcome {
	outcome, dir := Outcome{Choice: c}, filepath.Dir(c.Plan)
	var made []string
	for at := dir; at != "."; at = filepath.Dir(at) {
		if _, err := os.Lstat(at); err != nil {
			made = append(made, at)
		}
	}
	defer func() {
		for _, dir := range made {
			os.Remove(dir) // if nothing was saved in it
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		outcome.Verdict, outcome.Failed = verdict.Failure(fmt.Errorf("cannot make %s: %w", dir, files.Cause(err))), true
		return outcome
	}
	o.Plan = c.Plan
	whole := Job(ctx, o, host, c.Job.Name, func(saved *Recording, v *verdict.Verdict) {
		if saved != nil {
			outcome.Saved = append(outcome.Saved, saved)
		} else if !outcome.Failed {
			outcome.Verdict, outcome.Failed = v, true
		}
	})
	outcome.Verdict = cmp.Or(outcome.Verdict, whole)
	outcome.Failed = outcome.Failed || whole.Verdict != verdict.Pass
	return outcome
}
