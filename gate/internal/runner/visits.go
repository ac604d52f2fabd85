package runner

import (
	"cmp"
	"context"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/sandbox/spec"
)

// Visits runs a job's subject and its baseline, judges nothing, and returns every path that they named. It is not known
// if a run was cut short or not fully seen, or if the leg has real connections, over which it must not send twice.
func (r *Runner) Visits(ctx context.Context, job Job) (visits []spec.Visit, known bool) {
	scripts := []evidence.Script{r.Subject}
	if r.Baseline != nil && r.Baseline.Reading.Refusal == nil && !job.Origin.Added() && !job.Leg.Admission {
		scripts = append(scripts, *r.Baseline)
	}
	for _, script := range scripts {
		x := r.experiment(job, script)
		s := r.Spec(x)
		if ctx.Err() != nil || s.ReachesOut() {
			return nil, false
		}
		result, err := r.run(ctx, x.With(x.Role, experiment.WatchVisits{}))
		if err != nil || !result.Traced || result.Stopped != "" || result.Effects.Overflow {
			return nil, false
		}
		for _, program := range result.Effects.Programs {
			// The kernel opens the program of a shebang with no call.
			head, _ := files.Head(files.Absolute("/", program), 256)
			if line, isScript := strings.CutPrefix(string(head), "#!"); isScript && len(strings.Fields(line)) > 0 {
				visits = append(visits, spec.Visit{Path: files.Absolute(cmp.Or(s.Start, s.Dir), strings.Fields(line)[0])})
			}
		}
		// The interpreter is started before the tracer sees any call.
		visits = append(append(visits, result.Effects.Visits...), spec.Visit{Path: script.Reading.Interpreter.Path})
	}
	return visits, true
}
