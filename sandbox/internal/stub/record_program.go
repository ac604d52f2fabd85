package stub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

// This file runs a real program for a command that is being recorded, and keeps a copy of its answer.

const (
	// RecordFlag is the first argument of this program when it is started in the place of one that is to be recorded.
	RecordFlag = "--sandbox-record"
	// Recorder is the file, in the folder of tools, to which the tracer sends such a start.
	Recorder = "record"
)

// Order tells a recorder what to run. The tracer saves it under the id of the process.
type Order struct {
	Number     int // of the run
	Path, Name string
}

// RecorderFile returns the file that starts a recorder.
func RecorderFile(tools, scratch string) spec.Given {
	text := fmt.Sprintf("#!%s %s\n%s", filepath.Join(tools, Executable), RecordFlag, scratch)
	return spec.Given{Data: []byte(text), Mode: new(fs.FileMode(0o755))}
}

func orderFile(scratch string, pid int) string  { return fmt.Sprintf("%s/order-%d", scratch, pid) }
func answerFile(scratch string, run int) string { return fmt.Sprintf("%s/answers/%d", scratch, run) }

// SaveOrder leaves an order for a process.
func SaveOrder(scratch string, pid int, order Order) error {
	// The recorder may run as any account.
	answers := filepath.Dir(answerFile(scratch, order.Number))
	if os.Mkdir(answers, 0o700) == nil {
		os.Chmod(answers, 0o777)
	}
	return saveGob(orderFile(scratch, pid), order)
}

// LoadAnswer adds to a run what its recorder saved, if it got that far.
func LoadAnswer(scratch string, number int, run *spec.ProgramRun) {
	seen := run.Reads // by the tracer
	run.Reads = nil
	loadGob(answerFile(scratch, number), run)
	run.Reads = append(run.Reads, seen...)
}

func saveGob(path string, value any) error {
	var content bytes.Buffer
	return cmp.Or(gob.NewEncoder(&content).Encode(value), os.WriteFile(path, content.Bytes(), 0o644))
}

func loadGob(path string, value any) error {
	content, err := os.ReadFile(path)
	return cmp.Or(err, gob.NewDecoder(bytes.NewReader(content)).Decode(value))
}

// copier passes a stream on, and keeps its start.
type copier struct {
	to   io.Writer
	kept []byte
	cut  bool
}

func (c *copier) Write(data []byte) (int, error) {
	room := spec.MaxRecordedReply - len(c.kept)
	c.kept, c.cut = append(c.kept, data[:min(len(data), room)]...), c.cut || len(data) > room
	return c.to.Write(data)
}

// Record is the main function of a recorder. It takes its own file and the arguments of the call, and returns the real
// program's exit code.
func Record(path string, args []string) int {
	text, err := os.ReadFile(path)
	_, scratch, _ := strings.Cut(string(text), "\n")
	var order Order
	if err = cmp.Or(err, loadGob(orderFile(scratch, os.Getpid()), &order)); err != nil {
		fmt.Fprintf(os.Stderr, "gate: cannot tell which program to record: %v\n", err)
		return unmatchedStatus
	}
	// A reader that has gone must not end this process before it has saved the answer.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(
		context.Background(),
		syscall.SIGTERM,
		syscall.SIGINT,
		syscall.SIGHUP,
		syscall.SIGALRM,
	)
	defer stop()
	launch := launch{Path: order.Path, Args: append([]string{order.Name}, args...), Env: os.Environ()}
	addInputs := tapInputs(args)
	run := launch.run(ctx, os.Stdin, os.Stdout, os.Stderr)
	addInputs(&run)
	run.Args = args
	if start, err := loadStart(scratch); err == nil {
		run.Env, run.Lacks = start.changes(byName(launch.Env))
	}
	saveGob(answerFile(scratch, order.Number), run)
	return run.Status
}

