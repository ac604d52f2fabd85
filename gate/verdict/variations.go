package verdict

import (
	"fmt"
	"reflect"
	"slices"
)

// This file holds what a verdict says of the comparison of the subject with its baseline on other inputs.

// Variations sums up that comparison.
type Variations struct {
	Run int `json:"run"`
	// Usable counts those that are evidence, since the baseline coped with them and the plan held all that was asked for.
	Usable int `json:"usable"`
	// Differences holds one for each cause, the gravest first. Better holds those in which the subject did better.
	Differences []VariationDifference `json:"differences"`
	Better      []VariationDifference `json:"better,omitempty"`
	// Reworded holds an example for each leg in which the status text has other words. That is no failure.
	Reworded []VariationDifference `json:"reworded,omitempty"`
}

// VariationDifference is the smallest change of input that was found to show a difference.
type VariationDifference struct {
	Leg   string `json:"leg"`
	Input string `json:"input"`
	// Before and After are the part of the input that was changed. Either is empty if it has no short form.
	Before string `json:"before"`
	After  string `json:"after"`
	// When says all of the change, as in "df says 90% in place of 14%".
	When string `json:"when"`
	// Inputs holds the changed lines of the first few inputs. It is empty if the change is not one of text.
	Inputs []Diff `json:"inputs,omitempty"`
	// Worse is set if the input was broken or unusual, and says how the script that did worse did so.
	Worse    Harm   `json:"worse,omitempty"`
	Baseline Result `json:"baseline"`
	Subject  Result `json:"subject"`
	// On is the first output in which the values differ, and Values says how the subject's differ from the baseline's.
	On     string       `json:"on,omitempty"`
	Values []Difference `json:"values,omitempty"`
	Count  int          `json:"count"` // how many variations showed it
	// Paste is a leg for the plan that has this input. It repeats whole samples, so it is not saved.
	Paste string `json:"-"`
}

// Harm is a way of doing worse.
type Harm string

// The ways of doing worse.
const (
	HidesTrouble  Harm = "hides-trouble"
	Hangs         Harm = "hangs"
	Crashed       Harm = "crashes"
	LosesData     Harm = "loses-data"
	FailsRecovery Harm = "does-not-recover"
)

// Result is what one script did on a variation.
type Result struct {
	Exit *int `json:"exit"` // null if it was killed
	// Stdout is the first line in which the two differ, or else the first line. Stderr is the last.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Hangs  bool   `json:"hangs,omitempty"`
	// Problem describes a crash, an output that does not parse, or what a sequence of runs led to.
	Problem string `json:"problem,omitempty"`
}

// Coverage counts the changed lines that ran, in the ordinary legs or in any variation.
type Coverage struct {
	// Changed counts the statements of the subject that the baseline lacks, and those of the baseline that were removed.
	Changed  int   `json:"changed"`
	Ran      int   `json:"ran"`
	NeverRan []int `json:"never_ran"` // lines of the subject
	// RemovedNeverRan holds lines of the baseline.
	RemovedNeverRan []int `json:"removed_never_ran,omitempty"`
	// Modules holds those in which a changed line never ran. The counts include every module.
	Modules []ModuleLines `json:"modules,omitempty"`
}

// ModuleLines lists the changed lines of a module that never ran, as Coverage does those of the script.
type ModuleLines struct {
	Path            string `json:"path"` // from the script's folder
	NeverRan        []int  `json:"never_ran"`
	RemovedNeverRan []int  `json:"removed_never_ran,omitempty"`
}

// String says the difference in one sentence.
func (d VariationDifference) String() string {
	ours, theirs := d.Subject.describe(), d.Baseline.describe()
	sameEnd := reflect.DeepEqual(d.Baseline.Exit, d.Subject.Exit) && d.Baseline.Problem+d.Subject.Problem == ""
	// How the two ended would not show a loss in a file.
	if (sameEnd || d.Worse == LosesData && d.On != "stdout") && len(d.Values) > 0 {
		first, in := d.Values[0], ""
		if d.On != "stdout" {
			in = " in " + d.On
		}
		switch first.Kind {
		case Lost:
			theirs, ours = "gives "+first.Key+in, "does not"
			if i := slices.IndexFunc(d.Values, func(other Difference) bool { return other.Kind == Gained }); i >= 0 {
				ours = "does not, and gives " + d.Values[i].Key
			}
		case Gained:
			theirs, ours = "does not give "+first.Key+in, "does"
		default:
			theirs, ours = fmt.Sprintf("gives %s for %s%s", first.Want, first.Key, in), "gives "+first.Got
		}
	} else if ours == theirs {
		theirs, ours = theirs+", with "+d.Baseline.describeStderr(), "does so with "+d.Subject.describeStderr()
	}
	return fmt.Sprintf("when %s: the baseline %s; the subject %s", d.When, theirs, ours)
}

func (r Result) describe() string {
	printed := "prints nothing"
	if r.Stdout != "" {
		printed = `prints "` + r.Stdout + `"`
	}
	switch {
	case r.Hangs:
		return "hangs"
	case r.Problem != "":
		return "fails, since " + r.Problem
	case r.Exit == nil:
		return printed + " and is killed"
	}
	return fmt.Sprintf("%s and exits %d", printed, *r.Exit)
}

func (r Result) describeStderr() string {
	if r.Stderr == "" {
		return "nothing on stderr"
	}
	return `"` + r.Stderr + `" on stderr`
}
