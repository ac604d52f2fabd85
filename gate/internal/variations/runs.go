package variations

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file makes the runs. Those of the search are as cheap as they can be, and what they find is run again in full.

// run is one run of one script.
type run struct {
	*spec.Result
	lines []int // sorted, with those of modules after the script's own; nil if they are not known
	took  time.Duration
}

// pair runs both scripts.
type pair struct {
	lab   *experiment.Lab
	sides [2]*side
	runs  int // numbers them in kept evidence, so it must be raised in a fixed order
}

// job is a run that has its number, and is yet to be made.
type job struct {
	experiment.Experiment
	covered *subject.Covered
	modules []*changedModule
	into    *run
	memory  *memory // nil if the run must be a new one
}

// job returns a run of the script itself, with all the evidence.
func (p *pair) job(s *side, into *run, edits ...experiment.Edit) job {
	p.runs++
	role := evidence.Role{Kind: evidence.Variation, Number: p.runs}
	return job{Experiment: s.Own.With(role, experiment.WatchUses{}).With(role, edits...), into: into}
}

// briefJob returns one that is traced less, if the script does the same then.
func (p *pair) briefJob(s *side, into *run, edits ...experiment.Edit) job {
	if s.brief {
		edits = append(slices.Clip(edits), experiment.WatchBriefly{})
	}
	return p.job(s, into, edits...)
}

// reporting has a copy run that reports its lines, unless that is nil, and such copies of some modules.
func (j job) reporting(covered *subject.Covered, modules ...*changedModule) job {
	if covered == nil {
		return j
	}
	j.Experiment, j.covered, j.modules = j.With(j.Role, experiment.Report{Path: ReportPath}), covered, modules
	j.Script.Source = covered.Source
	for _, m := range modules {
		j.Experiment = j.With(j.Role, experiment.Report{Path: m.report()},
			experiment.ReplaceModule{Path: m.path, Data: m.Covered.Source, Mode: m.mode})
	}
	return j
}

// linesIn returns those that a run of the job reported.
func (j job) linesIn(o experiment.Observation) []int {
	lines := j.covered.Lines(o.Reports[ReportPath])
	for _, m := range j.modules {
		for _, line := range m.Covered.Lines(o.Reports[m.report()]) {
			lines = append(lines, m.offset+line)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

// once lets an earlier run of a script on the same inputs stand for the job.
func (j job) once(code *Code) job {
	j.memory = &code.memory
	return j
}

// memory holds the runs of one script, by all that goes into their sandboxes. Two variations often come to the same, as
// "one row fewer" and "1 row in place of 2" do, and so may two legs.
type memory struct {
	runs  map[[sha256.Size]byte]*run
	bytes int
}

const maxRemembered = 32 << 20

// runAll makes some runs at once. The lab's source bounds how many sandboxes there are.
func (p *pair) runAll(ctx context.Context, jobs ...job) error {
	group, ctx := errgroup.WithContext(ctx)
	made := make([]*run, len(jobs))
	for i, j := range jobs {
		var isNew bool
		made[i], isNew = p.recall(j)
		if !isNew {
			continue
		}
		group.Go(func() error {
			o, err := p.lab.Run(ctx, j.Experiment)
			*made[i] = run{Result: o.Result, took: o.Took}
			if err == nil && j.covered != nil {
				made[i].lines = j.linesIn(o)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, j := range jobs {
		*j.into = *made[i]
		if j.memory != nil {
			j.memory.bytes += sizeOf(made[i].Result)
		}
	}
	return nil
}

// recall returns the run that a job stands for, which is still to be made if it is new.
func (p *pair) recall(j job) (found *run, isNew bool) {
	m := j.memory
	if m == nil {
		return new(run), true
	}
	if m.runs == nil || m.bytes > maxRemembered {
		*m = memory{runs: map[[sha256.Size]byte]*run{}}
	}
	key := evidence.KeyOf(p.lab.Spec(j.Experiment))
	if isNew = m.runs[key] == nil; isNew {
		m.runs[key] = new(run)
	}
	return m.runs[key], isNew
}

// sizeOf estimates the memory that a result holds.
func sizeOf(r *spec.Result) int {
	const perEntry = 128
	size := len(r.Stdout.Data) + len(r.Stderr.Data) + perEntry*(16+len(r.Effects.Uses)+len(r.Effects.Calls))
	for _, file := range r.Files {
		size += len(file.Data)
	}
	return size
}
