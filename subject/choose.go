package subject

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
	"github.com/gate/gate/subject/lang"
	"github.com/gate/gate/subject/perl"
	"github.com/gate/gate/subject/python"
	"github.com/gate/gate/subject/shell"
)

// languages lists every language. To add one, implement Language in a package of its own, list it here, and give it a
// line in ofInterpreter. The first is the default.
var languages = []Language{python.Language{}, shell.Language{}, perl.Language{}, generic.Language{}}

// Default returns the language of a script that shows no sign of being in another.
func Default() Language { return languages[0] }

// Named returns the language with a name, or the default if there is none.
func Named(name string) Language {
	return languages[max(0, slices.IndexFunc(languages, func(l Language) bool { return l.Traits().Name == name }))]
}

// Choose returns the language of the script at path. A named interpreter decides, or else the shebang, or else the end
// of the script's name. If none does, it returns the default and false. It uses Python, Interpreter and Source of the
// options.
func Choose(path string, o lang.Options) (language Language, shown bool) {
	if o.Python != "" {
		return Default(), true
	}
	source := o.Source
	if source == nil {
		source = content.Head(path, 4*shebang.MaxBytes)
	}
	switch line := shebang.Parse(source); {
	case o.Interpreter != "" && filepath.Base(o.Interpreter) != filepath.Base(line.Program):
		return ofInterpreter(o.Interpreter, nil), true
	case o.Interpreter == "" && python.Claims(source):
		return Default(), true
	case line.Present:
		return ofInterpreter(line.Program, line.Args), true
	}
	if i := byExtension(path); i >= 0 {
		return languages[i], true
	}
	return Default(), false
}

func ofInterpreter(program string, args []string) Language {
	switch {
	case python.IsInterpreter(program):
		return python.Language{}
	case shell.IsInterpreter(program, args):
		return shell.Language{}
	case perl.IsInterpreter(program):
		return perl.Language{}
	}
	return generic.Language{}
}

// HasShebang reports whether a source starts with a shebang, even one that a BOM keeps the kernel from seeing.
func HasShebang(source []byte) bool { return shebang.Parse(source).Present }

// SearchPath lists the folders that a source puts on PATH.
func SearchPath(source []byte) []string { return generic.SearchPath(source) }

// HasScriptName reports whether a file's extension is that of a script in any language.
func HasScriptName(path string) bool { return byExtension(path) >= 0 }

func byExtension(path string) int {
	return slices.IndexFunc(languages, func(l Language) bool {
		return slices.Contains(l.Traits().Extensions, strings.ToLower(filepath.Ext(path)))
	})
}
