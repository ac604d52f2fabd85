// Package blame settles, once the checks of a leg are made, which failures are the script's, and which hint comes first.
package blame

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// Sandbox reports the obstacles that no other check is about.
func Sandbox(s *check.Sheet) {
	if text, key := s.CapReached(); text != "" && key == "" {
		s.Add("sandbox", "", check.Unknown, "the leg was stopped, since %s", text).Hint =
			"run fewer legs at once, with -j 1; or free some, or raise the limit that the gate runs under"
	} else if text != "" {
		s.Add("sandbox", "", check.Unknown, "the leg was stopped at a cap: %s", text).Hint =
			"if that is normal for it, raise " + key
	}
	failed := s.Failed()
	met := slices.DeleteFunc(slices.Clone(s.Result.Effects.Obstacles), func(o spec.Obstacle) bool {
		return o.Doubt && !failed
	})
	for _, o := range met[:min(len(met), quote.MaxNamed)] {
		s.Add("sandbox", "", check.Unknown, "%s", quote.Clip(o.String())).Hint = advice.OnObstacle(o, s.Level, s.Result.Recording != nil)
		s.Obstacles = append(s.Obstacles, quote.Clip(o.String()))
	}
	// With no tracer nothing shows whether a call was denied, so an error that one could have caused is not the
	// script's.
	if _, crashed := s.FindCrash(s.Stderr.Data); s.Level != spec.None && !s.Result.Traced && s.Failed() &&
		(crashed || s.ExitedWithFailure()) && s.Result.Stopped == "" && !crashedByItself(s) {
		const text = "with no tracer, the sandbox's denials cannot be told from the host's"
		s.Add("sandbox", "", check.Unknown, text).Hint = "run the gate where ptrace is allowed"
		s.Obstacles = append(s.Obstacles, text)
	}
}

// crashedByItself reports whether the leg ended in a crash that no denied call can have led to.
func crashedByItself(s *check.Sheet) bool {
	effects := s.Result.Effects
	crash, found := s.FindCrash(s.Stderr.Data)
	// A call that gave another answer, and no error, can lead to any crash.
	misled := slices.ContainsFunc(effects.Obstacles, func(o spec.Obstacle) bool {
		return o.Kind == spec.ObstacleOtherAnswer
	})
	if !found || effects.ChildHindered || misled {
		return false
	}
	if crash.Cause == lang.MissingFile {
		// The host lacks the file too, unless it is what the sandbox kept from the leg.
		isIt := func(path string) bool { return filepath.Base(path) == filepath.Base(crash.Name) }
		return !slices.ContainsFunc(effects.Obstacles, func(o spec.Obstacle) bool { return isIt(o.Path) }) &&
			!slices.ContainsFunc(effects.Denied, func(d spec.Denial) bool { return d.BySandbox })
	}
	return subject.CrashReaderOf(s.Language).IsLogicError(quote.Tail(s.Stderr.Data))
}

// mentionOwners adds to a leg's first failure the difference that every leg meets in a user namespace.
func mentionOwners(s *check.Sheet) {
	i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Status == check.Fail && !c.NeverBlameSandbox })
	if i >= 0 && s.Level == spec.User && !lacksModule(s) {
		c := &s.Checks[i]
		c.Hint = strings.TrimSpace(c.Hint + "\nif it depends on who owns something, note that " + sandbox.OwnersDiffer)
	}
}

func lacksModule(s *check.Sheet) bool {
	crash, found := s.FindCrash(s.Stderr.Data)
	return found && crash.Cause == lang.MissingModule
}

// excuseFailures turns the failures of a leg that met an obstacle into unknowns, unless it crashed by itself. It goes by the
// calls that the sandbox denied or changed, and by the kind of the crash, and never by the words of a message.
func excuseFailures(s *check.Sheet) {
	capped, _ := s.CapReached()
	if capped == "" && len(s.Obstacles) == 0 {
		return
	}
	own, mentioned := capped == "" && crashedByItself(s), false
	for i := range s.Checks {
		c := &s.Checks[i]
		switch {
		case c.Status != check.Fail || c.NeverBlameSandbox || c.Own:
		case !own:
			c.Status, c.Hint = check.Unknown, ""
			c.Detail += "; the sandbox may be the cause"
		case !mentioned:
			mentioned = true
			c.Detail += "; note that " + s.Obstacles[0]
		}
	}
}
