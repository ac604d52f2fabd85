//go:build !linux

package sandbox

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
)

func checkHost(Level) error { return nil }

func supported(level Level) error {
	if level == None {
		return nil
	}
	return unavailable(level, nil)
}

func unavailable(level Level, _ error) error {
	return &UnavailableError{
		Level: level, Reason: "it needs Linux, and this is " + runtime.GOOS,
		Advice: "run the gate on Linux",
	}
}

func helperProgram(plan rootfs.Layout) string { return plan.Executable }

func niceness() int { return 0 }

func helperAttributes(Level, int) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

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

func caveats(Level, bool, bool) []string {
	return []string{noIsolation, Untraced, "processes were not counted, and memory was measured only at the end"}
}

func lendTimerSlack() (restore func()) { return func() {} }
func timerSlack() int                  { return 0 }
