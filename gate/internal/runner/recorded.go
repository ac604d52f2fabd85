package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file finds what a recorded leg got from the host, because the recording lacks it.

func (r *Runner) unrecordedFiles(result *spec.Result) []string {
	modules := r.Subject.Language.Modules(r.Subject.Reading, result.Effects)
	return slices.DeleteFunc(slices.Clone(result.Effects.Inputs), func(path string) bool {
		return sandbox.Within(r.Plan.Dir, path) || subject.ImporterOf(r.Subject.Language).IsOwnLookup(path) ||
			slices.ContainsFunc(
				modules,
				func(m spec.Load) bool { return m.Path == path || filepath.Dir(m.Path) == path },
			)
	})
}

func (r *Runner) unrecordedPrograms(job Job, result *spec.Result) []string {
	if !job.Leg.Recorded {
		return nil
	}
	sources := subject.Sources(r.Subject.Reading)
	return slices.DeleteFunc(slices.Clone(result.Effects.Programs), func(program string) bool {
		return !filepath.IsAbs(program) || program == r.Plan.Subject || !sources.IsSource(program) ||
			slices.Contains(result.Effects.Opened, sandbox.Resolve(program)) ||
			slices.ContainsFunc(job.Leg.Stubs, func(s plan.Stub) bool { return s.Program == program })
	})
}

// recordCommand returns the command that would record the subject as a new leg.
func (r *Runner) recordCommand(job Job) []string {
	name := job.Leg.Name
	for n := 2; slices.ContainsFunc(r.Plan.Legs, func(leg plan.Leg) bool { return leg.Name == name }); n++ {
		name = fmt.Sprint(job.Leg.Name, "-", n)
	}
	words := []string{"gate", "record", r.Plan.Show(r.Plan.Subject), "--plan", r.Plan.Show(r.Plan.Path), "--leg", name}
	if job.Leg.User != nil {
		words = append(words, "--user", job.Leg.User.Username)
	}
	return words
}
