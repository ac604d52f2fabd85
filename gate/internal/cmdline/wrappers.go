package cmdline

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
)

// This file follows a command through the programs that only start another.

// wrapper is the grammar of such a program, by its manual.
type wrapper struct {
	letters  string // its one-letter options that take a value
	names    string // and the long ones
	operands int    // how many come before the command
	line     bool   // with -c or --command, it hands a command line to a shell
	account  bool   // it changes the account
}

var wrappers = map[string]wrapper{
	"flock":   {letters: "wE", names: "timeout wait conflict-exit-code", operands: 1, line: true},
	"timeout": {letters: "ks", names: "kill-after signal", operands: 1},
	"env":     {letters: "uC", names: "unset chdir"},
	"nice":    {letters: "n", names: "adjustment"},
	"ionice":  {letters: "cn", names: "class classdata"},
	"chrt":    {letters: "TPD", operands: 1},
	"taskset": {operands: 1},
	"stdbuf":  {letters: "ioe", names: "input output error"},
	"time":    {letters: "fo", names: "format output"},
	"su":      {letters: "sgGw", names: "shell group supp-group", operands: 1, line: true, account: true},
	"runuser": {letters: "usgGw", names: "user shell group supp-group", line: true, account: true},
	"doas":    {letters: "uC", account: true},
	"exec":    {letters: "a"}, "command": {}, "nohup": {}, "setsid": {}, "chronic": {}, "cronic": {}, "busybox": {},
	"run-one": {}, "nocache": {}, "systemd-cat": {letters: "tp", names: "identifier priority"},
}

// interpreter is the grammar of a program that takes a script as its first operand.
type interpreter struct {
	letters string // as for a wrapper
	inline  string // the options after which there is no script
	shell   bool
}

// interpreters are found by a name without its version.
var interpreters = map[string]interpreter{
	"sh": {"o", "cs", true}, "dash": {"o", "cs", true}, "ash": {"o", "cs", true}, "bash": {"oO", "cs", true},
	"ksh": {"o", "cs", true}, "zsh": {"o", "cs", true},
	"python": {"WX", "cm", false}, "pypy": {"WX", "cm", false}, "perl": {"I", "eE", false},
	"ruby": {"Ir", "e", false}, "node": {"r", "ep", false}, "php": {"cd", "r", false}, "lua": {"l", "e", false},
}

// follow adds the call in which some words end. The call so far says what has come before them.
func (r *reader) follow(words []string, c Call) {
	for len(words) > 0 {
		name := filepath.Base(words[0])
		w, isWrapper := wrappers[name]
		switch language, isInterpreter := interpreters[strings.TrimRight(name, "0123456789.")]; {
		case name == "sudo" && sandbox.ParseSudo(words[1:]).Runs():
			c.Wrappers, c.Sudo = append(slices.Clip(c.Wrappers), name), true
			words = sandbox.ParseSudo(words[1:]).Command
		case isWrapper && !(name == "command" && slices.Contains(words, "-v")):
			c.Wrappers, c.Sudo = append(slices.Clip(c.Wrappers), name), c.Sudo || w.account
			line, rest := w.command(words[1:])
			if line != "" {
				r.read(line, c)
			}
			words = rest
		case isInterpreter:
			r.followInterpreter(language, words, c)
			return
		default:
			c.Program, c.Args = words[0], words[1:]
			r.calls = append(r.calls, c)
			return
		}
	}
}

// command returns the command line that a wrapper hands to a shell, or else the words that it starts.
func (w wrapper) command(args []string) (line string, words []string) {
	// su takes its options anywhere.
	if i := slices.IndexFunc(args, isCommandOption); w.account && w.line && i >= 0 && i+1 < len(args) &&
		!slices.Contains(args[:i], "--") {
		return args[i+1], nil
	}
	for operands := w.operands; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--":
			return "", args[min(1+operands, len(args)):]
		case w.line && isCommandOption(arg) && len(args) > 1:
			return args[1], nil
		case strings.HasPrefix(arg, "-"):
			long, isLong := strings.CutPrefix(arg, "--")
			if len(args) > 1 && (isLong && slices.Contains(strings.Fields(w.names), long) ||
				!isLong && strings.IndexAny(arg, w.letters) == len(arg)-1) {
				args = args[1:]
			}
		case operands > 0:
			operands--
		case strings.Index(arg, "=") > 0 && !strings.HasPrefix(arg, "/"): // a variable for env
		default:
			return "", args
		}
	}
	return "", nil
}

func isCommandOption(arg string) bool { return arg == "-c" || arg == "--command" }

func (r *reader) followInterpreter(language interpreter, words []string, c Call) {
	for i := 1; i < len(words); i++ {
		letters, isOption := strings.CutPrefix(words[i], "-")
		isShort := isOption && letters != "" && letters[0] != '-'
		switch last := letters[max(len(letters)-1, 0):]; {
		case !isOption:
			c.Interpreter, c.Program, c.Args = words[0], words[i], words[i+1:]
			r.calls = append(r.calls, c)
			return
		case isShort && language.shell && strings.Contains(letters, "c") && i+1 < len(words):
			c.Wrappers = append(slices.Clip(c.Wrappers), filepath.Base(words[0]))
			r.read(words[i+1], c)
			return
		case isShort && strings.Contains(language.letters, letters[:1]) && len(letters) > 1: // Its value is attached.
		case letters == "", isShort && strings.Contains(language.inline, last):
			i = len(words)
		case isShort && strings.Contains(language.letters, last):
			i++
		}
	}
	c.Program, c.Args = words[0], words[1:]
	r.calls = append(r.calls, c)
}
