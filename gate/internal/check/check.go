// Package check judges one leg: its evidence goes in, and checks come out.
// It starts no process and writes no file.
package check

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/expr"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
)

// Status is a check's result.
type Status string

const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Unknown Status = "unknown"
	Fail    Status = "fail"
)

var (
	// Adjustable lists the checks whose severity a plan may set, and Fixed the others.
	Adjustable = []string{
		"traceback", "writes", "exists", "data", "escapes", "stubs", "baseline", "faults", "atomic", "mode",
		"orphans", "network", "launch", "contains", "lacks", "matches", "golden", "format", "require", "assert", "stable",
	}
	Fixed = []string{"exit", "deadline", "live", "sandbox", "under", "replay"}
	// Rooms are the values of `under`.
	Rooms = []string{"ascii", "latin-1", "cron", "tty"}
)

// Multiline is put before each of a plan's regular expressions.
const Multiline = "(?m)"

// Check is one judgement.
type Check struct {
	ID, On, Where string
	Status        Status
	Detail, Hint  string

	// firm marks a failure that stands on its own evidence, whatever stopped the leg.
	firm bool
	// optional marks an unknown that is a matter of policy, so that severity may change it.
	optional bool
	// fixed marks a failure that no severity can lift.
	fixed bool
}

// Leg is what a leg is expected to do.
type Leg struct {
	Exit     []int // nil for the default
	Timeout  time.Duration
	RunFor   time.Duration
	Runs     int
	Limits   sandbox.Limits
	Network  string // as stated
	Room     string
	Fault    Fault // set for a leg whose stub is broken on purpose
	Outputs  []Output
	Writes   *Paths // nil if it is not stated
	Live     *Paths
	Severity map[string]string
	Strict   bool
	Update   bool // golden files are being rewritten

	Level sandbox.Level
	Root  bool // it runs as uid 0
	// Show gives a path as the verdict names it.
	Show func(path string) string
	// Locate says where the operator's own PATH has a program, if it does.
	Locate func(program string) string
}

// Output is what is expected of a stream or a file.
type Output struct {
	Name string // "stdout", "stderr", or the file's path as shown
	Path string // empty for a stream

	Contains, Lacks []string
	Matches, Ignore []*regexp.Regexp
	Golden          string
	Format          string
	Require         []string
	Empty           bool
	Columns         []string
	Asserts         []Assertion
	Stable          bool
}

// Assertion is an expression, and its line in the plan.
type Assertion struct {
	*expr.Expression
	Where string
}

func (o Output) usesData() bool {
	return len(o.Require) > 0 || slices.ContainsFunc(o.Asserts, func(a Assertion) bool { return a.Expression != nil && a.Uses("data") })
}

// Problem says why the output's keys make no sense together, if they do not.
func (o Output) Problem() string {
	switch {
	case len(o.Columns) > 0 && !format.Lookup(o.Format).TakesColumns:
		return `columns needs format = "csv"`
	case len(o.Require) > 0 && format.Lookup(o.Format).Unstructured:
		return "require needs a format with names in it; for text, use contains"
	case o.Empty && o.Format == "" && o.Path == "" && !o.isStdout():
		return `empty only allows an output to hold no data; to demand silence, use assert = 'text == ""'`
	case o.usesData() && o.Format == "" && !o.isStdout():
		return "require, and an assert on `data`, need a format"
	}
	return ""
}

func (o Output) isStdout() bool { return o.Path == "" && o.Name == "stdout" }

// expects reports whether the output says anything that an empty leg would not satisfy, or says that it may be empty.
func (o Output) expects() bool {
	if o.Path == "" && !o.isStdout() {
		// A golden file or an assertion on stderr mostly demands silence.
		return len(o.Contains)+len(o.Matches)+len(o.Require) > 0 || o.Format != "" && !o.Empty
	}
	return o.Path != "" || o.Format != "" || o.Golden != "" || o.Empty || len(o.Contains)+len(o.Matches)+len(o.Require)+len(o.Asserts) > 0
}

// Evidence is all that was gathered for one leg.
type Evidence struct {
	Result *sandbox.Result
	// Goldens holds the golden files that could be read, by path.
	Goldens  map[string][]byte
	Variants []Variant
	Baseline *Baseline
	// Healthy is the same leg with its stubs whole, for a leg with a Fault.
	Healthy *sandbox.Result
	// Probe is a run of RoomProbe, for a leg with a Room.
	Probe *sandbox.Result
}

// judge holds one leg's evidence while its checks are made.
type judge struct {
	Leg
	Evidence
	views     []*view // stdout and stderr first
	checks    []Check
	obstacles []obstacle
}

// Judge makes a leg's checks.
func Judge(leg Leg, evidence Evidence) []Check {
	j := &judge{Leg: leg, Evidence: evidence}
	j.views = leg.viewsOf(evidence.Result)
	if leg.Fault.Program != "" {
		j.checkFault()
		j.checkDeadline()
		j.checkWrites()
		j.checkOrphans()
	} else {
		j.checkStubs()
		j.checkExit()
		j.checkDeadline()
		j.checkTraceback()
		j.checkWrites()
		for _, v := range j.views {
			j.checkOutput(v)
		}
		j.checkSomethingWasChecked()
		j.checkAtomic()
		j.checkBaseline()
		j.checkOrphans()
		j.checkNetwork()
	}
	j.checkSandbox()
	j.blame()
	j.adviseOnMissing()
	j.keepFirstAdvice()
	j.checkRoom()
	return Weigh(j.checks, leg.Severity, leg.Strict)
}

// Weigh applies a plan's severities, and then --strict.
func Weigh(checks []Check, severity map[string]string, strict bool) []Check {
	var weighed []Check
	for _, c := range checks {
		switch level := severity[c.ID]; {
		case c.fixed:
		case level == "off":
			continue
		case level != "" && (c.Status == Fail || c.Status == Warn || c.optional):
			c.Status = Status(level)
		}
		if strict && c.Status == Warn {
			c.Status = Fail
		}
		weighed = append(weighed, c)
	}
	return weighed
}

// add returns the check so that more can be said at once; the next add may move it.
func (j *judge) add(id, on string, status Status, format string, args ...any) *Check {
	j.checks = append(j.checks, Check{ID: id, On: on, Status: status, Detail: fmt.Sprintf(format, args...)})
	return &j.checks[len(j.checks)-1]
}

// pass is unknown for a leg that was stopped: what it would have done next was not seen.
func (j *judge) pass(id, on, format string, args ...any) *Check {
	if j.Result.Stopped != "" {
		return j.add(id, on, Unknown, notJudged)
	}
	return j.add(id, on, Pass, format, args...)
}

const notJudged = "not judged, since the leg was stopped"
