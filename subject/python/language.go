// Package python implements subject.Language for CPython 2.7, and 3.6 and later.
package python

import (
	"context"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// These are the types of package lang.
type (
	Python  = lang.Interpreter
	Options = lang.Options
	Reading = lang.Reading
	Refusal = lang.Refusal
)

// Language is Python. Package subject documents its methods.
type Language struct{}

// Traits returns Python's constants.
func (Language) Traits() lang.Traits { return traits }

var traits = lang.Traits{
	Name:        "python",
	Extensions:  []string{".py"},
	CrashMarker: tracebackHeader,
	Variables: [...][]string{
		lang.NoCacheWrites: {"PYTHONDONTWRITEBYTECODE=1"},
		// From Python 3.7, LC_ALL=C alone still gives UTF-8.
		lang.ObeyLocale:    {"PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0"},
		lang.LocaleConsole: {"PYTHONIOENCODING"},
		lang.Latin1Console: {"PYTHONIOENCODING=iso-8859-1:strict"},
	},
	SeedVariables:   []string{"PYTHONHASHSEED={seed}"},
	Caches:          []spec.Cache{{Folder: cacheFolder, Extension: ".pyc"}},
	EncodingProbe:   []string{"-c", environmentProbe},
	EnvironmentFile: "../../pyvenv.cfg",
	Phrases: lang.Phrases{
		FixWarning:       "fix what it warns of, before a later Python makes that an error",
		InstallModule:    "install that module for this interpreter, or name another with --python",
		SetMode:          "os.chmod() it to 0o644",
		PrivateTemporary: "tempfile makes files at 0600: os.chmod() it to 0o644 before the rename",
		Rename:           "os.replace() it",
		EndLines:         `end lines with LF; for the csv module, pass lineterminator="\n"`,
		Flush:            "print(..., flush=True), or put -u on the shebang",
		IgnoredVariables: "look for -E or -I on the shebang, or a sitecustomize that sets the encoding",
	},
}

// Read calls the function Read.
func (Language) Read(ctx context.Context, path string, o Options) (*Reading, error) {
	return Read(ctx, path, o)
}

// NewMutator asks the interpreter where a source can be mutated.
func (Language) NewMutator(ctx context.Context, r *Reading, source []byte) (*Mutator, error) {
	return NewMutator(ctx, source, r.Python)
}

// Cover calls the function Cover.
func (Language) Cover(ctx context.Context, r *Reading, source []byte, report string) (Covered, error) {
	return Cover(ctx, source, r.Python, report)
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
