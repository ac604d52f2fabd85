package inputs

import (
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file judges the calls of stubs, and the connections that the sandbox blocked.

// Stubs fails each call that no stub answered.
func Stubs(s *check.Sheet) {
	effects := s.Result.Effects
	all := s.Calls.UnansweredIn(effects)
	for _, u := range all {
		c := s.Add("stubs", "", check.Fail, "no stub %s%s", u.What, s.Calls.Nearest(u))
		c.Hint, c.Explained = "add to the plan:\n"+verdict.ToPaste(u.Stub), true
		if u.Exact && !u.Miss.UsedUp {
			// A stub with an answer that is made up for the new call would prove nothing.
			c.Hint = "make the call as that stub has it; " +
				"a call that is meant to differ needs the real answer to it"
		}
		if u.Headers != nil {
			c.Hint = advice.OnHeaders
		} else if u.Hint != "" {
			c.Hint = u.Hint
		} else if u.Miss.UsedUp {
			c.Hint = "if that many calls are right, raise its `times`, or " + c.Hint
		}
	}
	if len(all) == 0 && len(effects.Calls)+len(effects.Requests)+len(effects.Exchanges) > 0 {
		s.Pass("stubs", "", "every call was answered")
	}
}

// Network reports the connections that were blocked, or that nothing answered.
func Network(s *check.Sheet) {
	var blocked []string
	for _, connect := range s.Result.Effects.Connects {
		switch {
		case connect.Failed:
			s.Add("network", "", check.Warn, "nothing answered at %s, which `connect` lists",
				quote.Clip(quote.Address(s.Dir, connect.Address))).Hint =
				`start that server; or, if this leg tests its absence, add severity.network = "off"`
		case !connect.Blocked:
		case (strings.HasSuffix(connect.Address, ":53") || connect.Endpoint.Kind == spec.EndpointName) &&
			s.Calls.BlockedAddress() != "":
			// The look-up only stood in the way of the address that the script wanted.
			blocked = append(blocked, s.Calls.BlockedAddress())
		default:
			blocked = append(blocked, connect.Address)
		}
	}
	blocked = slices.Compact(slices.Sorted(slices.Values(blocked)))
	if len(blocked) == 0 {
		return
	}
	text := "the sandbox blocked a connection to " + quote.Some(blocked)
	if s.Network == "none" {
		s.Add("network", "", check.Warn, "%s, as the plan asks",
			text).Hint = `if that is expected, add severity.network = "off"`
		return
	}
	c := s.Add("network", "", check.Unknown, "%s", text)
	c.Optional, c.Hint = true, s.Calls.OnBlocked()
	if s.Severity["network"] == "" {
		s.Obstacles = append(s.Obstacles, text)
	}
}
