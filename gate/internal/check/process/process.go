// Package process judges how a leg ran and ended.
package process

import (
	"bytes"
	"fmt"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// Exit judges how the leg ended.
func Exit(s *check.Sheet) {
	r, run := s.Result, ""
	if s.Runs > 1 {
		run = fmt.Sprintf("run %d of %d ", r.Run, s.Runs)
	}
	problem := s.ExitProblem(r, s.Stdout)
	switch {
	case r.Stopped != "":
		s.NotJudged("exit", "", verdict.LegStopped)
	case problem != "":
		c := s.Add("exit", "", check.Fail, "%s%s", run, problem)
		c.Hint = adviseOnExit(s)
		if _, found := s.FindCrash(s.Stderr.Data); found {
			c.Hint = ""
		} else if last := quote.LastLine(s.Stderr.Data); last != "" {
			c.Detail += "; stderr ends " + `"` + last + `"`
		} else if last := quote.LastLine(s.Stdout.Data); last != "" {
			c.Detail += "; stdout ends " + `"` + last + `"`
		}
	case diedAsAStatus(s):
		s.Add("exit", "", check.Fail, "%s with no status word and no performance data; stderr ends %s", check.Ending(r),
			`"`+quote.LastLine(s.Stderr.Data)+`"`).Hint = "a script that dies exits with a code that Nagios takes for a " +
			"status; have it print UNKNOWN and exit 3"
	case r.Run < s.Runs:
		if c := s.Add("exit", "", check.Unknown, "%s%s, and the later runs were not made", run, check.Ending(r)); r.Exit != 0 &&
			s.Exit == nil {
			c.Hint = `state stdout.format = "nagios", or the codes in exit`
		}
	case r.Lasted:
		s.Pass("exit", "", "still running after %v", s.RunFor)
	default:
		s.Pass("exit", "", "%s", check.Ending(r))
		// With no performance data, such a line could as well be the error message of an ordinary script.
		if stdout := s.Stdout; r.Exit != 0 && s.Exit == nil && stdout.Guessed && !s.Environment.IgnoresExit() &&
			!bytes.Contains(stdout.Data, []byte("|")) {
			c := s.Add("format", "stdout", check.Warn, "only the guess that this is a Nagios status makes exit %d right: %s",
				r.Exit, quote.Sample(stdout.Data))
			c.Suspect, c.Hint = true, `if it is a plugin, state stdout.format = "nagios", and add a leg in which it says OK; `+
				`if it is not, state exit = 0`
		}
	}
}

// diedAsAStatus reports whether a plugin's exit code is only by chance that of a status. Where a crash has a check of
// its own, that one tells.
func diedAsAStatus(s *check.Sheet) bool {
	stdout := s.Stdout
	return s.Language.Traits().CrashMarker == "" && s.Result.Exit > 0 && s.Exit == nil && stdout.ReportsStatus() &&
		!compare.IsBlank(s.Stderr.Data) && !bytes.Contains(stdout.Data, []byte("|")) && format.Guess(stdout.Data) != stdout.Format
}

// adviseOnExit offers to accept a failing exit code only if the leg gave data as well.
func adviseOnExit(s *check.Sheet) string {
	switch {
	case s.Result.Signal != 0 || s.RunFor > 0:
		return "`--keep DIR` saves all that it printed"
	case s.Result.Exit == 0 && s.Exit != nil:
		return "the plan expects it to fail here; see why it did not"
	case s.ShowsData(s.Stdout) && compare.IsBlank(s.Stderr.Data):
		return "if that is right for this leg, state it: exit = " + fmt.Sprint(s.Result.Exit)
	}
	return "give it what it needs to succeed; its arguments go after --, and `--keep DIR` saves all that it printed"
}

// Deadline fails a leg that was still running at its timeout.
func Deadline(s *check.Sheet) {
	if s.Result.Stopped != spec.StopDeadline {
		s.Pass("deadline", "", "ended in time")
		return
	}
	c := s.Add("deadline", "", check.Fail, "still running at its timeout, and killed")
	c.Hint = fmt.Sprintf("find what it waits for, or raise timeout from %v; if it is meant never to exit, use run_for",
		s.Timeout)
	if agent := s.Environment.Agent; agent != nil && agent.Timeout == s.Timeout {
		c.Hint = fmt.Sprintf("%s waits only %v, so find what the script waits for; if this host's %[1]s is set to "+
			"wait "+
			"longer, state that as timeout", agent.Name, s.Timeout)
	}
	c.Hint = advice.PutFirst(s.Calls.SlowStubs(), c.Hint)
}

// Orphans reports the children that outlived the script.
func Orphans(s *check.Sheet) {
	if orphans := s.Result.Effects.Orphans; len(orphans) > 0 {
		c := s.Add("orphans", "", check.Unknown, "%s outlived the subject and was killed, so what it would have done is "+
			"not known",
			quote.Some(orphans))
		c.Optional, c.Hint = true, "have the script wait for each child, so that all of its work is judged"
	} else if s.Result.Stopped == "" {
		s.Pass("orphans", "", "none")
	}
}
