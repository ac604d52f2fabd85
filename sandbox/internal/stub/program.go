// Package stub answers in place of the programs that a command runs, and of the services that it connects to.
package stub

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// Flag starts the first argument of this program when it is started as a stub.
	Flag = "--sandbox-stub"
	// CallLog is the file, in the scratch folder, to which each stub adds a line.
	CallLog = "calls"
	// CallCounts is the file, beside that, in which the stubs count the calls that each has answered.
	CallCounts = "counts"
	// Executable is the name of this program in the folder of tools.
	Executable = "gate"
	// unmatchedStatus is a shell's code for a program that it found and could not run.
	unmatchedStatus = 126
	// maxInput bounds what a stub reads of its input, and of each file.
	maxInput = 64 << 20
)

// stubScript follows the shebang of a stub's file, which names this program or the printer. The stubs' outputs come last,
// so that a call reads only its own.
type stubScript struct {
	Program, Scratch string
	Stubs            map[int]*spec.Stub // by their index in the spec, and without Out
	Outputs          map[int][2]int64   // how far from the end of the file each Out starts, and its size
	Count            int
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
	script := stubScript{program, scratch, map[int]*spec.Stub{}, map[int][2]int64{}, len(stubs)}
	var outputs [][]byte
	var fromEnd int64
	first := 0
	for i, stub := range slices.Backward(stubs) {
		if stub.Program == program {
			fromEnd, outputs = fromEnd+int64(len(stub.Out)), append(outputs, stub.Out)
			script.Outputs[i] = [2]int64{fromEnd, int64(len(stub.Out))}
			stub.Out, script.Stubs[i], first = nil, &stub, i
		}
	}
	interpreter := Executable
	if isHeld(program, stubs) {
		interpreter = Printer
	}
	content := bytes.NewBufferString(fmt.Sprintf("#!%s %s=%d\n", filepath.Join(tools, interpreter), Flag, first))
	gob.NewEncoder(content).Encode(script) // cannot fail on this type, into memory
	for _, output := range slices.Backward(outputs) {
		content.Write(output)
	}
	return spec.Given{Path: program, Data: content.Bytes(), Mode: new(fs.FileMode(0o755))}
}

// answerer is the process of one call.
type answerer struct {
	stubScript
	file  *os.File
	start start
	call  call
	in    input
}

// Answer is the main function of a stub's process. It takes the stub's file and the arguments of the call,
// and returns the exit code.
func Answer(path string, args []string) int {
	a := &answerer{call: call{args: args, env: byName(os.Environ())}, in: input{from: os.Stdin}}
	if err := a.load(path); err != nil {
		fmt.Fprintf(os.Stderr, "gate: cannot read the stub %s: %v\n", path, err)
		return unmatchedStatus
	}
	// A script that writes to a program and reads from it in turn must be answered before its input is whole.
	early := a.readInput()
	index, err := a.choose(func(stub *spec.Stub) bool {
		return early && a.mayMatch(stub) || answers(stub, &a.call)
	})
	if err != nil {
		fmt.Fprintf(os.Stderr, "gate: cannot count the calls of the stub %s: %v\n", a.Program, err)
	}
	if index < 0 {
		return a.refuse()
	}
	stub := a.Stubs[index]
	a.log(index, nil)
	time.Sleep(stub.Delay)
	if err := a.reply(index); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(a.Program), err)
		return 1
	}
	matches := func(data []byte) bool {
		a.call.stdin = data
		return answers(stub, &a.call)
	}
	if early {
		a.in.readUntil(maxInput, matches)
		if !matches(a.in.data) {
			return a.refuse()
		}
	}
	return stub.Status
}

func (a *answerer) load(path string) (err error) {
	a.file, err = os.Open(path)
	if err != nil {
		return err
	}
	content := bufio.NewReader(a.file)
	if _, err := content.ReadString('\n'); err != nil {
		return err
	}
	if err := gob.NewDecoder(content).Decode(&a.stubScript); err != nil {
		return err
	}
	for _, stub := range a.Stubs {
		if stub.IsExact() || len(stub.Creates) > 0 {
			return a.describeCall()
		}
	}
	return nil
}

// describeCall finds out what only some stubs ask about.
func (a *answerer) describeCall() (err error) {
	c := &a.call
	a.start, err = loadStart(a.Scratch)
	c.dir = a.start.folder()
	a.start.describe(c)
	read := map[string][]byte{} // A pipe can be read only once.
	c.readFile = func(path string) ([]byte, error) {
		if data, known := read[path]; known {
			return data, nil
		}
		file, err := os.Open(a.inside(path))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		read[path], err = io.ReadAll(io.LimitReader(file, maxInput))
		return read[path], err
	}
	return err
}

// inside returns where this process finds a file. In a copy, a stub neither reads nor writes the host's.
func (a *answerer) inside(path string) string {
	home := filepath.Dir(a.Scratch) + "/"
	if a.start.Mirror == "" || !filepath.IsAbs(path) || strings.HasPrefix(path, home) ||
		strings.HasPrefix(path, "/dev/") {
		return path
	}
	return a.start.Mirror + path
}

