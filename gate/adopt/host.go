package adopt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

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
	language := subject.LanguageOf(dest)
	// Source must not be nil even for an empty script, or dest itself would be read.
	reading, err := language.Read(ctx, dest, subject.Options{
		Source: append([]byte{}, source...), Env: plan.Leg{}.Environment(language),
	})
	if err != nil {
		warn("cannot tell which interpreter would start it here: %v", err)
		return warnings
	}
	switch here := reading.Python; {
	case here.Path == "":
	case v.Python == nil:
		warn("the verdict names no interpreter; gate the script again with --python %s", here.Path)
	case v.Python.Version != here.Version || !filepath.IsAbs(absolutePath(v, v.Python.Path)) ||
		!language.SameInterpreter(absolutePath(v, v.Python.Path), here.Path):
		warn("the verdict came from another interpreter, %s (%s); here the script would start under %s (%s), "+
			"so gate it with --python %[3]s",
			v.Python.Path, v.Python.Version, here.Path, here.Version)
	}
	if refusal := reading.Refusal; refusal != nil {
		warn("by itself it would not start here: %s; %s", refusal.Reason, refusal.Hint)
	}
	return append(warnings, reading.Launch...)
}

// absolutePath returns a path that a verdict shows. It stays relative if the verdict does not name its folder.
func absolutePath(v *verdict.Verdict, shown string) string {
	if !filepath.IsAbs(shown) && v.Run != nil {
		shown = filepath.Join(v.Run.Folder, shown)
	}
	path, _ := census.UnescapePath(shown)
	return path
}
