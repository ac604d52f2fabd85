// Package perl implements subject.Language for Perl 5.
package perl

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/shell"
)

// Language is Perl. Package subject documents its methods.
type Language struct{ generic.Language }

// Traits returns Perl's constants.
func (Language) Traits() lang.Traits { return traits() }

var traits = sync.OnceValue(func() lang.Traits {
	t := generic.Language{}.Traits()
	t.Name, t.Extensions = "perl", []string{".pl"}
	p := &t.Phrases
	p.FixWarning = "fix the script at that line; an undefined value often means that an input was not " +
		"as the script expects"
	p.InstallModule = "install that module for this Perl, or name its folder at the top of the plan\nenv.PERL5LIB = \"...\""
	p.GuardProgram = "test for it first with -x"
	p.SetMode, p.Rename, p.Flush = "chmod it to 0644", "rename it", "set $| = 1"
	p.PrivateTemporary = "File::Temp makes files at 0600: chmod it to 0644 before the rename"
	return t
})

var (
	perlName = content.Pattern(`^perl(5[\d.]*)?(-.*-linux-.*)?$`)
	// variableRead matches $ENV{NAME}, but not with a default or in an assignment.
	variableRead = content.Pattern(`\$ENV\{["']?([A-Z_][A-Z0-9_]*)["']?\}\s*(?:==|=~|[^=|/?\s]|/[^/]|$)`)
)

// IsInterpreter reports whether a program is, by its name, a Perl.
func IsInterpreter(program string) bool { return perlName().MatchString(filepath.Base(program)) }

// Read finds the interpreter and its library. It does not compile the script, since that runs `use` and BEGIN blocks.
func (Language) Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error) {
	return generic.Read(ctx, path, o, generic.Rules{
		Usual: "perl", Examine: examine,
		IsInterpreter: func(program string, _ []string) bool { return IsInterpreter(program) },
	})
}

func examine(r *lang.Reading, source []byte, ask generic.Ask) error {
	r.Variables = generic.Matches(source, variableRead())
	if ask == nil {
		return nil
	}
	answer, ok, err := ask(nil, "-e", `print join "\0", "", sprintf("%vd", $^V), @INC`)
	fields := strings.Split(answer, "\x00")
	if err == nil && (!ok || len(fields) < 2) {
		err = fmt.Errorf("%s does not start a Perl (%s); name another with --interpreter", r.Interpreter.Path,
			content.OneLine(strings.TrimSpace(answer)))
	}
	if err == nil {
		r.Interpreter.Version, r.Interpreter.Library = fields[1], fields[2:]
	}
	return err
}

// VariablesRead searches the text.
func (Language) VariablesRead(source []byte) []string { return generic.Matches(source, variableRead()) }

// CompileCommand returns perl -c, with the shebang's flags.
func (Language) CompileCommand(r *lang.Reading) []string {
	return slices.Insert(r.Command(), 1, "-c")
}

// Caveats says which code is not tracked.
func (Language) Caveats(r *lang.Reading) []string {
	if r.Refusal != nil {
		return nil
	}
	return []string{"the modules in Perl's own @INC are not tracked, nor is code that the script runs through `eval`"}
}

// Watch selects modules by their names, and the files of `require` and `do` by the calls that Perl makes on them.
// It also follows the shells that system and backticks start.
func (l Language) Watch(r *lang.Reading) spec.Watch {
	watch := l.Language.Watch(r)
	watch.Suffixes, watch.Elsewhere = []string{".pm", ".pmc", ".so"}, []string{".pm", ".pmc"}
	watch.Loading, watch.NotFound, watch.Messages = spec.StatBeforeOpen, shell.NotFoundPattern, messagePattern
	for _, folder := range r.Interpreter.Library {
		if filepath.IsAbs(folder) && !sandbox.Within(sandbox.Resolve(r.Path), folder) {
			watch.Except = append(watch.Except, folder, sandbox.Resolve(folder))
		}
	}
	watch.Except = slices.Compact(watch.Except)
	return watch
}

// Modules leaves out the C libraries that are watched only because the script reaches above its folder.
func (l Language) Modules(r *lang.Reading, effects spec.Effects) []spec.Load {
	dir := filepath.Dir(sandbox.Resolve(r.Path))
	return slices.DeleteFunc(l.Language.Modules(r, effects), func(load spec.Load) bool {
		return r.Climb > 0 && filepath.Ext(load.Path) == ".so" && !sandbox.Within(load.Path, dir)
	})
}

// IsOwnLookup recognises the search for modules.
func (Language) IsOwnLookup(path string) bool {
	return slices.Contains([]string{".pm", ".pmc", ".bs", ".ix", ".al", ".ph"}, filepath.Ext(path)) ||
		strings.Contains(path, "/perl/") || strings.Contains(path, "/perl5") || strings.Contains(path, "/site_perl") ||
		versionFolder().MatchString(path)
}

// versionFolder matches what `use lib` looks for beneath each folder that it is given.
var versionFolder = content.Pattern(`/(5\.\d+\.\d+|[^/]+-linux[^/]*)(/auto)?$`)
