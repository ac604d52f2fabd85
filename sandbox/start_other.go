//go:build !linux

package sandbox

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

func checkHost(spec.Level) error { return nil }

func supported(level spec.Level) error {
	if level == spec.None {
		return nil
	}
	return unavailable(level, nil)
}

func unavailable(level spec.Level, _ error) error {
	return &spec.UnavailableError{
		Level: level, Reason: "it needs Linux, and this is " + runtime.GOOS,
		Advice: "run the gate on Linux",
	}
}

func helperProgram(plan rootfs.Layout) string { return plan.Executable }

func niceness() int { return 0 }

func helperAttributes(spec.Level, int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}

func closeOnExecSocketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

func caveats(spec.Level, bool, bool) []string {
	return []string{noIsolation, Untraced, "processes were not counted, and memory was measured only at the end"}
}

func lendTimerSlack() (restore func()) { return func() {} }
func timerSlack() int                  { return 0 }
