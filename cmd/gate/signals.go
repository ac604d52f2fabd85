package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interruption is the signal that ended a run.
type interruption syscall.Signal

func (i interruption) Error() string { return syscall.Signal(i).String() }
func (i interruption) exitCode() int { return 128 + int(i) }

const (
	// cancelGrace is how long a command gets to stop by itself.
	cancelGrace = 500 * time.Millisecond
	// cleanUpLimit is how long its sandboxes may then take to go.
	cleanUpLimit = 25 * time.Second
)

func watchSignals(cancel context.CancelCauseFunc) {
	// Caught, so that a closed pipe is an error to report. Ignoring it would be inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it.
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		cause := interruption((<-signals).(syscall.Signal))
		cancel(cause)
		// A second one kills at once. The sandboxes then clean up by themselves.
		signal.Stop(signals)
		exitIfStuck(cause)
	}()
}

// exitIfStuck ends a command that cannot notice its cancellation, such as one that waits on a FIFO or a full pipe, or
// is in a long computation. That is safe once its sandboxes are gone, since every file is saved so as to survive a
// kill.
func exitIfStuck(cause interruption) {
	time.Sleep(cancelGrace)
	waited := false
	for giveUp := time.Now().Add(cleanUpLimit); hasChildren() && time.Now().Before(giveUp); waited = true {
		time.Sleep(10 * time.Millisecond)
	}
	if waited {
		time.Sleep(cancelGrace)
	}
	// Stderr may be what is blocked.
	go fmt.Fprintf(os.Stderr, "gate: stopped by a signal (%v)\n", cause)
	time.Sleep(50 * time.Millisecond)
	os.Exit(cause.exitCode())
}

// hasChildren also reaps the children that have ended, whose exit codes no longer matter.
func hasChildren() bool {
	_, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	return err != syscall.ECHILD
}
