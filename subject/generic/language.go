// Package generic implements subject.Language for any interpreter that a shebang can name, with no knowledge of its
// language. The packages for shell and Perl build on it.
package generic

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/python"
)

// Language is any language that has no package of its own. Package subject documents its methods.
type Language struct{}

// Traits has no extension, since only a shebang or a named interpreter shows such a language. It has the variables of
// Python and Perl, and Python's caches, since any script may start either.
func (Language) Traits() lang.Traits { return traits() }

var traits = sync.OnceValue(func() lang.Traits {
	child := python.Language{}.Traits()
	// As in a Latin-1 locale, which few hosts have installed, each byte is then a character.
	child.Variables[lang.Latin1Console] = slices.Concat(child.Variables[lang.Latin1Console], []string{"LC_ALL=C"})
	return lang.Traits{
		Name:          "other",
		Variables:     child.Variables,
		SeedVariables: slices.Concat(child.SeedVariables, []string{"PERL_HASH_SEED={seed}", "PERL_PERTURB_KEYS=0"}),
		Caches:        child.Caches,
		Phrases: lang.Phrases{
			SetMode:          "give it the mode 0644",
			PrivateTemporary: "a temporary file is made with the mode 0600: give it 0644 before the rename",
			Rename:           "rename it",
			EndLines:         "end lines with LF",
			Flush:            "flush stdout after each line",
			IgnoredVariables: "look for a variable that the shebang sets",
		},
	}
})

// Read finds the interpreter, and asks it nothing.
func (Language) Read(ctx context.Context, path string, o lang.Options) (*lang.Reading, error) {
	return Read(ctx, path, o, Rules{})
}

// Caveats says what is not checked in a language that is not known.
func (Language) Caveats(r *lang.Reading) []string {
	if r.Refusal != nil {
		return nil
	}
	return []string{"the gate does not know the language of " + content.OneLine(filepath.Base(r.Interpreter.Path)) +
		", so the script was not read, its errors count only by its exit code, and the code that it loads is not tracked"}
}

// Diagnose recognises no line.
func (Language) Diagnose(string, []string) (lang.Diagnostic, bool) { return lang.Diagnostic{}, false }
