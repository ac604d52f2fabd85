package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// This file finds the plan of a verdict as it is now.

type foundPlan struct {
	plan     *plan.Plan // nil unless there is one that can be read
	outdated string     // why the script would now be judged by another plan, if it would
}

func checkPlan(c *candidate, f *findings) {
	if c.plan.outdated != "" {
		f.warn("%s, so the verdict may be out of date; gate the script again", c.plan.outdated)
	}
}

func findPlan(v *verdict.Verdict, script string) (found foundPlan) {
	if v.Plan == nil {
		beside := filepath.Join(filepath.Dir(script), plan.DefaultName)
		if _, err := os.Stat(beside); err == nil {
			found.outdated = "the verdict was made with no plan, and there is now " + beside
		}
		return found
	}
	candidates := planCandidates(v, script)
	for _, path := range candidates {
		if digest := digestOf(path); digest != "" {
			if absolute, err := filepath.Abs(path); err == nil {
				// A plan that no longer loads only leaves less to go by.
				found.plan, _ = plan.Load(absolute, vocabulary.All())
			}
			found.outdated = changeToPlan(v, path, digest)
			return found
		}
	}
	if madeHere(v) {
		_, err := os.Lstat(candidates[0])
		if errors.Is(err, fs.ErrNotExist) && isFolder(filepath.Dir(candidates[0])) {
			found.outdated = fmt.Sprintf("the plan %s has changed since the run, as it is gone", candidates[0])
		}
	}
	return found
}

func changeToPlan(v *verdict.Verdict, path, digest string) string {
	if digest != v.Plan.SHA256 {
		return fmt.Sprintf("the plan %s has changed since the run", path)
	}
	for _, extended := range v.Extends {
		base, _ := census.UnescapePath(extended.Path)
		base = filepath.Join(sandbox.Resolve(filepath.Dir(path)), base)
		if digestOf(base) != extended.SHA256 {
			return base + ", which the plan extends, has changed since the run"
		}
	}
	return ""
}

// planCandidates lists the places where a verdict's plan may be now.
func planCandidates(v *verdict.Verdict, script string) (candidates []string) {
	if madeHere(v) {
		candidates = append(candidates, absolutePath(v, v.Plan.Path))
	}
	// The checkout may have moved, or the verdict may not name its folder. The plan is then found from the script.
	name, _ := census.UnescapePath(v.Plan.Path)
	inFolder, _ := census.UnescapePath(v.Subject.Path)
	if real, _ := files.FollowLinks(filepath.Dir(script)); filepath.IsLocal(inFolder) {
		if dir, found := strings.CutSuffix(filepath.Join(real, filepath.Base(script)), "/"+inFolder); found {
			candidates = append(candidates, filepath.Join(dir+"/", name))
		}
	}
	if v.Run == nil {
		candidates = append(candidates, name)
	}
	return candidates
}

// folders lists the folders that the plan's variables name, such as PATH and PYTHONPATH, unless they are its own.
func (p foundPlan) folders() (folders []string) {
	if p.plan == nil {
		return nil
	}
	for _, leg := range p.plan.Legs {
		for name, value := range leg.Env {
			for _, dir := range filepath.SplitList(value) {
				if name != "HOME" && filepath.IsAbs(dir) && dir != "/" && !sandbox.Within(dir, p.plan.Dir) {
					folders = append(folders, dir)
				}
			}
		}
	}
	return folders
}

// recording says of which script the plan is a recording. It is zero if the plan is none.
type recording struct {
	script string
	atDest bool // the destination is that script, or holds bytes that that one has or had
}

func findRecording(p *plan.Plan, d *destination) recording {
	if p == nil || p.Subject == "" || !slices.ContainsFunc(p.Legs, func(leg plan.Leg) bool { return leg.Recorded }) {
		return recording{}
	}
	script := sandbox.Resolve(p.Home)
	digests := []string{digestOf(script), digestOf(p.Baseline)}
	other := &stateFolder{dir: filepath.Join(d.state.root, stateName(script))}
	if history, _ := other.read(historyFile); history != nil {
		digests = append(digests, history.digests()...)
	}
	return recording{script, d.old != nil && (script == d.path || slices.Contains(digests, d.old.SHA256))}
}
