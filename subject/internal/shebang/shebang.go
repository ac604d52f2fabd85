// Package shebang reads the first line of a script, whatever its language.
package shebang

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// MaxBytes is far more of that line than any kernel reads.
const MaxBytes = 4096

// BOM is the byte order mark of UTF-8.
const BOM = "\xef\xbb\xbf"

// Line is what a shebang means to say, even where a BOM or a CR would keep the kernel from reading it so.
type Line struct {
	Present bool
	Env     string   // the path of env, if the program is started through it
	Split   bool     // env -S, which splits its one argument into words
	Words   []string // all that follows the first path
	Program string
	Args    []string
	Changes []string // to the environment: NAME=VALUE sets a variable, and NAME removes it

	Clears  bool   // env -i, which starts from an empty environment
	Folder  string // env -C, which changes the working folder
	bom, cr bool
}

// Parse reads the shebang of a source, if it has one.
func Parse(source []byte) Line {
	source, bom := bytes.CutPrefix(source, []byte(BOM))
	line, present := bytes.CutPrefix(source, []byte("#!"))
	if !present {
		return Line{}
	}
	s := Line{Present: true, bom: bom}
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line, s.cr = line[:end], line[end] == '\r'
	}
	words := strings.Fields(string(line[:min(len(line), MaxBytes)]))
	if len(words) == 0 {
		return s
	}
	s.Words = words[1:]
	if filepath.Base(words[0]) == "env" {
		s.Env = words[0]
		words = s.readEnvOptions(slices.Clone(s.Words))
	}
	if len(words) > 0 {
		s.Program, s.Args = words[0], words[1:]
	}
	setsPath := func(change string) bool { return strings.HasPrefix(change, "PATH=") }
	if s.Clears && s.Program != "" && !strings.Contains(s.Program, "/") && !slices.ContainsFunc(s.Changes, setsPath) {
		// With no PATH, execvp looks in /bin and /usr/bin.
		s.Program = "/bin/" + s.Program
		if Runnable("/usr"+s.Program) || !Runnable(s.Program) {
			s.Program = "/usr" + s.Program
		}
	}
	return s
}

// longOptions gives the letters of env's options.
var longOptions = map[string]string{
	"--split-string": "S", "--unset": "u", "--chdir": "C", "--ignore-environment": "i", "--argv0": "a", "-": "i",
}

func unquote(word string) string {
	return strings.NewReplacer(`"`, "", "'", "", `\_`, " ").Replace(word)
}

// readOption reads the first of the words, which is an option or a cluster of them, and returns what follows it.
func (s *Line) readOption(words []string) []string {
	letters, words := words[0][1:], words[1:]
	if name, value, _ := strings.Cut("-"+letters, "="); letters == "" || letters[0] == '-' {
		letters = ""
		if letter, known := longOptions[name]; known {
			letters = letter + value
		}
	}
	// The first option that takes a value ends a cluster.
	end := strings.IndexAny(letters, "SuCPa")
	if end < 0 {
		s.Clears = s.Clears || strings.Contains(letters, "i")
		return words
	}
	s.Clears = s.Clears || strings.Contains(letters[:end], "i")
	value := letters[end+1:]
	if value == "" && len(words) > 0 {
		value, words = words[0], words[1:]
	}
	switch {
	case value == "":
	case letters[end] == 'S':
		s.Split, words = true, append([]string{value}, words...)
	case letters[end] == 'u':
		s.Changes = append(s.Changes, value)
	case letters[end] == 'C':
		s.Folder = unquote(value)
	}
	return words
}

// readEnvOptions returns the command that follows the options of env.
func (s *Line) readEnvOptions(words []string) (command []string) {
	for len(words) > 0 {
		switch word := words[0]; {
		case word[0] == '-':
			words = s.readOption(words)
		case strings.Contains(word, "="):
			// A quoted value may hold spaces.
			for words = words[1:]; len(words) > 0 && (strings.Count(word, `"`)+strings.Count(word, "'"))%2 == 1; {
				word, words = word+" "+words[0], words[1:]
			}
			s.Changes = append(s.Changes, unquote(word))
		default:
			return words
		}
	}
	return nil
}

// Problems says why the kernel, or env, would not start the file. It is given the shebang to suggest, and whether the
// interpreter can take all the words that follow its path as one argument.
func (s Line) Problems(usual string, takesOneArgument bool) []string {
	if !s.Present {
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
	case s.Program == "":
		add("the shebang names no interpreter; write %s", usual)
	case s.Env != "" && !(filepath.IsAbs(s.Env) && Runnable(s.Env)):
		add("the shebang's %q is missing; write /usr/bin/env", s.Env)
	case s.Env == "" && !filepath.IsAbs(s.Program):
		add("the shebang's %q is not an absolute path; write %s", s.Program, usual)
	case !Runnable(s.Program):
		add("the shebang's interpreter %q is missing; install it, or write %s", s.Program, usual)
	case runtime.GOOS == "linux" && len(s.Words) > 1 && !s.Split && (s.Env != "" || !takesOneArgument):
		add("Linux passes %q as one argument; start the shebang with #!/usr/bin/env -S", strings.Join(s.Words, " "))
	}
	if _, err := os.Stat(s.Folder + "/."); err != nil && filepath.IsAbs(s.Folder) && !strings.Contains(s.Folder, "$") {
		add("the shebang's folder %q cannot be entered; make it, or name another after -C", s.Folder)
	}
	return problems
}

// Runnable reports whether a path, or a name on PATH, leads to a program.
func Runnable(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
