package adopt

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file asks whether the script would start at its destination, on this host, as it did in the gate.

// interpreterQueries asks a language's interpreter about a source, as if that stood at script. None of it runs.
type interpreterQueries struct {
	ctx    context.Context
	script string
}

func (q interpreterQueries) read(language subject.Language, source []byte) (*lang.Reading, error) {
	return language.Read(q.ctx, q.script, readOptions(language, source))
}

func (q interpreterQueries) installed(language subject.Language, p lang.Placement,
	reading *lang.Reading) (lang.Installed, error) {
	return subject.ImporterOf(language).Installed(q.ctx, p, reading, readOptions(language, p.Source))
}

func readOptions(language subject.Language, source []byte) lang.Options {
	// Source must not be nil even for an empty script, or the destination itself would be read.
	return lang.Options{Source: append([]byte{}, source...), Env: plan.Leg{}.Environment(language)}
}

// languageOf chooses the language of a source, as if that stood at script.
func languageOf(script string, source []byte) (language subject.Language, shown bool) {
	return subject.Choose(script, lang.Options{Source: append([]byte{}, source...)})
}

func checkStart(c *candidate, f *findings) {
	hasShebang := subject.HasShebang(c.placed.Source)
	language, _ := languageOf(c.placed.Script, c.placed.Source)
	if !hasShebang {
		language = c.language
	}
	if !hasShebang && language != subject.Default() {
		f.warn("it has no shebang, so whatever starts it must name its interpreter; give it one, and gate it again")
		return
	}
	if hasShebang && c.replaced() == nil && c.mode&0o111 != 0 && !c.startsItself() {
		f.stop(CannotStart, "%s is on a file system that is mounted noexec, so it would not start by its shebang; adopt "+
			"into another folder, or if whatever starts it names an interpreter, use `chmod -x` on the script", c.folder())
	}
	reading, err := c.ask.read(language, c.placed.Source)
	if err != nil {
		noInterpreter(c, f, hasShebang, err)
		return
	}
	same := compareInterpreter(c, f, language, reading.Interpreter, hasShebang)
	if refusal := reading.Refusal; refusal != nil {
		f.stop(CannotStart, "it would not start here: %s; %s", refusal.Reason, refusal.Hint)
		return
	}
	checkNamedInterpreter(c, f, language, reading.Interpreter)
	for _, problem := range reading.Launch {
		// The legs have shown that this interpreter gets past what it only doubts.
		if same && slices.Contains(reading.Doubts, problem) {
			f.warn("%s", problem)
		} else {
			f.stop(CannotStart, "it would not start here: %s", problem)
		}
	}
	installed, err := c.ask.installed(language, withNeighbours(c), reading)
	if err != nil {
		f.stop(CannotStart, "cannot tell whether its modules are installed here: %v", err)
	}
	stopAtShadows(c, f, installed.Shadows)
	f.judged = append(f.judged, installed.Ignored...)
	// Where the legs ran, they have shown that it finds them, perhaps through a variable that the plan sets.
	if !same || !madeHere(c.verdict) {
		for _, name := range installed.Missing {
			f.stop(MissingModule, "it needs the module %s, which %s lacks here; install it, or name in the shebang "+
				"an interpreter that has it", name, reading.Interpreter.Path)
		}
	}
}

// checkNamedInterpreter is for a destination that does not start by itself. Whatever starts it names an interpreter,
// and will go on naming that, whatever the new shebang says.
func checkNamedInterpreter(c *candidate, f *findings, language subject.Language, wanted lang.Interpreter) {
	old := c.replaced()
	// Every shell runs what was written for sh.
	if old == nil || c.startsItself() || old.SHA256 == c.verdict.Subject.SHA256 || filepath.Base(wanted.Path) == "sh" {
		return
	}
	if was, _ := languageOf(c.dest.path, old.data); was != language {
		return
	}
	named, err := c.ask.read(language, old.data)
	if err != nil || named.Interpreter.Path == "" || dialect(language, named.Interpreter) == dialect(language, wanted) {
		return
	}
	const message = "%s is not executable, so whatever starts it %s, and the script needs %s; " + startByShebang
	if subject.HasShebang(old.data) {
		f.stop(CannotStart, message, c.dest.path, "names an interpreter such as "+named.Interpreter.Path, wanted.Path)
	} else {
		f.warn(message, c.dest.path, "may name "+named.Interpreter.Path, wanted.Path)
	}
}

