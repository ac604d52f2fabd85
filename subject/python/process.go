package python

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/gate/gate/subject/internal/content"
)

// startTied starts a process that does not outlive the gate or its context. The
// channel is closed once the process has been waited for. Before that, so that
// the id is still its own, it is passed to each adjustment.
func startTied(cmd *exec.Cmd, adjustments ...func(pid int)) (<-chan struct{}, error) {
	// Its own group, so that a shim's children are killed with it, and a Ctrl-C
	// reaches it only through the context.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	// A group has no descriptor, but its id cannot be given out again until its leader is reaped.
	var reaping sync.Mutex
	var ended bool
	cmd.Cancel = func() error {
		reaping.Lock()
		defer reaping.Unlock()
		if ended || cmd.Process.Signal(syscall.Signal(0)) != nil {
			return os.ErrProcessDone
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	cmd.WaitDelay = time.Second

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// To Linux the parent is this thread, which Go may otherwise end early.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		for _, adjust := range adjustments {
			adjust(cmd.Process.Pid)
		}
		started <- nil
		if awaitEnd(cmd.Process.Pid) {
			reaping.Lock()
			ended = true
			reaping.Unlock()
		}
		cmd.Wait() // the outcome is in cmd.ProcessState
	}()
	return exited, <-started
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 8 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(p), nil
}

func describeExit(cmd *exec.Cmd, stderr tail) string {
	lines := bytes.Split(bytes.TrimSpace(stderr), []byte("\n"))
	if last := lines[len(lines)-1]; len(last) > 0 {
		return fmt.Sprintf("%s: %s", cmd.ProcessState, content.OneLine(string(last)))
	}
	return cmd.ProcessState.String()
}
