// Package environment defines the values of a plan's `under`: the places, such as cron or a terminal, in which a
// leg is run again.
package environment

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// table lists every environment. To add one, add an entry.
var table = []Environment{
	{
		Name:      "ascii",
		variables: []string{"LC_ALL=C"},
		settings:  []lang.Setting{lang.LocaleConsole, lang.ObeyLocale},
		claims:    []Fact{{"encoding", "ascii"}},
	},
	{
		Name:     "latin-1",
		settings: []lang.Setting{lang.Latin1Console},
		decode:   fromLatin1,
		claims:   []Fact{{"encoding", "iso8859-1"}, {"errors", "strict"}},
	},
	{
		Name:      "cron",
		variables: []string{"PATH=/usr/bin:/bin", "LANG"},
		defaults:  []string{"SHELL=/bin/sh", "USER"},
		stdinPipe: true, FindsInterpreter: true,
		claims: []Fact{{"path", "/usr/bin:/bin"}, {"lang", "False"}},
	},
	{
		Name: "systemd",
		// A service gets its account's variables only if its unit names one.
		defaults:       []string{"INVOCATION_ID=00000000000000000000000000000000"},
		withoutAccount: []string{"HOME", "USER", "LOGNAME"},
		Folder:         "/", FindsInterpreter: true,
		claims: []Fact{{"terminal", "False"}},
	},
	{
		Name:      "tty",
		variables: []string{"TERM=xterm"},
		Terminal:  true,
		decode:    ansi.Screen,
		claims:    []Fact{{"terminal", "True"}},
	},
}

// Environment is one value of `under`. The zero Environment is that of an ordinary leg.
type Environment struct {
	Name     string
	Terminal bool // stdout and stderr are terminals
	// Folder is where a leg with no `cwd` starts, if that is not the plan's folder.
	Folder string
	// FindsInterpreter is true if the script is started by its shebang, so that env searches the leg's own PATH.
	FindsInterpreter bool

	// defaults are changes as in variables, which the plan's own outrank. So are withoutAccount, for a leg with no
	// `user`.
	defaults, withoutAccount []string
	stdinPipe                bool
	claims                   []Fact
	variables                []string // NAME=VALUE sets a variable, and NAME removes it
	settings                 []lang.Setting
	decode                   func(raw []byte) []byte
}

// Fact is one line of the output of a probe.
type Fact struct{ Name, Value string }

func (f Fact) String() string { return f.Name + "=" + f.Value }

// Names returns the name of every environment.
func Names() []string {
	return lists.Map(table, func(e Environment) string { return e.Name })
}

// Lookup returns the named environment, or the zero Environment if there is none.
func Lookup(name string) Environment {
	if i := slices.IndexFunc(table, func(e Environment) bool { return e.Name == name }); i >= 0 {
		return table[i]
	}
	return Environment{}
}

// Claims returns what a run of the language's ProbeCommand must confirm.
func (e Environment) Claims(language subject.Language) []Fact {
	if len(e.settings) > 0 && !language.Traits().EncodesOutput() {
		return []Fact{{"locale", "C"}}
	}
	return e.claims
}

// Apply changes a spec to run in the environment, given the variables that the plan sets itself.
func (e Environment) Apply(s *spec.Spec, language subject.Language, own map[string]string) {
	defaults := e.defaults
	if s.User == nil {
		defaults = slices.Concat(defaults, e.withoutAccount)
	}
	for _, change := range defaults {
		name, _, _ := strings.Cut(change, "=")
		if _, stated := own[name]; !stated {
			s.Env = WithVariables(s.Env, change)
		}
	}
	s.Start, s.StdinPipe = cmp.Or(s.Start, e.Folder), e.stdinPipe
	s.Env = WithVariables(s.Env, e.variables...)
	for _, setting := range e.settings {
		s.Env = WithVariables(s.Env, language.Traits().Variables[setting]...)
	}
	s.TTY, s.Window = e.Terminal, spec.Window{Columns: ansi.Columns, Rows: ansi.Rows}
}

// Decode returns a stream as a person in the environment would read it.
func (e Environment) Decode(raw []byte) []byte {
	if e.decode == nil {
		return raw
	}
	return e.decode(raw)
}

func fromLatin1(raw []byte) []byte {
	text, _ := charmap.ISO8859_1.NewDecoder().Bytes(raw) // This cannot fail, as every byte is a character.
	return text
}

// WithVariables returns a copy of env with the changes made: NAME=VALUE sets a variable, and NAME removes it.
func WithVariables(env []string, changes ...string) []string {
	env = slices.Clone(env)
	for _, change := range changes {
		name, _, sets := strings.Cut(change, "=")
		env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if sets {
			env = append(env, change)
		}
	}
	return env
}
