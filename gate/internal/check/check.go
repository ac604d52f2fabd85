// Package check judges evidence: what was collected for a leg goes in, and checks come out.
// It starts no process, opens no file, and knows no language.
package check

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// Status is a check's result.
type Status = verdict.Status

// These are short names for the statuses.
const (
	Pass    = verdict.StatusPass
	Warn    = verdict.StatusWarn
	Unknown = verdict.StatusUnknown
	Fail    = verdict.StatusFail
)

// Check is one judgement, before its text is redacted for the verdict.
type Check struct {
	ID, On, Where string
	Status        Status
	Detail, Hint  string
	NotJudged     verdict.Reason
	Guessed       string
	// OffersRecording is true if the hint is to be followed by Leg.RecordCommand, which no mask may spoil.
	OffersRecording bool
	Accepted        bool // it passes only because --update accepts the differences in Detail

	// neverBlameSandbox marks a failure that has its own evidence, whatever stopped the leg.
	neverBlameSandbox bool
	// optional marks an unknown that is a matter of policy, so that severity may change it.
	optional bool
	// fixed marks a failure that no severity can lift.
	fixed bool
	// own marks a failure that the sandbox cannot have caused, although it may have caused others.
	own bool
	// explained marks a failure whose hint already names its cause.
	explained bool
	// suspect marks a warning that the script may have stopped short, so that it is given the likely cause.
	suspect bool
}

// Evidence is all that was collected for one leg.
type Evidence struct {
	Result *spec.Result
	// Goldens holds the golden files that could be read, by path.
	Goldens  map[string][]byte
	Variants []Variant
	Baseline *Baseline
	// Healthy is a run of the same leg with nothing broken, for a leg with a Fault. Again is another, and Control is a
	// sequence of them; those two may be nil.
	Healthy, Again, Control *spec.Result
	// These are the runs of the Fault's trials of the same names. Each is nil unless Leg.Lacks asked for it.
	Changed, Varied, Gone []*spec.Result
	// Probe is a run of the language's ProbeCommand, for a leg with an Environment.
	Probe *spec.Result
	// Explored is a run with every connection accepted, if one was blocked. It serves only for hints.
	Explored *spec.Result
	// Unrecorded lists the host's files and programs that a recorded leg used.
	Unrecorded []string
	// OnOperatorPath maps the name of a missing program to where the operator's own PATH has it.
	OnOperatorPath map[string]string
	// LiveNames maps a path that the leg wrote, or tried to, to the live paths that are the same file through a link.
	LiveNames map[string][]string
	// Neighbours holds, by path, the other textfiles that are in a folder where the leg wrote one.
	Neighbours map[string][]byte
	// LogStarts holds, by path, how much of a log was there before the leg added to it.
	LogStarts map[string]int64
}

// judge holds one leg's evidence while its checks are made.
type judge struct {
	Leg
	Evidence
	views     []*view // stdout and stderr first
	checks    []Check
	obstacles []string // what the sandbox did to the leg, which the host would not have done
	notProven []string
	// written says, of each data file that no output with a format covers, whether it holds data.
	written map[string]bool
	finding Finding
	lacks   InputRuns // the first runs that the judgement of a fault needed, and did not have
}

// Judgement is what the evidence for one leg shows.
type Judgement struct {
	Checks    []Check
	NotProven []string
	Wanted    []string // the stubs that the leg lacked, as a plan would hold them
	HasData   bool     // the leg printed or wrote something that could be a collector's result
	// CheckedData is true if it gave data, and that was held to an expectation or compared with a baseline.
	CheckedData bool
	// Healthy is true if no check failed or is unknown, other than the warnings that --strict turned into failures.
	Healthy  bool
	ExitOnly bool // all that it was held to is a failing exit code
	// Outline is that of stdout, if its format has one. See CompareOutlines.
	Outline *format.Outline
	Finding Finding
}

