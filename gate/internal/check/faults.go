package check

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/fault"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges a leg in which something is broken on purpose.

// Finding is what a fault leg shows.
type Finding struct {
	Cause verdict.Cause // empty if it shows nothing wrong
	// Place is the same for the findings of one cause that one change to the script would fix.
	Place string
	// LeftOut, if it is set, says why the leg proves nothing either way.
	LeftOut string
}

var faultAdvice = map[verdict.Cause]string{
	verdict.MakesUpValues: "publish no value that was not measured: exit non-zero, " +
		"say so on stderr, or set an `up` series to 0",
	verdict.SaysOK:       "check that the input worked, and report UNKNOWN or exit non-zero if it did not",
	verdict.LosesSeries:  "exit non-zero or say so on stderr, so that somebody learns of it",
	verdict.WaitsForever: "give the call a timeout, or runs of the script will pile up",
	verdict.DoesNotRecover: "use a lock that dies with its process, such as flock, " +
		"and start afresh when the state cannot be used",
	verdict.AbsurdValue: "publish no rate when a counter has fallen, or when the time has not advanced",
	verdict.PartialFile: "write a temporary file in the same folder, check that the write worked, " +
		"and only then rename it",
	verdict.LeavesFile: "remove the temporary file when the write fails",
	verdict.BadOutput:  "check and escape what the script takes from its input",
	verdict.Crashes:    "handle that case, or every series is lost whenever it occurs",
}

// InputRuns names a set of runs in which the input of a fault is different.
type InputRuns int

// The sets, which Evidence holds as Changed, Varied and Gone.
const (
	NoRuns InputRuns = iota
	ChangedRuns
	VariedRuns
	GoneRuns
)

// Lacks returns the next set of runs that the judgement of a fault needs. Most judgements need none.
func (l Leg) Lacks(e Evidence) InputRuns {
	j := &judge{Leg: l, Evidence: e, views: l.viewsOf(e.Result)}
	j.checkFault()
	return j.lacks
}

// inputRuns returns a set of runs, and notes if it has not been made.
func (j *judge) inputRuns(set InputRuns) []*spec.Result {
	runs, trials := j.Changed, j.Fault.Changed
	switch set {
	case VariedRuns:
		runs, trials = j.Varied, j.Fault.Varied
	case GoneRuns:
		runs, trials = j.Gone, j.Fault.Gone
	}
	if len(runs) < len(trials) {
		j.lacks = cmp.Or(j.lacks, set)
	}
	return runs
}

// found reports a finding. Its words follow those that say what was broken.
func (j *judge) found(cause verdict.Cause, place, format string, args ...any) {
	detail := j.Fault.Trials[j.Trial].What + ", " + fmt.Sprintf(format, args...)
	if j.Fault.IsIn(j.Accept) && j.Severity["faults"] != "off" {
		j.add("faults", "", Pass, "accepted: %s", detail)
		j.notProven = append(j.notProven, fmt.Sprintf("the plan accepts what the fault %q found", j.Fault.Name()))
		return
	}
	j.add("faults", "", Warn, "%s", detail).Hint = faultAdvice[cause]
	if j.Severity["faults"] != "off" {
		j.finding = Finding{Cause: cause, Place: cmp.Or(place, j.Fault.Source)}
	}
}

func (j *judge) foundNothing(outcome string) {
	j.pass("faults", "", "%s, and %s", j.Fault.Trials[j.Trial].What, outcome)
}

func (j *judge) checkFault() {
	if j.Fault == nil {
		return
	}
	if why := j.whyFaultProvesNothing(); why != "" {
		j.add("faults", "", Unknown, "not judged, since %s", why)
		j.finding.LeftOut = why
		return
	}
	switch group := j.Fault.Kind.Group; {
	case group == fault.State:
		j.checkSequence()
	case j.Result.Stopped == spec.StopMaxWait:
		j.found(verdict.WaitsForever, "", "and the script was still waiting after %.0f minutes", fault.MaxWait.Minutes())
	case j.Result.Stopped != "":
		j.found(verdict.WaitsForever, "", "and the script was still running at its timeout of %v", j.Timeout)
	case group == fault.Disk:
		j.checkFullDisk()
	case group == fault.Unusual:
		j.checkUnusual()
	default:
		j.checkBroken()
	}
}

