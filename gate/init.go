package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/starter"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Starter is a plan that Init wrote.
type Starter struct {
	Path    string
	Text    string
	Healthy bool // the observed run gave data and no error
}

// Init runs a subject once, with no plan, and writes a plan from what it saw: at o.Plan, or else beside the
// subject. It overwrites nothing. The verdict is that of the observed run. After a refusal or an error there is
// no Starter.
func Init(ctx context.Context, o Options) (*Starter, *verdict.Verdict) {
	path := cmp.Or(o.Plan, filepath.Join(filepath.Dir(o.Subject), plan.DefaultName))
	if _, err := os.Lstat(path); err == nil {
		return nil, verdict.Failure(planExists(path))
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, verdict.Failure(err)
	}
	s := sessionFor(&o)
	defer s.Close()

	// The leg must start in the folder where the plan's legs will.
	first := s.newRun(o, sandbox.Resolve(filepath.Dir(absolute)))
	first.supplyAgentVariables()
	observer := &evidence.Observer{Source: evidence.Sandboxes(s.pool, s.limit, o.Debug)}
	first.source = observer
	observed := s.runAll(ctx, []*run{first})[0]
	if observer.Seen == nil || observed.Error != nil {
		return nil, observed
	}
	written := &Starter{Path: path}
	written.Text, written.Healthy = starter.Write(starter.Observation{
		Plan: first.plan, Timeout: o.Timeout, Reading: first.reading, Result: observer.Seen, Leg: observed.Legs[0],
		Wanted: first.wanted,
	})
	if err := files.Create(path, written.Text, 0o666); errors.Is(err, fs.ErrExist) {
		return nil, verdict.Failure(planExists(path))
	} else if err != nil {
		return nil, verdict.Failure(fmt.Errorf("cannot write %s: %w; name another place with --plan", path, files.Cause(err)))
	}
	if !written.Healthy {
		return written, observed
	}

	// The plan expects more than no plan did, so the same run is judged against it, unless it asks for others.
	second := s.newRun(Options{Plan: path}, "")
	if second.err == nil && len(second.plan.Legs) == 1 && second.plan.Legs[0].Runs == 1 &&
		slices.Equal(second.plan.Legs[0].Args, o.Args) {
		second.source = observer.Again()
	}
	judged := s.runAll(ctx, []*run{second})[0]
	if len(judged.Legs) == 0 {
		return nil, judged
	}
	written.Healthy = judged.Verdict == verdict.Pass
	return written, judged
}

// supplyAgentVariables gives a run with no plan file the variables that its subject expects from a monitoring agent,
// and the folder for its state if this host lacks that.
func (r *run) supplyAgentVariables() {
	if r.err != nil {
		return
	}
	variables := environment.AgentVariables(subject.Source(r.plan.Subject))
	// No other run shares a plan that has no file.
	for _, leg := range []*plan.Leg{&r.plan.Defaults, &r.plan.Legs[0]} {
		leg.Env = variables
		for _, folder := range environment.StateFolders(variables) {
			if _, err := os.Stat(folder); err != nil {
				leg.Given = append(leg.Given, spec.Given{Path: folder, Folder: true})
			}
		}
	}
}

func planExists(path string) error {
	return fmt.Errorf("%s is there already, and is left as it is; --extend adds what it lacks, and --plan names "+
		"another file", path)
}
