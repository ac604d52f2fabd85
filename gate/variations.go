package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gate/gate/gate/internal/check/compared"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/variations"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
)

// This file compares the subject with its baseline on variations of the legs' inputs, once the legs themselves have run.

// slowLegMost bounds the variations of a leg with run_for, each of which lasts as long as that.
const slowLegMost = 24

func (r *run) compareOnVariations(ctx context.Context, jobRunner *runner.Runner, outcomes []legOutcome) error {
	var learned comparison
	defer func() { r.showChange(jobRunner, outcomes, learned) }()
	legs, someFailed := r.legsToVary(jobRunner, outcomes)
	most := *cmp.Or(r.options.Variations, new(variations.DefaultMost))
	if f := r.options.Fixture; f != nil && r.options.Variations == nil {
		most = cmp.Or(f.Variations, most)
	}
	if len(legs) == 0 {
		return nil
	} else if most == 0 {
		r.verdict.Partial = true
		r.notProven("with --variations 0, the scripts were compared only on the legs' own inputs")
		return nil
	}
	defer r.log.Timed("the variations")()
	var baseline, subject *variations.Code
	var reading sync.WaitGroup
	reading.Go(func() { baseline = runner.CodeOf(ctx, *jobRunner.Baseline) })
	subject = runner.CodeOf(ctx, jobRunner.Subject)
	reading.Wait()
	variations.MarkChanges(baseline, subject, r.indentationMatters())

	total := &verdict.Variations{Differences: []verdict.VariationDifference{}}
	var limits compared.VariationLimits
	for i, leg := range legs {
		setup := variations.Setup{
			Lab: &jobRunner.Lab, Seed: cmp.Or(r.options.Seed, defaultSeed), Most: (most - total.Run) / (len(legs) - i),
			ListsAll: r.options.Update, IndentationMatters: r.indentationMatters(),
			Baseline: jobRunner.ToVary(leg, *jobRunner.Baseline, baseline), Subject: jobRunner.ToVary(leg, jobRunner.Subject, subject),
		}
		if leg.RunFor > 0 {
			setup.Most = min(setup.Most, slowLegMost)
		}
		if progress := r.options.Progress; progress != nil {
			setup.Progress = func(run, waiting int) {
				// The later legs are taken to have as many as this one.
				progress("variations", total.Run+run, min(total.Run+(run+waiting)*(len(legs)-i), most))
			}
		}
		result, err := variations.Compare(ctx, setup)
		if _, stale := errors.AsType[*evidence.StaleError](err); stale {
			r.notProven("the kept evidence lacks the runs of the variations, so none was compared")
			return nil
		} else if err != nil {
			return fmt.Errorf("the variations of the leg %q: %w", leg.Name, err)
		}
		r.addVariations(total, leg, result)
		seen := r.secrets.Leg(leg).Seen(true, slices.Concat(result.Healthy, result.Quoted)...)
		seen.Published = append(seen.Published, string(result.Healthy[0].Stdout.Data))
		learned.seen = append(learned.seen, seen)
		limits.Unanswered, limits.Guesses = cmp.Or(limits.Unanswered, result.Unanswered), append(limits.Guesses, result.Guesses...)
		limits.Apart, limits.HasData = limits.Apart || result.Apart, limits.HasData || result.HasData || leg.Recorded
	}
	if someFailed {
		subject.Uncount() // The lines that only such a leg runs would be said never to have run.
	}
	learned.baseline, learned.subject = baseline, subject
	v := r.verdict
	v.Variations, v.Coverage = total, variations.Coverage(baseline, subject)
	checks := compared.Variations(total, limits, r.options.Update)
	if v.Coverage == nil {
		r.notProven("the lines that ran are not known, so nothing shows that the changed ones did")
	} else {
		checks = append(checks, compared.Coverage(v.Coverage, r.options.Update))
	}
	unknown, unnamed := subject.Uncounted()
	for _, name := range unknown {
		r.notProven("the module " + quote.Valid(name) + " has changed and its lines are not known, so nothing shows that the changed ones ran")
	}
	for _, name := range unnamed {
		r.notProven("the module " + quote.Valid(name) + " has changed lines in functions that no code names, and those are not counted")
	}
	r.addChecks(r.plan.Defaults.Severity, checks...)
	return nil
}

// legsToVary returns those that the subject passed beside a baseline with other code. It adds those whose failure hints
// at --update, since that would also accept whatever their variations show. Any other has said what is wrong.
func (r *run) legsToVary(jobRunner *runner.Runner, outcomes []legOutcome) (legs []*plan.Leg, someFailed bool) {
	seen := map[*plan.Leg]bool{}
	for _, o := range outcomes {
		leg := o.job.Leg
		if !o.rewritten || seen[leg] {
			continue
		}
		seen[leg] = true
		why := jobRunner.WhyNotMany(leg, o.findings.Untraced)
		if !o.healthy && !(o.updatable && r.kept != nil && r.options.Fixture == nil) {
			why, someFailed = "it did not pass as it is", true
		}
		if why == "" {
			legs = append(legs, leg)
		} else {
			r.notProven(fmt.Sprintf("no variation of the leg %q was run, since %s", leg.Name, why))
			r.verdict.Unvaried = r.verdict.Unvaried || o.healthy
		}
	}
	return legs, someFailed
}

func (r *run) addVariations(total *verdict.Variations, leg *plan.Leg, result *variations.Result) {
	redactor := r.secrets.Redactor(r.secrets.Leg(leg).Seen(true, result.Quoted...))
	for _, list := range [][]verdict.VariationDifference{result.Differences, result.Better, result.Guesses, result.Reworded} {
		for i := range list {
			list[i].Leg = leg.Name
			redactor.Variation(&list[i])
		}
	}
	total.Run, total.Usable = total.Run+result.Run, total.Usable+result.Usable
	total.Differences, total.Better = append(total.Differences, result.Differences...), append(total.Better, result.Better...)
	total.Reworded = append(total.Reworded, result.Reworded...)
	for _, module := range result.Modules {
		r.findings.Add(runner.Findings{Modules: []runner.Module{{Load: module, Given: evidence.IsGiven(leg.Given, module.Path)}}})
	}
	if result.Reworded != nil {
		r.notProven(fmt.Sprintf("in the leg %q the status text is worded otherwise than the baseline's, "+
			"which is taken to be meant", leg.Name))
	}
	if result.Exhausted {
		r.notProven(fmt.Sprintf("the leg %q has more variations than were tried; --variations raises the limit", leg.Name))
	}
	result.Unanswered = quote.Valid(redactor.Quote(result.Unanswered))
}
