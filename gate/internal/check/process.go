package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the checks on how a leg ran and ended.

// ExpectedExits is the plan's `exit`, or the default for the format of stdout.
func ExpectedExits(stated []int, stdoutFormat string) []int {
	if stated != nil {
		return stated
	}
	if exits := format.Lookup(stdoutFormat).StatusExits; exits != nil {
		return exits
	}
	return []int{0}
}

func ending(r *spec.Result) string {
	if r.Signal != 0 {
		return "was killed by " + quote.SignalName(r.Signal)
	}
	return fmt.Sprintf("exited %d", r.Exit)
}

// exitProblem says how a run that ended by itself did not end as expected.
func (l Leg) exitProblem(r *spec.Result, stdout *view) string {
	expected := ExpectedExits(l.Exit, stdout.Format)
	switch {
	case l.RunFor > 0 && !r.Lasted:
		return fmt.Sprintf("%s before its run_for of %v was over", ending(r), l.RunFor)
	case l.RunFor > 0 && !r.EndedOnRequest():
		return fmt.Sprintf("%s when it was told to stop", ending(r))
	case l.RunFor > 0 && (l.Exit == nil || r.Signal != 0), slices.Contains(expected, r.Exit):
		return ""
	}
	return fmt.Sprintf("%s, expected %s", ending(r),
		strings.ReplaceAll(strings.Trim(fmt.Sprint(expected), "[]"), " ", " or "))
}

func (j *judge) checkExit() {
	r, run := j.Result, ""
	if j.Runs > 1 {
		run = fmt.Sprintf("run %d of %d ", r.Run, j.Runs)
	}
	problem := j.exitProblem(r, j.views[0])
	switch {
	case r.Stopped != "":
		j.notJudged("exit", "", verdict.LegStopped)
	case problem != "":
		c := j.add("exit", "", Fail, "%s%s", run, problem)
		c.Hint = j.adviseOnExit()
		if _, found := j.findCrash(j.views[1].data); found {
			c.Hint = ""
		} else if last := quote.LastLine(j.views[1].data); last != "" {
			c.Detail += "; stderr ends " + `"` + last + `"`
		} else if last := quote.LastLine(j.views[0].data); last != "" {
			c.Detail += "; stdout ends " + `"` + last + `"`
		}
	case j.diedAsAStatus():
		j.add("exit", "", Fail, "%s with no status word and no performance data; stderr ends %s", ending(r),
			`"`+quote.LastLine(j.views[1].data)+`"`).Hint = "a script that dies exits with a code that Nagios takes for a " +
			"status; have it print UNKNOWN and exit 3"
	case r.Run < j.Runs:
		if c := j.add("exit", "", Unknown, "%s%s, and the later runs were not made", run, ending(r)); r.Exit != 0 &&
			j.Exit == nil {
			c.Hint = `state stdout.format = "nagios", or the codes in exit`
		}
	case r.Lasted:
		j.pass("exit", "", "still running after %v", j.RunFor)
	default:
		j.pass("exit", "", "%s", ending(r))
		// With no performance data, such a line could as well be the error message of an ordinary script.
		if stdout := j.views[0]; r.Exit != 0 && j.Exit == nil && stdout.guessed &&
			!bytes.Contains(stdout.data, []byte("|")) {
			c := j.add("format", "stdout", Warn, "only the guess that this is a Nagios status makes exit %d right: %s",
				r.Exit, quote.Sample(stdout.data))
			c.suspect, c.Hint = true, `if it is a plugin, state stdout.format = "nagios", and add a leg in which it says OK; `+
				`if it is not, state exit = 0`
		}
	}
}

// diedAsAStatus reports whether a plugin's exit code is only by chance that of a status. Where a crash has a check of
// its own, that one tells.
func (j *judge) diedAsAStatus() bool {
	stdout := j.views[0]
	return j.Language.CrashMarker() == "" && j.Result.Exit > 0 && j.Exit == nil && stdout.reportsStatus() &&
		!isBlank(j.views[1].data) && !bytes.Contains(stdout.data, []byte("|")) && format.Guess(stdout.data) != stdout.Format
}

func (j *judge) checkDeadline() {
	if j.Result.Stopped != spec.StopDeadline {
		j.pass("deadline", "", "ended in time")
		return
	}
	c := j.add("deadline", "", Fail, "still running at its timeout, and killed")
	c.Hint = fmt.Sprintf("find what it waits for, or raise timeout from %v; if it is meant never to exit, use run_for",
		j.Timeout)
	c.putFirst(j.slowStubs())
}

func (j *judge) checkOrphans() {
	if orphans := j.Result.Effects.Orphans; len(orphans) > 0 {
		c := j.add("orphans", "", Unknown, "%s outlived the subject and was killed, so what it would have done is "+
			"not known",
			quote.Some(orphans))
		c.optional, c.Hint = true, "have the script wait for each child, so that all of its work is judged"
	} else if j.Result.Stopped == "" {
		j.pass("orphans", "", "none")
	}
}
