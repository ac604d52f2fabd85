// Package subject holds all that depends on the language of a script, behind the interface [Language].
//
// [Choose] finds a script's language. Reading a subject finds its interpreter, and asks that interpreter whether it
// would start the script. None of the script runs. What the interpreter would start is never refused for its content,
// and what Python would not start always is. Versions differ on this, even patch releases, so no rule
// in this package decides it.
package subject

import (
	"context"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// Language is everything that the gate needs to know about one language.
type Language interface {
	// Name is the language's name in a verdict: python, shell, perl or other.
	Name() string
	// Extensions lists the usual endings of a script's name, with their dots.
	Extensions() []string
	// Read asks the interpreter whether it would start the file at path. If it would not, the Reading has a
	// Refusal. An error means that it could not be asked: there is no usable interpreter, or it hit a limit.
	Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error)
	// CompileCommand returns a command that compiles the script, whose path follows it, or nil if there is none.
	// It may run some of the script, so it is only for a sandbox.
	CompileCommand(r *lang.Reading) []string
	// CompileRefusal reads the stderr of such a command that failed. It returns nil unless the script's own syntax is
	// at fault.
	CompileRefusal(r *lang.Reading, stderr []byte) *lang.Refusal
	// Caveats says, in sentences for people, where a reading is less certain than usual.
	Caveats(r *lang.Reading) []string
	// SameInterpreter reports whether two absolute paths start one interpreter with the same packages.
	SameInterpreter(a, b string) bool
	// Outcome says what an alteration does to a script.
	Outcome(lang.AlterationKind) lang.Outcome
	// Editor returns a function that makes altered copies of a source that was read as r.
	Editor(ctx context.Context, r *lang.Reading, source []byte) func(lang.Alteration) ([]byte, error)

	Launcher
	Locator
	Diagnoser
}

// Launcher is the part of a Language that says how to run a script.
type Launcher interface {
	// Command returns the interpreter and its flags. The script's path and arguments follow them.
	Command(r *lang.Reading) []string
	// ProbeCommand returns a command that starts the interpreter as Command does, and describes its environment
	// in lines of NAME=VALUE. The names are terminal and lang (True or False), path (the last two folders of PATH),
	// and either encoding and errors (of stdout) or else locale.
	ProbeCommand(r *lang.Reading) []string
	// EncodesOutput reports whether the interpreter encodes what a script prints. Others pass bytes on as they are.
	EncodesOutput() bool
	// Variables returns the changes to the environment that a setting needs: NAME=VALUE sets, and NAME removes.
	Variables(lang.Setting) []string
	// HashSeed returns the variables that fix the order of hashed collections.
	HashSeed(seed int) []string
	// Caches describes the files that the interpreter writes for its own use.
	Caches() []spec.Cache
	// Watch selects the files that may be modules of the script.
	Watch(r *lang.Reading) spec.Watch
	// Modules picks the script's own modules from the watched files that it loaded.
	Modules(r *lang.Reading, effects spec.Effects) []spec.Load
}

// Locator is the part of a Language that says what a script would load once it is installed.
// It runs none of the script.
type Locator interface {
	// FindsByPath reports whether a source would find a module at the same absolute path, wherever it is installed.
	FindsByPath(module string, source []byte) bool
	// Loads returns a test of whether a script has a statement that would load a file. Both paths are absolute.
	// It misses a name that is worked out at run time.
	Loads(script string, source []byte) func(file string) bool
	// VariablesRead names the environment variables that a source appears to read with no default.
	VariablesRead(source []byte) []string
	// Shadows lists the files that would be loaded in place of the script's own modules. It starts no interpreter.
	Shadows(p lang.Placement) []lang.Shadow
	// Installed checks the modules that are not the script's own, for the interpreter that read it as r with o.
	Installed(ctx context.Context, p lang.Placement, r *lang.Reading, o lang.Options) (lang.Installed, error)
}

// Diagnoser is the part of a Language that reads what its interpreter printed. Colour must be removed first.
type Diagnoser interface {
	// CrashMarker is the text with which every report of a crash starts. It is empty if errors are only diagnostics.
	CrashMarker() string
	// Diagnose reports whether a line of stderr is a warning or an error of the interpreter's, other than a crash.
	// It is given the base names of the script and of its modules.
	Diagnose(line string, names []string) (lang.Diagnostic, bool)
	// WhyNoProgram says, for a hint, why a name that was not found cannot be a missing program. It is "" if it can be.
	WhyNoProgram(name string) string
	// FindCrash returns the last crash that an output reports.
	FindCrash(output []byte) (lang.Crash, bool)
	// IsCrashMessage reports whether a line looks like the last line of a crash.
	IsCrashMessage(line string) bool
	// ScriptStarted reports whether the stderr of a crash shows that the script's own code had begun to run.
	ScriptStarted(stderr []byte) bool
	// IsLogicError reports whether the last crash in an output, and each error that led to it, is of a kind that no
	// failed system call raises.
	IsLogicError(tail string) bool
	// IsOwnLookup reports whether a missing path is one that the interpreter looks for as a matter of course.
	IsOwnLookup(path string) bool
	// Spellings lists the ways in which the interpreter may print a path, in any environment.
	Spellings(path string) []string
	// Phrases returns the language's own words for hints and errors.
	Phrases() lang.Phrases
}
