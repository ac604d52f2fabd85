package helper

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/model"
)

func prepareHelper(level model.Level) error {
	if unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil {
		closeInheritedOnExec("/proc/self/fd")
	}
	// The limit is one byte, since a limit of zero does not stop a core_pattern that pipes to a program on the host.
	unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1})
	if !level.UsesCopy() {
		return nil
	}
	if level == model.Landlock {
		if _, err := confine.LandlockVersion(); err != nil {
			return model.LevelError("use Landlock", err)
		}
		if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
			return model.LevelError("use seccomp", err)
		}
	}
	// With no pid namespace, this is what keeps a daemonised child within reach.
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}
