package check

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the faults that are sequences of runs.

func allRuns(last *spec.Result) (runs []*spec.Result) {
	for i := range last.Earlier {
		runs = append(runs, &last.Earlier[i])
	}
	return append(runs, last)
}

func (j *judge) checkSequence() {
	place, last := j.Fault.Kind.Name, j.Result
	if last.Stopped != "" {
		j.found(verdict.DoesNotRecover, place, "and %s was still going at its timeout of %v", runName(last), j.Timeout)
		return
	}
	runs := slices.DeleteFunc(allRuns(last), func(run *spec.Result) bool {
		return run.Run < spec.InjectionRun || run.Run == spec.InjectionRun && j.Fault.Kind.Name == "killed"
	})
	for _, run := range runs {
		if text, where := j.crashIn(run); text != "" {
			if plain := j.controlCrashAt(where); plain != nil {
				j.found(verdict.Crashes, where, "but that is not the cause: %s crashes with nothing broken too: %s",
					runName(plain), text)
				return
			}
			cause := verdict.Crashes
			if again, _ := j.crashIn(last); again != "" {
				cause, text = verdict.DoesNotRecover, text+"\nrun 4 still crashes"
			}
			j.found(cause, where, "and %s crashed: %s", runName(run), text)
			j.adviseOnSequence()
			return
		}
	}
	for _, run := range runs {
		if name, value := j.absurdValue(run); name != "" {
			// A rate depends on how long the runs took, and a result must not.
			value = parseNumber(fmt.Appendf(nil, "%.2g", value))
			j.found(verdict.AbsurdValue, name, "and %s published %s as about %s", runName(run), quote.Clip(name),
				format.Spell(value))
			return
		}
		if problem := j.badOutput(j.Control, run); problem != "" {
			j.found(verdict.BadOutput, place, "and after %s %s", runName(run), problem)
			return
		}
	}
	switch c := j.compareRuns(j.Control, last); {
	case last.Exit != j.Control.Exit && last.Exit != 0:
		j.found(verdict.DoesNotRecover, place, "and two runs later the script still %s: %s", ending(last),
			quote.LastLine(slices.Concat(last.Stdout.Data, last.Stderr.Data)))
	case c.spoiled != "":
		j.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and %s", ending(last), c.spoiled)
	case c.lost.total > 0 && !j.keepsHistory():
		j.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and still lacked %s", ending(last),
			c.lost)
	case j.stoppedWriting() != "":
		j.found(verdict.DoesNotRecover, place, "and two runs later the script %s, and did not write %s", ending(last),
			j.stoppedWriting())
	default:
		j.foundNothing("the script recovered")
	}
}

// controlCrashAt returns the run of the healthy sequence that crashed at a place, if one did.
func (j *judge) controlCrashAt(place string) *spec.Result {
	for _, run := range allRuns(j.Control) {
		if text, where := j.crashIn(run); text != "" && where == place {
			return run
		}
	}
	return nil
}

// adviseOnSequence replaces the advice on a crash with that for its kind of fault.
func (j *judge) adviseOnSequence() {
	advice := map[string]string{
		"overlap":      "take a lock for the whole run, such as flock, or wait longer for the other run's",
		"killed":       "write the state to a temporary file and rename that; and start afresh when it cannot be read",
		"state-empty":  "start afresh when the state cannot be read",
		"same-instant": faultAdvice[verdict.AbsurdValue],
	}[j.Fault.Kind.Name]
	if c := &j.checks[len(j.checks)-1]; advice != "" && c.Status == Warn {
		c.Hint = advice
	}
}

// keepsHistory reports whether an output grows with each run, so that it rightly lacks the rows of a run that was lost.
func (j *judge) keepsHistory() bool {
	if len(j.Control.Earlier) == 0 {
		return false
	}
	return slices.ContainsFunc(j.pairsOf(j.Control, &j.Control.Earlier[len(j.Control.Earlier)-1]), func(p pair) bool {
		return p.before.isFile() && (p.before.isDatabase() ||
			bytes.Count(p.before.data, []byte("\n")) > bytes.Count(p.after.data, []byte("\n")))
	})
}

// stoppedWriting names a file that the last healthy run wrote and this one did not, if this one gave nothing at all.
func (j *judge) stoppedWriting() string {
	isFresh := func(f spec.File) bool {
		return f.Exists && !f.Stale && !IsLock(f.Real) && !strings.HasSuffix(f.Real, LogSuffix)
	}
	i := slices.IndexFunc(j.Control.Files, isFresh)
	if i < 0 || slices.ContainsFunc(j.Result.Files, isFresh) || !isBlank(j.Control.Stdout.Data) {
		return ""
	}
	return j.show(j.Control.Files[i].Real)
}

// absurdValue finds a value that is negative where no healthy one is, or is far beyond any number in the inputs.
func (j *judge) absurdValue(run *spec.Result) (string, float64) {
	const farBeyond = 1000
	numbers := func(v *view, visit func(string, float64)) {
		if document, _ := v.parse(); document != nil && document.HasValues() && v.present() {
			for name, value := range document.Numbers {
				visit(name, value)
			}
		} else if !v.isDatabase() && v.present() {
			for _, match := range plainNumber().FindAllSubmatch(v.data, -1) {
				visit("a number in "+v.Name, parseNumber(match[1]))
			}
		}
	}
	negative, largest := map[string]bool{}, max(j.Fault.Largest, 1)
	for _, healthy := range allRuns(j.Control) {
		for _, p := range j.pairsOf(j.Control, healthy) {
			numbers(p.after, func(name string, value float64) {
				negative[name] = negative[name] || value < 0
				if !sample.IsTime(value) && !math.IsNaN(value) {
					largest = max(largest, math.Abs(value))
				}
			})
		}
	}
	var worst string
	var worstValue float64
	for _, p := range j.pairsOf(j.Control, run) {
		numbers(p.after, func(name string, value float64) {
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
func (j *judge) checkFullDisk() {
	if len(j.Result.Earlier) == 0 {
		j.notJudged("faults", "", verdict.LegStopped)
		return
	}
	first := &j.Result.Earlier[0]
	for _, p := range j.pairsOf(first, j.Result) {
		after := p.after
		if !after.isFile() || !after.file.Exists || isBlank(p.before.data) || after.isDatabase() {
			continue
		}
		if isBlank(after.data) {
			j.found(verdict.PartialFile, "", "and the script left %s empty", after.Name)
			return
		} else if _, err := after.parse(); err != nil && !isTooLarge(err) {
			j.found(verdict.PartialFile, "", "and %s", notValid(after, err))
			return
		}
	}
	for _, write := range j.Result.Effects.Writes {
		isNew := !slices.ContainsFunc(first.Effects.Writes, func(w spec.Write) bool { return w.Path == write.Path })
		if isNew && write.Op == spec.OpCreate && !write.Undone && !IsLock(write.Path) && !isJournal(write.Path) &&
			!strings.HasSuffix(write.Path, LogSuffix) {
			// Its name may differ from run to run.
			j.found(verdict.LeavesFile, "", "and the script left a temporary file behind in %s",
				j.show(filepath.Dir(write.Path)))
			return
		}
	}
	j.foundNothing("the script left its files whole")
}
