package blame

import (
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
	adviseOnCauses(s)
	keepFirstAdvice(s)
	offerRecording(s)
	mentionOwners(s)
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
	case c.Suspect || !s.HasData() || c.ID == "exit" || c.ID == "require" || c.ID == "diagnostic":
		causes := slices.Concat(s.Missing.Programs(), s.Missing.Paths(), s.Missing.Variables(), s.Missing.Root())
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

// offerRecording adds to the first check that a recorded leg did not pass what it asked for and did not get, or took from the
// host, and the command that would record that.
func offerRecording(s *check.Sheet) {
	i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return (c.Status == check.Fail || c.Status == check.Unknown) && c.Hint != "" })
	if s.RecordCommand == nil || i < 0 {
		return
	}
	effects := s.Result.Effects
	asked := slices.Clone(s.Unrecorded)
	for _, call := range effects.Unstarted {
		asked = append(asked, call.Program)
	}
	for _, lookup := range s.Missing.Lookups() {
		if !slices.ContainsFunc(s.Absent, func(path string) bool { return sandbox.Within(lookup.Path, path) }) {
			asked = append(asked, lookup.Path)
		}
	}
	what := "this was not recorded"
	if len(asked) > 0 {
		what = "the recording lacks " + quote.Some(lists.Map(asked, s.Show))
	} else if len(s.Calls.Wanted()) == 0 && !slices.ContainsFunc(effects.Connects, func(c spec.Connect) bool { return c.Blocked }) {
		return
	}
	s.Checks[i].Hint += "\n" + what + "; record this version on a host where it works, compare the two legs' outputs, " +
		"and remove the old leg:"
	s.Checks[i].OffersRecording = true
}
