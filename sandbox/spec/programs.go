package spec

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// This file holds the stubs of programs, and what is recorded of a program's run.

// Stub replaces a program. The first stub that matches a call answers it.
//
// Args, Stdin, Dir, the values of Env and the data of Reads are templates: * matches anything, \* is a star, and a
// placeholder of Reads or Creates, such as <query>, matches a path.
type Stub struct {
	Program string // a name on PATH, or an absolute path
	Path    string // where the program with that name is; a call by this path is answered too
	When    string // the arguments joined by spaces, with * matching anything

	// Each of these must match too, if its flag is set.
	Args                      []string
	Stdin                     []byte
	Env                       []Variable // all that the command set or removed for the call
	HasArgs, HasStdin, HasEnv bool
	// Inherits names the variables of Spec.Env that must reach the call, unless Env says otherwise.
	Inherits []string
	Dir      string     // where it runs; empty is anywhere
	Reads    []StubFile // what must be in the command's own files

	Out, Err []byte
	Creates  []StubFile
	Status   int
	Delay    time.Duration
	Times    int  // how many calls it answers, over all the runs; zero is any number
	First    bool // it answers only in the first run of a Sequence
	Missing  bool // the program is not found, even if the host has it
}

// Variable is a change to the environment.
type Variable struct {
	Name, Value string
	Removed     bool
}

// StubFile is a file that a stubbed program reads or writes. Its path is absolute, or starts with a placeholder.
type StubFile struct {
	Path string
	Data []byte
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^<\w+>`) })

// Placeholder returns the one with which the path starts, or "".
func (f StubFile) Placeholder() string { return placeholder().FindString(f.Path) }

// Placeholders lists those that the stub's files name.
func (s *Stub) Placeholders() (names []string) {
	for _, file := range slices.Concat(s.Reads, s.Creates) {
		if name := file.Placeholder(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// IsExact reports whether the stub says more of a call than When can.
func (s *Stub) IsExact() bool {
	return s.HasArgs || s.HasStdin || s.HasEnv || s.Dir != "" || len(s.Reads) > 0
}

// Data returns the stub's main answer: what it prints or, failing that, the first file that it writes.
func (s *Stub) Data() []byte {
	if len(s.Out) == 0 && len(s.Creates) > 0 {
		return s.Creates[0].Data
	}
	return s.Out
}

// ChangeData replaces what Data returns. It does not write into a list that another stub may share.
func (s *Stub) ChangeData(change func([]byte) []byte) {
	if len(s.Out) > 0 || len(s.Creates) == 0 {
		s.Out = change(s.Out)
		return
	}
	s.Creates = slices.Clone(s.Creates)
	s.Creates[0].Data = change(s.Creates[0].Data)
}

// Literal returns the template that matches only a text.
func Literal(text string) string { return strings.ReplaceAll(text, "*", `\*`) }

// Helpers says which scripts are a part of a command, although it starts them as programs.
type Helpers struct {
	Dir string // they are beneath this folder; if it is empty, there are none
	// Interpreters holds patterns for the programs that take a script as their first operand, and Filters for those
	// that take one after -f.
	Interpreters, Filters []string
	// Suffixes are those of the files beneath Dir that a helper loads as code. It is told that there is no file with
	// one of Compiled, so that it loads the source.
	Suffixes, Compiled []string
}

// IsFilter reports whether a program is one of Filters.
func (h Helpers) IsFilter(program string) bool { return matchesAny(h.Filters, program) }

// ScriptOf returns the argument that names the script which a program is to run, or "".
func (h Helpers) ScriptOf(program string, args []string) string {
	if h.IsFilter(program) {
		if i := slices.Index(args, "-f"); i >= 0 && i+1 < len(args) {
			return args[i+1]
		}
		return ""
	}
	if !matchesAny(h.Interpreters, program) {
		return ""
	}
	// After these options the code is an argument or the input, and the operands are its data.
	inline := "cms"
	if matchesAny([]string{"perl*", "ruby*", "node*"}, program) {
		inline = "eE"
	} else if strings.HasPrefix(filepath.Base(program), "python") {
		inline = "cm"
	}
	for _, arg := range args {
		letters, isOption := strings.CutPrefix(arg, "-")
		switch {
		case !isOption:
			return arg
		case letters == "", letters[0] != '-' && strings.ContainsAny(letters[len(letters)-1:], inline):
			return ""
		}
	}
	return ""
}

// ProgramRun is one run of a source of data.
type ProgramRun struct {
	Path     string
	Searched bool // it was found by its name on PATH
	Args     []string
	Env      []Variable // what the command set for it
	Lacks    []string   // the names of the command's own variables that did not reach it
	Dir      string
	UsedDir  bool   // it named a file by a relative path
	Stdin    []byte // as much as it read
	// StdinLeft is true if there was more input than that.
	StdinLeft bool
	// Reads holds the files that the command had written and the program read. Creates holds those that it wrote.
	Reads, Creates []ProgramFile

	Out, Err []byte
	Status   int
	Took     time.Duration
	Ended    bool // false if it was killed before it ended
	Cut      bool // its output is over a limit
}

// ProgramFile is a file that passes between a command and one of its sources.
type ProgramFile struct {
	Path    string
	Data    []byte
	Cut     bool // Data is only its start, or is empty, because of a limit
	Private bool // other accounts cannot read it
	Used    bool // the command came to it after the program had written it
}