func (j *judge) whyFaultProvesNothing() string {
	effects, healthy := j.Result.Effects, j.Healthy.Effects
	capped, _ := j.capReached()
	switch {
	case !j.Fault.Trials[j.Trial].Reached(j.Result):
		return "the script did not come to what was broken"
	case capped != "":
		return capped
	case slices.ContainsFunc(effects.Calls, func(c spec.Call) bool { return c.Stub < 0 }),
		slices.ContainsFunc(effects.Requests, func(r spec.Request) bool { return r.Stub < 0 }),
		slices.ContainsFunc(effects.Exchanges, func(x spec.Exchange) bool { return x.Stub < 0 }) && !j.cutsConnection(),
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
func (j *judge) cutsConnection() bool { return j.Fault.Service && j.Fault.Kind.Group == fault.Broken }

// checkBroken asks whether the script tells of an input that does not work.
func (j *judge) checkBroken() {
	healthy := j.Healthy
	if j.Fault.Trials[j.Trial].Later && j.Control != nil && len(j.Control.Earlier) >= spec.InjectionRun {
		healthy = new(j.Control.Earlier[spec.InjectionRun-1])
		healthy.Effects.Programs = j.Control.Effects.Programs
	}
	c := j.compareRuns(healthy, j.Result)
	if c.sign == "" && len(c.codes) > 0 {
		j.sortCodes(&c)
	}
	if c.sign != "" {
		j.foundNothing("the script said so: " + c.sign)
		return
	}
	if c.tooLarge != nil {
		j.cannotCompare("faults", j.views[0], c.tooLarge)
		return
	}
	const quiet = "yet the script gave no sign of trouble"
	switch f := j.Fault; {
	case c.changed.total > 0:
		j.found(verdict.MakesUpValues, "", "%s, and published\n%s", quiet, &c.changed)
	case c.status && (c.lost.total > 0 || c.spoiled != "" || c.reworded):
		j.found(verdict.SaysOK, "", "%s; %s", quiet, c.printed)
	case c.spoiled != "":
		j.found(verdict.LosesSeries, "", "%s, and %s", quiet, c.spoiled)
	case c.lost.total > 0:
		j.found(verdict.LosesSeries, "", "%s, and lost %s", quiet, c.lost)
	case f.Partial || j.usedAnotherSource():
		j.foundNothing("nothing was lost")
	case slices.ContainsFunc(j.inputRuns(ChangedRuns), j.differsFromHealthy):
		// The sample happens to hold what the script assumes, as 0 often is.
		cause := map[bool]verdict.Cause{false: verdict.MakesUpValues, true: verdict.SaysOK}[c.status]
		j.found(cause, "", "%s, and published the same as when it works; %s", quiet, c.printed)
	case f.Kind.ReportsError && (!c.series || j.claimsHealth(c)):
		j.found(verdict.SaysOK, "", "%s; %s", quiet, c.printed)
	default:
		j.foundNothing("nothing was lost")
	}
}

func (j *judge) differsFromHealthy(run *spec.Result) bool {
	return j.compareRuns(j.Healthy, run).differs()
}

// claimsHealth reports whether a series that is still 1 says that the broken input works. It does if the script has
// nothing else to say of its only source, or if the script does notice when that service is gone.
func (j *judge) claimsHealth(c contrast) bool {
	return c.hasOne && (j.Fault.Alone && c.onlyOnes || slices.ContainsFunc(j.inputRuns(GoneRuns), j.differsFromHealthy))
}

// usedAnotherSource reports whether the script asked a stub, or read a given file, that the healthy run had no need of.
func (j *judge) usedAnotherSource() bool {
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
	for _, source := range sources(j.Healthy.Effects) {
		healthy[source] = true
	}
	return slices.ContainsFunc(sources(j.Result.Effects), func(source string) bool { return !healthy[source] })
}

// checkUnusual asks whether the script copes with data that is valid.
func (j *judge) checkUnusual() {
	if text, place := j.crashIn(j.Result); text != "" {
		j.found(verdict.Crashes, place, "and the script crashed: %s", text)
	} else if problem := j.badOutput(j.Healthy, j.Result); problem != "" {
		j.found(verdict.BadOutput, "", "and %s", problem)
	} else {
		j.foundNothing("the script coped")
	}
}

// badOutput describes an output that does not parse, unless the exit code keeps a consumer from reading it.
func (j *judge) badOutput(healthy, run *spec.Result) string {
	for _, p := range j.pairsOf(healthy, run) {
		if !p.after.isFile() && run.Exit != healthy.Exit && !p.after.reportsStatus() || !p.after.present() {
			continue
		}
		if _, err := p.after.parse(); err != nil && !isTooLarge(err) {
			return notValid(p.after, err)
		}
	}
	return ""
}

func notValid(v *view, err error) string {
	text := fmt.Sprintf("%s is not valid %s: %s", v.Name, v.Format, quote.Clip(err.Error()))
	if line := lineAtFault(v.data, err); line != nil {
		text += "\nthat line is " + quote.Clip(string(bytes.TrimRight(line, "\n")))
	}
	return text
}

// crashIn describes a crash that the healthy run does not have, and says where it was.
func (j *judge) crashIn(run *spec.Result) (text, place string) {
	for _, v := range j.viewsOf(run)[:2] {
		if crash, found := j.findCrash(v.data); found {
			return fmt.Sprintf("%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)), crash.Location
		}
	}
	known, _ := j.diagnose(j.Healthy)
	errors, _ := j.diagnose(run)
	for _, d := range errors {
		if !slices.Contains(known, d) {
			return d.detail, d.detail
		}
	}
	// The tools of a shell script are a part of it.
	if line := divisionByZero().Find(run.Stderr.Data); line != nil && j.Language.CrashMarker() == "" {
		return quote.Clip(string(line)), ""
	}
	if run.Signal != 0 && !run.EndedOnRequest() {
		return "it " + ending(run), ""
	}
	return "", ""
}

var divisionByZero = lazyPattern(`(?im)^.*(?:awk|bc|expr|runtime error).*(?:division|divide) by zero.*$`)
