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

func checkNeeds(c *candidate, f *findings) {
	var lacking []string
	for _, need := range c.verdict.Subject.Needs {
		path, _ := census.UnescapePath(need.Path)
		message := "the plan gave %s, and this host lacks it; check its spelling, or put it there"
		switch need.Kind {
		case verdict.NeedStubbed:
			message = "the program %s was a stub, and this host lacks it; check its spelling, or install it"
			if findsProgram(c, path) {
				continue
			}
		case verdict.NeedBeside, verdict.NeedFolder:
			checkBeside(c, f, need, path)
			continue
		case verdict.NeedVariable:
			checkVariable(c, f, need)
			continue
		}
		if _, err := os.Stat(path); !isMissing(err) && filepath.IsAbs(path) {
			continue
		}
		// It breaks production only if a script works there now without it.
		old := c.replaced()
		if old != nil && !c.recording.atDest && !bytes.Contains(old.data, []byte(filepath.Base(path))) {
			f.stop(MissingInput, message, path)
		} else {
			lacking = append(lacking, fmt.Sprintf(message, path))
		}
	}
	if more := len(lacking) - quote.MaxNamed; more > 0 {
		lacking = append(lacking[:quote.MaxNamed],
			fmt.Sprintf("%d more are missing; `subject.needs` in the verdict lists them", more))
	}
	f.warnings = append(f.warnings, lacking...)
}

// checkVariable warns unless the script at the destination shows that production sets the variable.
func checkVariable(c *candidate, f *findings, need verdict.Need) {
	if c.dest == nil || c.recording.atDest || subject.Names(c.replaced().bytes(), need.Path) ||
		c.verdict.Subject.SHA256 == c.replaced().content().digest() {
		return
	}
	if last := c.dest.state.lastVerdict(); last == nil || !slices.Contains(last.Subject.Needs, need) {
		f.warn("the script reads the variable %s, which the plan set; see that whatever starts DEST sets it too, or "+
			"give it a default in the script", need.Path)
	}
}

// originalOf returns where the run had what is at a path from the script, and whether the script finds it there
// wherever it is installed.
func originalOf(v *verdict.Verdict, name string, source []byte) (path string, isFixed bool) {
	path = filepath.Join(filepath.Dir(absolutePath(v, v.Subject.Path)), name)
	return path, filepath.IsAbs(path) &&
		(namesFolderOf(source, path) || subject.LocatorOf(subject.Named(v.Language())).FindsByPath(path, source))
}

func checkBeside(c *candidate, f *findings, need verdict.Need, name string) {
	original, isFixed := originalOf(c.verdict, name, c.placed.Source)
	if isFixed {
		return
	}
	path := filepath.Join(c.folder(), name)
	if need.Kind == verdict.NeedFolder {
		checkFolder(c, f, path)
		return
	}
	if i := slices.IndexFunc(c.modules, func(m placedModule) bool { return m.beside == name }); i >= 0 && need.Run {
		checkHelper(c, f, c.modules[i].path)
		return
	}
	info, err := os.Stat(path)
	if isMissing(err) {
		f.stop(MissingInput, "the script used a file beside itself, and %s is missing; copy it there", path)
	}
	if err != nil {
		return
	}
	f.judged = append(f.judged, path)
	if !need.Run || canStart(f, path, uint32(info.Mode())) {
		checkAccess(c, f, path, need.Run)
	}
	// Data may change at any time, so a file that the legs read in this very place is not held to their digest.
	if !need.Run && madeHere(c.verdict) && sandbox.Resolve(path) == sandbox.Resolve(original) {
		return
	}
	gated, passed := filepath.Join(filepath.Dir(c.subject), name), need.SHA256
	if need.Private {
		passed = digestOf(gated)
	}
	switch now := digestOf(path); {
	case passed == "" || now == passed:
	case now == "":
		f.warn("%s cannot be read, so it was not compared with the one that passed; use an account that can read it", path)
	default:
		if digestOf(gated) != passed {
			gated = original
		}
		cause := OtherInput
		if need.Run {
			cause = MissingModule
		}
		f.stop(cause, "%s is not the file with which the script passed; compare the two with `diff %s %s`; if it "+
			"holds this host's settings or data, gate the script beside a copy of it, and otherwise put there the one "+
			"that passed", path, quote.Shell(path), quote.Shell(gated))
	}
}

// checkHelper is for a module that the script starts as a program. Its content is checked as any module's is.
func checkHelper(c *candidate, f *findings, path string) {
	for _, change := range c.install.fileChanges() {
		if change.path == sandbox.Resolve(path) {
			canStart(f, path, change.describe().Mode)
			return
		}
	}
	if info, err := os.Stat(path); err == nil && canStart(f, path, uint32(info.Mode())) {
		checkAccess(c, f, path, true)
	}
}

// canStart stops at a file, with a mode, that the script could not run.
func canStart(f *findings, path string, mode uint32) bool {
	switch {
	case mode&0o111 == 0:
		f.stop(MissingInput, "the script runs %s, which is not executable; use `chmod +x %s`", path, quote.Shell(path))
	case isNoexec(nearestFolder(filepath.Dir(sandbox.Resolve(path)))):
		f.stop(MissingInput, "the script runs %s, whose file system is mounted noexec; adopt into another folder", path)
	default:
		return true
	}
	return false
}

// makesFolder matches the calls with which the languages make a folder.
const makesFolder = `mkdir|makedirs|make_path|mkpath|install +-\w*d`

func checkFolder(c *candidate, f *findings, path string) {
	holdsModule := false
	for module := range c.placed.Modules {
		holdsModule = holdsModule || sandbox.Within(module, path)
	}
	switch {
	case isFolder(path) || holdsModule:
	case slices.ContainsFunc(c.placed.Sources(), regexp.MustCompile(makesFolder).Match):
		f.warn("the script writes in %s, which is missing, and no leg had to make it; make that folder, unless the "+
			"script does", path)
	default:
		f.stop(MissingInput, "the script writes in a folder beside itself, and %s is missing; make it, for the account "+
			"that runs the script", path)
	}
}

// findsProgram looks on the operator's PATH, the usual one, the plan's and the script's own.
func findsProgram(c *candidate, program string) bool {
	if _, err := exec.LookPath(program); err == nil || filepath.IsAbs(program) {
		return err == nil
	}
	folders := slices.Concat(filepath.SplitList(plan.DefaultPath), c.plan.folders(), subject.SearchPath(c.placed.Source))
	return slices.ContainsFunc(folders, func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return err == nil
	})
}
