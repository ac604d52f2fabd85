// Package python implements subject.Language for CPython 2.7, and 3.6 and later.
package python

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject/lang"
)

// These are the types of the same names in package subject.
type (
	Python  = lang.Python
	Options = lang.Options
	Reading = lang.Reading
	Refusal = lang.Refusal
)

// Language is Python. Package subject documents its methods.
type Language struct{}

// Name is the language's name in a verdict.
func (Language) Name() string { return "python" }

// Extensions lists the ending of a source file's name.
func (Language) Extensions() []string { return []string{".py"} }

// Read calls the function Read.
func (Language) Read(ctx context.Context, path string, o Options) (*Reading, error) {
	return Read(ctx, path, o)
}

// Caveats says which code is not tracked, and whether anything stood in for the real start of the script.
func (Language) Caveats(r *Reading) (sentences []string) {
	if r.Refusal == nil {
		sentences = append(sentences, "the interpreter's own library and installed packages are not tracked as modules, "+
			"nor is code that the script loads from a file with another name than a module's")
	}
	if r.ShellPrologue {
		sentences = append(sentences, "the shell lines that start the script were not run")
	}
	if r.Fallback {
		sentences = append(sentences,
			"the interpreter has no ctypes, so compile() read the subject in place of its file tokenizer")
	}
	return sentences
}

// CompileCommand is nil, since Read has already asked the compiler.
func (Language) CompileCommand(*Reading) []string { return nil }

// CompileRefusal is never needed, for the same reason.
func (Language) CompileRefusal(*Reading, []byte) *Refusal { return nil }

// EncodesOutput is true: the standard streams have an encoding, which ProbeCommand reports.
func (Language) EncodesOutput() bool { return true }

// SameInterpreter follows links, but keeps virtual environments apart, since each has packages of its own.
func (Language) SameInterpreter(a, b string) bool {
	environment := func(python string) string {
		marker := sandbox.Resolve(filepath.Join(python, "../../pyvenv.cfg"))
		if _, err := os.Stat(marker); err != nil {
			return ""
		}
		return marker
	}
	return sandbox.Resolve(a) == sandbox.Resolve(b) && environment(a) == environment(b)
}

// Command returns the interpreter with the shebang's flags.
func (Language) Command(r *Reading) []string {
	return append([]string{r.Python.Path}, r.Python.Flags...)
}

// environmentProbe runs on Python 2 and 3. Its text is part of the digest in kept evidence, so it must not change.
const environmentProbe = `import codecs, os, sys
out = sys.stdout
path = os.environ.get("PATH", "").split(":")
print("encoding=" + codecs.lookup(out.encoding or "ascii").name)
print("errors=" + (out.errors or "strict"))
print("terminal=%s" % (os.isatty(1) and os.isatty(2)))
print("path=" + ":".join(path[-2:]))
print("lang=%s" % ("LANG" in os.environ))
`

// ProbeCommand returns a command that describes the environment as Python sees it.
func (l Language) ProbeCommand(r *Reading) []string {
	return append(l.Command(r), "-c", environmentProbe)
}

// Variables returns Python's own variables for a setting.
func (Language) Variables(setting lang.Setting) []string {
	switch setting {
	case lang.NoCacheWrites:
		return []string{"PYTHONDONTWRITEBYTECODE=1"}
	case lang.ObeyLocale:
		// From Python 3.7, LC_ALL=C alone still gives UTF-8.
		return []string{"PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0"}
	case lang.LocaleConsole:
		return []string{"PYTHONIOENCODING"}
	case lang.Latin1Console:
		return []string{"PYTHONIOENCODING=iso-8859-1:strict"}
	}
	return nil
}

// HashSeed fixes the order of sets.
func (Language) HashSeed(seed int) []string { return []string{fmt.Sprintf("PYTHONHASHSEED=%d", seed)} }