// Judge makes a leg's checks, in the order of the table.
func Judge(leg Leg, evidence Evidence) Judgement {
	j := &judge{Leg: leg, Evidence: evidence, views: leg.viewsOf(evidence.Result), written: map[string]bool{}}
	j.runPhase(func(d definition) func(*judge) { return d.before })
	if leg.Fault == nil {
		for _, v := range j.views {
			j.checkOutput(v)
		}
	}
	j.runPhase(func(d definition) func(*judge) { return d.after })
	j.blame()
	j.adviseOnCauses()
	j.keepFirstAdvice()
	j.offerRecording()
	j.mentionOwners()
	j.runPhase(func(d definition) func(*judge) { return d.last })
	judgement := Judgement{
		Checks: Weigh(j.checks, leg.Severity, leg.Strict), NotProven: j.notProven, Wanted: j.wanted(),
		Finding: j.finding,
	}
	judgement.Healthy = !slices.ContainsFunc(Weigh(j.checks, leg.Severity, false), func(c Check) bool {
		return c.Status == Fail || c.Status == Unknown
	})
	if leg.Fault == nil {
		judgement.HasData, judgement.ExitOnly = j.hasData(), j.isExitOnly()
		judgement.CheckedData = judgement.HasData && j.expectsData()
		if document := j.views[0].document; document != nil {
			judgement.Outline = document.Outline
		}
	}
	return judgement
}

func (j *judge) runPhase(phase func(definition) func(*judge)) {
	for _, d := range table {
		if run := phase(d); run != nil && (j.Fault == nil || d.onFaultLegs) {
			run(j)
		}
	}
}

// checkOutput runs the checks on one output or, if it cannot be judged, says so for each that the plan states.
func (j *judge) checkOutput(v *view) {
	reason := j.whyNotJudged(v)
	for _, d := range table {
		switch {
		case d.output == nil:
		case reason == 0 && v.isUnreadDatabase() && d.id != "format" && !d.needsNoContent:
			if d.stated != nil && d.stated(v) {
				j.notJudged(d.id, v.Name, verdict.DoesNotParse)
			}
		case reason == 0 || d.needsNoContent && reason != verdict.LegStopped:
			d.output(j, v)
		case d.stated != nil && d.stated(v):
			j.notJudged(d.id, v.Name, reason)
		}
	}
}

func (j *judge) whyNotJudged(v *view) verdict.Reason {
	switch {
	case j.Result.Stopped != "":
		return verdict.LegStopped
	case !v.present():
		return verdict.NoSuchFile
	case v.truncated:
		return verdict.OverMaxOutput
	}
	return 0
}

// Weigh applies a plan's severities, and then --strict.
func Weigh(checks []Check, severity map[string]string, strict bool) []Check {
	var weighed []Check
	for _, c := range checks {
		switch level := severity[c.ID]; {
		case c.fixed:
		case level == "off":
			continue
		case level != "" && (c.Status == Fail || c.Status == Warn || c.optional):
			c.Status = Status(level)
		}
		if c.Status == Warn && strict {
			c.Status = Fail
		}
		weighed = append(weighed, c)
	}
	return weighed
}

// add returns the new check so that its hint can be set. The pointer is good only until the next add.
func (j *judge) add(id, on string, status Status, format string, args ...any) *Check {
	j.checks = append(j.checks, Check{ID: id, On: on, Status: status, Detail: fmt.Sprintf(format, args...)})
	return &j.checks[len(j.checks)-1]
}

// pass adds a check that passed. If the leg was stopped it is unknown, since what would have followed was not seen.
func (j *judge) pass(id, on, format string, args ...any) *Check {
	if j.Result.Stopped != "" {
		return j.notJudged(id, on, verdict.LegStopped)
	}
	return j.add(id, on, Pass, format, args...)
}

func (j *judge) notJudged(id, on string, reason verdict.Reason) *Check {
	c := j.add(id, on, Unknown, "%s", reason.Detail())
	c.NotJudged = reason
	if reason == verdict.OverMaxOutput {
		c.Detail += ", " + quote.Size(j.Limits.Output)
	}
	return c
}
