package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// runLegs runs the admission legs and then, if they admit the subject, the others.
func (r *run) runLegs(ctx context.Context, jobRunner *runner.Runner) error {
	batch := &legBatch{
		runner: jobRunner, options: r.options, parallel: r.session.limit.Parallel(),
		total: len(r.jobs), keepsResults: r.observed != nil,
	}
	var all []legOutcome
	for _, admission := range []bool{true, false} {
		outcomes, err := batch.runAll(ctx, selectJobs(r.jobs, admission), batch.parallel)
		if err == nil && !admission {
			outcomes, err = r.addFaults(ctx, batch, outcomes)
		}
		if err != nil {
			return err
		}
		all = append(all, outcomes...)
		if !admission {
			r.compareOutlines(outcomes)
		}
		for _, outcome := range outcomes {
			r.verdict.Legs = append(r.verdict.Legs, outcome.leg)
			r.verdict.Run.Varied = append(r.verdict.Run.Varied, outcome.varied...)
			r.findings.Add(outcome.findings)
			if r.observed != nil && outcome.result != nil {
				r.observed.Legs = append(r.observed.Legs, ObservedLeg{
					Job: outcome.job, Result: outcome.result, Wanted: outcome.wanted,
					Totals: jobRunner.Totals(outcome.job.Leg.Name),
				})
			}
			r.goldens = append(r.goldens, outcome.goldens...)
		}
		if admission && !r.admit() {
			return nil
		}
	}
	r.checkStubsWereCalled()
	r.checkBaselineExists()
	r.checkDataWasSeen(all)
	r.listNeeds(all)
	r.checkPlaceholders()
	return r.compareOnVariations(ctx, jobRunner, all)
}

// admit reports whether the other legs may run. It refuses the subject if an admission leg failed.
func (r *run) admit() bool {
	for _, leg := range r.verdict.Legs {
		i := slices.IndexFunc(leg.Checks, func(c verdict.Check) bool { return c.Status == verdict.StatusFail })
		if i < 0 {
			continue
		}
		name := leg.Checks[i].ID
		if on := leg.Checks[i].On; on != "" {
			name += " on " + on
		}
		detail, _, _ := strings.Cut(leg.Checks[i].Detail, "\n")
		r.refuse(lang.Refusal{
			Code: "admission", Reason: fmt.Sprintf("the leg %q failed %s: %s", leg.Name, name, detail),
			Hint: "the plan admits only a script that passes this leg: fix the script, " +
				"or `--json -` shows all of its checks",
		})
		return false
	}
	if slices.ContainsFunc(r.verdict.Legs, func(leg verdict.Leg) bool { return leg.Status == verdict.StatusUnknown }) {
		r.notProven("an admission leg was inconclusive, so no other leg was run")
		return false
	}
	return true
}

// legBatch takes jobs through the pipeline, in parallel: job, evidence, checks, leg.
type legBatch struct {
	runner   *runner.Runner
	options  Options
	parallel int
	// keepsResults is false unless somebody will look at them, since a plan may have thousands of legs.
	keepsResults bool

	mu              sync.Mutex
	finished, total int
}

// legOutcome is all that one job adds to a verdict.
type legOutcome struct {
	job         runner.Job
	result      *spec.Result // of its first run
	hasData     bool
	checkedData bool
	rewritten   bool
	healthy     bool // it passed, or only warned, whatever --strict made of that
	updatable   bool // --update would make it healthy
	calledStub  bool
	needs       []verdict.Need
	wanted      []string
	outline     *format.Outline
	leg         verdict.Leg
	varied      []verdict.Variation
	findings    runner.Findings
	goldens     []goldenUpdate
	finding     check.Finding
}

// runAll returns the outcomes in the order of the jobs.
func (b *legBatch) runAll(ctx context.Context, jobs []runner.Job, parallel int) ([]legOutcome, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	defer evidence.Logger(b.options.Debug).Timed(fmt.Sprintf("running %d legs", len(jobs)))()
	outcomes := make([]legOutcome, len(jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, job := range jobs {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			defer b.reportProgress()
			if outcomes[i], err = b.runOne(ctx, job); err != nil && b.total > 1 {
				err = fmt.Errorf("leg %q: %w", job.Name(), err)
			}
			return err
		})
	}
	return outcomes, group.Wait()
}

func (b *legBatch) reportProgress() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finished++
	if b.options.Progress != nil {
		b.options.Progress("legs", b.finished, b.total)
	}
}

func (b *legBatch) runOne(ctx context.Context, job runner.Job) (outcome legOutcome, err error) {
	jobRunner := b.runner.For(job)
	first, err := jobRunner.CollectEvidence(ctx, job)
	if err == nil {
		err = reseedBaseline(ctx, jobRunner, job, first)
	}
	expected := jobRunner.Expectations(job)
	expected.Strict, expected.Update = b.options.Strict, b.options.Update
	judged := judge.New(job, expected, jobRunner.Secrets)
	if stale, ok := errors.AsType[*evidence.StaleError](err); ok {
		if job.Fault != nil {
			stale = stale.OfFault()
		}
		return legOutcome{job: job, leg: judged.WithoutEvidence(check.StaleRecord(stale))}, nil
	} else if err != nil {
		return outcome, err
	}
	judged.Add(1, first)
	outcome = legOutcome{
		job: job, findings: jobRunner.Findings(job, first), wanted: judged.Wanted(),
		needs: jobRunner.Needs(job, first.Result.Effects), hasData: judged.First().HasData, outline: judged.First().Outline,
	}
	if b.keepsResults {
		outcome.result = first.Result
	}
	outcome.calledStub = len(outcome.findings.CalledStubs) > 0
	outcome.findings.Add(runner.Findings{NotProven: judged.First().NotProven})

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.parallel)
	for round := 2; round <= b.options.Repeat && ctx.Err() == nil; round++ {
		group.Go(func() error {
			again, err := jobRunner.Repeat(ctx, job, first, round)
			if err != nil {
				return err
			}
			judged.Add(round, again)
			mu.Lock()
			defer mu.Unlock()
			outcome.findings.Add(jobRunner.Findings(job, again))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return outcome, err
	}
	outcome.leg, outcome.varied = judged.Leg()
	outcome.finding, outcome.healthy = judged.Finding(), judged.Healthy()
	outcome.updatable = judged.First().Updatable
	outcome.checkedData, outcome.rewritten = judged.First().CheckedData, judged.First().Rewritten
	if status := outcome.leg.Status; b.options.Update && !job.Origin.Added() &&
		(status == verdict.StatusPass || status == verdict.StatusWarn) {
		outcome.goldens = goldenUpdates(job.Name(), judged.Contents())
	}
	return outcome, nil
}
