// Package gate judges a collector: it reads the script as its interpreter does, runs a plan's legs in throwaway
// sandboxes, censuses the live files before and after, and gives a verdict.
//
// A program that calls [Run], [Examine] or a [Session] must call sandbox.Dispatch first thing in main.
package gate

import (
	"context"
	"time"

	"github.com/gate/gate/gate/internal/judge"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Options say what to gate. Paths start at the current folder, and the zero
// value of each field leaves the matter to the plan.
type Options struct {
	Subject string
	Plan    string // by default gate.toml beside the subject, else in the current folder
	// Python says that the subject is Python, and names its interpreter. Interpreter names one of any language.
	Python, Interpreter string
	Baseline            string
	Live                []string      // added to the plan's
	Args                []string      // if not nil, these replace the plan's top-level args
	Legs                []string      // if not empty, only these legs and the admission legs are run
	Timeout             time.Duration // for every leg

	// Isolation and Jobs are for Run. A Session has its own, so there they must be left zero.
	Isolation spec.Level
	Jobs      int

	// Faults breaks every input of each leg in every way. MaxFaults bounds the legs that this adds to each, and Seed
	// chooses them and the variations; zero is the default of each.
	Faults          bool
	MaxFaults, Seed int

	// Variations bounds those on which the subject is compared with a baseline that differs from it. Nil is the default.
	Variations *int

	Repeat int    // how many times each leg is run
	Strict bool   // turn warnings into failures
	Update bool   // rewrite golden files, and replace a kept baseline
	Keep   string // a folder to save the evidence in
	Replay string // a folder of saved evidence, to judge in place of running

	Fixture *Fixture

	// Debug and Progress may be nil, and may be called from any goroutine.
	Debug    func(line string)
	Progress func(work string, done, total int)
}

// Fixture is a run on altered bytes, as a suite makes it.
type Fixture struct {
	// Variations, unless it is 0, takes the place of the default number of variations.
	Variations int
	// Source runs at the subject's own path. If it is nil the subject does.
	Source []byte
	// Pinned holds Source to the plan's sha256, which is otherwise ignored.
	Pinned bool
	// SkipAdmission leaves the admission legs out, if there are any others.
	SkipAdmission bool
	// QuickCensus compares live files by metadata alone. The caller must hash
	// them itself, before the first such run and after the last.
	QuickCensus bool
}

// Run gates one subject, in a session of its own. Refusals and errors are verdicts too.
// If ctx is cancelled, Run cleans up and returns an error verdict.
func Run(ctx context.Context, o Options) *verdict.Verdict {
	s := SessionFor(&o)
	defer s.Close()
	return s.Run(ctx, o)[0]
}

// SessionFor returns a session with the isolation and the jobs of the options, and takes those out of them.
func SessionFor(o *Options) *Session {
	s := NewSession(o.Isolation, o.Jobs)
	o.Isolation, o.Jobs = "", 0
	return s
}

// CheckIDs lists the id of every check that a verdict can hold.
func CheckIDs() []string { return judge.IDs() }

// Environment returns the variables that a leg gets when its plan adds none.
func Environment() []string { return plan.Leg{}.Environment(subject.Default()) }
