package python

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// awaitEnd waits for a child to end, without reaping it. It reports whether it could.
func awaitEnd(pid int) bool {
	for {
		if err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil); err != unix.EINTR {
			return err == nil
		}
	}
}

// confine caps a child from outside, which spares it an import. The child must
// not have been reaped. It reports whether it could.
func confine(pid int, memory uint64) bool {
	sandbox.OfferToOOMKiller(pid)
	var inherited unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_AS, nil, &inherited) != nil {
		return false
	}
	memory = min(memory, inherited.Cur)
	// A core_pattern that is a pipe ignores a limit of 0, but not one of 1 byte.
	return unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: memory, Max: memory}, nil) == nil &&
		(unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) == nil ||
			unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) == nil)
}

func peakMemory(state *os.ProcessState) uint64 {
	return uint64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
