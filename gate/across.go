package gate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/verdict"
)

// This file makes the checks that need several legs.

func (r *run) checkStubsWereCalled() {
	if r.verdict.Partial {
		return
	}
	done := map[int]bool{}
	for _, id := range r.findings.CalledStubs {
		done[id] = true
	}
	asked := r.findings.AskedDisks
	for _, job := range r.jobs {
		if job.Leg.Recorded && r.kept != nil {
			continue // It may hold the inputs of two scripts, and a script that ignores one fails its variations.
		}
		for _, disk := range job.Leg.Disks {
			if !slices.Contains(asked, disk.Path) {
				asked = append(asked, disk.Path)
				r.addChecks(job.Leg.Severity, check.UnaskedDisk(r.plan.Show(disk.Path)))
			}
		}
		for _, stub := range r.plan.AllStubs(job.Leg) {
			if !done[stub.ID] {
				done[stub.ID] = true
				r.addChecks(job.Leg.Severity, check.UncalledStub(stub.Kind, stub.Name, stub.Where))
			}
		}
	}
}

// checkDataWasSeen says so if legs prove nothing about the data, as a leg that only expects a failure does not.
func (r *run) checkDataWasSeen(outcomes []legOutcome) {
	ordinary, exitOnly := 0, 0
	for _, o := range outcomes {
		if o.leg.Admission || o.job.Origin.Added() {
			continue
		}
		ordinary++
		if o.leg.ExitOnly {
			exitOnly++
			r.notProven(fmt.Sprintf("the leg %q expects only a failing exit code, which proves nothing about the data",
				o.leg.Name))
		}
	}
	if len(r.options.Legs) > 0 {
		return
	}
	if ordinary > 0 && exitOnly == ordinary {
		r.addChecks(r.plan.Defaults.Severity, check.OnlyFailingExits())
	}
	// A leg that did not pass has a better thing to say.
	r.verdict.NoData = !slices.ContainsFunc(outcomes, func(o legOutcome) bool {
		return o.hasData || o.leg.Status == verdict.StatusFail || o.leg.Status == verdict.StatusUnknown
	})
	if r.verdict.NoData {
		r.notProven("no leg printed or wrote any data")
	}
	r.verdict.Unchecked = slices.ContainsFunc(outcomes, func(o legOutcome) bool { return o.hasData }) &&
		!slices.ContainsFunc(outcomes, func(o legOutcome) bool { return o.checkedData })
}

// compareOutlines checks each leg that prints values against the legs that print their config.
func (r *run) compareOutlines(outcomes []legOutcome) {
	configLegs := slices.DeleteFunc(slices.Clone(outcomes), func(o legOutcome) bool {
		return !o.outline.IsConfig() || o.job.Origin.Added()
	})
	for i := range outcomes {
		fetch := &outcomes[i]
		if fetch.outline == nil || fetch.outline.IsConfig() || !fetch.hasData {
			continue
		}
		var configs []check.Config
		for _, o := range configLegs {
			if a, b := o.job.Leg, fetch.job.Leg; a.As == b.As {
				same := maps.Equal(a.Env, b.Env) && reflect.DeepEqual(a.Given, b.Given) &&
					(!o.calledStub ||
						reflect.DeepEqual([]any{a.Stubs, a.HTTP, a.Sockets}, []any{b.Stubs, b.HTTP, b.Sockets}))
				configs = append(configs, check.Config{Leg: o.leg.Name, Outline: o.outline, SameInputs: same})
			}
		}
		if len(configs) == 0 {
			r.notProven(fmt.Sprintf("no leg prints the config for the leg %q, so its fields were not checked",
				fetch.job.Leg.Name))
			continue
		}
		checks := judge.Checks(check.Weigh(check.CompareOutlines(fetch.outline, configs), fetch.job.Leg.Severity,
			r.options.Strict))
		r.secrets.Redactor(r.secrets.Leg(fetch.job.Leg)).Checks(checks)
		fetch.leg.Checks = append(fetch.leg.Checks, checks...)
		fetch.leg.Status = verdict.WorstOf(fetch.leg.Checks)
		if fetch.leg.Status == verdict.StatusFail {
			fetch.goldens = nil
		}
	}
}

// listNeeds keeps what every leg that gave data had, since the script can do without anything else.
func (r *run) listNeeds(outcomes []legOutcome) {
	first, needs := true, &r.verdict.Subject.Needs
	for _, o := range outcomes {
		switch {
		case !o.hasData:
		case first:
			first, *needs = false, slices.Clone(o.needs)
		default:
			var common []verdict.Need
			for _, need := range *needs {
				i := slices.IndexFunc(o.needs, func(n verdict.Need) bool { return n.Kind == need.Kind && n.Path == need.Path })
				if i < 0 {
					continue
				}
				// One leg may have had a sample in place of the file, or only have read it.
				other := o.needs[i]
				need.SHA256 = cmp.Or(need.SHA256, other.SHA256)
				need.Private, need.Run = need.Private || other.Private, need.Run || other.Run
				common = append(common, need)
			}
			*needs = common
		}
	}
}

// checkPlaceholders finds the lines of a hint that were pasted into the plan and not filled in.
func (r *run) checkPlaceholders() {
	done := map[string]bool{}
	for _, leg := range r.plan.Legs {
		warn := func(what string) {
			if !done[what] {
				done[what] = true
				r.addChecks(leg.Severity, check.Placeholder(what))
			}
		}
		for _, stub := range r.plan.AllStubs(&leg) {
			if answer := string(stub.Answer); answer == advice.PlaceholderOutput || answer == advice.PlaceholderReply ||
				strings.HasSuffix(answer, `:"`+advice.PlaceholderReply+`"}`) { // a row, or an OID
				warn("the stub of " + stub.Name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(leg.Env)) {
			if leg.Env[name] == advice.PlaceholderValue {
				warn("the variable " + name)
			}
		}
	}
}
