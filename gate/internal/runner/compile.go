package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// Compile has the subject compiled in a sandbox, if its language calls for that. What a script compiles to can depend
// on the arguments, variables and files of a leg, so it is refused only if it compiles in none of the jobs.
func (r *Runner) Compile(ctx context.Context, jobs []Job) (refusal *lang.Refusal, found Findings, err error) {
	reading := r.Subject.Reading
	compiler, compiles := r.Subject.Language.(subject.Compiler)
	if !compiles {
		return nil, found, nil
	} else if r.Source.Level() == spec.None {
		return nil, Findings{NotProven: []string{"with no isolation the script was not compiled before its legs, " +
			"since that runs a part of it"}}, nil
	}
	for _, job := range jobs {
		if job.Origin.Added() {
			continue
		}
		result, err := r.run(ctx, r.experiment(job, r.Subject).With(evidence.Role{Kind: evidence.Compile},
			experiment.Compile{Command: compiler.CompileCommand(reading)}))
		if _, stale := errors.AsType[*evidence.StaleError](err); stale {
			return nil, found, nil // The legs will say so.
		} else if err != nil {
			return nil, found, err
		}
		hindered := len(result.Effects.Obstacles)+len(result.Effects.Denied)+len(result.Effects.Connects) > 0
		if result.Exit == 0 || result.Stopped != "" || hindered {
			return nil, found, nil
		}
		own := compiler.CompileRefusal(reading, result.Stderr.Data)
		if own == nil {
			return nil, found, nil
		}
		refusal = cmp.Or(refusal, own)
	}
	return refusal, found, nil
}
