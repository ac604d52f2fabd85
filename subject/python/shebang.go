package python

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// maxShebang is far more than any kernel reads.
const maxShebang = 4096

// A shebang is what the first line means to say, even where a BOM or a CR would
// keep the kernel from reading it so.
type shebang struct {
	present bool
	bom, cr bool
	env     string   // the path of env, if the program is started through it
	split   bool     // env -S, which splits its one argument into words
	words   []string // all that follows the first path
	program string
	args    []string
	changes []string // to the environment, as in Reading.Env
}

func parseShebang(source []byte) shebang {
	start, end := afterBOM(source), afterShebang(source)
	if start == end {
		return shebang{}
	}
	line := source[start+len("#!") : end]
	s := shebang{present: true, bom: start > 0, cr: bytes.ContainsRune(line, '\r')}
	words := strings.Fields(string(line[:min(len(line), maxShebang)]))
	if len(words) == 0 {
		return s
	}
	s.words = words[1:]
	if filepath.Base(words[0]) == "env" {
		s.env = words[0]
		words = s.readEnvOptions(slices.Clone(s.words))
	}
	if len(words) > 0 {
		s.program, s.args = words[0], words[1:]
	}
	return s
}

// readEnvOptions returns the command that follows the options of env.
func (s *shebang) readEnvOptions(words []string) (command []string) {
	for len(words) > 0 {
		word := words[0]
		_, attached, isSplit := strings.Cut(word, "S")
		if long, ok := strings.CutPrefix(word, "--split-string"); ok {
			attached, isSplit = strings.TrimPrefix(long, "="), true
		}
		switch {
		case isSplit && word[0] == '-' && !s.split:
			s.split = true
			if words[0] = attached; attached == "" {
				words = words[1:]
			}
		case slices.Contains([]string{"-u", "-C", "-P", "--unset", "--chdir"}, word):
			if (word == "-u" || word == "--unset") && len(words) > 1 {
				s.changes = append(s.changes, words[1])
			}
			words = words[min(2, len(words)):]
		case word[0] == '-':
			if name, unsets := strings.CutPrefix(word, "--unset="); unsets {
				s.changes = append(s.changes, name)
			} else if name, unsets := strings.CutPrefix(word, "-u"); unsets {
				s.changes = append(s.changes, name)
			}
			words = words[1:]
		case strings.Contains(word, "="):
			// A quoted value may hold spaces.
			for words = words[1:]; len(words) > 0 && (strings.Count(word, `"`)+strings.Count(word, "'"))%2 == 1; {
				word, words = word+" "+words[0], words[1:]
			}
			s.changes = append(s.changes, strings.NewReplacer(`"`, "", "'", "", `\_`, " ").Replace(word))
		default:
			return words
		}
	}
	return nil
}

// shellHandover matches the line of a shell script that starts another program on the script itself.
var shellHandover = lazyPattern(`(?m)^[^#\n]*\bexec\b[^\n]*\$\{?0.*`)

// throughShell recognises a file that is both a shell script and Python, as pip writes when the interpreter's path is
// too long for a shebang. Its first statement is a string to Python, and to the shell it starts the interpreter.
// The result is the shebang that the file would otherwise have.
func (s shebang) throughShell(source []byte) (inner shebang, found bool) {
	if !slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "ash"}, filepath.Base(s.program)) {
		return s, false
	}
	head := string(source[:min(len(source), 4*maxShebang)])
	for line := range strings.Lines(head) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			found = line[0] == '"' || line[0] == '\''
			break
		}
	}
	handover := shellHandover().FindString(head)
	if !found || handover == "" || !strings.Contains(head, "python") {
		return s, false
	}
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(handover))
	if i := slices.IndexFunc(words, isPythonName); i >= 0 && !strings.ContainsAny(words[i], "$()`") {
		inner.program, inner.args = words[i], words[i+1:]
	}
	return inner, true
}

// isPythonName reports whether path ends in a name such as python, python3.13t,
// python3-dbg, pypy3 or RHEL's platform-python.
func isPythonName(path string) bool {
	name := strings.TrimPrefix(strings.ToLower(filepath.Base(path)), "platform-")
	for _, stem := range []string{"python", "pypy"} {
		if rest, ok := strings.CutPrefix(name, stem); ok {
			rest = strings.TrimLeft(strings.TrimSuffix(rest, "-dbg"), "0123456789.")
			return rest == "" || rest == "-c" || strings.Trim(rest, "dmtuw") == ""
		}
	}
	return false
}

