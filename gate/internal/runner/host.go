package runner

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/advice"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file adds to the evidence what only the host can tell, since the checks open no file.

func (r *Runner) askHost(job Job, e *check.Evidence) {
	e.OnOperatorPath, e.LiveNames = findOnOperatorPath(e.Result), r.liveNames(e.Result.Effects)
	e.Unrecorded = append(r.unrecordedFiles(e.Result), r.unrecordedPrograms(job, e.Result)...)
	e.Started = job.Leg.Command != "" && r.wasStarted(job.Leg, e.Result)
	e.Neighbours, e.LogStarts = r.readNeighbours(job, e.Result.Effects.Writes), logStarts(job, e.Result.Effects.Writes)
}

// wasStarted reports whether a run opened the subject, at its own path or through its agent's link.
func (r *Runner) wasStarted(leg *plan.Leg, result *spec.Result) bool {
	script, link := sandbox.Resolve(r.Subject.Reading.Path), ""
	if agent := environment.FindAgent(leg.Agent); agent != nil && agent.Links != "" {
		link = filepath.Join(agent.Links, leg.As)
	}
	return slices.ContainsFunc(result.Effects.Visits, func(visit spec.Visit) bool {
		return visit.Opened && (visit.Path == link || sandbox.Resolve(visit.Path) == script)
	})
}

// logStarts leaves out a given log, whose lines are the plan's samples.
func logStarts(job Job, writes []spec.Write) map[string]int64 {
	starts := map[string]int64{}
	for _, write := range writes {
		if !strings.HasSuffix(write.Path, filekind.LogSuffix) || write.Op != spec.OpCreate &&
			evidence.IsGiven(job.Leg.Given, write.Path) {
			continue
		}
		if info, err := os.Stat(write.Path); err == nil && write.Op != spec.OpCreate && !write.InPlace &&
			!write.Replaced {
			starts[write.Path] = info.Size()
		} else {
			starts[write.Path] = 0
		}
	}
	return starts
}

func readGoldens(outputs []plan.Output) map[string][]byte {
	goldens := map[string][]byte{}
	for _, output := range outputs {
		for _, path := range output.Files() {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				if content, err := os.ReadFile(path); err == nil {
					goldens[path] = content
				}
			}
		}
	}
	return goldens
}

func findOnOperatorPath(result *spec.Result) map[string]string {
	found := map[string]string{}
	for _, program := range result.Effects.Missing[:min(len(result.Effects.Missing), quote.MaxNamed)] {
		if path, err := exec.LookPath(program); err == nil && !filepath.IsAbs(program) {
			found[program] = path
		}
	}
	return found
}

// liveNames finds the writes that reach a live file through a link.
func (r *Runner) liveNames(effects spec.Effects) map[string][]string {
	names := map[string][]string{}
	look := func(w spec.Write) {
		var found []string
		takesAway := w.Op == spec.OpRemove || w.Op == spec.OpRename
		if !r.Live.Covers(w.Path) {
			if name := r.Links.BySymlink(w.Path, takesAway && w.Folder); name != "" {
				found = append(found, name)
			}
		}
		// Removing or replacing one name of a file leaves its content under the others.
		if !takesAway && !w.Replaced && w.Op != spec.OpCreate {
			found = append(found, r.Links.ByHardLink(w.Path)...)
		}
		if len(found) > 0 {
			names[w.Path] = found
		}
	}
	for _, write := range effects.Writes {
		look(write)
	}
	for _, denial := range effects.Denied {
		look(spec.Write{Path: denial.Path, Op: denial.Op, Folder: denial.Folder})
	}
	return names
}

// readNeighbours reads the textfiles that node_exporter would read together with those that a leg wrote.
func (r *Runner) readNeighbours(job Job, writes []spec.Write) map[string][]byte {
	remaining := job.Leg.Limits.Output
	ours, folders := map[string]bool{}, map[string]bool{}
	for _, write := range writes {
		if format.IsTextfile(write.Path) {
			ours[write.Path], folders[filepath.Dir(write.Path)] = true, true
		}
	}
	for _, output := range job.Leg.Outputs {
		ours[output.Golden], ours[output.SameAs] = true, true
	}
	neighbours := map[string][]byte{}
	// The plan's own folder holds samples and golden files, which no exporter reads.
	delete(folders, r.Plan.Dir)
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if !format.IsTextfile(path) || ours[path] || evidence.IsGiven(job.Leg.Given, path) {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= remaining {
				neighbours[path], _ = os.ReadFile(path)
				remaining -= info.Size()
			}
		}
	}
	return neighbours
}

// describeVariables is given the environment with which the leg's interpreter starts.
func (r *Runner) describeVariables(leg *plan.Leg, env []string) advice.Variables {
	names := func(env []string) []string {
		return lists.Map(env, func(entry string) string {
			name, _, _ := strings.Cut(entry, "=")
			return name
		})
	}
	reading, has := r.Subject.Reading, append(names(env), "TMPDIR")
	return advice.Variables{
		Unset: slices.DeleteFunc(slices.Clone(reading.Variables), func(name string) bool {
			return slices.Contains(has, name)
		}),
		Held: names(leg.Environment(r.Subject.Language)), ShebangClears: reading.ClearsEnv,
		ShebangRemoves: slices.DeleteFunc(slices.Clone(reading.Env), func(change string) bool {
			return strings.Contains(change, "=")
		}),
	}
}
