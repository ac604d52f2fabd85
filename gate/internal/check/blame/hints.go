package blame

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// Settle excuses the failures that the sandbox may have caused, and then adjusts the hints.
func Settle(s *check.Sheet) {
	excuseFailures(s)
	withholdUpdate(s)
	adviseOnCauses(s)
	keepFirstAdvice(s)
	offerRecording(s)
	mentionOwners(s)
}

// lackedInputs lists the programs and the paths that a leg asked for, and that its plan neither gives nor says are
// absent.
func lackedInputs(s *check.Sheet) []string {
	effects := s.Result.Effects
	isStated := func(name string) bool {
		return slices.ContainsFunc(s.Absent, func(path string) bool {
			return sandbox.Within(name, path) || name == filepath.Base(path)
		})
	}
	lacked := slices.Clone(s.Unrecorded)
	for _, call := range slices.Concat(effects.Unstarted, effects.NotFound) {
		if !isStated(call.Program) && !slices.Contains(lacked, call.Program) {
			lacked = append(lacked, call.Program)
		}
	}
	for _, lookup := range s.Missing.Lookups() {
		// A first run does without its state. A plan that is written by hand leaves out the settings that are optional.
		isState := slices.ContainsFunc(effects.Writes, func(w spec.Write) bool {
			return sandbox.Within(w.Path, lookup.Path)
		})
		if !isStated(lookup.Path) && !isState && (s.RecordCommand != nil || !advice.LooksLikeSettings(lookup.Path)) {
			lacked = append(lacked, lookup.Path)
		}
	}
	return slices.DeleteFunc(lacked, advice.IsOwnPath)
}

// withholdUpdate keeps a hint from offering to make the standard of what a leg gave without an input, or as it failed.
func withholdUpdate(s *check.Sheet) {
	failed := slices.ContainsFunc(s.Checks, func(c check.Check) bool {
		return c.Status == check.Fail && (c.ID == "exit" || c.ID == "stubs") ||
			c.ID == "network" && c.Status == check.Unknown
	})
	for i := range s.Checks {
		switch c := &s.Checks[i]; {
		case !c.OffersUpdate || c.Hint == "":
		case failed:
			c.Hint = ""
		case len(lackedInputs(s)) > 0 && s.RecordCommand != nil:
			c.Hint = "fix the script, so that it takes its data from where the recorded one did"
		case len(lackedInputs(s)) > 0:
			c.Hint = "if it is meant to do without, give that path as { absent = true }"
		}
	}
}

// adviseOnCauses adds the likely causes to a leg's first failure or lack of data.
func adviseOnCauses(s *check.Sheet) {
	i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Status == check.Fail && c.ID == "diagnostic" })
	if i < 0 {
		i = slices.IndexFunc(s.Checks,
			func(c check.Check) bool {
				return c.Status == check.Fail && !c.NeverBlameSandbox || c.ID == "data" && c.Status == check.Unknown
			})
	}
	if i < 0 {
		i = slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Suspect })
	}
	if i < 0 || s.Checks[i].Explained {
		return
	}
	c := &s.Checks[i]
	// A shell script looks for many programs that it can do without.
	if programs := s.Missing.Programs(); len(programs) > 0 && !c.Suspect && s.Language.Traits().CrashMarker != "" {
		c.Hint = strings.Join(programs, "\n")
		return
	}
	if sockets := s.Calls.MissingSockets(); len(sockets) > 0 && !c.Suspect {
		c.Hint = strings.Join(sockets, "\n")
		return
	}
	crash, crashed := s.FindCrash(s.Stderr.Data)
	switch {
	case crashed &&
		!slices.Contains([]lang.Cause{lang.UnknownCause, lang.UnsetValue, lang.NoSpace}, crash.Cause):
	case crashed:
		if at := slices.IndexFunc(s.Checks, func(c check.Check) bool {
			return c.ID == "traceback" && c.Status == check.Fail
		}); at >= 0 {
			causes := s.Missing.Paths()
			if crash.Cause == lang.UnsetValue {
				causes = append(s.Missing.Variables(), causes...)
			}
			s.Checks[at].Hint = advice.PutFirst(causes, s.Checks[at].Hint)
		}
	case s.Result.Withheld && (c.On == "stdout" || c.ID == "data"):
		c.Hint = advice.PutFirst([]string{"if the script prints, its lines stay in a buffer, as they would in production: " +
			s.Language.Traits().Phrases.Flush}, c.Hint)
	case c.ID == "exit" && s.Missing.SaidUsage():
	case c.Suspect || c.OffersUpdate && len(lackedInputs(s)) > 0 && s.RecordCommand == nil ||
		!s.HasData() || c.ID == "exit" || c.ID == "require" || c.ID == "diagnostic":
		causes := s.Missing.Causes()
		if len(causes) > 0 && c.ID == "exit" {
			c.Hint = ""
		}
		c.Hint = advice.PutFirst(causes, c.Hint)
	}
}

// keepFirstAdvice removes the hints of failures that only follow from an unanswered stub, a crash or an error.
func keepFirstAdvice(s *check.Sheet) {
	cause := slices.IndexFunc(s.Checks, func(c check.Check) bool {
		return c.Status == check.Fail && (c.ID == "stubs" || c.ID == "traceback" && s.Result.Exit != 0 ||
			c.ID == "diagnostic")
	})
	if cause < 0 {
		return
	}
	for i := range s.Checks {
		if c := &s.Checks[i]; c.Status == check.Fail && !c.NeverBlameSandbox && c.ID != s.Checks[cause].ID &&
			(i > cause || s.Checks[cause].ID == "diagnostic") {
			c.Hint = ""
		}
	}
}

// offerRecording adds to the first check that a recorded leg did not pass what it asked for and did not get, or took
// from the host, and the command that would record that.
func offerRecording(s *check.Sheet) {
	i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return (c.Status == check.Fail || c.Status == check.Unknown) && c.Hint != "" })
	if s.RecordCommand == nil || i < 0 {
		return
	}
	effects, asked := s.Result.Effects, lackedInputs(s)
	what := "this was not recorded"
	if len(asked) > 0 {
		what = "the recording lacks " + quote.Some(lists.Map(asked, s.Show))
	} else if len(s.Calls.Wanted()) == 0 && !slices.ContainsFunc(effects.Connects, func(c spec.Connect) bool { return c.Blocked }) {
		return
	}
	s.Checks[i].Hint += "\n" + what + "; on a host where both work, record the inputs of this version and of the " +
		"trusted one:"
	s.Checks[i].OffersRecording = true
}
