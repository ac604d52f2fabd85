package adopt

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// hostWarnings say how the source would run differently at dest, on this host, than it did in the gate.
func hostWarnings(ctx context.Context, v *verdict.Verdict, dest string, source []byte) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if host, _ := os.Hostname(); v.Run != nil && v.Run.Host != quote.Valid(host) {
		warn("the verdict came from the host %s, with its interpreter and live files; "+
			"gate the script here to judge it on these",
			v.Run.Host)
	}
	if this := verdict.ThisBuild(); v.Gate != this {
		warn("the verdict came from another gate, %s (%s); the receipt holds the digest of this one", v.Gate.Version,
			v.Gate.Build)
	}
	// Source must not be nil even for an empty script, or dest itself would be read.
	o := subject.Options{Source: append([]byte{}, source...)}
	language, shown := subject.Choose(dest, o)
	flag := "--interpreter"
	if !shown || v.Python != nil {
		language = subject.Named(v.Language())
	}
	if language == subject.Default() {
		flag = "--python"
	} else if !bytes.HasPrefix(source, []byte("#!")) {
		warn("it has no shebang, so whatever starts it must name its interpreter; give it one, and gate it again")
		return warnings
	}
	o.Env = plan.Leg{}.Environment(language)
	reading, err := language.Read(ctx, dest, o)
	if err != nil {
		warn("cannot tell which interpreter would start it here: %v", err)
		return warnings
	}
	gated := v.Interpreter
	if v.Python != nil {
		gated = &verdict.Interpreter{Path: v.Python.Path, Version: v.Python.Version}
	}
	switch here := reading.Interpreter; {
	case here.Path == "":
	case slices.ContainsFunc(v.Pythons, func(p verdict.Python) bool {
		return p.Version == here.Version && language.SameInterpreter(absolutePath(v, p.Path), here.Path)
	}):
	case gated == nil:
		warn("the verdict names no interpreter; gate the script again with %s %s", flag, here.Path)
	case gated.Version != here.Version || !filepath.IsAbs(absolutePath(v, gated.Path)) ||
		!language.SameInterpreter(absolutePath(v, gated.Path), here.Path):
		warn("the verdict came from another interpreter, %s; here the script would start under %s, so gate it with %s %s",
			withVersion(gated.Path, gated.Version), withVersion(here.Path, here.Version), flag, here.Path)
	}
	if refusal := reading.Refusal; refusal != nil {
		warn("by itself it would not start here: %s; %s", refusal.Reason, refusal.Hint)
	}
	return append(warnings, reading.Launch...)
}

func withVersion(path, version string) string {
	if version == "" {
		return path
	}
	return fmt.Sprintf("%s (%s)", path, version)
}

// absolutePath returns a path that a verdict shows. It stays relative if the verdict does not name its folder.
func absolutePath(v *verdict.Verdict, shown string) string {
	if !filepath.IsAbs(shown) && v.Run != nil {
		shown = filepath.Join(v.Run.Folder, shown)
	}
	path, _ := census.UnescapePath(shown)
	return path
}