// otherLanguage reports whether the shebang names a program that has nothing to
// do with Python. A launcher such as uv or `sudo python3` does not count, nor
// does a comment such as "#!-*- coding: utf-8 -*-".
func (s shebang) otherLanguage() bool {
	launchers := []string{"uv", "uvx", "pipx", "pip-run", "pipenv", "poetry", "pdm", "hatch", "pixi", "conda"}
	return s.program != "" && s.program[0] != '-' && !strings.ContainsAny(s.program, ":=") &&
		!isPythonName(s.program) && !slices.ContainsFunc(s.args, isPythonName) &&
		!slices.Contains(launchers, filepath.Base(s.program))
}

// flags returns the interpreter's flags, one to a word, less any that could run
// code or write a file.
func (s shebang) flags() []string {
	if !isPythonName(s.program) {
		return nil
	}
	var flags []string
	for args := s.args; len(args) > 0; {
		word := args[0]
		args = args[1:]
		if len(word) < 2 || word[0] != '-' || word[1] == '-' {
			break
		}
		end := strings.IndexAny(word, "cmQWX")
		if end < 0 {
			end = len(word)
		}
		if switches := strings.Map(keepHarmlessSwitch, word[1:end]); switches != "" {
			flags = append(flags, "-"+switches)
		}
		if end == len(word) {
			continue
		}
		option, value := word[end], word[end+1:]
		if option == 'c' || option == 'm' {
			break
		}
		if value == "" && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if harmlessOption(option, value) {
			flags = append(flags, "-"+string(option)+value)
		}
	}
	return flags
}

func keepHarmlessSwitch(r rune) rune {
	if strings.ContainsRune("3bBEIOPqRsStu", r) {
		return r
	}
	return -1
}

func harmlessOption(option byte, value string) bool {
	if value == "" || strings.ContainsRune(value, 0) {
		return false
	}
	switch option {
	case 'W':
		return harmlessWarningFilter(value)
	case 'Q':
		return slices.Contains([]string{"old", "new", "warn", "warnall"}, value)
	}
	name, _, _ := strings.Cut(value, "=")
	return slices.Contains([]string{
		"dev", "faulthandler", "frozen_modules", "int_max_str_digits", "no_debug_ranges",
		"oldparser", "utf8", "warn_default_encoding",
	}, name)
}

// harmlessWarningFilter is false for a category with a dot, which Python imports.
func harmlessWarningFilter(filters string) bool {
	for filter := range strings.SplitSeq(filters, ",") {
		if fields := strings.Split(filter, ":"); len(fields) > 2 && strings.Contains(fields[2], ".") {
			return false
		}
	}
	return true
}

// launchProblems says why the kernel, or env, would not start the file.
func (s shebang) launchProblems() []string {
	if !s.present {
		return nil
	}
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if s.bom {
		add("a BOM comes before the shebang, so the kernel does not see it; save the file as UTF-8 without a BOM")
	}
	if s.cr {
		add("the shebang ends in a CR, which becomes part of its last word; save the file with LF line endings")
	}
	switch {
	case s.program == "":
		add("the shebang names no interpreter; write #!/usr/bin/env python3")
	case s.env != "" && !(filepath.IsAbs(s.env) && runnable(s.env)):
		add("the shebang's %q is missing; write /usr/bin/env", s.env)
	case s.env == "" && !filepath.IsAbs(s.program):
		add("the shebang's %q is not an absolute path; write #!/usr/bin/env python3", s.program)
	case !runnable(s.program):
		add("the shebang's interpreter %q is missing; install it, or write #!/usr/bin/env python3", s.program)
	case runtime.GOOS == "linux" && s.needsSplitting():
		add("Linux passes %q as one argument; start the shebang with #!/usr/bin/env -S", strings.Join(s.words, " "))
	}
	return problems
}

func (s shebang) needsSplitting() bool {
	if len(s.words) < 2 || s.split {
		return false
	}
	// An option with a value swallows the rest: Python accepts "-W ignore" whole.
	return s.env != "" || isPythonName(s.program) && !strings.ContainsAny(s.words[0], "cmQWX")
}

func runnable(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
