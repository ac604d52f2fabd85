package adopt

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file says where a verdict proves less than an adoption needs.

func (r *review) checkEvidence() {
	v := r.verdict
	if level := sandbox.Level(v.Isolation); level != sandbox.Full && level != sandbox.User {
		r.warn("the verdict came from weak isolation (%s); `gate doctor` says how to get more", level)
	}
	if v.Untraced {
		r.warn("imports could not be seen in that run, so the script's modules are not checked; compare them yourself, " +
			"or gate it where ptrace is allowed")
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

// checkNeeds names what the legs had, from the plan or beside the script, and the installed script would lack.
func (r *review) checkNeeds() {
	var lacking []string
	for _, need := range r.verdict.Subject.Needs {
		path, _ := census.UnescapePath(need.Path)
		message := "the plan gave %s, and this host lacks it; check its spelling, or put it there"
		switch need.Kind {
		case verdict.NeedStubbed:
			message = "the program %s was a stub, and this host lacks it; check its spelling, or install it"
			if r.findsProgram(path) {
				continue
			}
		case verdict.NeedBeside:
			r.checkBeside(path)
			continue
		}
		if _, err := os.Stat(path); !isMissing(err) && filepath.IsAbs(path) {
			continue
		}
		// It breaks production only if a script works there now without it.
		old := r.replaced()
		if old != nil && !r.isRecordedScript() && !bytes.Contains(old.data, []byte(filepath.Base(path))) {
			r.stop(MissingInput, message, path)
		} else {
			lacking = append(lacking, fmt.Sprintf(message, path))
		}
	}
	if more := len(lacking) - quote.MaxNamed; more > 0 {
		lacking = append(lacking[:quote.MaxNamed],
			fmt.Sprintf("%d more are missing; `subject.needs` in the verdict lists them", more))
	}
	r.warnings = append(r.warnings, lacking...)
}

func (r *review) checkBeside(name string) {
	original := filepath.Join(filepath.Dir(absolutePath(r.verdict, r.verdict.Subject.Path)), name)
	source := r.placed.Source
	if filepath.IsAbs(original) && (namesFolderOf(source, original) || r.language.FindsByPath(original, source)) {
		return
	}
	path := filepath.Join(r.folder(), name)
	if _, err := os.Stat(path); isMissing(err) {
		r.stop(MissingInput, "the script used a file beside itself, and %s is missing; copy it there", path)
	}
}

// findsProgram looks on the operator's PATH, the usual one, the plan's and the script's own.
func (r *review) findsProgram(program string) bool {
	if _, err := exec.LookPath(program); err == nil || filepath.IsAbs(program) {
		return err == nil
	}
	folders := slices.Concat(filepath.SplitList(plan.DefaultPath), r.planFolders(), subject.SearchPath(r.placed.Source))
	return slices.ContainsFunc(folders, func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return err == nil
	})
}

// planFolders lists the folders that the plan's variables name, such as PATH and PYTHONPATH, unless they are its own.
func (r *review) planFolders() (folders []string) {
	if r.plan == nil {
		return nil
	}
	for _, leg := range r.plan.Legs {
		for name, value := range leg.Env {
			for _, dir := range filepath.SplitList(value) {
				if name != "HOME" && filepath.IsAbs(dir) && dir != "/" && !sandbox.Within(dir, r.plan.Dir) {
					folders = append(folders, dir)
				}
			}
		}
	}
	return folders
}
