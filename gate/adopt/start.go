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

func (r *review) checkOrigin() {
	v := r.verdict
	if v.Run != nil && !madeHere(v) {
		r.warn("the verdict came from the host %s, with its interpreter and live files; "+
			"gate the script here to judge it on these", v.Run.Host)
	}
	if this := verdict.ThisBuild(); v.Gate != this {
		r.warn("the verdict came from another gate, %s (%s); the receipt holds the digest of this one", v.Gate.Version,
			v.Gate.Build)
	}
}

func (r *review) checkStart(ctx context.Context) {
	// Source must not be nil even for an empty script, or the destination itself would be read.
	o := lang.Options{Source: append([]byte{}, r.placed.Source...)}
	hasShebang := subject.HasShebang(o.Source)
	language, _ := subject.Choose(r.placed.Script, o)
	if !hasShebang {
		language = r.language
	}
	if !hasShebang && language != subject.Default() {
		r.warn("it has no shebang, so whatever starts it must name its interpreter; give it one, and gate it again")
		return
	}
	if hasShebang && r.replaced() == nil && r.mode&0o111 != 0 && !r.startsItself() {
		r.stop(CannotStart, "%s is on a file system that is mounted noexec, so it would not start by its shebang; adopt "+
			"into another folder, or if whatever starts it names an interpreter, use `chmod -x` on the script", r.folder())
	}
	o.Env = plan.Leg{}.Environment(language)
	reading, err := language.Read(ctx, r.placed.Script, o)
	if err != nil {
		r.noInterpreter(hasShebang, err)
		return
	}
	same := r.compareInterpreter(language, reading.Interpreter, hasShebang)
	if refusal := reading.Refusal; refusal != nil {
		r.stop(CannotStart, "it would not start here: %s; %s", refusal.Reason, refusal.Hint)
		return
	}
	r.checkNamedInterpreter(ctx, language, reading.Interpreter, o)
	for _, problem := range reading.Launch {
		// The legs have shown that this interpreter gets past what it only doubts.
		if same && slices.Contains(reading.Doubts, problem) {
			r.warn("%s", problem)
		} else {
			r.stop(CannotStart, "it would not start here: %s", problem)
		}
	}
	installed, err := language.Installed(ctx, r.placed, reading, o)
	if err != nil {
		r.stop(CannotStart, "cannot tell whether its modules are installed here: %v", err)
	}
	r.stopAtShadows(installed.Shadows)
	r.judged = append(r.judged, installed.Ignored...)
	// Where the legs ran, they have shown that it finds them, perhaps through a variable that the plan sets.
	if !same || !madeHere(r.verdict) {
		for _, name := range installed.Missing {
			r.stop(MissingModule, "it needs the module %s, which %s lacks here; install it, or name in the shebang "+
				"an interpreter that has it", name, reading.Interpreter.Path)
		}
	}
}

// checkNamedInterpreter is for a destination that does not start by itself. Whatever starts it names an interpreter,
// and will go on naming that, whatever the new shebang says.
func (r *review) checkNamedInterpreter(ctx context.Context, language subject.Language, wanted lang.Interpreter,
	o lang.Options) {
	old := r.replaced()
	// Every shell runs what was written for sh.
	if old == nil || r.startsItself() || old.SHA256 == r.verdict.Subject.SHA256 || filepath.Base(wanted.Path) == "sh" {
		return
	}
	o.Source = append([]byte{}, old.data...)
	if was, _ := subject.Choose(r.dest.path, o); was != language {
		return
	}
	named, err := language.Read(ctx, r.dest.path, o)
	if err != nil || named.Interpreter.Path == "" || dialect(language, named.Interpreter) == dialect(language, wanted) {
		return
	}
	const message = "%s is not executable, so whatever starts it %s, and the script needs %s; " + startByShebang
	if subject.HasShebang(old.data) {
		r.stop(CannotStart, message, r.dest.path, "names an interpreter such as "+named.Interpreter.Path, wanted.Path)
	} else {
		r.warn(message, r.dest.path, "may name "+named.Interpreter.Path, wanted.Path)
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

func (r *review) noInterpreter(hasShebang bool, cause error) {
	if gated := r.gatedInterpreter(); !hasShebang && gated != nil {
		if _, err := exec.LookPath(absolutePath(r.verdict, gated.Path)); err == nil {
			r.warn("it has no shebang, and python3 does not start here, so whatever starts it must name %s", gated.Path)
			return
		}
	}
	r.stop(CannotStart, "it would not start here: %v", cause)
}

func (r *review) gatedInterpreter() *verdict.Interpreter {
	if python := r.verdict.Python; python != nil {
		return &verdict.Interpreter{Path: python.Path, Version: python.Version}
	}
	return r.verdict.Interpreter
}

// compareInterpreter reports whether the interpreter that would start the script is one with which it passed.
func (r *review) compareInterpreter(language subject.Language, here lang.Interpreter, hasShebang bool) (same bool) {
	v, gated := r.verdict, r.gatedInterpreter()
	isHere := func(path, version string) bool {
		path = absolutePath(v, path)
		return version == here.Version && filepath.IsAbs(path) && language.SameInterpreter(path, here.Path)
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
		r.warn("the verdict names no interpreter; gate the script again with %s %s", flag, here.Path)
		return false
	case isHere(gated.Path, gated.Version):
		return true
	}
	message := fmt.Sprintf("the verdict came from another interpreter, %s; here the script would start under %s, "+
		"so gate it with %s %s", withVersion(gated.Path, gated.Version), withVersion(here.Path, here.Version), flag,
		here.Path)
	if hasShebang && r.isAnotherDialect(language, gated, here) {
		r.stop(CannotStart, "%s, or change its shebang", message)
	} else {
		r.warn("%s", message)
	}
	return false
}

// isAnotherDialect reports whether the script passed under no interpreter of the dialect of the one here.
func (r *review) isAnotherDialect(language subject.Language, gated *verdict.Interpreter,
	here lang.Interpreter) bool {
	isLike := func(p verdict.Python) bool {
		passed := lang.Interpreter{Path: absolutePath(r.verdict, p.Path), Version: p.Version}
		return dialect(language, passed) == dialect(language, here)
	}
	return language != r.language ||
		!isLike(verdict.Python{Path: gated.Path, Version: gated.Version}) && !slices.ContainsFunc(r.verdict.Pythons, isLike)
}

func withVersion(path, version string) string {
	if version == "" {
		return path
	}
	return fmt.Sprintf("%s (%s)", path, version)
}
