// Package faults judges a leg in which something is broken on purpose, beside a healthy run of it.
package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// trial is the judgement of one run of a fault.
type trial struct{ *signs }

// Judge makes the check `faults`.
func Judge(s *check.Sheet) {
	if s.Fault != nil {
		trial{newSigns(s)}.checkFault()
	}
}

// Lacks returns the next set of runs that the judgement of a fault needs. Most judgements need none.
func Lacks(leg check.Leg, e check.Evidence) InputRuns {
	t := trial{newSigns(check.NewSheet(leg, e))}
	t.checkFault()
	return t.lacks
}

// found reports a finding. Its words follow those that say what was broken.
func (t trial) found(cause verdict.Cause, place, format string, args ...any) {
	detail := t.Fault.Trials[t.Trial].What + ", " + fmt.Sprintf(format, args...)
	if t.Fault.IsIn(t.Accept) && t.Severity["faults"] != "off" {
		t.Add("faults", "", check.Pass, "accepted: %s", detail)
		t.NotProven = append(t.NotProven, fmt.Sprintf("the plan accepts what the fault %q found", t.Fault.Name()))
		return
	}
	status := check.Warn
	if cause == verdict.MakesUpValues || cause == verdict.SaysOK {
		status = check.Fail // Whoever reads the data is misled.
	}
	t.Add("faults", "", status, "%s", detail).Hint = advice.OnFinding(cause)
	if t.Severity["faults"] != "off" {
		t.Finding = check.Finding{Cause: cause, Place: cmp.Or(place, t.Fault.Source)}
		t.Outcome = strings.TrimPrefix(fmt.Sprintf(format, args...), "and ")
	}
}

func (t trial) foundNothing(outcome string) {
	t.Pass("faults", "", "%s, and %s", t.Fault.Trials[t.Trial].What, outcome)
}

func (t trial) checkFault() {
	if why := t.whyFaultProvesNothing(); why != "" {
		t.Add("faults", "", check.Unknown, "not judged, since %s", why)
		t.Finding.LeftOut = why
		return
	}
	switch group := t.Fault.Kind.Group; {
	case group == vary.State:
		t.checkSequence()
	case t.Result.Stopped == spec.StopMaxWait:
		t.found(verdict.WaitsForever, "", "and the script was still waiting after %.0f minutes", vary.MaxWait.Minutes())
	case t.Result.Stopped != "":
		t.found(verdict.WaitsForever, "", "and the script was still running at its timeout of %v", t.Timeout)
	case group == vary.Disk:
		t.checkFullDisk()
	case group == vary.Respelled:
		t.checkRespelled()
	case group == vary.Unusual:
		t.checkUnusual()
	default:
		t.checkBroken()
	}
}

func (t trial) whyFaultProvesNothing() string {
	effects, healthy := t.Result.Effects, t.Healthy.Effects
	capped, _ := t.CapReached()
	switch {
	case !experiment.Reached(t.Fault.Trials[t.Trial].Edits, t.Result):
		return "the script did not come to what was broken"
	case capped != "":
		return capped
	case slices.ContainsFunc(effects.Calls, func(c spec.Call) bool { return c.Stub < 0 }),
		slices.ContainsFunc(effects.Requests, func(r spec.Request) bool { return r.Stub < 0 }),
		slices.ContainsFunc(effects.Exchanges, func(x spec.Exchange) bool { return x.Stub < 0 }) && !t.cutsConnection(),
		slices.ContainsFunc(effects.Connects,
			func(c spec.Connect) bool { return c.Blocked && !slices.Contains(healthy.Connects, c) }):
		return "the script then asked for something that the plan does not hold"
	case slices.ContainsFunc(effects.Obstacles,
		func(o spec.Obstacle) bool { return !o.Doubt && !slices.Contains(healthy.Obstacles, o) }),
		slices.ContainsFunc(effects.Denied, func(d spec.Denial) bool { return d.BySandbox }):
		return "the sandbox then got in the script's way"
	}
	return ""
}

// cutsConnection reports whether the fault itself keeps a message from being answered.
func (t trial) cutsConnection() bool { return t.Fault.Service && t.Fault.Kind.Group == vary.Broken }

// checkBroken asks whether the script tells of an input that does not work.
func (t trial) checkBroken() {
	healthy := t.Healthy
	if t.Fault.Trials[t.Trial].Later && t.Control != nil && len(t.Control.Earlier) >= spec.InjectionRun {
		healthy = new(t.Control.Earlier[spec.InjectionRun-1])
		healthy.Effects.Programs = t.Control.Effects.Programs
	}
	c := t.compareRuns(healthy, t.Result)
	if c.sign == "" && len(c.codes) > 0 {
		t.sortCodes(&c)
	}
	if c.sign != "" {
		t.foundNothing("the script said so: " + c.sign)
		return
	}
	if c.tooLarge != nil {
		t.CannotCompare("faults", t.Stdout, c.tooLarge)
		return
	}
	const quiet = "yet the script gave no sign of trouble"
	switch f := t.Fault; {
	case c.changed.Total > 0:
		t.found(verdict.MakesUpValues, "", "%s, and published\n%s", quiet, &c.changed)
		t.Checks[len(t.Checks)-1].Differences = c.changed.Differences()
	case c.status && (c.lost.Total > 0 || c.spoiled != "" || c.reworded):
		t.found(verdict.SaysOK, "", "%s; %s", quiet, c.printed)
	case c.spoiled != "":
		t.found(verdict.LosesSeries, "", "%s, and %s", quiet, c.spoiled)
	case c.lost.Total > 0:
		t.found(verdict.LosesSeries, "", "%s, and lost %s", quiet, c.lost.Names())
		t.Checks[len(t.Checks)-1].Differences = c.lost.Differences()
	case f.Partial || t.usedAnotherSource():
		t.foundNothing("nothing was lost")
	case slices.ContainsFunc(t.inputRuns(ChangedRuns), t.differsFromHealthy):
		// The sample happens to hold what the script assumes, as 0 often is.
		cause := map[bool]verdict.Cause{false: verdict.MakesUpValues, true: verdict.SaysOK}[c.status]
		t.found(cause, "", "%s, and published the same as when it works; %s", quiet, c.printed)
	case f.Kind.ReportsError && (!c.series || t.claimsHealth(c)):
		t.found(verdict.SaysOK, "", "%s; %s", quiet, c.printed)
	default:
		t.foundNothing("nothing was lost")
	}
}

