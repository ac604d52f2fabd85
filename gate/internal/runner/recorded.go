package runner

import (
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
		return !filepath.IsAbs(program) || program == r.Plan.Subject || isPartOfCommand(job.Leg, program) ||
			!sources.IsSource(program) ||
			slices.Contains(result.Effects.Opened, sandbox.Resolve(program)) ||
			slices.ContainsFunc(job.Leg.Stubs, func(s plan.Stub) bool { return s.Program == program })
	})
}

// isPartOfCommand reports whether a program is the script, or one through which the leg's command starts it.
func isPartOfCommand(leg *plan.Leg, program string) bool {
	name := filepath.Base(program)
	return leg.Command != "" && (name == filepath.Base(leg.Call.Program) ||
		name == filepath.Base(leg.Call.Interpreter) ||
		slices.Contains(leg.Call.Wrappers, name))
}

// recordCommand returns the command that would add the subject's inputs to a job's leg.
func (r *Runner) recordCommand(job Job) []string {
	words := []string{"gate", "record", "--refresh", r.Plan.Show(r.Plan.Subject), "--plan", r.Plan.Show(r.Plan.Path)}
	if len(r.Plan.Legs) > 1 {
		words = append(words, "--leg", job.Leg.Name)
	}
	return words
}
