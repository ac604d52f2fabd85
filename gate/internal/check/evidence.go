package check

import (
	"bytes"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file asks whether a leg shows anything about the script's data.

const stateAnExpectation = "say in a plan what the data must hold, with `require`, `assert` or `contains`; " +
	"`gate record` writes one from a script that works, and --baseline compares with the one that is deployed"

// expectsData reports whether anything says what the leg's data must be. A script always agrees with itself.
func (j *judge) expectsData() bool {
	return j.Baseline != nil && !j.isOwnBaseline() ||
		slices.ContainsFunc(j.Outputs, func(o Output) bool { return o.Kind != Stderr && o.expects() })
}

// isOwnBaseline reports whether the baseline ran the very code that the subject did, modules included.
func (j *judge) isOwnBaseline() bool {
	digests := func(run *spec.Result) []string {
		return slices.Sorted(slices.Values(lists.Map(run.Effects.Loaded, func(l spec.Load) string { return l.SHA256 })))
	}
	b := j.Baseline
	return b.IsSubject && b.Result != nil && slices.Equal(digests(b.Result), digests(j.Result))
}

// checkSomethingWasChecked keeps a leg with no expectation from passing on no evidence. Data that is merely well formed
// is none, since an error message can be well formed too.
func (j *judge) checkSomethingWasChecked() {
	stdout := j.views[0]
	reported := slices.ContainsFunc(j.checks, func(c Check) bool { return c.ID == "data" && c.Status != Pass })
	if j.expects() || j.Result.Stopped != "" || j.failed() || reported {
		return
	}
	switch {
	case j.Baseline != nil && (!isBlank(stdout.data) || j.wroteData()):
	case stdout.guessed:
		j.add("data", "stdout", Warn, "nothing checks the %s that it printed", stdout.Format).Hint = stateAnExpectation
	case !isBlank(stdout.data):
		c := j.add("data", "stdout", Warn, "nothing checks what it printed: %s", quote.Sample(stdout.data))
		c.suspect, c.Hint = true, stateAnExpectation
	case !j.wroteData():
		c := j.add("data", "stdout", Unknown,
			"it printed nothing on stdout and wrote nothing that holds data, so nothing shows that it works")
		if last := quote.LastLine(j.views[1].data); last != "" {
			c.Detail += `; stderr ends "` + last + `"`
		}
		c.optional, c.Hint = true, "give it what it needs to produce its data; its arguments go after --"
	case j.Severity["data"] == "fail":
		// This is how a plan asks for a file whose name is new each time, which no output can name.
	default:
		j.add("data", "", Warn, "nothing checks what it wrote").Hint = stateAnExpectation
	}
}

// wroteData reports whether the leg left a file that is not known to hold no data.
func (j *judge) wroteData() bool {
	return slices.ContainsFunc(j.Result.Effects.Writes, func(w spec.Write) bool {
		holdsData, parsed := j.written[w.Path]
		isOutput := slices.ContainsFunc(j.views, func(v *view) bool { return v.file.Real == w.Path })
		return !w.Folder && !isOutput && !IsLock(w.Path) && !IsLeftover(w) && (holdsData || !parsed)
	})
}

func (j *judge) exitedWithFailure() bool { return j.Result.Exit != 0 && !j.Result.Lasted }

// showsData reports whether an output could be a collector's result. After a failing exit, plain text is taken for
// an error message.
func (j *judge) showsData(v *view) bool {
	if v.Kind == Stderr || !v.present() || v.truncated || isBlank(v.data) {
		return false
	}
	switch document, _ := v.parse(); {
	case document != nil && document.Empty:
		return false
	case !j.exitedWithFailure() || v.isFile():
		return true
	case v.reportsStatus():
		return bytes.Contains(v.data, []byte("|")) || v.checksContent()
	default:
		return document != nil && !format.Lookup(v.Format).Unstructured
	}
}

func (j *judge) hasData() bool {
	return slices.ContainsFunc(j.views, j.showsData) || !j.exitedWithFailure() && j.wroteData()
}

// isExitOnly reports whether the plan holds the leg to nothing but a failing exit code, and it gave no data.
func (j *judge) isExitOnly() bool {
	return j.exitedWithFailure() && slices.Contains(j.Exit, j.Result.Exit) && !j.hasData() &&
		!slices.ContainsFunc(j.Outputs, func(o Output) bool {
			return o.checksContent() || o.Kind == File || o.Format != "" && !o.Empty &&
				!format.Lookup(o.Format).Unstructured
		})
}

// OnlyFailingExits warns of a plan whose ordinary legs each expect nothing but a failing exit code.
func OnlyFailingExits() Check {
	return Check{
		ID: "data", Status: Warn,
		Detail: "each leg expects only a failing exit code, which proves nothing about the data",
		Hint:   "add a leg that gives the script what it needs to succeed; a run without `exit` names what it lacks",
	}
}