func (t trial) differsFromHealthy(run *spec.Result) bool {
	return t.compareRuns(t.Healthy, run).differs()
}

// claimsHealth reports whether a series that is still 1 says that the broken input works. It does if the script has
// nothing else to say of its only source, or if the script does notice when that service is gone.
func (t trial) claimsHealth(c contrast) bool {
	return c.hasOne && (t.Fault.Alone && c.onlyOnes || slices.ContainsFunc(t.inputRuns(GoneRuns), t.differsFromHealthy))
}

// usedAnotherSource reports whether the script asked a stub, or read a given file, that the healthy run had no need of.
func (t trial) usedAnotherSource() bool {
	sources := func(e spec.Effects) (all []string) {
		for _, call := range e.Calls {
			all = append(all, quote.WithoutTimes(fmt.Sprint(call.Program, call.Args)))
		}
		for _, request := range e.Requests {
			if request.Method != "" {
				all = append(all, quote.WithoutTimes(request.URL))
			}
		}
		for _, use := range e.Uses {
			if use.Read && !use.Wrote {
				all = append(all, use.Path)
			}
		}
		return all
	}
	healthy := map[string]bool{}
	for _, source := range sources(t.Healthy.Effects) {
		healthy[source] = true
	}
	return slices.ContainsFunc(sources(t.Result.Effects), func(source string) bool { return !healthy[source] })
}

// checkUnusual asks whether the script copes with data that is valid.
func (t trial) checkUnusual() {
	if text, place := t.crashIn(t.Result); text != "" {
		t.found(verdict.Crashes, place, "and the script crashed: %s", text)
	} else if problem := t.badOutput(t.Healthy, t.Result); problem != "" {
		t.found(verdict.BadOutput, "", "and %s", problem)
	} else if c := t.compareRuns(t.Healthy, t.Result); t.Fault.Kind.Name == "null" && c.status && c.sign == "" &&
		t.Result.Exit == 0 && c.lost.Total > 0 && !t.Stdout.HasValues() {
		t.found(verdict.SaysOK, "", "and the script said OK with no value left to go by; %s", c.printed)
	} else {
		t.foundNothing("the script coped")
	}
}

// checkRespelled asks whether the script gives the same for the same data.
func (t trial) checkRespelled() {
	c := t.compareRuns(t.Healthy, t.Result)
	switch text, _ := t.crashIn(t.Result); {
	case text != "" || t.badOutput(t.Healthy, t.Result) != "":
		t.checkUnusual()
	case t.Result.Exit != t.Healthy.Exit:
		t.found(verdict.Crashes, "", "and the script gave up: it %s; %s", check.Ending(t.Result), c.printed)
	case c.changed.Total > 0:
		t.found(verdict.BadOutput, "", "and the script read it wrongly\n%s", &c.changed)
	case c.lost.Total > 0:
		t.found(verdict.LosesSeries, "", "and the script lost %s", c.lost.Names())
	default:
		t.foundNothing("the script gave the same")
	}
}

// badOutput describes an output that does not parse, unless the exit code keeps a consumer from reading it.
func (t trial) badOutput(healthy, run *spec.Result) string {
	for _, p := range t.healthy.Pairs(healthy, run) {
		if !p.After.IsFile() && run.Exit != healthy.Exit && !p.After.ReportsStatus() || !p.After.Present() {
			continue
		}
		if _, err := p.After.Parse(); err != nil && !compare.IsTooLarge(err) {
			return check.NotValid(p.After, err)
		}
	}
	return ""
}

// crashIn describes a crash that the healthy run does not have, and says where it was.
func (t trial) crashIn(run *spec.Result) (text, place string) {
	for _, v := range t.Reader().Read(run)[:2] {
		if crash, found := t.FindCrash(v.Data); found {
			return fmt.Sprintf("%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)), crash.Location
		}
	}
	known, _ := t.Diagnose(t.Healthy)
	errors, _ := t.Diagnose(run)
	for _, d := range errors {
		if !slices.Contains(known, d) {
			return d.Detail, d.Detail
		}
	}
	// The tools of a shell script are a part of it.
	if line := divisionByZero().Find(run.Stderr.Data); line != nil && t.Language.Traits().CrashMarker == "" {
		return quote.Clip(string(line)), ""
	}
	if run.Signal != 0 && !run.EndedOnRequest() {
		return "it " + check.Ending(run), ""
	}
	return "", ""
}

var divisionByZero = lazyPattern(`(?im)^.*(?:awk|bc|expr|runtime error).*(?:division|divide) by zero.*$`)
