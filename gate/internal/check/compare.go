package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
)

// The checks that hold a leg against other runs: stable, baseline and faults.

// Clock is the cause of the variant in which nothing but the time differs.
const Clock = "the clock"

// Variant is the same leg, run with one thing changed.
type Variant struct {
	Cause  string // such as "the time zone"
	Result *sandbox.Result
}

// Baseline is the deployed script's run through the same leg.
type Baseline struct {
	Name    string
	Result  *sandbox.Result
	Problem string // why there is no Result
}

// Fault is a stubbed program that is broken on purpose.
type Fault struct{ Program, Kind string }

// FaultKinds are the ways in which a stub is broken.
var FaultKinds = []string{"failing", "silent", "garbled"}

// counterpart is the same output of another run, read in the same format.
func (j *judge) counterpart(v *view, other *sandbox.Result) *view {
	twin := j.viewsOf(other)[slices.Index(j.views, v)]
	if v.Format != "" {
		twin.Format = v.Format
	}
	return twin
}

var remedies = map[string]string{
	"the hash seed": "sort what comes from a set before printing it",
	"the time zone": "print times in UTC",
	"the locale":    "name each encoding, and do not format by locale",
	"the umask":     "set modes explicitly",
	Clock:           "leave out times and other figures that move, or mask them with `ignore`",
}

func (j *judge) checkStable(v *view) {
	if !v.Stable || len(j.Variants) == 0 {
		return
	}
	ours := v.mask(v.data)
	var causes []string
	diffs := map[string]string{}
	for _, variant := range j.Variants {
		twin := j.counterpart(v, variant.Result)
		if variant.Result.Stopped != "" || twin.truncated {
			j.add("stable", v.Name, Unknown, "the run that varied %s was stopped", variant.Cause).Hint = "raise timeout, or the cap that it met"
			return
		}
		if theirs := v.mask(twin.data); diffs[variant.Cause] == "" && (!twin.present() || !bytes.Equal(ours, theirs) || variant.Result.Exit != j.Result.Exit) {
			causes = append(causes, variant.Cause)
			diffs[variant.Cause] = Diff("first run", "after a change of "+variant.Cause, ours, theirs)
			if variant.Result.Exit != j.Result.Exit {
				diffs[variant.Cause] = fmt.Sprintf("that run %s: %s", ending(variant.Result), LastLine(variant.Result.Stderr.Data))
			}
		}
	}
	// Time passes in every variant, so what moves with it says nothing of the rest.
	if diffs[Clock] != "" {
		j.add("stable", v.Name, Fail, "changes with %s, or from run to run\n%s", Clock, diffs[Clock]).Hint = remedies[Clock]
	} else if len(causes) == 0 {
		j.pass("stable", v.Name, "the same whatever the hash seed, time zone, locale, umask and clock")
	} else {
		for _, cause := range causes {
			j.add("stable", v.Name, Fail, "changes with %s\n%s", cause, diffs[cause]).Hint = remedies[cause]
		}
	}
	if offset := bytes.IndexByte(v.data, '\r'); offset >= 0 {
		number, _ := lineAt(v.data, offset)
		j.add("stable", v.Name, Warn, "line %d ends in CR, which version control may change", number).Hint =
			`end lines with LF; for the csv module, pass lineterminator="\n"`
	}
}

// identities are what an output holds, without the values. Text has only its lines.
func identities(v *view) (keys []string, ok bool) {
	document, _ := v.parse()
	if document == nil || !v.present() || v.truncated {
		return nil, false
	}
	if keys = document.Keys(); format.Lookup(v.Format).Unstructured {
		keys = strings.Split(strings.TrimSpace(string(v.mask(v.data))), "\n")
	} else if len(v.Ignore) > 0 {
		keys = slices.Clone(keys)
		for i, key := range keys {
			keys[i] = string(v.mask([]byte(key)))
		}
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" || key == maskMark })
	slices.Sort(keys)
	return slices.Compact(keys), true
}

// without returns the members of one sorted list that another lacks.
func without(keys, others []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, found := slices.BinarySearch(others, key)
		return found
	})
}

