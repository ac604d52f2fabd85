// Package subject holds all that depends on the language of a script, behind the interface [Language].
//
// [Choose] finds a script's language. Reading a subject finds its interpreter, and asks that interpreter whether it
// would start the script. None of the script runs. What the interpreter would start is never refused for its content,
// and what Python would not start always is. Versions differ on this, even patch releases, so no rule
// in this package decides it.
package subject

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// Language is what the gate needs to run a script. What only some languages can do is in further interfaces:
// [Compiler], [Alterer], [Mutable], [Coverer], [ConstantReader], [Locator], [Importer], [CrashReader],
// [StartReader] and [ShellUser].
type Language interface {
	// Traits returns the language's constants. The caller must not change what they point to.
	Traits() lang.Traits
	// Read asks the interpreter whether it would start the file at path. If it would not, the Reading has a
	// Refusal. An error means that it could not be asked: there is no usable interpreter, or it hit a limit.
	Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error)
	// Caveats says, in sentences for people, where a reading is less certain than usual.
	Caveats(r *lang.Reading) []string
	// Watch selects the files that may be modules of the script.
	Watch(r *lang.Reading) spec.Watch
	// Modules picks the script's own modules from the watched files that it loaded.
	Modules(r *lang.Reading, effects spec.Effects) []spec.Load
	// Diagnose reports whether a line of stderr is a warning or an error of the interpreter's, other than a crash.
	// It is given the base names of the script and of its modules. Colour must be removed first.
	Diagnose(line string, names []string) (lang.Diagnostic, bool)
}

// shellProbe is part of the digest in kept evidence, so its text must not change.
const shellProbe = `echo "locale=${LC_ALL:-${LC_CTYPE:-${LANG:-C}}}"
if [ -t 1 ] && [ -t 2 ]; then echo terminal=True; else echo terminal=False; fi
rest=${PATH%:*}
echo "path=${rest##*:}:${PATH##*:}"
if [ -n "${LANG+set}" ]; then echo lang=True; else echo lang=False; fi
`

// ProbeCommand returns a command that describes a script's environment in lines of NAME=VALUE. The names are terminal
// and lang (True or False), path (the last two folders of PATH), and either encoding and errors (of stdout) or locale.
func ProbeCommand(l Language, r *lang.Reading) []string {
	if traits := l.Traits(); traits.EncodesOutput() {
		return append(r.Command(), traits.EncodingProbe...)
	}
	return []string{"/bin/sh", "-c", shellProbe}
}

// SameInterpreter reports whether two absolute paths start one interpreter with the same packages.
func SameInterpreter(l Language, a, b string) bool {
	environment := func(interpreter string) string {
		name := l.Traits().EnvironmentFile
		marker := sandbox.Resolve(filepath.Join(interpreter, name))
		if _, err := os.Stat(marker); name == "" || err != nil {
			return ""
		}
		return marker
	}
	return sandbox.Resolve(a) == sandbox.Resolve(b) && environment(a) == environment(b)
}
