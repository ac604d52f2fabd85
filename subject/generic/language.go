// Package generic implements subject.Language for any interpreter that a shebang can name, with no knowledge of its
// language. The packages for shell and Perl build on it.
package generic

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// Language is any language that has no package of its own. Package subject documents its methods.
type Language struct{}

// Name is the language's name in a verdict.
func (Language) Name() string { return "other" }

// Extensions is empty, since only a shebang or a named interpreter shows such a language.
func (Language) Extensions() []string { return nil }

// Read finds the interpreter, and asks it nothing.
func (Language) Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error) {
	return Read(ctx, path, o, Rules{})
}

// CompileCommand is nil, since no flag means the same to every interpreter.
func (Language) CompileCommand(*lang.Reading) []string { return nil }

// CompileRefusal is never needed, for the same reason.
func (Language) CompileRefusal(*lang.Reading, []byte) *lang.Refusal { return nil }

// Caveats says what is not checked in a language that is not known.
func (Language) Caveats(r *lang.Reading) []string {
	if r.Refusal != nil {
		return nil
	}
	return []string{"the gate does not know the language of " + content.OneLine(filepath.Base(r.Interpreter.Path)) +
		", so the script was not read, its errors count only by its exit code, and the code that it loads is not tracked"}
}

// SameInterpreter follows links.
func (Language) SameInterpreter(a, b string) bool { return sandbox.Resolve(a) == sandbox.Resolve(b) }

// Outcome takes every alteration to apply, so that a suite says that it could not make them.
func (Language) Outcome(kind lang.AlterationKind) lang.Outcome {
	return python.Language{}.Outcome(kind)
}

// Editor can make no alteration.
func (Language) Editor(context.Context, *lang.Reading, []byte) func(lang.Alteration) ([]byte, error) {
	return func(lang.Alteration) ([]byte, error) {
		return nil, errors.New("the gate cannot write code in this script's language")
	}
}

// Command returns the interpreter with the shebang's flags.
func (Language) Command(r *lang.Reading) []string {
	return append([]string{r.Interpreter.Path}, r.Interpreter.Flags...)
}

// environmentProbe is part of the digest in kept evidence, so its text must not change.
const environmentProbe = `echo "locale=${LC_ALL:-${LC_CTYPE:-${LANG:-C}}}"
if [ -t 1 ] && [ -t 2 ]; then echo terminal=True; else echo terminal=False; fi
rest=${PATH%:*}
echo "path=${rest##*:}:${PATH##*:}"
if [ -n "${LANG+set}" ]; then echo lang=True; else echo lang=False; fi
`

// ProbeCommand has a shell describe the environment.
func (Language) ProbeCommand(*lang.Reading) []string {
	return []string{"/bin/sh", "-c", environmentProbe}
}

// EncodesOutput is false, as it is for shells and for Perl.
func (Language) EncodesOutput() bool { return false }

// Variables also has Python's, since any script may start a Python.
func (Language) Variables(setting lang.Setting) []string {
	variables := python.Language{}.Variables(setting)
	if setting == lang.Latin1Console {
		// As in a Latin-1 locale, which few hosts have installed, each byte is then a character.
		return append(variables, "LC_ALL=C")
	}
	return variables
}

// HashSeed fixes the order of hashes in Perl and in Python, since any script may start either.
func (Language) HashSeed(seed int) []string {
	return append(python.Language{}.HashSeed(seed), fmt.Sprintf("PERL_HASH_SEED=%d", seed), "PERL_PERTURB_KEYS=0")
}

// Caches describes those of a Python that the script starts.
func (Language) Caches() []spec.Cache { return python.Language{}.Caches() }

// Phrases returns words that fit any language.
func (Language) Phrases() lang.Phrases {
	return lang.Phrases{
		SetMode:          "give it the mode 0644",
		PrivateTemporary: "a temporary file is made with the mode 0600: give it 0644 before the rename",
		Rename:           "rename it",
		EndLines:         "end lines with LF",
		Flush:            "flush stdout after each line",
		IgnoredVariables: "look for a variable that the shebang sets",
	}
}
