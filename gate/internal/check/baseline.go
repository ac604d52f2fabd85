package check

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// Baseline is the deployed script's run through the same leg.
type Baseline struct {
	Name    string
	Result  *sandbox.Result
	Problem string // why there is no Result
}

func (j *judge) baselineProblem() string {
	b := j.Baseline
	if b.Result == nil {
		return b.Problem
	}
	if b.Result.Stopped != "" {
		return "it was stopped at its timeout or a cap"
	}
	if crash, found := j.findCrash(b.Result.Stderr.Data); found {
		return "it raised " + quote.Clip(crash.Message)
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
	broken := func(on, problem string) {
		j.add("baseline", on, Unknown, "the baseline %s is itself broken here: %s", j.Baseline.Name, problem).Hint =
			"gate the baseline alone to see why, or leave it out"
	}
	if j.Result.Stopped != "" {
		j.notJudged("baseline", "", verdict.LegStopped)
		return
	}
	if problem := j.baselineProblem(); problem != "" {
		broken("", problem)
		return
	}
	compared := false
	for _, v := range j.views {
		old := j.counterpart(v, j.Baseline.Result)
		if old.Format == "" {
			continue
		}
		compared = true
		before, ok := identities(old)
		if !ok || len(before) == 0 && !v.Empty && old.document.Empty {
			broken(v.Name, "it gives no valid "+old.Format+" data")
			continue
		}
		ours := *v
		ours.Format = old.Format
		after, ok := identities(&ours)
		if !ok && v.Format != "" && v.present() {
			j.notJudged("baseline", v.Name, verdict.DoesNotParse)
			continue
		}
		lost, gained := without(before, after), without(after, before)
		if len(lost) > 0 {
			j.add("baseline", v.Name, Fail, "lost %d of the %d that %s gives: %s", len(lost), len(before),
				j.Baseline.Name, quote.Some(lost)).Hint =
				"dashboards and alerts may use these; if the loss is meant, mask them with `ignore`"
		}
		if len(gained) > 0 {
			j.add("baseline", v.Name, Warn, "gives %d that %s does not: %s", len(gained), j.Baseline.Name,
				quote.Some(gained)).Hint = "see that these are meant"
		}
		if len(lost)+len(gained) == 0 {
			j.pass("baseline", v.Name, "the same %d as %s", len(before), j.Baseline.Name)
		}
	}
	for _, write := range j.Baseline.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(j.views,
			func(v *view) bool { return v.file.Real == write.Path && v.Format != "" })
		if name := format.OfFile(write.Path); name != "" && !isOutput && write.Op != sandbox.OpRemove && compared {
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
