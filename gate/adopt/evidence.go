package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file says where a verdict proves less than an adoption needs.

func (r *review) checkEvidence() {
	v := r.verdict
	if level := spec.Level(v.Isolation); level != spec.Full && level != spec.User {
		r.warn("the verdict came from weak isolation (%s); `gate doctor` says how to get more", level)
	}
	if v.Untraced {
		r.stop(Untraced, "imports could not be seen in that run, so the script's modules and files are not checked; "+
			"gate it where ptrace is allowed, or compare them yourself")
	}
	if v.NoData {
		r.stop(NoData, "no leg printed or wrote any data, so nothing shows that the script collects any; "+
			"add a leg in which it does")
	} else if v.CheckedNoData() {
		r.stop(NoData, "the verdict checked no data, so an error message would have passed too; record the deployed "+
			"script with `gate record`, or say in the plan what the output must hold, and gate the script again")
	}
}

// repeatWarnings passes on the checks that warned.
func (r *review) repeatWarnings() {
	var warned []string
	add := func(prefix string, checks []verdict.Check) {
		for _, c := range checks {
			if c.Status == verdict.StatusWarn {
				detail, _, _ := strings.Cut(c.Detail, "\n")
				warned = append(warned, fmt.Sprintf("%s%s: %s", prefix, checkName(c), detail))
			}
		}
	}
	add("", r.verdict.Checks)
	for _, leg := range r.verdict.Legs {
		add(leg.Name+": ", leg.Checks)
	}
	if len(warned) == 0 {
		return
	}
	more := ""
	if len(warned) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(warned)-1)
	}
	r.warn("the verdict passed with a warning, %s%s; `gate report` says what to do", warned[0], more)
}

// checkPlan reads the verdict's plan, and warns if the script would now be judged by another.
func (r *review) checkPlan(script string) {
	const again = "so the verdict may be out of date; gate the script again"
	v := r.verdict
	if v.Plan == nil {
		beside := filepath.Join(filepath.Dir(script), plan.DefaultName)
		if _, err := os.Stat(beside); err == nil {
			r.warn("the verdict was made with no plan, and there is now %s, %s", beside, again)
		}
		return
	}
	candidates := planCandidates(v, script)
	for _, path := range candidates {
		digest := digestOf(path)
		if digest == "" {
			continue
		}
		if absolute, err := filepath.Abs(path); err == nil {
			// A plan that no longer loads only leaves less to go by.
			r.plan, _ = plan.Load(absolute)
		}
		if digest != v.Plan.SHA256 {
			r.warn("the plan %s has changed since the run, %s", path, again)
			return
		}
		for _, extended := range v.Extends {
			base, _ := census.UnescapePath(extended.Path)
			base = filepath.Join(sandbox.Resolve(filepath.Dir(path)), base)
			if digestOf(base) != extended.SHA256 {
				r.warn("%s, which the plan extends, has changed since the run, %s", base, again)
				return
			}
		}
		return
	}
	if madeHere(v) {
		_, planErr := os.Lstat(candidates[0])
		if _, err := os.Stat(filepath.Dir(candidates[0])); err == nil && errors.Is(planErr, fs.ErrNotExist) {
			r.warn("the plan %s has changed since the run, as it is gone, %s", candidates[0], again)
		}
	}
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
