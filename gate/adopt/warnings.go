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
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file says where a verdict proves less than an adoption needs.

func evidenceWarnings(v *verdict.Verdict) (warnings []string) {
	if level := sandbox.Level(v.Isolation); level != sandbox.Full && level != sandbox.User {
		warnings = append(warnings,
			fmt.Sprintf("the verdict came from weak isolation (%s); `gate doctor` says how to get more", level))
	}
	if v.Untraced {
		warnings = append(warnings,
			"imports could not be seen in that run, so the script's modules are not checked; compare them yourself, "+
				"or gate it where ptrace is allowed")
	}
	if v.NoData {
		warnings = append(warnings, "no leg printed or wrote any data, so nothing shows that the script collects any; "+
			"add a leg in which it does")
	}
	return warnings
}

// planWarnings says so if the script would now be judged by another plan than it was.
func planWarnings(v *verdict.Verdict, script string) []string {
	const again = "so the verdict may be out of date; gate the script again"
	if v.Plan == nil {
		beside := filepath.Join(filepath.Dir(script), plan.DefaultName)
		if _, err := os.Stat(beside); err == nil {
			return []string{fmt.Sprintf("the verdict was made with no plan, and there is now %s, %s", beside, again)}
		}
		return nil
	}
	host, _ := os.Hostname()
	madeHere := v.Run != nil && v.Run.Host == quote.Valid(host)
	var candidates []string
	if madeHere {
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
	for _, path := range candidates {
		if _, digest, err := subject.Digest(path); err == nil && digest == v.Plan.SHA256 {
			for _, extended := range v.Extends {
				base, _ := census.UnescapePath(extended.Path)
				base = filepath.Join(sandbox.Resolve(filepath.Dir(path)), base)
				if _, digest, _ := subject.Digest(base); digest != extended.SHA256 {
					return []string{fmt.Sprintf("%s, which the plan extends, has changed since the run, %s", base, again)}
				}
			}
			return nil
		} else if err == nil {
			return []string{fmt.Sprintf("the plan %s has changed since the run, %s", path, again)}
		}
	}
	if madeHere {
		_, planErr := os.Lstat(candidates[0])
		if _, err := os.Stat(filepath.Dir(candidates[0])); err == nil && errors.Is(planErr, fs.ErrNotExist) {
			return []string{fmt.Sprintf("the plan %s has changed since the run, as it is gone, %s", candidates[0], again)}
		}
	}
	return nil
}

// needWarnings names what the legs had, from the plan or beside the script, and the installed script would lack.
func needWarnings(v *verdict.Verdict, script string, source []byte) (warnings []string) {
	for _, need := range v.Subject.Needs {
		path, _ := census.UnescapePath(need.Path)
		warning := "the plan gave %s, and this host lacks it; check its spelling, or put it there"
		switch need.Kind {
		case verdict.NeedStubbed:
			warning = "the program %s was a stub, and this host lacks it; check its spelling, or install it"
			if _, err := exec.LookPath(path); err == nil || isOnUsualPath(path) {
				continue
			}
		case verdict.NeedBeside:
			if original := filepath.Join(filepath.Dir(absolutePath(v, v.Subject.Path)), path); filepath.IsAbs(original) &&
				(namesFolderOf(source, original) || subject.Named(v.Language()).FindsByPath(original, source)) {
				continue
			}
			path = filepath.Join(filepath.Dir(script), path)
			warning = "the script used a file beside itself, and %s is missing; copy it there"
		}
		if _, err := os.Stat(path); isMissing(err) || !filepath.IsAbs(path) {
			warnings = append(warnings, fmt.Sprintf(warning, path))
		}
	}
	if more := len(warnings) - quote.MaxNamed; more > 0 {
		warnings = append(warnings[:quote.MaxNamed],
			fmt.Sprintf("%d more are missing; `subject.needs` in the verdict lists them", more))
	}
	return warnings
}

func isOnUsualPath(program string) bool {
	return !filepath.IsAbs(program) && slices.ContainsFunc(filepath.SplitList(plan.DefaultPath), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return err == nil
	})
}

// destinationWarnings says so if the script would take the place of data, or of a script that starts by itself when
// this one cannot.
func destinationWarnings(dest *destination, next *heldFile) []string {
	old, shebang := dest.old, []byte("#!")
	if old != nil && (format.OfFile(dest.path) != "" || filepath.Ext(dest.path) == ".toml") {
		return []string{"by its name, the file that it replaces is data or a plan; check that DEST is the deployed script"}
	}
	if old == nil || chmodBits(old.info)&0o111 == 0 || !bytes.HasPrefix(old.data, shebang) ||
		bytes.HasPrefix(next.data, shebang) {
		return nil
	}
	line, _, _ := bytes.Cut(old.data, []byte("\n"))
	return []string{fmt.Sprintf("the file that it replaces starts by itself, and this one has no shebang, so it "+
		"would not; put %s on its first line, and gate it again", quote.Text(string(line)))}
}
