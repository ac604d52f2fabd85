// Package lang defines the values that package subject shares with each language, and with its callers.
package lang

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Interpreter is the program that runs a subject, in any language.
type Interpreter struct {
	Path    string   // for Python it is sys.executable, so never a version manager's shim
	Version string   // such as "3.11.2"; empty if the program cannot say, as dash cannot
	Flags   []string // from the shebang; for Python, only those that run no code
	Library []string // the folders of its installed modules, without the subject's own
}

// A Refusal says why a subject is rejected.
type Refusal struct {
	// Code is not-found, unreadable, too-large, not-python, undecodable,
	// syntax or marker.
	Code   string
	Reason string // one line, without the subject's path
	Hint   string // what to do next
}

// A Reading is what is known of a subject without running it. After a refusal
// it is filled in as far as the reading got.
type Reading struct {
	Path   string
	Bytes  int64
	SHA256 string
	// Encoding is "utf-8" (for plain ASCII too), "utf-8-sig", "iso-8859-1",
	// "cp1252" and so on. It is empty for bytecode, zip archives and folders, and in other languages.
	Encoding    string
	Python      Interpreter // the same as Interpreter for Python, and the zero value in another language
	Interpreter Interpreter
	Refusal     *Refusal
	// Launch gives each reason why ./FILE would not start, with its fix. It is
	// empty where there is no shebang.
	Launch []string
	// Doubts holds those of Launch that may be harmless, such as a shell's complaint about a line that it never reaches.
	Doubts []string
	// Fallback is true if the interpreter has no ctypes, so that compile()
	// stood in for its file tokenizer.
	Fallback bool
	// Strings holds, with Options.Strings, up to 1,000 string constants that
	// could be paths: sorted, absolute ones first, docstrings left out.
	Strings []string
	// Env holds the changes that the shebang makes to the environment, as `env -S NAME=VALUE python3` does.
	// NAME=VALUE sets a variable, and NAME removes it. A value may name others, as in ${HOME}.
	Env []string
	// ClearsEnv is true if the shebang starts from an empty environment, as `env -S -i` does.
	ClearsEnv bool
	// Folder is the working folder that the shebang sets, as `env -S -C DIR` does. It may name variables.
	Folder string
	// Climb is how many folders above its own the source may reach from there, as with ../etc.
	Climb int
	// Searched is the name that the shebang has env look for, if that is what chose the interpreter.
	Searched string
	// Variables names the environment variables that the source reads with no default.
	Variables []string
	// SearchPath lists the folders that the source puts on PATH. It is not filled in for Python.
	SearchPath []string
	// ShellPrologue is true if the file starts as a shell script that hands itself to the interpreter.
	ShellPrologue bool
}

// Command returns the interpreter and the shebang's flags. The script's path and arguments follow them.
func (r *Reading) Command() []string {
	return append([]string{r.Interpreter.Path}, r.Interpreter.Flags...)
}

// Environment returns the variables that the interpreter gets, if the script is started with these.
func (r *Reading) Environment(outer []string) []string {
	env := slices.Clone(outer)
	if r.ClearsEnv {
		env = []string{}
	}
	for _, change := range r.Env {
		name, _, sets := strings.Cut(change, "=")
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if sets {
			env = append(env, expand(change, outer))
		}
	}
	return env
}

// WorkingFolder returns the folder in which the interpreter starts, if the script is started in outer with env.
func (r *Reading) WorkingFolder(outer string, env []string) string {
	folder := expand(r.Folder, env)
	if filepath.IsAbs(folder) {
		return filepath.Clean(folder)
	}
	return filepath.Join(outer, folder)
}

// Reach returns the highest folder, short of the root, in which a script in dir may find files from its own place.
func (r *Reading) Reach(dir string) string {
	for climb := r.Climb; climb > 0 && filepath.Dir(dir) != "/"; climb-- {
		dir = filepath.Dir(dir)
	}
	return dir
}

func expand(text string, env []string) string {
	return os.Expand(text, func(name string) (value string) {
		for _, entry := range env {
			if rest, found := strings.CutPrefix(entry, name+"="); found {
				value = rest
			}
		}
		return value
	})
}

// Options says how to read a subject.
type Options struct {
	// Python is a path, or a name on PATH. If it is empty the shebang decides,
	// and failing that it is python3.
	Python string
	// Interpreter is the same, for a script in any language.
	Interpreter string
	// Env is the leg's environment. Only variables that bear on compiling, and
	// cannot load code that came with the subject, reach the interpreter.
	Env []string
	// Markers are texts that the decoded source must contain.
	Markers []string
	// Source, if not nil, is read as if it stood at the path.
	Source []byte
	// Strings asks for Reading.Strings.
	Strings bool
	// Spares, if it is set, lends the interpreter and takes it back.
	Spares *Spares
}

// Refuse makes a Refusal.
func Refuse(code, reason, hint string) *Refusal {
	return &Refusal{Code: code, Reason: reason, Hint: hint}
}
