package runner

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/gate/verdict"
)

// Job is a leg of the plan, or one that its `under` or `faults` adds.
type Job struct {
	Leg         *plan.Leg
	Origin      verdict.Origin
	Environment environment.Environment
	Fault       *vary.Fault
	Trial       int // which of the fault's, from 0

	healthy *vary.Healthy // the runs with which a fault is compared
}

// Name returns the name of the job's leg in the verdict.
func (j Job) Name() string {
	if j.Leg.Fault != "" {
		return j.Leg.Name
	}
	return j.Origin.Name()
}

// RecordName returns the name under which its evidence is kept.
func (j Job) RecordName() string {
	if j.Trial > 0 {
		return fmt.Sprintf("%s trial %d", j.Name(), j.Trial+1)
	}
	return j.Name()
}

// Jobs returns the jobs of a plan, in its order. If names are given, it keeps only the admission legs, the legs
// with those names, and the legs that they add. Fault jobs come later, from Runner.Faults.
func Jobs(p *plan.Plan, names []string) ([]Job, error) {
	var all []Job
	for i := range p.Legs {
		all = append(all, expand(p, &p.Legs[i])...)
	}
	if len(names) == 0 {
		return all, nil
	}
	known := lists.Map(all, Job.Name)
	for _, name := range names {
		isLeg := slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.Name == name })
		if !isLeg && !slices.Contains(known, name) && len(FaultLegs(p, []string{name})) == 0 {
			if slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return len(NamedFaults(&leg, []string{name})) > 0 }) {
				return nil, fmt.Errorf("--leg: %q names a fault, so it needs --faults", name)
			}
			return nil, fmt.Errorf("--leg: no leg is named %q; %s", name, tomlfile.Suggest(name, known))
		}
	}
	return slices.DeleteFunc(all, func(job Job) bool {
		return !job.Leg.Admission && !slices.Contains(names, job.Name()) && !slices.Contains(names, job.Leg.Name)
	}), nil
}

func plainJob(leg *plan.Leg) Job { return Job{Leg: leg, Origin: verdict.Origin{Leg: leg.Name}} }

// expand runs the environments of `under` on the first of several interpreters only, as the faults are.
func expand(p *plan.Plan, leg *plan.Leg) []Job {
	if leg.Fault != "" {
		return nil
	}
	jobs := []Job{plainJob(leg)}
	if len(p.Pythons) > 0 {
		jobs = lists.Map(p.Pythons, func(python plan.Python) Job {
			return Job{Leg: leg, Origin: verdict.Origin{Leg: leg.Name, Python: python.Name}}
		})
	}
	for _, name := range leg.Under {
		job := plainJob(leg)
		job.Origin.Environment, job.Environment = name, environment.Lookup(name)
		jobs = append(jobs, job)
	}
	return jobs
}

// varies reports whether the job needs the runs of `stable`.
func (j Job) varies() bool {
	return !j.Origin.Added() && slices.ContainsFunc(j.Leg.Outputs, func(o plan.Output) bool { return o.Stable })
}
