package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/spec"
)

// removalGrace is how long a helper may take to remove its sandbox.
const removalGrace = 10 * time.Second

// helperProcess is a running helper. It holds one sandbox at a time.
type helperProcess struct {
	process *os.Process
	conn    *helper.Conn
}

// startingInUserNamespace lets only one such helper start at a time. Before its exec, it waits on a pipe for its ids to be
// mapped. Two could each inherit the other's pipe, and would wait for ever if this process were killed just then.
var startingInUserNamespace sync.Mutex

func startHelper(request *helper.Request, budget *os.File) (*helperProcess, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket for the sandbox: %w", err)
	}
	defer theirs.Close()
	level := request.Level
	if level == spec.User {
		startingInUserNamespace.Lock()
		defer startingInUserNamespace.Unlock()
	}
	defer lendTimerSlack()()
	process, err := os.StartProcess(helperProgram(request.Layout), []string{"gate", helper.Flag}, &os.ProcAttr{
		Env:   []string{"GOTRACEBACK=crash", "GOMAXPROCS=2"},
		Files: []*os.File{theirs, nil, os.Stderr, budget},
		Sys:   helperAttributes(level, request.Nice),
	})
	if err == nil {
		return &helperProcess{process, helper.NewConn(ours)}, nil
	}
	ours.Close()
	errno, _ := errors.AsType[syscall.Errno](err)
	if level.UsesCopy() || errno == unix.EAGAIN || errno == unix.ENOMEM || errno == unix.EMFILE {
		return nil, fmt.Errorf("cannot start the sandbox's helper: %w", errno)
	}
	return nil, unavailable(level, fmt.Errorf("cannot make namespaces: %w", errno))
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := closeOnExecSocketPair()
	if err != nil {
		return nil, nil, err
	}
	// Deadlines work only on a socket that does not block.
	if err := unix.SetNonblock(fds[0], true); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

// end tells the helper to clean up and exit, and waits until it has gone.
func (h *helperProcess) end() error {
	h.conn.Close()
	gone := make(chan struct{})
	go func() {
		h.process.Wait()
		close(gone)
	}()
	defer time.AfterFunc(removalGrace, func() { h.process.Kill() }).Stop()
	select {
	case <-gone:
		return nil
	case <-time.After(2 * removalGrace):
		return fmt.Errorf("process %d does not die; look for a dead network mount", h.process.Pid)
	}
}
