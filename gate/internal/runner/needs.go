package runner

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// Needs lists what a run had that production may lack. It leaves out what can only be the plan's own samples.
func (r *Runner) Needs(job Job, effects sandbox.Effects) (needs []verdict.Need) {
	add := func(kind verdict.NeedKind, path string) {
		if need := (verdict.Need{Kind: kind, Path: census.EscapePath(path)}); !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	for _, call := range effects.Calls {
		if !sandbox.Within(call.Program, r.Plan.Dir) {
			add(verdict.NeedStubbed, call.Program)
		}
	}
	if effects.SkippedSudo {
		add(verdict.NeedStubbed, "sudo")
	}
	writes := r.Plan.Globs(job.Leg.Writes)
	for _, given := range job.Leg.Given {
		// A file that the script may write is its state, which a first run does without.
		// The processes and the entries of a recorded folder come and go.
		passing := job.Leg.Recorded && (sandbox.Within(given.Path, "/proc") && job.Leg.HideProcesses ||
			slices.ContainsFunc(job.Leg.Given, func(g sandbox.Given) bool { return g.Folder && g.Path == filepath.Dir(given.Path) }))
		if !passing && !given.Absent && !sandbox.Within(given.Path, r.Plan.Dir) &&
			(given.Folder || !writes.Covers(given.Path)) {
			add(verdict.NeedGiven, given.Path)
		}
	}
	settings := slices.Concat(job.Leg.Args, job.Leg.Environment(r.Subject.Language))
	folder := filepath.Dir(sandbox.Resolve(r.Plan.Subject))
	for _, path := range effects.Nearby {
		isNamed := slices.ContainsFunc(settings, func(setting string) bool {
			if strings.HasPrefix(setting, "HOME=") {
				return false
			}
			return slices.ContainsFunc(filepath.SplitList(setting[strings.LastIndexByte(setting, '=')+1:]),
				func(name string) bool {
					return name != "" && sandbox.Within(path, files.Absolute(cmp.Or(job.Leg.Cwd, r.Plan.Dir), name))
				})
		})
		if beside, inside := sandbox.Relative(path, folder); inside && !isNamed &&
			path != sandbox.Resolve(r.Plan.Subject) {
			add(verdict.NeedBeside, beside)
		}
	}
	return needs
}
