package adopt

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file names what the legs had, from the plan or beside the script, and the installed script would lack.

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
		case verdict.NeedBeside, verdict.NeedFolder:
			r.checkBeside(need, path)
			continue
		case verdict.NeedVariable:
			r.checkVariable(need)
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

// checkVariable warns unless the script at the destination shows that production sets the variable.
func (r *review) checkVariable(need verdict.Need) {
	if r.dest == nil || r.isRecordedScript() || subject.Names(r.replaced().bytes(), need.Path) ||
		r.verdict.Subject.SHA256 == r.replaced().content().digest() {
		return
	}
	if last := r.lastVerdict(); last == nil || !slices.Contains(last.Subject.Needs, need) {
		r.warn("the script reads the variable %s, which the plan set; see that whatever starts DEST sets it too, or "+
			"give it a default in the script", need.Path)
	}
}

// originalOf returns where the run had what is at a path from the script, and whether the script finds it there
// wherever it is installed.
func originalOf(v *verdict.Verdict, name string, source []byte) (path string, isFixed bool) {
	path = filepath.Join(filepath.Dir(absolutePath(v, v.Subject.Path)), name)
	return path, filepath.IsAbs(path) &&
		(namesFolderOf(source, path) || subject.Named(v.Language()).FindsByPath(path, source))
}

func (r *review) checkBeside(need verdict.Need, name string) {
	original, isFixed := originalOf(r.verdict, name, r.placed.Source)
	if isFixed {
		return
	}
	path := filepath.Join(r.folder(), name)
	if need.Kind == verdict.NeedFolder {
		r.checkFolder(path)
		return
	}
	info, err := os.Stat(path)
	if isMissing(err) {
		r.stop(MissingInput, "the script used a file beside itself, and %s is missing; copy it there", path)
	}
	if err != nil {
		return
	}
	r.judged = append(r.judged, path)
	switch {
	case need.Run && info.Mode()&0o111 == 0:
		r.stop(MissingInput, "the script runs %s, which is not executable; use `chmod +x %s`", path, quote.Shell(path))
	case need.Run && isNoexec(path):
		r.stop(MissingInput, "the script runs %s, whose file system is mounted noexec; adopt into another folder", path)
	default:
		r.checkAccess(path, need.Run)
	}
	// Data may change at any time, so a file that the legs read in this very place is not held to their digest.
	if !need.Run && madeHere(r.verdict) && sandbox.Resolve(path) == sandbox.Resolve(original) {
		return
	}
	gated, passed := filepath.Join(filepath.Dir(r.subject), name), need.SHA256
	if need.Private {
		passed = digestOf(gated)
	}
	switch now := digestOf(path); {
	case passed == "" || now == passed:
	case now == "":
		r.warn("%s cannot be read, so it was not compared with the one that passed; use an account that can read it", path)
	default:
		if digestOf(gated) != passed {
			gated = original
		}
		cause := OtherInput
		if need.Run {
			cause = MissingModule
		}
		r.stop(cause, "%s is not the file with which the script passed; compare the two with `diff %s %s`; if it "+
			"holds this host's settings or data, gate the script beside a copy of it, and otherwise put there the one "+
			"that passed", path, quote.Shell(path), quote.Shell(gated))
	}
}

// makesFolder matches the calls with which the languages make a folder.
const makesFolder = `mkdir|makedirs|make_path|mkpath|install +-\w*d`

func (r *review) checkFolder(path string) {
	holdsModule := false
	for module := range r.placed.Modules {
		holdsModule = holdsModule || sandbox.Within(module, path)
	}
	switch {
	case isFolder(path) || holdsModule:
	case slices.ContainsFunc(r.placed.Sources(), regexp.MustCompile(makesFolder).Match):
		r.warn("the script writes in %s, which is missing, and no leg had to make it; make that folder, unless the "+
			"script does", path)
	default:
		r.stop(MissingInput, "the script writes in a folder beside itself, and %s is missing; make it, for the account "+
			"that runs the script", path)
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
