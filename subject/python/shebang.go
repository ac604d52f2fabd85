package python

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
)

// header is a shebang, with Python's rules for it.
type header struct{ shebang.Line }

func parseShebang(source []byte) header { return header{shebang.Parse(source)} }

// Claims reports whether a source has a shebang that leads to Python.
func Claims(source []byte) bool {
	s, throughShell := parseShebang(source).throughShell(source)
	return throughShell || s.Present && !s.otherLanguage()
}

// IsInterpreter reports whether a program is, by its name, a Python.
func IsInterpreter(program string) bool { return isPythonName(program) }

func (s header) launchProblems() []string {
	// An option with a value swallows the rest: Python accepts "-W ignore" whole.
	return s.Problems("#!/usr/bin/env python3",
		!isPythonName(s.Program) || len(s.Words) > 0 && strings.ContainsAny(s.Words[0], "cmQWX"))
}

// shellHandover matches the line of a shell script that starts another program on the script itself.
var shellHandover = content.Pattern(`(?m)^[^#\n]*\bexec\b[^\n]*\$\{?0.*`)

// throughShell recognises a file that is both a shell script and Python, as pip writes when the interpreter's path is
// too long for a shebang. Its first statement is a string to Python, and to the shell it starts the interpreter.
// The result is the shebang that the file would otherwise have.
func (s header) throughShell(source []byte) (inner header, found bool) {
	if !slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "ash"}, filepath.Base(s.Program)) {
		return s, false
	}
	head := string(source[:min(len(source), 4*shebang.MaxBytes)])
	for line := range strings.Lines(head) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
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
		inner.Program, inner.Args = words[i], words[i+1:]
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
func (s header) otherLanguage() bool {
	launchers := []string{"uv", "uvx", "pipx", "pip-run", "pipenv", "poetry", "pdm", "hatch", "pixi", "conda"}
	return s.Program != "" && s.Program[0] != '-' && !strings.ContainsAny(s.Program, ":=") &&
		!isPythonName(s.Program) && !slices.ContainsFunc(s.Args, isPythonName) &&
		!slices.Contains(launchers, filepath.Base(s.Program))
}

// flags returns the interpreter's flags, one to a word, less any that could run
// code or write a file.
func (s header) flags() []string {
	if !isPythonName(s.Program) {
		return nil
	}
	var flags []string
	for args := s.Args; len(args) > 0; {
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
