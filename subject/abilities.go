package subject

import (
	"context"
	"errors"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// This file lists what only some languages can do. Where a caller needs an answer of any language, a function such as
// [LocatorOf] gives one that knows nothing to a language that lacks the ability.

// Compiler is a Language whose scripts Read cannot compile, since that may run some of them.
type Compiler interface {
	// CompileCommand returns a command that compiles the script, whose path follows it. It is only for a sandbox.
	CompileCommand(r *lang.Reading) []string
	// CompileRefusal reads the stderr of such a command that failed. It returns nil unless the script's own syntax is
	// at fault.
	CompileRefusal(r *lang.Reading, stderr []byte) *lang.Refusal
}

// Alterer is a Language that can alter a script for the standard cases of a suite.
type Alterer interface {
	// Outcome says what an alteration does to a script.
	Outcome(lang.AlterationKind) lang.Outcome
	// Editor returns a function that makes altered copies of a source that was read as r.
	Editor(ctx context.Context, r *lang.Reading, source []byte) func(lang.Alteration) ([]byte, error)
}

// Locator is a Language that can tell from a source what it would use, wherever it is installed.
type Locator interface {
	// FindsByPath reports whether a source would find a module at the same absolute path, wherever it is installed.
	FindsByPath(module string, source []byte) bool
	// Loads returns a test of whether a script has a statement that would load a file. Both paths are absolute.
	// It misses a name that is worked out at run time.
	Loads(script string, source []byte) func(file string) bool
	// VariablesRead names the environment variables that a source appears to read with no default.
	VariablesRead(source []byte) []string
}

// Importer is a Language whose interpreter searches for modules by name. Its methods run none of the script.
type Importer interface {
	// Shadows lists the files that would be loaded in place of the script's own modules. It starts no interpreter.
	Shadows(p lang.Placement) []lang.Shadow
	// Installed checks the modules that are not the script's own, for the interpreter that read it as r with o.
	Installed(ctx context.Context, p lang.Placement, r *lang.Reading, o lang.Options) (lang.Installed, error)
	// IsOwnLookup reports whether a missing path is one that the interpreter looks for as a matter of course.
	IsOwnLookup(path string) bool
}

// CrashReader is a Language whose interpreter reports an uncaught error, starting with [lang.Traits.CrashMarker].
// Colour must be removed first.
type CrashReader interface {
	// FindCrash returns the last crash that an output reports.
	FindCrash(output []byte) (lang.Crash, bool)
	// IsLogicError reports whether the last crash in an output, and each error that led to it, is of a kind that no
	// failed system call raises.
	IsLogicError(tail string) bool
	// Spellings lists the ways in which the interpreter may print a path, in any environment.
	Spellings(path string) []string
}

// StartReader is a Language whose interpreter shows that a script never started.
type StartReader interface {
	// IsCrashMessage reports whether a line looks like the last line of a crash.
	IsCrashMessage(line string) bool
	// ScriptStarted reports whether the stderr of a crash shows that the script's own code had begun to run.
	ScriptStarted(stderr []byte) bool
}

// ShellUser is a Language whose scripts hand command lines to a shell, which takes any stray word for a program.
type ShellUser interface {
	// WhyNoProgram says, for a hint, why a name that was not found cannot be a missing program. It is "" if it can be.
	WhyNoProgram(name string) string
}

// AltererOf takes every alteration to apply to a language that can make none, so that a suite says that it could not.
func AltererOf(l Language) Alterer { return ability[Alterer](l, unknown{}) }

// LocatorOf finds no statement in a language that is no Locator.
func LocatorOf(l Language) Locator { return ability[Locator](l, unknown{}) }

// ImporterOf finds nothing for a language that loads a file by its path.
func ImporterOf(l Language) Importer { return ability[Importer](l, unknown{}) }

// CrashReaderOf finds no crash, and so no logic error, in a language that reports none.
func CrashReaderOf(l Language) CrashReader { return ability[CrashReader](l, unknown{}) }

// StartReaderOf takes a script to have started if nothing can show that it did not.
func StartReaderOf(l Language) StartReader { return ability[StartReader](l, unknown{}) }

// ShellUserOf takes any name for a program's, in a language that uses no shell.
func ShellUserOf(l Language) ShellUser { return ability[ShellUser](l, unknown{}) }

func ability[T any](l Language, fallback T) T {
	if able, is := l.(T); is {
		return able
	}
	return fallback
}

// unknown answers for a language that lacks an ability.
type unknown struct{}

func (unknown) Outcome(kind lang.AlterationKind) lang.Outcome { return python.Language{}.Outcome(kind) }

func (unknown) Editor(context.Context, *lang.Reading, []byte) func(lang.Alteration) ([]byte, error) {
	return func(lang.Alteration) ([]byte, error) {
		return nil, errors.New("the gate cannot write code in this script's language")
	}
}

func (unknown) FindsByPath(module string, source []byte) bool {
	return generic.Language{}.FindsByPath(module, source)
}

func (unknown) Installed(context.Context, lang.Placement, *lang.Reading, lang.Options) (lang.Installed, error) {
	return lang.Installed{}, nil
}

func (unknown) Loads(string, []byte) func(string) bool { return func(string) bool { return false } }
func (unknown) VariablesRead([]byte) []string          { return nil }
func (unknown) Shadows(lang.Placement) []lang.Shadow   { return nil }
func (unknown) IsOwnLookup(string) bool                { return false }
func (unknown) FindCrash([]byte) (lang.Crash, bool)    { return lang.Crash{}, false }
func (unknown) IsLogicError(string) bool               { return false }
func (unknown) Spellings(path string) []string         { return []string{path} }
func (unknown) IsCrashMessage(string) bool             { return false }
func (unknown) ScriptStarted([]byte) bool              { return true }
func (unknown) WhyNoProgram(string) string             { return "" }
