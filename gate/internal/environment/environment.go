// Package environment defines the values of a plan's `agent` and `under`: the programs, such as cron, that start a
// script, and the consoles, such as a terminal, on which a leg is run again.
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

// consoles lists every environment that is no agent. To add one, add an entry.
var consoles = []Environment{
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
		Name:      "tty",
		variables: []string{"TERM=xterm"},
		Terminal:  true,
		decode:    ansi.Screen,
		claims:    []Fact{{"terminal", "True"}},
	},
}

// Environment is where one run of a leg is made. The zero Environment is that of an ordinary leg.
type Environment struct {
	Name     string // the value of `under`, or "" for the leg's own run
	Terminal bool   // stdout and stderr are terminals
	Agent    *Agent // nil if none starts the script

	claims    []Fact
	variables []string // NAME=VALUE sets a variable, and NAME removes it
	settings  []lang.Setting
	decode    func(raw []byte) []byte
}

// Fact is one line of the output of a probe.
type Fact struct{ Name, Value string }

func (f Fact) String() string { return f.Name + "=" + f.Value }

// Names returns the name of every environment.
func Names() []string {
	return append(lists.Map(consoles, func(e Environment) string { return e.Name }), AgentNames()...)
}

// Lookup returns the named environment, or the zero Environment if there is none.
func Lookup(name string) Environment {
	if agent := FindAgent(name); agent != nil {
		return Environment{Name: name, Agent: agent, claims: agent.claims}
	}
	if i := slices.IndexFunc(consoles, func(e Environment) bool { return e.Name == name }); i >= 0 {
		return consoles[i]
	}
	return Environment{}
}

// ForLeg returns the environment for a leg with a value of `agent`, which one in `under` outranks.
func (e Environment) ForLeg(agent string) Environment {
	e.Agent = cmp.Or(e.Agent, FindAgent(agent))
	return e
}

// isAgain reports whether the agent is one of `under`.
func (e Environment) isAgain() bool { return e.Agent != nil && e.Agent.Name == e.Name }

// SetsFolder reports whether a leg with no `cwd` starts somewhere other than in the plan's folder.
func (e Environment) SetsFolder() bool {
	return e.Agent != nil && (e.Agent.Folder != HomeFolder || !e.isAgain())
}

// IgnoresExit reports whether nobody learns the exit code.
func (e Environment) IgnoresExit() bool { return e.Agent != nil && e.Agent.Exit == Ignored }

// DropsStderr reports whether nobody sees stderr.
func (e Environment) DropsStderr() bool { return e.Agent != nil && e.Agent.DropsStderr }

// Claims returns what a run of the language's ProbeCommand must confirm, given the variables that the plan sets itself.
func (e Environment) Claims(language subject.Language, own map[string]string) []Fact {
	if len(e.settings) > 0 && !language.Traits().EncodesOutput() {
		return []Fact{{"locale", "C"}}
	}
	claims := slices.DeleteFunc(slices.Clone(e.claims), func(claim Fact) bool {
		_, isStated := own[map[string]string{"path": "PATH", "lang": "LANG"}[claim.Name]]
		return isStated
	})
	if len(claims) == 0 && e.Name != "" {
		return noTerminal
	}
	return claims
}

// Apply changes a spec, which has its command line, to run in the environment.
func (e Environment) Apply(s *spec.Spec, language subject.Language, stated Stated) {
	if e.Agent != nil {
		e.Agent.apply(s, stated, e.isAgain())
	}
	s.Env = WithVariables(s.Env, e.variables...)
	for _, setting := range e.settings {
		s.Env = WithVariables(s.Env, language.Traits().Variables[setting]...)
	}
	s.TTY, s.Window = e.Terminal, spec.Window{Columns: ansi.Columns, Rows: ansi.Rows}
	if e.Terminal {
		s.Parent, s.StdinPipe = spec.Parent{}, false
	}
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
