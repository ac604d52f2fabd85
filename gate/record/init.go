package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/experiment"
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
func Init(ctx context.Context, o gate.Options) (*Starter, *verdict.Verdict) {
	path := cmp.Or(o.Plan, filepath.Join(filepath.Dir(o.Subject), plan.DefaultName))
	if _, err := os.Lstat(path); err == nil {
		return nil, verdict.Failure(planExists(path))
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, verdict.Failure(err)
	}
	s := gate.SessionFor(&o)
	defer s.Close()

	// The leg must start in the folder where the plan's legs will.
	p, err := o.Apply(plan.Empty(sandbox.Resolve(filepath.Dir(absolute))))
	if err != nil {
		return nil, verdict.Failure(err)
	}
	variables := environment.AgentVariables(subject.Source(p.Subject))
	leg := p.Legs[0]
	leg.Env, leg.Given = variables, lackingStateFolders(variables)
	seen, observed := observe(ctx, s, p.WithLegs(leg), o)
	if seen.Result == nil || observed.Err != nil {
		return nil, observed.Verdict
	}
	written := &Starter{Path: path}
	written.Text, written.Healthy = Write(seen)
	if err := files.Create(path, written.Text, 0o666); errors.Is(err, fs.ErrExist) {
		return nil, verdict.Failure(planExists(path))
	} else if err != nil {
		return nil, verdict.Failure(fmt.Errorf("cannot write %s: %w; name another place with --plan", path, files.Cause(err)))
	}
	if !written.Healthy {
		return written, observed.Verdict
	}

	// The plan expects more than no plan did.
	judged := s.Run(ctx, gate.Options{Plan: path})[0]
	if len(judged.Legs) == 0 {
		return nil, judged
	}
	written.Healthy = judged.Verdict == verdict.Pass
	return written, judged
}

// lackingStateFolders gives the folders in which an agent's plugins keep their state, where this host lacks those.
func lackingStateFolders(variables map[string]string) (given []spec.Given) {
	for _, folder := range environment.StateFolders(variables) {
		if _, err := os.Stat(folder); err != nil {
			given = append(given, spec.Given{Path: folder, Folder: true})
		}
	}
	return given
}

// observe gates a plan, and describes its first leg with the files that it wrote. If no leg ran, there is no Result.
func observe(
	ctx context.Context, s *gate.Session, p *plan.Plan, o gate.Options, edits ...experiment.Edit,
) (Observation, *gate.Observation) {
	byLeg := map[string][]experiment.Edit{}
	for _, leg := range p.Legs {
		byLeg[leg.Name] = append(slices.Clip(edits), experiment.KeepWritten{Bytes: 64 << 20})
	}
	observed := s.Observe(ctx, p, o, byLeg)
	seen := Observation{Plan: p, Timeout: o.Timeout, Reading: observed.Reading}
	if len(observed.Legs) > 0 {
		seen.Result, seen.Leg = observed.Legs[0].Result, observed.Verdict.Legs[0]
	}
	for _, leg := range observed.Legs {
		for _, stub := range leg.Wanted {
			if !slices.Contains(seen.Wanted, stub) {
				seen.Wanted = append(seen.Wanted, stub)
			}
		}
	}
	return seen, observed
}

func planExists(path string) error {
	return fmt.Errorf("%s is there already, and is left as it is; --extend adds what it lacks, and --plan names "+
		"another file", path)
}
