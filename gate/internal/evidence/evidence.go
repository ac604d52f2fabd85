// Package evidence is where the result of a run comes from: a sandbox, or a record that an earlier run kept.
// It also defines the stored form of such a record.
package evidence

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// Source gives the result of a run. It is safe for concurrent use.
type Source interface {
	Result(ctx context.Context, request Request) (*spec.Result, error)
	// Level is the isolation that the results come from. It is final once there has been a result.
	Level() spec.Level
	// Recorded reports whether the results are of runs that were made earlier.
	Recorded() bool
	// Close waits until every sandbox is gone, and sums up the runs.
	Close() Summary
}

// Summary is what a Source has to say about all its runs together.
type Summary struct {
	Isolation spec.Level // empty if nothing was run
	Created   int        // sandboxes
	Left      []string   // a sentence for each sandbox that could not be removed
	// Live holds the checks on the census that did not pass when the evidence was recorded.
	Live []verdict.Check
}

// Request asks for one of the runs that a leg needs.
type Request struct {
	Leg    string
	Role   Role
	Script Script
	Spec   spec.Spec
	// Took, if it is not nil, is set to the time for which a sandbox ran the command.
	Took *time.Duration
}

// Script is the subject or the baseline, as it was read.
type Script struct {
	Language subject.Language
	Reading  *lang.Reading
	// Source, if it is not nil, runs in place of the file's own bytes.
	Source []byte
	Place  *Place // nil if it runs where its file is
}

// Role says what a run is for.
type Role struct {
	Kind   RoleKind
	Number int // from 1, where a leg has several runs of one kind
}

// RoleKind is the purpose of a run. Its values are stored in records.
type RoleKind string

// The purposes of a run.
const (
	Own       RoleKind = "subject"          // the leg itself
	Compile   RoleKind = "compile"          // the part of the reading that needs a sandbox
	Probe     RoleKind = "room"             // confirms the environment of `under`
	Baseline  RoleKind = "baseline"         // the deployed script
	After     RoleKind = "baseline after"   // the same again, after the subject
	Healthy   RoleKind = "healthy"          // a fault leg with nothing broken
	Again     RoleKind = "healthy again"    // the same once more, to show what moves by itself
	Control   RoleKind = "healthy sequence" // several runs with nothing broken
	Changed   RoleKind = "changed input"    // one input with other data
	Varied    RoleKind = "varied input"     // one input with other numbers, or more rows
	Gone      RoleKind = "gone input"       // one service that refuses the connection
	Variant   RoleKind = "stable"           // one thing changed, for `stable`
	Later     RoleKind = "stable later"     // nothing changed but the time
	Same      RoleKind = "stable same"      // nothing changed at all, where the plan sets the clock
	Variation RoleKind = "variation"        // a run of either script, for comparing the two
	Explore   RoleKind = "explore"          // finds what a blocked connection was for
	Signalled RoleKind = "sigpipe"          // finds whether a leg hangs only because SIGPIPE is ignored
	Repeat    RoleKind = "repeat"           // for --repeat
)

// String returns the name under which a record stores the run.
func (r Role) String() string {
	if r.Number == 0 {
		return string(r.Kind)
	}
	return fmt.Sprintf("%s %d", r.Kind, r.Number)
}

// Logger takes lines for --debug. It may be nil.
type Logger func(line string)

// Printf formats a line.
func (l Logger) Printf(format string, args ...any) {
	if l != nil {
		l(fmt.Sprintf(format, args...))
	}
}

// Timed starts a phase, and returns a function that logs how long it took.
func (l Logger) Timed(phase string) func() {
	began := time.Now()
	return func() { l.Printf("%s took %v", phase, since(began)) }
}

func since(began time.Time) time.Duration { return time.Since(began).Round(10 * time.Microsecond) }

// IsGiven reports whether what a leg finds at a path comes from its plan, and not from the host.
func IsGiven(given []spec.Given, path string) bool {
	real := sandbox.Resolve(path)
	return slices.ContainsFunc(given, func(g spec.Given) bool {
		// Its last name is never resolved, so it must be among the path's. That spares thousands of look-ups.
		name := filepath.Base(g.Path)
		if !strings.Contains(path, name) && !strings.Contains(real, name) {
			return false
		}
		place := filepath.Join(sandbox.Resolve(filepath.Dir(g.Path)), name)
		return sandbox.Within(path, g.Path) || sandbox.Within(path, place) || sandbox.Within(real, place)
	})
}
