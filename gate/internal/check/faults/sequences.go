package faults

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the faults that are sequences of runs.

func (t trial) checkSequence() {
	place, last := t.Fault.Kind.Name, t.Result
	if last.Stopped != "" {
		t.found(verdict.DoesNotRecover, place, "and %s was still going at its timeout of %v", runName(last), t.Timeout)
		return
	}
	runs := slices.DeleteFunc(check.AllRuns(last), func(run *spec.Result) bool {
		return run.Run < spec.InjectionRun || run.Run == spec.InjectionRun && t.Fault.Kind.Name == "killed"
	})
	for _, run := range runs {
		if text, where := t.crashIn(run); text != "" {
			if plain := t.controlCrashAt(where); plain != nil {
				t.found(verdict.Crashes, where, "but that is not the cause: %s crashes with nothing broken too: %s",
					runName(plain), text)
				return
			}
			cause := verdict.Crashes
			if again, _ := t.crashIn(last); again != "" {
				cause, text = verdict.DoesNotRecover, text+"\nrun 4 still crashes"
			}
			t.found(cause, where, "and %s crashed: %s", runName(run), text)
			if c := &t.Checks[len(t.Checks)-1]; c.Status == check.Warn {
				c.Hint = cmp.Or(advice.OnCrashInSequence(t.Fault.Kind.Name), c.Hint)
			}
			return
		}
	}
	for _, run := range runs {
		if name, value := t.absurdValue(run); name != "" {
			// A rate depends on how long the runs took, and a result must not.
			value = parseNumber(fmt.Appendf(nil, "%.2g", value))
			t.found(verdict.AbsurdValue, name, "and %s published %s as about %s", runName(run), quote.Clip(name),
				format.Spell(value))
			return
		}
		if problem := t.badOutput(t.Control, run); problem != "" {
			t.found(verdict.BadOutput, place, "and after %s %s", runName(run), problem)
			return
		}
	}
	switch c := t.compareRuns(t.Control, last); {
	case last.Exit != t.Control.Exit && last.Exit != 0:
		t.found(verdict.DoesNotRecover, place, "and two runs later the script still %s: %s", check.Ending(last),
			quote.LastLine(slices.Concat(last.Stdout.Data, last.Stderr.Data)))
	case c.spoiled != "":
		t.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and %s", check.Ending(last), c.spoiled)
	case c.lost.Total > 0 && !t.keepsHistory():
		t.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and still lacked %s", check.Ending(last),
			c.lost.Names())
	case t.stoppedWriting() != "":
		t.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and did not write %s", check.Ending(last),
			t.stoppedWriting())
	default:
		t.foundNothing("the script recovered")
	}
}

// controlCrashAt returns the run of the healthy sequence that crashed at a place, if one did.
func (t trial) controlCrashAt(place string) *spec.Result {
	for _, run := range check.AllRuns(t.Control) {
		if text, where := t.crashIn(run); text != "" && where == place {
			return run
		}
	}
	return nil
}

// keepsHistory reports whether an output grows with each run, so that it rightly lacks the rows of a run that was lost.
func (t trial) keepsHistory() bool {
	if len(t.Control.Earlier) == 0 {
		return false
	}
	return slices.ContainsFunc(t.healthy.Pairs(t.Control, &t.Control.Earlier[len(t.Control.Earlier)-1]), func(p compare.Pair) bool {
		return p.Before.IsFile() && (p.Before.IsDatabase() ||
			bytes.Count(p.Before.Data, []byte("\n")) > bytes.Count(p.After.Data, []byte("\n")))
	})
}

// stoppedWriting names a file that the last healthy run wrote and this one did not, if this one gave nothing at all.
func (t trial) stoppedWriting() string {
	isFresh := func(f spec.File) bool {
		return f.Exists && !f.Stale && !filekind.IsLock(f.Real) && !filekind.IsLog(f.Real)
	}
	i := slices.IndexFunc(t.Control.Files, isFresh)
	if i < 0 || slices.ContainsFunc(t.Result.Files, isFresh) || !compare.IsBlank(t.Control.Stdout.Data) {
		return ""
	}
	return t.Show(t.Control.Files[i].Real)
}

// absurdValue finds a value that is negative where no healthy one is, or is far beyond any number in the inputs.
func (t trial) absurdValue(run *spec.Result) (string, float64) {
	const farBeyond = 1000
	numbers := func(v *compare.Output, visit func(string, float64)) {
		if document, _ := v.Parse(); document != nil && document.HasValues() && v.Present() {
			for name, value := range document.Numbers {
				visit(name, value)
			}
		} else if !v.IsDatabase() && v.Present() {
			for _, match := range plainNumber().FindAllSubmatch(v.Data, -1) {
				visit("a number in "+v.Name, parseNumber(match[1]))
			}
		}
	}
	negative, largest := map[string]bool{}, max(t.Fault.Largest, 1)
	for _, healthy := range check.AllRuns(t.Control) {
		for _, p := range t.healthy.Pairs(t.Control, healthy) {
			numbers(p.After, func(name string, value float64) {
				negative[name] = negative[name] || value < 0
				if !sample.IsTime(value) && !math.IsNaN(value) {
					largest = max(largest, math.Abs(value))
				}
			})
		}
	}
	var worst string
	var worstValue float64
	for _, p := range t.healthy.Pairs(t.Control, run) {
		numbers(p.After, func(name string, value float64) {
			if worst == "" && (value < 0 && !negative[name] || value > farBeyond*largest && !sample.IsTime(value)) {
				worst, worstValue = name, value
			}
		})
	}
	return worst, worstValue
}

var plainNumber = lazyPattern(`(?m)(?:^|[\s=:(])(-?\d+(?:\.\d+)?)`)

func parseNumber(text []byte) float64 {
	number, _ := strconv.ParseFloat(string(text), 64)
	return number
}

// checkFullDisk compares the files that the run left with those of the run before it.
func (t trial) checkFullDisk() {
	if len(t.Result.Earlier) == 0 {
		t.NotJudged("faults", "", verdict.LegStopped)
		return
	}
	first := &t.Result.Earlier[0]
	for _, p := range t.healthy.Pairs(first, t.Result) {
		after := p.After
		if !after.IsFile() || !after.File.Exists || compare.IsBlank(p.Before.Data) || after.IsDatabase() {
			continue
		}
		if compare.IsBlank(after.Data) {
			t.found(verdict.PartialFile, "", "and the script left %s empty", after.Name)
			return
		} else if _, err := after.Parse(); err != nil && !compare.IsTooLarge(err) {
			t.found(verdict.PartialFile, "", "and %s", check.NotValid(after, err))
			return
		}
	}
	for _, write := range t.Result.Effects.Writes {
		isNew := !slices.ContainsFunc(first.Effects.Writes, func(w spec.Write) bool { return w.Path == write.Path })
		if isNew && write.Op == spec.OpCreate && !write.Undone && !filekind.IsLock(write.Path) && !filekind.IsJournal(write.Path) &&
			!filekind.IsLog(write.Path) {
			// Its name may differ from run to run.
			t.found(verdict.LeavesFile, "", "and the script left a temporary file behind in %s",
				t.Show(filepath.Dir(write.Path)))
			return
		}
	}
	t.foundNothing("the script left its files whole")
}
