package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace"
	"github.com/gate/gate/sandbox/spec"
)

var checkProc = sync.OnceValue(process.CheckProc)

// checkHost rules out a host on which no level is safe.
func checkHost(level spec.Level) error {
	if err := checkProc(); err != nil {
		return &spec.UnavailableError{
			Level: level, Reason: err.Error() + ", so the gate cannot tell its own processes from others",
			Advice: "mount a /proc for this pid namespace, as `unshare --pid --fork --mount-proc` does",
		}
	}
	return nil
}

func supported(level spec.Level) error {
	switch {
	case level == spec.Full && os.Geteuid() != 0:
		return &spec.UnavailableError{
			Level: spec.Full, Reason: "it needs root",
			Advice: "run the gate with sudo, or use `--isolation user`",
		}
	case level != spec.None && !trace.Supported:
		return &spec.UnavailableError{
			Level: level, Reason: "the gate knows no system calls for " + runtime.GOARCH,
			Advice: "use amd64 or arm64",
		}
	}
	return nil
}

// helperProgram returns the path of this program. It works even if the file has been replaced since the program
// started.
func helperProgram(rootfs.Layout) string { return "/proc/self/exe" }

// niceness returns how much this process has been asked to yield, from 0 to 19.
func niceness() int {
	if attributes, err := unix.SchedGetAttr(0, 0); err == nil && attributes.Policy == unix.SCHED_IDLE {
		return 19
	}
	// The system call returns 20 less the niceness.
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return max(20-priority, 0)
}

// OfferToOOMKiller makes a child the kernel's first choice when memory runs out, as every command in a sandbox is. The
// child must not have been waited for.
func OfferToOOMKiller(pid int) {
	if checkProc() != nil {
		return
	}
	// Inside a sandbox it has that score already, and the write would be reported.
	path := fmt.Sprintf("/proc/%d/oom_score_adj", pid)
	if setting(path) == process.FirstToBeKilled {
		return
	}
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		file.WriteString(process.FirstToBeKilled)
		file.Close()
	}
}

// helperAttributes keeps the helper out of the way of the terminal's signals. Under nice it gets only a process group
// for that, since a new session would be scheduled as if it were not niced. The helper stays in the host's network, so
// that it can answer questions about it; only the command gets one of its own.
func helperAttributes(level spec.Level, nice int) *syscall.SysProcAttr {
	sys := &syscall.SysProcAttr{Setsid: nice == 0, Setpgid: nice != 0}
	if level.UsesCopy() {
		return sys
	}
	sys.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if level == spec.User {
		// Full has no user namespace, which would break folder renames and submounts.
		uid, gid := os.Geteuid(), os.Getegid()
		sys.Cloneflags |= unix.CLONE_NEWUSER
		sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		sys.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER,
		}
	}
	return sys
}

// lendTimerSlack lets the timers of the next process that this goroutine starts be late, until the result is called.
// Go's runtime otherwise wakes a thread about a hundred times in each leg, to look at a tracer that is waiting.
func lendTimerSlack() (restore func()) {
	const slack = 500 * time.Microsecond
	runtime.LockOSThread()
	own := timerSlack()
	unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
	return func() {
		unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(own), 0, 0, 0)
		runtime.UnlockOSThread()
	}
}

// timerSlack returns that of the calling thread, in nanoseconds.
func timerSlack() int {
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	return slack
}

func closeOnExecSocketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}
