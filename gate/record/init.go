package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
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
	drafted := draftStarter(seen)
	written := &Starter{Path: path, Text: drafted.text(), Healthy: drafted.healthy}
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

func planExists(path string) error {
	return fmt.Errorf("%s is there already, and is left as it is; --extend adds what it lacks, and --plan names "+
		"another file", path)
}
