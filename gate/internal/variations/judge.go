package variations

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/check/faults"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides what the runs of the two scripts on one variation show.

// finding is that. Its zero value is a variation that is no evidence.
type finding struct {
	usable bool
	// unanswered is set if the scripts part ways at a call that no stub answers, and says which.
	unanswered string
	// cause is the same for the differences that one mistake would explain. It is empty if there is none.
	cause    string
	isBetter bool
	harm     verdict.Harm
	conduct  [2]faults.Conduct
	on       string
	values   compare.Summary
	// reordered is true if lines came in another order, which two runs of the baseline cannot show to be fixed.
	reordered bool
	reworded  *format.Difference // nil unless its status text is worded anew
}

type judge struct {
	baseline, subject *side
	// known holds how the scripts differ on the leg's own inputs, which the leg reports.
	known map[[2]string]bool
	wording
}

func newJudge(baseline, subject *side) *judge {
	j := &judge{baseline: baseline, subject: subject, known: map[[2]string]bool{}}
	j.wording = j.findWording()
	old := baseline.healthy.Result
	j.differences(old, baseline.allPairs(old, subject.healthy.Result), baseline.moving, func(output string, d format.Difference) {
		j.known[[2]string{output, nameOf(d)}] = true
	})
	return j
}

// nameOf returns what a difference is about, without its labels, its position and its numbers.
func nameOf(d format.Difference) string {
	name := d.Name
	if d.Part == format.Line {
		name = string(compare.Shape([]byte(d.Key)))
	} else if name == "" && d.Part == format.Named {
		name, _, _ = strings.Cut(d.Key, "{")
	}
	return fmt.Sprint(d.Kind, " ", name)
}

// differences reports how the subject's outputs differ from the baseline's, apart from what moves by itself.
func (j *judge) differences(
	old *spec.Result, pairs []compare.Pair, moving *compare.Moving, report func(output string, d format.Difference),
) {
	for _, p := range pairs {
		before, after := p.Before, p.After
		// The order of awk's hashes means nothing, and no seed moves it, so a script written anew cannot be held to it.
		after.Ordered = !j.subject.Code.rewritten || j.baseline.Own.Script.Language.Traits().Name != "shell"
		pass := func(d format.Difference) {
			if !j.known[[2]string{before.Name, nameOf(d)}] && !j.baseline.moving.Explains(before.Name, d) &&
				!moving.Explains(before.Name, d) {
				report(before.Name, d)
			}
		}
		whole := format.Difference{Kind: format.Lost, Key: "anything"}
		_, invalid := before.Parse()
		switch {
		case before.Present() && !after.Present():
			pass(whole)
		case !before.Present() && after.Present():
			whole.Kind = format.Gained
			pass(whole)
		case invalid != nil || !before.Present():
		case !before.HasValues() && !before.IsFile() && (before.ReportsStatus() || old.Exit != 0):
			j.compareNumbers(before, after, pass)
		default:
			if _, err := after.Compare(before, pass); err != nil && !compare.IsTooLarge(err) {
				pass(whole)
			}
		}
	}
}

// compare may be given more runs of the baseline, which show what else moves by itself on this variation.
func (j *judge) compare(v variation, old, now *spec.Result, others ...*spec.Result) (f finding) {
	moving := &compare.Moving{}
	for _, again := range others {
		for _, p := range j.baseline.allPairs(old, again) {
			moving.Add(p.Before, p.After)
		}
	}
	f.conduct = [2]faults.Conduct{j.baseline.conduct(v, old), j.subject.conduct(v, now)}
	theirs, ours := f.conduct[ofBaseline], f.conduct[ofSubject]
	isUnjudged := theirs.Unjudged != "" || ours.Unjudged != ""
	if v.fault == nil && v.origin() == vary.FromSample && isUnjudged {
		f.unanswered = cmp.Or(j.ownCall(old, now, theirs), j.otherEndAfterCall(old, now))
	}
	if v.fault == nil && v.origin() != vary.AsControl {
		f.unanswered = cmp.Or(f.unanswered, j.otherCall(old, now))
	}
	if isUnjudged {
		return f
	}
	if v.origin() != vary.FromSample && !theirs.Coped() {
		return f // No source need give a line of this form.
	}
	if path := j.spoiledBy(old, now); path != "" {
		f.usable, f.harm, f.on, f.cause = true, verdict.LosesData, path, "spoils "+string(compare.Shape([]byte(path)))
		f.values.Add(format.Difference{Kind: format.Lost, Key: "the old content"})
		return f
	}
	if v.fault != nil {
		j.compareOnFault(&f, v.fault, old, now, moving)
		return f
	}
	if !theirs.Coped() {
		if ours.Coped() && !isSilent(now) && f.unanswered == "" {
			f.isBetter, f.cause = true, "copes: "+theirs.Place
		}
		return f
	}
	f.usable = true
	var what string
	note := func(output string, d format.Difference) {
		if d.Part == format.Order && v.origin() != vary.FromSample {
			return // The place of the line is made up too.
		}
		f.on, what = cmp.Or(f.on, output), cmp.Or(what, nameOf(d))
		f.reordered = f.reordered || d.Part == format.Order
		if output == f.on {
			f.values.Add(d)
		}
	}
	j.differences(old, j.baseline.allPairs(old, now), moving, note)
	j.compareMarkers(old, now, note)
	hasOtherTime := func(again *spec.Result) bool { return otherTime(old, again) != nil }
	if d := otherTime(old, now); d != nil && what == "" && !slices.ContainsFunc(others, hasOtherTime) {
		note("stdout", *d)
	}
	if program := j.droppedCall(v, old, now); program != "" && what == "" {
		note("stdout", format.Difference{Kind: format.Lost, Key: "a call of " + program})
	}
	if what == "" {
		f.reworded = j.compareMessages(old, now, others, func(d format.Difference) { note("stdout", d) })
	}
	switch {
	case ours.Hangs:
		f.cause = "hangs"
	case ours.Crash != "":
		f.cause = "crashes: " + ours.Place
	case old.Exit != now.Exit && j.baseline.healthy.Result.Exit == j.subject.healthy.Result.Exit:
		f.cause = fmt.Sprint("exits ", now.Exit, " for ", old.Exit)
	case f.values.Total > 0:
		f.cause = f.on + ": " + what
	}
	return f
}
