// Package status says whether production still matches its plans and its adoptions. It runs nothing.
package status

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/adopt"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Schema names the version of the result's JSON.
const Schema = "gate.status/1"

// State is the word for one collector.
type State string

// The states, from best to worst.
const (
	NoDest             State = "no-dest" // the plan names no place in production
	InStep             State = "in-step"
	Unknown            State = "unknown"
	StartedDifferently State = "started-differently"
	Edited             State = "edited"
	Missing            State = "missing"
)

var ranks = []State{NoDest, InStep, Unknown, StartedDifferently, Edited, Missing}

// IsOutOfStep reports whether production is known to differ.
func (s State) IsOutOfStep() bool { return slices.Index(ranks, s) > slices.Index(ranks, Unknown) }

// Result is the state of each collector.
type Result struct {
	Schema string `json:"schema"`
	// Exit is 1 if any row is out of step, and otherwise 3 if any is unknown or none could be compared.
	Exit int   `json:"exit"`
	Rows []Row `json:"collectors"`
}

// Row is a plan, or an adoption that no plan is for.
type Row struct {
	Plan      string `json:"plan"`
	Dest      string `json:"dest"`
	State     State  `json:"state"`
	AdoptedAt string `json:"adopted_at,omitempty"`
	// Undeployed is true if production is in step, but has another version than the plan's subject.
	Undeployed bool     `json:"undeployed,omitempty"`
	Details    []string `json:"details"`
}

// note keeps the worst state.
func (r *Row) note(state State, format string, args ...any) {
	if slices.Index(ranks, state) > slices.Index(ranks, r.State) {
		r.State = state
	}
	if detail := quote.Valid(fmt.Sprintf(format, args...)); !slices.Contains(r.Details, detail) {
		r.Details = append(r.Details, detail)
	}
}

// Check compares this host with some plan files, and with the adoptions in a state folder, which may be "". It calls
// scan only if a plan names an agent.
func Check(plans []string, state string, scan func() *discover.Result) (*Result, error) {
	standings, err := adopt.Standings(state)
	if err != nil {
		return nil, err
	}
	result, planned := &Result{Schema: Schema, Rows: []Row{}}, map[string]bool{}
	scan = sync.OnceValue(scan)
	for _, path := range plans {
		row := Row{Plan: census.EscapePath(path), State: NoDest, Details: []string{}}
		p, err := plan.Load(path, vocabulary.All())
		if err != nil {
			row.note(Unknown, "%v", err)
		} else if dest := destOf(p); dest != "" {
			row.Dest, planned[sandbox.Resolve(dest)] = census.EscapePath(dest), true
			if i := slices.IndexFunc(standings,
				func(s adopt.Standing) bool { return s.Dest == sandbox.Resolve(dest) }); i >= 0 {
				row.compareAdoption(standings[i])
			} else {
				row.compareRecording(p, dest)
			}
			row.compareStarts(p, dest, scan)
			row.Undeployed = row.State == InStep && digestOf(p.Subject) != digestOf(dest)
		} else {
			row.note(NoDest, "the plan has no `dest`")
		}
		result.Rows = append(result.Rows, row)
	}
	for _, standing := range standings {
		if !planned[standing.Dest] {
			row := Row{Dest: census.EscapePath(standing.Dest), Details: []string{}}
			row.compareAdoption(standing)
			result.Rows = append(result.Rows, row)
		}
	}
	has := func(test func(State) bool) bool {
		return slices.ContainsFunc(result.Rows, func(r Row) bool { return test(r.State) })
	}
	if has(State.IsOutOfStep) {
		result.Exit = verdict.Fail.ExitCode()
	} else if has(func(s State) bool { return s == Unknown }) || !has(func(s State) bool { return s == InStep }) {
		result.Exit = verdict.Inconclusive.ExitCode()
	}
	return result, nil
}

// destOf takes the subject itself for production if it was recorded outside the plan's folder, and so was not copied.
func destOf(p *plan.Plan) string {
	if p.Dest == "" && p.Subject != "" && !sandbox.Within(p.Subject, p.Dir) &&
		slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.RecordedFrom != "" }) {
		return p.Subject
	}
	return p.Dest
}

const gateTheEdit = "gate that edit and adopt it, or put back what passed"

func (r *Row) compareAdoption(s adopt.Standing) {
	r.AdoptedAt = s.At
	for _, path := range s.Missing {
		r.note(Missing, "%s is gone since its adoption; adopt it again", path)
	}
	for _, path := range s.Edited {
		r.note(Edited, "%s was edited since its adoption; %s", path, gateTheEdit)
	}
	if s.Err != nil {
		r.note(Unknown, "%v", s.Err)
	} else if len(s.Missing)+len(s.Edited) == 0 {
		r.note(InStep, "it is what was adopted")
	}
}

func digestOf(path string) string {
	_, digest, _ := subject.Digest(path)
	return digest
}

// compareRecording is for a script that the gate has not put there.
func (r *Row) compareRecording(p *plan.Plan, dest string) {
	_, digest, err := subject.Digest(dest)
	kept, isOwnCopy := baseline.Open(p.Baseline), sandbox.Resolve(p.Subject) != sandbox.Resolve(dest)
	wasRecorded := slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.RecordedFrom == digest })
	beside := func(module string) string { return filepath.Join(filepath.Dir(sandbox.Resolve(dest)), module) }
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.note(Missing, "%s is not there; adopt it, or correct the plan's `dest`", dest)
	case err != nil:
		r.note(Unknown, "cannot read %s: %v", dest, files.Cause(err))
	case kept != nil && digest == kept.Digests[0]:
		for _, module := range kept.Modules {
			one := baseline.Kept{Script: kept.Script, Digests: kept.Digests, Modules: []string{module}}
			if _, _, err := subject.Digest(beside(module)); errors.Is(err, fs.ErrNotExist) {
				r.note(Missing, "its module %s is not there", beside(module))
			} else if err != nil {
				r.note(Unknown, "cannot read %s: %v", beside(module), files.Cause(err))
			} else if !one.Equals(digestOf(kept.Script), beside) {
				r.note(Edited, "its module %s is not the baseline's; %s", beside(module), gateTheEdit)
			}
		}
		if r.State == NoDest {
			r.note(InStep, "it is the plan's baseline")
		}
	case wasRecorded || kept != nil && slices.Contains(kept.Digests, digest):
		r.note(InStep, "it is a script that was recorded, or was the baseline")
	case p.Baseline != "" && sandbox.Resolve(p.Baseline) != sandbox.Resolve(dest) && digest == digestOf(p.Baseline):
		r.note(InStep, "it is the plan's baseline")
	case isOwnCopy && digest == digestOf(p.Subject):
		r.note(InStep, "it is the plan's subject, though `gate adopt` did not put it there")
	case !isOwnCopy && !slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.RecordedFrom != "" }) &&
		kept == nil:
		r.note(Unknown, "the plan's subject is production's own file, and nothing says what that should hold; adopt it")
	default:
		r.note(Edited, "%s is neither what was recorded nor the plan's subject; %s", dest, gateTheEdit)
	}
}
