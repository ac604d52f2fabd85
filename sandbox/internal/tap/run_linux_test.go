package tap

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// record runs a shell command with its three streams copied, as the tracer would have it. A stream may be nil.
func record(t *testing.T, limits *Limits, command string, files [3]*os.File) (run spec.ProgramRun) {
	t.Helper()
	duplicate := func(fd int) int {
		copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			t.Fatal(err)
		}
		return copied
	}
	var streams []Stream
	var ends [3]*os.File
	for fd, file := range files {
		if file == nil {
			continue
		}
		var pipe [2]int
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			t.Fatal(err)
		}
		streams = append(streams, Stream{FD: fd, Real: duplicate(int(file.Fd())), Reader: pipe[0], Writer: pipe[1]})
		ends[fd] = os.NewFile(uintptr(duplicate(pipe[min(fd, 1)])), "pipe")
	}
	r, err := Start(streams, limits)
	if err != nil {
		t.Fatal(err)
	}
	for _, fd := range r.Replaced {
		files[fd] = ends[fd]
	}
	shell := exec.Command("sh", "-c", command)
	shell.Stdin, shell.Stdout, shell.Stderr = files[0], files[1], files[2]
	shell.Run()
	for _, end := range ends {
		end.Close()
	}
	for !r.CatchUp() {
		time.Sleep(time.Millisecond)
	}
	r.End()
	r.AddTo(&run)
	return run
}

func create(t *testing.T) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func TestJoinedStreamsAreRecordedInOrder(t *testing.T) {
	for _, c := range [][3]string{
		{"echo a; echo b >&2", "a\n", "b\n"}, {"echo b >&2; echo a", "b\na\n", ""}, {"echo b >&2", "", "b\n"},
	} {
		for range 10 {
			both := create(t)
			run := record(t, &Limits{}, c[0], [3]*os.File{1: both, 2: both})
			if seen, _ := os.ReadFile(both.Name()); string(run.Out) != c[1] || string(run.Err) != c[2] || string(seen) != c[1]+c[2] {
				t.Fatalf("%s: saved %q and %q, and passed on %q", c[0], run.Out, run.Err, seen)
			}
		}
	}
}

func TestNoMoreIsTakenFromAPipeThanTheProgramReads(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	writer.WriteString("one\ntwo\n")
	writer.Close()
	run := record(t, &Limits{}, "read -r line", [3]*os.File{0: reader})
	rest := make([]byte, 10)
	size, _ := reader.Read(rest)
	if string(run.Stdin) != "one\n" || !run.StdinLeft || string(rest[:size]) != "two\n" {
		t.Errorf("it saved %q, and left %q", run.Stdin, rest[:size])
	}
}

func TestAProgramCannotWriteMoreToAFileThanTheCommandMay(t *testing.T) {
	file := create(t)
	record(t, &Limits{FileBytes: 1000}, "yes", [3]*os.File{1: file})
	if seen, _ := os.ReadFile(file.Name()); string(seen) != strings.Repeat("y\n", 500) {
		t.Errorf("it wrote %d bytes", len(seen))
	}
}

func TestOutputPastTheLimitOfARecordingIsPassedOnAndNotKept(t *testing.T) {
	file, limits := create(t), &Limits{}
	limits.allow(spec.MaxRecordedBytes - 2)
	run := record(t, limits, "echo long", [3]*os.File{1: file})
	if seen, _ := os.ReadFile(file.Name()); !run.Cut || len(run.Out) > 0 || string(seen) != "long\n" {
		t.Errorf("it saved %q, and passed on %q", run.Out, seen)
	}
}