func (j *judge) baselineProblem() string {
	b := j.Baseline
	if b.Result == nil {
		return b.Problem
	}
	if b.Result.Stopped != "" {
		return "it was stopped at its timeout or a cap"
	}
	if t, found := findTraceback(b.Result.Stderr.Data); found {
		return "it raised " + clip(t.exception)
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
		j.add("baseline", "", Unknown, notJudged)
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
			j.add("baseline", v.Name, Unknown, "not judged, since the output does not parse")
			continue
		}
		lost, gained := without(before, after), without(after, before)
		if len(lost) > 0 {
			j.add("baseline", v.Name, Fail, "lost %d of the %d that %s gives: %s", len(lost), len(before), j.Baseline.Name, Some(lost)).Hint =
				"dashboards and alerts may use these; if the loss is meant, mask them with `ignore`"
		}
		if len(gained) > 0 {
			j.add("baseline", v.Name, Warn, "gives %d that %s does not: %s", len(gained), j.Baseline.Name, Some(gained)).Hint = "see that these are meant"
		}
		if len(lost)+len(gained) == 0 {
			j.pass("baseline", v.Name, "the same %d as %s", len(before), j.Baseline.Name)
		}
	}
	for _, write := range j.Baseline.Result.Effects.Writes {
		isOutput := slices.ContainsFunc(j.views, func(v *view) bool { return v.file.Real == write.Path && v.Format != "" })
		if name := format.OfFile(write.Path); name != "" && !isOutput && write.Op != sandbox.OpRemove && compared {
			path := j.Show(write.Path)
			j.add("baseline", path, Warn, "%s writes this file, and it was not compared", j.Baseline.Name).Hint =
				fmt.Sprintf("state file.%s.format = %q", TOML(path), name)
		}
	}
	if !compared {
		j.add("baseline", "", Unknown, "no output has a format, so there is nothing to compare").Hint = "state stdout.format, or a file's"
	}
}

func (j *judge) checkFault() {
	if j.Result.Stopped != "" {
		j.add("faults", "", Unknown, notJudged)
		return
	}
	var lost []string
	hasSeries := false
	for _, v := range j.views {
		// What a broken stub lets through may defeat the guess, so the whole run's guess is used.
		healthy := j.viewsOf(j.Healthy)[slices.Index(j.views, v)]
		if v.Format, v.guessed = healthy.Format, healthy.guessed; v.present() && !v.truncated && len(bytes.TrimSpace(v.data)) > 0 {
			j.checkFormat(v)
		}
		before, _ := identities(healthy)
		after, _ := identities(v)
		if !format.Lookup(v.Format).Unstructured {
			lost = append(lost, without(before, after)...)
			hasSeries = hasSeries || len(before) > 0 && !v.reportsStatus()
		}
	}
	called := slices.ContainsFunc(j.Result.Effects.Calls, func(c sandbox.Call) bool { return c.Program == j.Fault.Program })
	quiet := (j.Result.Exit == 0 || j.Result.Lasted) && len(bytes.TrimSpace(j.views[1].data)) == 0
	what := fmt.Sprintf("%s was %s", j.Show(j.Fault.Program), j.Fault.Kind)
	const hint = "exit non-zero or say so on stderr, so that somebody learns of it"
	switch {
	case !called:
		j.pass("faults", "", "this leg does not call %s", j.Show(j.Fault.Program))
	case !quiet:
		j.pass("faults", "", "%s, and the script said so", what)
	case len(lost) > 0:
		j.add("faults", "", Warn, "%s, yet the leg exited 0 with an empty stderr, and lost %s", what, Some(lost)).Hint = hint
	case !hasSeries && j.Fault.Kind == FaultKinds[0] && (j.views[0].reportsStatus() || bytes.Equal(j.Result.Stdout.Data, j.Healthy.Stdout.Data)):
		j.add("faults", "", Warn, "%s, yet the leg exited 0 with an empty stderr; stdout: %s", what, sample(j.views[0].data)).Hint = hint
	default:
		j.pass("faults", "", "%s, and nothing was lost", what)
	}
}
