// Command gate says whether a collector is safe to adopt, and leaves the host as it was.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

func main() {
	// A panic exits 2 by default, and would pass for a refusal.
	debug.SetTraceback("crash")
	if code, handled := sandbox.Dispatch(os.Args); handled {
		// Not os.Exit, which in a build with the race detector holds every stub for a second.
		syscall.Exit(code)
	}
	os.Exit(execute(os.Args[1:]))
}

// session is what every command runs with.
type session struct {
	ctx     context.Context
	console *report.Console
	// exit is the code to end with, if the command returns no error.
	exit int
	// scriptArgs are those after "--". They are nil if there was none.
	scriptArgs []string
}

func execute(args []string) int {
	// A crash must leave no core file on the host.
	syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{Cur: 0, Max: 1})
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	watchSignals(cancel)
	keepHeapSmall()

	console, err := report.NewConsole(os.Stdout, os.Stderr, os.Getenv)
	s := &session{ctx: ctx, console: console}
	if err == nil {
		err = s.parseAndRun(args)
	}
	if signal, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		console.Error(fmt.Errorf("stopped by a signal (%w), after cleaning up", signal))
		console.Flush()
		return signal.exitCode()
	}
	if err == nil {
		if err = console.Flush(); err == nil {
			return s.exit
		}
		err = fmt.Errorf("the output is lost: %w", err)
	}
	console.Error(err)
	console.Flush()
	return verdict.Error.ExitCode()
}