// readInput reads as much of the standard input as decides which stub answers. It reports whether it stopped short of
// that, at a pause.
func (a *answerer) readInput() (paused bool) {
	var possible []*spec.Stub // in their order
	for _, i := range slices.Sorted(maps.Keys(a.Stubs)) {
		if a.mayMatch(a.Stubs[i]) {
			possible = append(possible, a.Stubs[i])
		}
	}
	// narrow drops those that some input rules out, and reports whether the rest all want the same.
	narrow := func(data []byte) bool {
		a.call.stdin = data
		possible = slices.DeleteFunc(possible, func(stub *spec.Stub) bool { return !a.mayMatch(stub) })
		return !slices.ContainsFunc(possible, func(stub *spec.Stub) bool {
			return !bytes.Equal(stub.Stdin, possible[0].Stdin)
		})
	}
	hadAny := len(possible) > 0
	for len(possible) > 0 && !paused && !a.in.ended {
		// A stub such as "select*" needs only the start of the input.
		size := maxInput
		for i, stub := range possible {
			needed := (&match.Template{Names: stub.Placeholders()}).Decides(string(stub.Stdin))
			if i == 0 && needed >= 0 && needed <= len(a.in.data) {
				return false
			} else if needed > len(a.in.data) {
				size = min(size, needed)
			}
		}
		paused = a.in.readUntil(size, narrow)
		narrow(a.in.data)
		if size == maxInput {
			break
		}
	}
	if hadAny && len(possible) == 0 && !paused {
		// The report is to show the whole of what did not match.
		a.in.readUntil(maxInput, func([]byte) bool { return true })
		a.call.stdin = a.in.data
	}
	return paused
}

// mayMatch reports whether more input could make the call match a stub.
func (a *answerer) mayMatch(stub *spec.Stub) bool {
	if !stub.HasStdin {
		return false
	}
	m := compare(stub, &a.call, inStdin)
	return m.part == inStdin && m.Possible(string(stub.Stdin), string(a.call.stdin))
}

func (a *answerer) refuse() int {
	var miss *spec.Miss
	if a.call.started != nil {
		miss = nearest(a.Stubs, &a.call)
	}
	a.log(-1, miss)
	os.Stderr.WriteString(refusal(a.Program, a.call.args))
	return unmatchedStatus
}

func refusal(program string, args []string) string {
	return fmt.Sprintf("gate: no stub of %s matches %q\n", program, strings.Join(args, " "))
}

// reply writes a stub's files and streams, with the call's own paths in place of the placeholders.
func (a *answerer) reply(index int) error {
	stub, place := a.Stubs[index], a.Outputs[index]
	m, out := compare(stub, &a.call, nowhere), make([]byte, place[1])
	size, err := a.file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = a.file.ReadAt(out, size-place[0])
	}
	for _, file := range stub.Creates {
		err = cmp.Or(err, create(a.inside(m.Expand(file.Path)), file.Data, file.Placeholder() != ""))
	}
	os.Stdout.WriteString(m.Expand(string(out)))
	os.Stderr.WriteString(m.Expand(string(stub.Err)))
	return err
}

// create writes a temporary file in place, since the script may hold it open. Any other file is replaced whole, so that
// the script is not blamed for the way in which the stub writes.
func create(path string, data []byte, temporary bool) error {
	os.MkdirAll(filepath.Dir(path), 0o777) // If this fails, so does the write, with a better message.
	old, err := os.Lstat(path)
	if temporary || err == nil && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	mode, staged := fs.FileMode(0o666), fmt.Sprint(path, ".", os.Getpid())
	if err == nil {
		mode = old.Mode().Perm()
	}
	if os.WriteFile(staged, data, mode) == nil && os.Rename(staged, path) == nil {
		return nil
	}
	os.Remove(staged)
	return os.WriteFile(path, data, mode)
}

// choose returns the index of the stub that answers a call, or -1. Each call is a process, so the counts are in a file.
func (s stubScript) choose(test func(*spec.Stub) bool) (int, error) {
	stubs, matching, counted := make([]spec.Stub, s.Count), make([]bool, s.Count), false
	for i, stub := range s.Stubs {
		stubs[i], matching[i] = *stub, test(stub)
		counted = counted || stub.Times > 0 || stub.First
	}
	t := match.NewTable(stubs, programRule)
	matches := func(i int, _ match.Rule) bool { return matching[i] }
	if !counted {
		return t.Take(matches), nil
	}
	file, err := os.OpenFile(filepath.Join(s.Scratch, CallCounts), os.O_RDWR, 0)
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

// ExplainCall finds the stub that came nearest to answering a call.
func ExplainCall(stubs []spec.Stub, c spec.Call) spec.Miss {
	if c.Miss != nil {
		return *c.Miss
	}
	fields := []string{c.Program, strings.Join(c.Args, " ")}
	return match.NewTable(stubs, programRule).Explain([]string{"program", "when"}, fields)
}

// Rewind prepares the stubs of programs for a run of a sequence after its first. It may be called on nil.
func (h *Held) Rewind(scratch string) error {
	if h == nil {
		return nil
	}
	h.table.Rewind()
	// The command could have put a link in the file's place.
	file, err := os.OpenFile(filepath.Join(scratch, CallCounts), os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return binary.Write(file, binary.NativeEndian, h.table.Used)
}