// dialect tells dash from bash, and Python 2 from 3. Another release of one interpreter has the same.
func dialect(language subject.Language, interpreter lang.Interpreter) string {
	if language == subject.Default() {
		major, _, _ := strings.Cut(interpreter.Version, ".")
		return major
	}
	// A path from another host is resolved on this one, so /bin/sh is always itself.
	return strings.TrimRight(filepath.Base(sandbox.Resolve(interpreter.Path)), "0123456789.-")
}

func noInterpreter(c *candidate, f *findings, hasShebang bool, cause error) {
	if gated := gatedInterpreter(c.verdict); !hasShebang && gated != nil {
		if _, err := exec.LookPath(absolutePath(c.verdict, gated.Path)); err == nil {
			f.warn("it has no shebang, and python3 does not start here, so whatever starts it must name %s", gated.Path)
			return
		}
	}
	f.stop(CannotStart, "it would not start here: %v", cause)
}

func gatedInterpreter(v *verdict.Verdict) *verdict.Interpreter {
	if python := v.Python; python != nil {
		return &verdict.Interpreter{Path: python.Path, Version: python.Version}
	}
	return v.Interpreter
}

// compareInterpreter reports whether the interpreter that would start the script is one with which it passed.
func compareInterpreter(c *candidate, f *findings, language subject.Language, here lang.Interpreter,
	hasShebang bool) (same bool) {
	v, gated := c.verdict, gatedInterpreter(c.verdict)
	isHere := func(path, version string) bool {
		path = absolutePath(v, path)
		return version == here.Version && filepath.IsAbs(path) && subject.SameInterpreter(language, path, here.Path)
	}
	flag := "--interpreter"
	if language == subject.Default() {
		flag = "--python"
	}
	switch {
	case here.Path == "":
		return false
	case slices.ContainsFunc(v.Pythons, func(p verdict.Python) bool { return isHere(p.Path, p.Version) }):
		return true
	case gated == nil:
		f.warn("the verdict names no interpreter; gate the script again with %s %s", flag, here.Path)
		return false
	case isHere(gated.Path, gated.Version):
		return true
	}
	message := fmt.Sprintf("the verdict came from another interpreter, %s; here the script would start under %s, "+
		"so gate it with %s %s", withVersion(gated.Path, gated.Version), withVersion(here.Path, here.Version), flag,
		here.Path)
	if hasShebang && isAnotherDialect(v, language, here) {
		f.stop(CannotStart, "%s, or change its shebang", message)
	} else {
		f.warn("%s", message)
	}
	return false
}

// isAnotherDialect reports whether the script passed under no interpreter of the dialect of the one here.
func isAnotherDialect(v *verdict.Verdict, language subject.Language, here lang.Interpreter) bool {
	gated := gatedInterpreter(v)
	isLike := func(p verdict.Python) bool {
		passed := lang.Interpreter{Path: absolutePath(v, p.Path), Version: p.Version}
		return dialect(language, passed) == dialect(language, here)
	}
	return language != subject.Named(v.Language()) ||
		!isLike(verdict.Python{Path: gated.Path, Version: gated.Version}) && !slices.ContainsFunc(v.Pythons, isLike)
}

func withVersion(path, version string) string {
	if version == "" {
		return path
	}
	return fmt.Sprintf("%s (%s)", path, version)
}
