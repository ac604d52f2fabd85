// Package advice writes the hints that depend on what a leg did: what it lacked, and what to put in the plan.
package advice

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// The hints hold these in place of what only the operator knows.
const (
	PlaceholderOutput = "what it prints"
	PlaceholderReply  = "what it answers"
	PlaceholderValue  = "..."
)

// maxCauses is how many causes of one kind a hint names.
const maxCauses = 3

// Patterns collects the lines of hints in which * matches anything, so that a secret there can be masked with a star
// and the stub still works.
type Patterns map[string]redact.Pattern

func (p Patterns) message(quoted string) string {
	p["when = "+quoted] = redact.Message
	return "when = " + quoted
}

func (p Patterns) address(key, quoted string) string {
	p[key+" = "+quoted] = redact.Address
	return key + " = " + quoted
}

// PutFirst returns a hint with the likely causes before it.
func PutFirst(causes []string, hint string) string {
	if hint != "" && len(causes) > 0 {
		hint = "otherwise, " + hint
	}
	return strings.TrimSpace(strings.Join(append(causes, hint), "\n"))
}

const whyDistrusted = "it may pin the server's certificate or bind a login to it, present one of its own, or keep " +
	"its CA certificates in a file that is not named .pem or .crt"

// OnObstacle says how to get round what the sandbox did to a leg.
func OnObstacle(o spec.Obstacle, level spec.Level, recording bool) string {
	switch {
	case o.Kind == spec.ObstacleDistrusted && recording:
		return "if the script fails without the gate too, fix that first\nif not, " + whyDistrusted + ", and cannot be " +
			"recorded; write a plan with `gate init`, and let it through with\nconnect = [" + quote.TOML(o.Call) + "]"
	case o.Kind == spec.ObstacleDistrusted:
		return whyDistrusted + "; remove the stub, and let it through to a test server with\nconnect = [" +
			quote.TOML(o.Call) + "]\nif it only wants to look at the certificate, give the stub `expires` and no body"
	case o.Kind == spec.ObstacleHandshake:
		return "if the script fails without the gate too, fix that first\nif not, the server needs a client's " +
			"certificate, or a cipher that the gate lacks, such as one with DHE, and cannot be recorded; write a plan " +
			"with `gate init`, and let it through with\nconnect = [" + quote.TOML(o.Call) + "]"
	case o.Kind == spec.ObstacleSlowTracer:
		return "raise timeout, or see why it makes so many calls"
	case level == spec.User && (o.Kind == spec.ObstacleClosedProcess || o.Kind == spec.ObstaclePrivilege):
		return "use isolation full, or replace it with `given` or a [[stub]]"
	}
	return "replace it with `given` or a [[stub]]"
}

// OnDenial says how to have a write redirected that the sandbox denied.
func OnDenial(d spec.Denial, level spec.Level, reachesOut bool) string {
	switch {
	case d.Errno == unix.ENOSPC:
		return "raise max_disk: a file that is opened for writing is first copied whole"
	case sandbox.Within(d.Path, "/proc"), sandbox.Within(d.Path, "/sys"):
		return "/proc and /sys are read-only at every level; have the script skip that write for this leg"
	case level == spec.Full:
		return "no layer can be mounted there; point the script at another path for this leg"
	case level == spec.User && reachesOut:
		return "name that folder in `writes`, as a leg with real connections is not run twice; or run the gate as root"
	case level == spec.User && d.Errno == unix.EXDEV:
		return "the level user cannot rename a folder; use --isolation landlock, or run the gate as root"
	}
	return "a stronger isolation redirects such writes: see `gate doctor`"
}
