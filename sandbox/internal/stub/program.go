// Package stub answers in place of the programs that a command runs, and of the services that it connects to.
package stub

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// Flag is the first argument of this program when it is started as a stub.
	Flag = "--sandbox-stub"
	// CallLog is the file, in the scratch folder, to which each stub adds a line.
	CallLog = "calls"
	// CallCounts is the file, beside that, in which the stubs count the calls that each has answered.
	CallCounts = "counts"
	// Executable is the name of this program in the folder of tools.
	Executable = "gate"
	// maxCalls bounds the distinct calls that are reported.
	maxCalls = 10_000
	// unmatchedStatus is a shell's code for a program that it found and could not run.
	unmatchedStatus = 126
)

// stubScript follows the shebang of a stub's file. The shebang names this
// program, so a call costs no interpreter's start.
type stubScript struct {
	Program string
	Log     string
	Stubs   map[int]spec.Stub
	Count   int
}

// Programs lists the programs that have stubs, each once.
func Programs(stubs []spec.Stub) []string {
	var programs []string
	for _, stub := range stubs {
		if !slices.Contains(programs, stub.Program) {
			programs = append(programs, stub.Program)
		}
	}
	return programs
}

// File returns the executable file that answers for a program, given the sandbox's folders of tools and scratch.
func File(program string, stubs []spec.Stub, tools, scratch string) spec.Given {
	script := stubScript{program, filepath.Join(scratch, CallLog), map[int]spec.Stub{}, len(stubs)}
	for i, stub := range stubs {
		if stub.Program == program {
			script.Stubs[i] = stub
		}
	}
	content := bytes.NewBufferString(fmt.Sprintf("#!%s %s\n", filepath.Join(tools, Executable), Flag))
	gob.NewEncoder(content).Encode(script) // cannot fail on this type, into memory
	return spec.Given{Path: program, Data: content.Bytes(), Mode: new(fs.FileMode(0o755))}
}

// Answer is the main function of a stub's process. It takes the stub's file and the arguments of the call,
// and returns the exit code.
func Answer(path string, args []string) int {
	script, err := readStubScript(path)
	if err != nil {
		fmt.Fprintf(os.Stderr, "gate: cannot read the stub %s: %v\n", path, err)
		return unmatchedStatus
	}
	fields := programFields(spec.Call{Program: script.Program, Args: args})
	index, err := script.choose(fields)
	if err != nil {
		fmt.Fprintf(os.Stderr, "gate: cannot count the calls of the stub %s: %v\n", script.Program, err)
	}
	if log, err := os.OpenFile(script.Log, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		// One write, so that calls made at once do not mix.
		fmt.Fprintf(log, "%d %q\n", index, strings.Join(append([]string{script.Program, numberLocale()}, args...), "\x00"))
	}
	if index < 0 {
		fmt.Fprintf(os.Stderr, "gate: no stub of %s matches %q\n", script.Program, fields[1])
		return unmatchedStatus
	}
	stub := script.Stubs[index]
	time.Sleep(stub.Delay)
	os.Stdout.Write(stub.Out)
	os.Stderr.Write(stub.Err)
	return stub.Status
}

// choose returns the index of the stub that answers a call, or -1. Each call is a process, so the counts are in a file.
func (s stubScript) choose(fields []string) (int, error) {
	stubs := make([]spec.Stub, s.Count)
	for i, stub := range s.Stubs {
		stubs[i] = stub
	}
	t := match.NewTable(stubs, programRule)
	matches := func(_ int, r match.Rule) bool { return r.Matches(fields) }
	if !slices.ContainsFunc(stubs, func(stub spec.Stub) bool { return stub.Times > 0 || stub.First }) {
		return t.Take(matches), nil
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(s.Log), CallCounts), os.O_RDWR, 0)
	if err != nil {
		return -1, err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return -1, err
	}
	// The file is empty until the first call.
	if err := binary.Read(file, binary.NativeEndian, t.Used); err != nil && err != io.EOF {
		return -1, err
	}
	index := t.Take(matches)
	return index, binary.Write(io.NewOffsetWriter(file, 0), binary.NativeEndian, t.Used)
}

func programRule(s spec.Stub) match.Rule {
	return match.Rule{Patterns: []string{s.Program, s.When}, Times: s.Times, First: s.First}
}

func programFields(c spec.Call) []string { return []string{c.Program, strings.Join(c.Args, " ")} }

// ExplainCall finds the stub that came nearest to answering a call.
func ExplainCall(stubs []spec.Stub, c spec.Call) spec.Miss {
	return match.NewTable(stubs, programRule).Explain([]string{"program", "when"}, programFields(c))
}

// numberLocale follows the order in which setlocale(3) reads the variables.
func numberLocale() string {
	for _, name := range []string{"LC_ALL", "LC_NUMERIC", "LANG"} {
		if value := os.Getenv(name); value != "" {
			return name + "=" + value
		}
	}
	return ""
}

// RewindPrograms prepares the stubs of programs for a run of a sequence after its first.
func RewindPrograms(stubs []spec.Stub, scratch string) error {
	if len(stubs) == 0 {
		return nil
	}
	t := match.NewTable(stubs, programRule)
	t.Rewind()
	// The command could have put a link in the file's place.
	file, err := os.OpenFile(filepath.Join(scratch, CallCounts), os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return binary.Write(file, binary.NativeEndian, t.Used)
}

func readStubScript(path string) (script stubScript, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return script, err
	}
	_, body, _ := bytes.Cut(content, []byte("\n"))
	return script, gob.NewDecoder(bytes.NewReader(body)).Decode(&script)
}

// ReadCalls returns each distinct call in a log once, and whether the list is complete.
func ReadCalls(path string) (calls []spec.Call, whole bool) {
	log, err := hostfs.OpenQuietly(path)
	if err != nil {
		return nil, false
	}
	defer log.Close()
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 16<<20)
	seen := map[string]bool{}
	for lines.Scan() {
		if seen[lines.Text()] {
			continue
		}
		if len(seen) == maxCalls {
			return calls, false
		}
		seen[lines.Text()] = true
		number, quoted, _ := strings.Cut(lines.Text(), " ")
		index, numberErr := strconv.Atoi(number)
		text, quoteErr := strconv.Unquote(quoted)
		if numberErr != nil || quoteErr != nil {
			return calls, false
		}
		words := strings.Split(text, "\x00")
		if len(words) < 2 {
			return calls, false
		}
		calls = append(calls, spec.Call{Program: words[0], Locale: words[1], Args: words[2:], Stub: index})
	}
	return calls, lines.Err() == nil
}
