package experiment

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file starts a script through a leg's `command`, or through its agent's link.

// Stated returns the keys of a leg that outrank those of its agent.
func (l *Lab) Stated(leg *plan.Leg) environment.Stated {
	stated := environment.Stated{
		Variables: leg.OwnVariables(), User: leg.UserName, Groups: leg.Groups, Unit: leg.Unit,
		Timeout: leg.OwnTimeout, Placed: l.Plan.Dest != "",
	}
	stated.Needs = []string{l.Plan.Dest, leg.Cwd}
	if !stated.Placed {
		stated.Needs = append(stated.Needs, l.Plan.Subject, l.Plan.Dir)
	}
	for _, name := range []string{"PATH", "LANG"} {
		if _, isStated := leg.Env[name]; !isStated {
			delete(stated.Variables, name) // The operator's own say nothing of what the agent has.
		}
	}
	if l.Source != nil && (leg.Agent != "" || len(leg.Under) > 0) { // Only an agent goes by the level.
		stated.Level = l.Source.Level()
	}
	return stated
}

// makeExecutable gives the script the mode that it has in production, which an adoption keeps, and not that of its
// copy.
func makeExecutable(s *spec.Spec) {
	script := sandbox.Resolve(s.Script)
	s.Given = edited(s.Given, func(g *spec.Given) {
		if g.Path == script {
			g.Mode = new(fs.FileMode(0o755))
		}
	})
}

// linkFrom gives a link to the script in an agent's folder, and returns its path.
func linkFrom(s *spec.Spec, folder string) string {
	link := filepath.Join(folder, s.As)
	if link != s.Script && !slices.ContainsFunc(s.Given, func(g spec.Given) bool { return g.Path == link }) {
		s.Given = append(slices.Clip(s.Given), spec.Given{Path: link, Link: s.Script})
	}
	return link
}

// opener takes the script's path, a shell and a command line. The tracer takes all that follows an open of a file with
// the script's name for the script's own doing, and so must it take the command's redirections and locks. The real
// script is left for the command to open, since that shows that it was started.
const opener = `true 2>/dev/null <"/dev/null/${0##*/}"; exec "$1" -c "$2"`

// startByCommand replaces the spec's command line, which starts the script directly.
func (l *Lab) startByCommand(s *spec.Spec, leg *plan.Leg, reading *lang.Reading, isShell bool) {
	line := leg.Command
	script := filepath.Base(leg.Call.Program)
	if l.Plan.Python+l.Plan.Interpreter != "" {
		line = withInterpreter(line, leg.Call, reading.Interpreter.Path)
	}
	if l.Source != nil && l.Source.Level() == spec.None {
		line = strings.ReplaceAll(line, leg.Call.Program, spec.ScriptPath) // The script runs where its file is.
	}
	shell, _ := spec.Getenv(s, "SHELL")
	if agent := environment.FindAgent(leg.Agent); agent == nil || !agent.TakesShell {
		shell = ""
	}
	// Only the files that the first program loads are taken for a shell script's modules.
	first := "/bin/sh"
	if isShell && s.Args[0] != envProgram && filepath.Base(s.Args[0]) != "busybox" {
		first = s.Args[0]
	}
	s.Args = []string{first, "-c", opener, spec.ScriptPath, cmp.Or(shell, "/bin/sh"), line}
	// The script and what starts it are no sources of data, which a recording would replace with stubs.
	names := []string{script, filepath.Base(s.Script), filepath.Base(sandbox.Resolve(s.Script))}
	if watch := &s.Watch.Inputs; len(watch.Interpreters) > 0 {
		watch.Interpreters = slices.Concat(watch.Interpreters, names)
		watch.Tools = slices.Concat(watch.Tools, leg.Call.Wrappers)
		if leg.Call.Interpreter != "" {
			watch.Interpreters = append(watch.Interpreters, filepath.Base(leg.Call.Interpreter))
		}
	}
	if len(s.Watch.Launchers) > 0 {
		s.Watch.Launchers = slices.Concat(s.Watch.Launchers, names, leg.Call.Wrappers)
	}
	if s.Watch.Loading == spec.StatBeforeOpen {
		s.Watch.Suffixes = append(slices.Clip(s.Watch.Suffixes), ".pl")
	}
}

// withInterpreter has a command line start its script on the interpreter that the plan or a flag names.
func withInterpreter(line string, call cmdline.Call, interpreter string) string {
	if call.Interpreter != "" {
		var edit func(line string) string
		edit = func(line string) string {
			return cmdline.Edit(line, func(words []string) []string {
				return edited(words, func(word *string) {
					if *word == call.Interpreter && slices.Contains(words, call.Program) {
						*word = interpreter
					} else if *word != line && strings.Contains(*word, call.Interpreter+" ") {
						*word = edit(*word)
					}
				})
			})
		}
		return edit(line)
	}
	// An earlier mention may be a test of the file.
	at := strings.LastIndex(line+" ", call.Program+" ")
	if at < 0 {
		return line
	}
	return line[:at] + cmdline.Join([]string{interpreter}) + " " + line[at:]
}
