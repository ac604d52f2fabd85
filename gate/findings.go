package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/verdict"
)

// This file turns the trials of faults into legs, with their findings in groups.

// foldTrials makes one leg of the trials of each fault, and puts the findings into groups.
func (r *run) foldTrials(trials []legOutcome) (legs []legOutcome) {
	for len(trials) > 0 {
		count := len(trials[0].job.Fault.Trials)
		o := foldFault(trials[:count])
		trials = trials[count:]
		if o.finding.LeftOut == "" || o.job.Leg.Fault != "" || o.leg.Status == verdict.StatusFail ||
			slices.Contains(r.options.Legs, o.leg.Name) {
			legs = append(legs, o)
			continue
		}
		r.findings.Add(o.findings)
		r.notProven(fmt.Sprintf("the leg %q was left out, since %s", o.leg.Name, o.finding.LeftOut))
		if summary := r.verdict.Faults; summary != nil {
			summary.LeftOut++
		}
	}
	var groups []check.Finding
	for _, o := range legs {
		if o.finding.Cause != "" && !slices.Contains(groups, o.finding) {
			groups = append(groups, o.finding)
		}
	}
	slices.SortStableFunc(groups, func(a, b check.Finding) int { return a.Cause.Rank() - b.Cause.Rank() })
	for i := range legs {
		o, f := &legs[i], legs[i].job.Fault
		o.leg.Fault = &verdict.Fault{
			Input: f.Input, Kind: f.Kind.Name, Cause: o.finding.Cause, Group: slices.Index(groups, o.finding) + 1,
		}
		r.offerRegressionLeg(o)
	}
	return legs
}

// foldFault shows the worst trial, with the other findings that have another place.
func foldFault(trials []legOutcome) legOutcome {
	const mostShown = 3
	var findings runner.Findings
	for _, trial := range trials {
		findings.Add(trial.findings)
	}
	judged := slices.DeleteFunc(slices.Clone(trials), func(o legOutcome) bool {
		return o.finding.LeftOut != "" && o.leg.Status != verdict.StatusFail
	})
	if len(judged) == 0 {
		judged = trials[:1]
	}
	slices.SortStableFunc(judged, func(a, b legOutcome) int {
		return cmp.Or(a.leg.Status.Rank()-b.leg.Status.Rank(), a.finding.Cause.Rank()-b.finding.Cause.Rank())
	})
	worst, shown := judged[0], []check.Finding{judged[0].finding}
	for _, other := range judged[1:] {
		if other.finding.Cause != "" && !slices.Contains(shown, other.finding) && len(shown) < mostShown {
			shown = append(shown, other.finding)
			worst.leg.Checks = append(worst.leg.Checks,
				slices.DeleteFunc(other.leg.Checks, func(c verdict.Check) bool { return c.Status == verdict.StatusPass })...)
		}
	}
	all := len(trials) + worst.job.Fault.Untried
	if first := &worst.leg.Checks[0]; worst.leg.Status == verdict.StatusPass && first.ID == "faults" && len(judged) > 1 {
		first.Detail += fmt.Sprintf("; likewise in %d more trials", len(judged)-1)
	}
	if len(judged) < all && worst.finding.LeftOut == "" {
		findings.Add(runner.Findings{NotProven: []string{
			fmt.Sprintf("the leg %q judged %d of its %d trials", worst.leg.Name, len(judged), all),
		}})
	}
	worst.findings, worst.wanted = findings, nil
	return worst
}

// offerRegressionLeg adds to the advice of a finding. It follows the redaction, since it must be pasted as it is.
func (r *run) offerRegressionLeg(o *legOutcome) {
	last := -1
	for i, c := range o.leg.Checks {
		if (c.ID == "faults" || c.ID == "secrets") && c.Status != verdict.StatusPass {
			last = i
		}
	}
	if last < 0 || o.finding.Cause == "" || o.job.Leg.Fault != "" {
		return
	}
	name, from := quote.TOML(o.job.Fault.Name()), o.job.Leg.Name
	var lines []string
	if o.finding.Cause != verdict.ShowsSecret {
		lines = append(lines, "# If that is right for this script, put this at the top of the plan:", "accept = ["+name+"]")
	}
	lines = append(lines, "# For a regression test, add this at the end of the plan:")
	if r.plan.Implicit {
		lines = append(lines, "[[leg]]", "name = "+quote.TOML(from)+"  # the plan's present leg; paste this only once")
	}
	lines = append(lines, "[[leg]]", "name = "+quote.TOML(from+" with "+o.job.Fault.Name()), "like = "+quote.TOML(from),
		"fault = "+name)
	o.leg.Checks[last].Hint += "\n" + verdict.ToPaste(strings.Join(lines, "\n"))
}
