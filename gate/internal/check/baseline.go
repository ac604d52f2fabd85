package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Baseline is the deployed script's run through the same leg.
type Baseline struct {
	Name      string
	Script    string // as in Leg
	Language  subject.Diagnoser
	Result    *spec.Result
	After     *spec.Result // a second run, after the subject's, if their outputs differed
	IsSubject bool         // it has the subject's own bytes
	Problem   string       // why there is no Result
}

func (j *judge) baselineProblem() string {
	b := j.Baseline
	if b.Result == nil {
		return b.Problem
	}
	if b.Result.Stopped != "" {
		return "it was stopped at its timeout or a cap"
	}
	leg := j.Leg
	leg.Script, leg.Language = b.Script, cmp.Or(b.Language, j.Language)
	if crash, found := leg.findCrash(b.Result.Stderr.Data); found {
		return "it raised " + quote.Clip(crash.Message)
	}
	if calls := j.unansweredIn(b.Result.Effects); len(calls) > 0 {
		return "no stub " + calls[0].what
	}
	if errors, _ := leg.diagnose(b.Result); len(errors) > 0 && j.Severity["diagnostic"] != "off" &&
		j.Severity["diagnostic"] != "warn" {
		return errors[0].detail
	}
	if problem := j.exitProblem(b.Result, j.viewsOf(b.Result)[0]); problem != "" {
		return "it " + problem
	}
	return ""
}

func (j *judge) checkBaseline() {
	if j.Baseline == nil {
		return
	}
	if j.Result.Stopped != "" {
		j.notJudged("baseline", "", verdict.LegStopped)
		return
	}
	if problem := j.baselineProblem(); problem != "" {
		j.baselineIsBroken("", problem)
		return
	}
	compared := false
	for _, v := range j.views {
		old := j.counterpart(v, j.Baseline.Result)
		if old.Format == "" {
			continue
		}
		compared = true
		if j.compareWithBaseline(v, old) {
			j.compareValuesWithBaseline(v, j.counterpart(v, j.Baseline.Result))
		}
	}
	for _, write := range j.Baseline.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(j.views,
			func(v *view) bool { return v.file.Real == write.Path && v.Format != "" })
		if name := format.OfFile(write.Path); name != "" && !isOutput && write.Op != spec.OpRemove &&
			!write.Undone && compared {
			path := j.show(write.Path)
			j.add("baseline", path, Warn, "%s writes this file, and it was not compared", j.Baseline.Name).Hint =
				fmt.Sprintf("state file.%s.format = %q", quote.TOML(path), name)
		}
	}
	if !compared {
		j.add("baseline", "", Unknown,
			"no output has a format, so there is nothing to compare").Hint = "state stdout.format, or a file's"
	}
}

func (j *judge) baselineIsBroken(on, problem string) {
	j.add("baseline", on, Unknown, "the baseline %s is itself broken here: %s", j.Baseline.Name, problem).Hint =
		"gate the baseline alone to see why, or leave it out"
}

// compareWithBaseline compares the names in two outputs, and reports whether it could.
func (j *judge) compareWithBaseline(v, old *view) bool {
	before, err := identities(old)
	switch {
	case errors.Is(err, errNoDocument), err == nil && old.document.Empty && !v.Empty && before.Len() == 0:
		j.baselineIsBroken(v.Name, "it gives no valid "+old.Format+" data")
		return false
	case err == nil && before.Len() == 0 && len(v.Ignore) > 0 && !old.document.Empty:
		_, err = old.comparable()
		if !format.Lookup(old.Format).Unstructured {
			if all, _ := old.document.KeySet(nil); all.Len() > 0 {
				err = errAllMasked
			}
		}
	}
	// The baseline's document is dropped, so that only one is in memory at a time.
	old.document = nil
	ours := *v
	ours.Format = old.Format
	var after *format.KeySet
	if err == nil {
		after, err = identities(&ours)
	}
	switch {
	case errors.Is(err, errNoDocument) && v.Format != "" && v.present():
		j.notJudged("baseline", v.Name, verdict.DoesNotParse)
		return false
	case err != nil && !errors.Is(err, errNoDocument):
		j.cannotCompare("baseline", v, err)
		return false
	}
	lost, gained := ours.unmatched(before, after), ours.unmatched(after, before)
	if lost.total > 0 {
		c := j.add("baseline", v.Name, Fail, "lost %d of the %d that %s gives: %s", lost.total, before.Len(),
			j.Baseline.Name, lost)
		c.Hint = "dashboards and alerts may use these, so bring them back; if a loss is meant, put that whole name " +
			"in `ignore`"
		if gained.total > 0 {
			c.Hint = "dashboards and alerts may use these, so keep their names and labels as they were; " +
				"a label that changes from run to run should be a value"
		}
	}
	if gained.total > 0 {
		j.add("baseline", v.Name, Warn, "gives %d that %s does not: %s", gained.total, j.Baseline.Name, gained).Hint =
			"see that these are meant"
	}
	if lost.total+gained.total == 0 {
		j.pass("baseline", v.Name, "the same %d as %s", before.Len(), j.Baseline.Name)
	}
	return true
}