// tapInputs watches the standard input, and each descriptor that an argument names, as bash's <(...) does. The function
// that it returns adds to a run what was read from those.
func tapInputs(args []string) func(*spec.ProgramRun) {
	reopened, others := false, map[string]func() ([]byte, bool){}
	for _, arg := range args {
		path := arg[strings.LastIndexByte(arg, '=')+1:]
		number, isDescriptor := strings.CutPrefix(path, "/dev/fd/")
		fd, err := strconv.Atoi(number)
		if path == "/dev/stdin" || path == "/dev/fd/0" {
			reopened = true
		} else if isDescriptor && err == nil && fd > 2 && others[path] == nil {
			others[path] = tap(fd, true)
		}
	}
	stdin := tap(0, reopened)
	return func(run *spec.ProgramRun) {
		run.Stdin, run.StdinLeft = stdin()
		for _, path := range slices.Sorted(maps.Keys(others)) {
			if data, left := others[path](); len(data) > 0 {
				run.Reads = append(run.Reads, spec.ProgramFile{Path: path, Data: data, Cut: left})
			}
		}
	}
}

// launch is a start of a program.
type launch struct {
	Path      string
	Args, Env []string
}

func (l launch) run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) spec.ProgramRun {
	out, errs, began := &copier{to: stdout}, &copier{to: stderr}, time.Now()
	cmd := exec.CommandContext(ctx, l.Path)
	cmd.Args, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = l.Args, l.Env, stdin, out, errs
	// A daemon that the program starts may keep its output open for ever.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Second
	finish, both := func() {}, &joinedStreams{}
	if areJoined(stdout, stderr) {
		if pipes, wait := readInOrder([2]io.Writer{both.to(out, false), both.to(errs, true)}); pipes != nil {
			cmd.Stdout, cmd.Stderr, finish = pipes[0], pipes[1], wait
		}
	}
	err := cmd.Run()
	finish()
	if errors.Is(err, syscall.ENOEXEC) && l.Path != "/bin/sh" { // A shell would run such a file itself.
		l.Path, l.Args = "/bin/sh", slices.Concat([]string{"sh", l.Path}, l.Args[1:])
		return l.run(ctx, stdin, stdout, stderr)
	}
	run := spec.ProgramRun{Status: unmatchedStatus, Ended: ctx.Err() == nil, Took: time.Since(began)}
	if cmd.ProcessState == nil {
		fmt.Fprintf(errs, "%s: %v\n", l.Args[0], errors.Unwrap(err))
	} else if status := cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() {
		run.Status = status.ExitStatus()
	} else {
		run.Status = 128 + int(status.Signal()) // as a shell reports it
	}
	run.Out, run.Err, run.Cut = out.kept, errs.kept, out.cut || errs.cut
	if both.mixed && !run.Cut {
		// A stub prints all of its stdout first, so this is the only way to give the script the same.
		run.Out, run.Err = both.data, nil
	}
	return run
}

// areJoined reports whether two streams lead to one pipe or file.
func areJoined(stdout, stderr io.Writer) bool {
	stat := func(w io.Writer) (info fs.FileInfo) {
		if file, isFile := w.(*os.File); isFile {
			info, _ = file.Stat()
		}
		return info
	}
	a, b := stat(stdout), stat(stderr)
	return a != nil && b != nil && os.SameFile(a, b) && a.Mode()&fs.ModeDevice == 0
}

// joinedStreams holds what a program wrote to both of its streams, in order.
type joinedStreams struct {
	data   []byte
	hasErr bool
	mixed  bool // it wrote to stdout after it wrote to stderr
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (j *joinedStreams) to(next io.Writer, isErr bool) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		if len(j.data) <= 2*spec.MaxRecordedReply {
			j.data = append(j.data, data...)
		}
		j.hasErr, j.mixed = j.hasErr || isErr, j.mixed || j.hasErr && !isErr
		return next.Write(data)
	})
}
