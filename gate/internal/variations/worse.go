package variations

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides which script does worse on a broken or unusual input.

// compareOnFault asks only which script does worse, since nothing says what either should give.
func (j *judge) compareOnFault(f *finding, fault *vary.Fault, old, now *spec.Result, moving *compare.Moving) {
	theirs, ours := f.conduct[ofBaseline], f.conduct[ofSubject]
	isBroken := fault.Kind.Group == vary.Broken
	// A crash is a poor way to tell of a broken input, but it is one.
	f.usable = theirs.Coped() || isBroken && !theirs.Hangs
	isSame := old.Exit == now.Exit
	isEdit, usualValues := !j.subject.Code.rewritten, j.usualValuesIn(old)
	var changed compare.Summary
	var all []format.Difference
	j.differences(old, j.baseline.usualPairs(old, now), moving, func(output string, d format.Difference) {
		if d.Part == format.Order {
			return // Another order loses nothing.
		}
		isSame, f.on = false, cmp.Or(f.on, output)
		if output == f.on {
			changed.Add(d)
			all = append(all, d)
		}
		if output == f.on && d.Kind != format.Gained && usualValues(output, d) {
			f.values.Add(d)
		}
	})
	runs := [2]*spec.Result{old, now}
	harm := func(of int) verdict.Harm {
		worse, other, exit, otherExit := f.conduct[of], f.conduct[1-of], runs[of].Exit, runs[1-of].Exit
		// What an interpreter complains of while the result stays the same is no report of trouble.
		// Nor does one script tell of more than the other if they say the very same.
		isNoise := isSame && (other.Crash != "" || slices.EqualFunc(old.Streams(), now.Streams(), haveSameData))
		tellsMoreThanACrash := other.PublishesSign || other.Sign != "" && otherExit != 0 && j.isStatus()
		switch {
		case worse.Hangs || other.Hangs:
			return map[bool]verdict.Harm{true: verdict.Hangs}[!other.Hangs]
		case isBroken && other.Sign != "" && !isNoise && (worse.Sign == "" || exit == 0 && otherExit != 0 && j.isStatus()):
			return verdict.HidesTrouble
		case isBroken && isEdit && other.ExitIsSign && exit == 0 && len(all) == 0 && !worse.PublishesSign:
			return verdict.HidesTrouble // Whatever started it takes the same output for a success.
		case isBroken && isEdit && of == ofSubject && renames(all, other.Flags):
			return verdict.LosesData
		case other.Crash != "" && otherExit != 0 && of == ofSubject && isSilent(now) && j.mustSpeak():
			return verdict.HidesTrouble
		case of == ofBaseline && isSilent(now) && j.mustSpeak():
			return "" // It has not coped, and so does no better.
		case worse.Crash != "" && other.Coped() && (!isBroken || tellsMoreThanACrash || isSame):
			return verdict.Crashed
		case worse.Invalid != "" && other.Coped() && (!isBroken || other.Sign != "" || worse.Sign == ""):
			return verdict.LosesData
		}
		return ""
	}
	f.harm = harm(ofSubject)
	switch better := harm(ofBaseline); {
	case f.harm != "":
		f.values = changed
	case better != "":
		f.harm, f.isBetter, f.values = better, true, changed
	case theirs.Coped() && (f.values.Total > 0 || fault.Kind.Group == vary.Respelled && old.Exit != now.Exit &&
		old.Exit == j.baseline.healthy.Result.Exit):
		f.harm = verdict.LosesData
	case !isBroken && isEdit && theirs.Coped() && old.Exit == now.Exit && j.givesOtherDefaults(all) &&
		!slices.ContainsFunc(all, func(d format.Difference) bool { return d.Kind == format.Changed && j.usualValuesIn(now)(f.on, d) }):
		f.values, f.cause = changed, "another default for "+fault.Source
		return
	default:
		return
	}
	f.cause = fmt.Sprint(f.harm, " ", cmp.Or(ours.Place, theirs.Place, fault.Source))
}

// renames reports whether one of some flags goes by another name, so that no alert on it would fire. A key of JSON comes
// and goes with no value to compare.
func renames(all []format.Difference, flags []string) bool {
	gained := map[string]bool{}
	for _, d := range all {
		if d.Kind == format.Gained {
			gained[format.Spell(d.Got)] = true
		}
	}
	return slices.ContainsFunc(all, func(d format.Difference) bool {
		return d.Kind == format.Lost && slices.Contains(flags, d.Key) && gained[format.Spell(d.Want)]
	})
}

// givesOtherDefaults reports whether the scripts differ only in numbers that stand on their changed lines, and so in what
// they make up for a value that they lack. A negative one is left out, since it is a common way to say "not known".
func (j *judge) givesOtherDefaults(all []format.Difference) bool {
	var texts [2]string
	for _, d := range all {
		switch {
		case d.Kind == format.Changed:
			texts[ofBaseline] += format.Spell(d.Want) + " "
			texts[ofSubject] += format.Spell(d.Got) + " "
		case d.Part == format.Line && d.Kind == format.Lost:
			texts[ofBaseline] += d.Key + " "
		case d.Part == format.Line:
			texts[ofSubject] += d.Key + " "
		default:
			return false
		}
	}
	theirs, ours := messageToken().FindAllString(texts[ofBaseline], -1), messageToken().FindAllString(texts[ofSubject], -1)
	isEdited := func(word string) bool { return isNumber(word) && word[0] != '-' && j.edited[plainNumber(word)] }
	return !slices.Equal(theirs, ours) &&
		slices.EqualFunc(theirs, ours, func(a, b string) bool { return a == b || isEdited(a) && isEdited(b) })
}

// isSilent reports whether a run succeeded and gave nothing at all, as one does that swallows its error.
func isSilent(r *spec.Result) bool {
	return r.Exit == 0 && len(r.Files) == 0 && compare.IsBlank(r.Stdout.Data) && compare.IsBlank(r.Stderr.Data)
}

func haveSameData(a, b *spec.Stream) bool { return bytes.Equal(a.Data, b.Data) }

// mustSpeak reports whether the script gives a message. One that gives series may rightly leave them all out.
func (j *judge) mustSpeak() bool {
	stdout := j.baseline.healthy.Read(j.baseline.healthy.Result)[0]
	return stdout.ReportsStatus() || !stdout.HasValues() && !compare.IsBlank(stdout.Data) && !j.subject.Code.rewritten
}

// isStatus reports whether the exit code is what an agent takes for the state.
func (j *judge) isStatus() bool {
	return j.baseline.healthy.Read(j.baseline.healthy.Result)[0].ReportsStatus()
}

// usualValuesIn returns a test of whether a part of the baseline's output is as in a healthy run, and so is real data.
func (j *judge) usualValuesIn(run *spec.Result) func(output string, d format.Difference) bool {
	other := map[[2]string]bool{}
	for _, p := range j.baseline.healthy.Pairs(j.baseline.healthy.Result, run) {
		_, err := p.After.Compare(p.Before, func(d format.Difference) {
			other[[2]string{p.Before.Name, d.Key}], other[[2]string{p.Before.Name, "anything"}] = true, true
		})
		other[[2]string{p.Before.Name}] = err != nil
	}
	return func(output string, d format.Difference) bool {
		return !other[[2]string{output}] && !other[[2]string{output, d.Key}]
	}
}
