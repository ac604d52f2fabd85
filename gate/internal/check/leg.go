package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file holds what a plan expects of a leg.

// Leg is what a leg is expected to do, and the circumstances that its checks must allow for.
type Leg struct {
	Exit        []int // nil for the default
	Timeout     time.Duration
	RunFor      time.Duration
	Runs        int
	Limits      spec.Limits
	Network     string // as the plan states it
	ReachesOut  bool   // its connections may be real
	Environment environment.Environment
	Unit        environment.Unit
	Command     string // the plan's
	Args        []string
	Claims      []environment.Fact // what must be true of Environment
	Fault       *vary.Fault        // set for a leg whose input is broken on purpose
	Trial       int                // which of its trials
	Accept      []string
	Secrets     []redact.Secret
	Outputs     []plan.Output
	Writes      *pathset.Set // nil if the plan does not state it
	Live        *pathset.Set // the live and the busy paths
	Severity    map[string]string
	Strict      bool
	Update      bool // golden files are being rewritten

	Recorded bool

	Stubs advice.Stubs
	// RecordCommand is set for a recorded leg. It would add the subject's inputs to that.
	RecordCommand []string
	Absent        []string // the paths that the plan gives as absent
	Variables     advice.Variables

	Language subject.Language
	Script   string // the base name by which the script is started
	Dir      string // the plan's folder
	Start    string // the folder in which the leg starts
	Level    spec.Level
	Root     bool // the leg runs as uid 0
}

// Show gives a path as the verdict names it.
func (l Leg) Show(path string) string { return quote.Path(l.Dir, path) }

func (l Leg) absentWhenRecorded() []string {
	if l.RecordCommand == nil {
		return nil
	}
	return l.Absent
}

// Expects reports whether the plan says anything that a script that did nothing would fail.
func (l Leg) Expects() bool {
	return slices.ContainsFunc(l.Outputs, plan.Output.Expects) || l.Exit != nil && !slices.Contains(l.Exit, 0)
}

// Reader returns the reader of the leg's outputs.
func (l Leg) Reader() compare.Reader {
	return compare.Reader{Outputs: l.Outputs, Environment: l.Environment, Dir: l.Dir}
}

// FindCrash returns the last crash that an output reports.
func (l Leg) FindCrash(output []byte) (lang.Crash, bool) {
	if bytes.IndexByte(output, '\x1b') >= 0 {
		output = ansi.Strip(output)
	}
	return subject.CrashReaderOf(l.Language).FindCrash(output)
}

// ExitProblem says how a run that ended by itself did not end as expected.
func (l Leg) ExitProblem(r *spec.Result, stdout *compare.Output) string {
	expected := format.ExpectedExits(l.Exit, stdout.Format)
	switch {
	case l.RunFor > 0 && !r.Lasted:
		return fmt.Sprintf("%s before its run_for of %v was over", Ending(r), l.RunFor)
	case l.RunFor > 0 && !r.EndedOnRequest():
		return fmt.Sprintf("%s when it was told to stop", Ending(r))
	case l.RunFor > 0 && (l.Exit == nil || r.Signal != 0), slices.Contains(expected, r.Exit):
		return ""
	case l.Exit == nil && r.Signal == 0 && l.Environment.IgnoresExit() && !compare.IsBlank(stdout.Data):
		return ""
	}
	return fmt.Sprintf("%s, expected %s", Ending(r),
		strings.ReplaceAll(strings.Trim(fmt.Sprint(expected), "[]"), " ", " or "))
}

// Ending says how a run ended, as in "exited 1".
func Ending(r *spec.Result) string {
	if r.Signal != 0 {
		return "was killed by " + quote.SignalName(r.Signal)
	}
	return fmt.Sprintf("exited %d", r.Exit)
}
