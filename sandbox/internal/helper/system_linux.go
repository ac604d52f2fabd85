package helper

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace"
	"github.com/gate/gate/sandbox/spec"
)

func prepareHelper(level spec.Level) error {
	if unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil {
		closeInheritedOnExec("/proc/self/fd")
	}
	// The limit is one byte, since a limit of zero does not stop a core_pattern that pipes to a program on the host.
	unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1})
	restoreChildSignal()
	if !level.UsesCopy() {
		return nil
	}
	if level == spec.Landlock {
		if _, err := confine.LandlockVersion(); err != nil {
			return spec.LevelError("use Landlock", err)
		}
		if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
			return spec.LevelError("use seccomp", err)
		}
	}
	// With no pid namespace, this is what keeps a daemonised child within reach.
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// restoreChildSignal gives SIGCHLD its default action, so that the kernel discards it. Go's own handler would wake a
// thread at each of the tracer's stops. Package signal offers only SIG_IGN, with which no child could be waited for.
func restoreChildSignal() {
	const maskBytes = 8
	var action [4]uint64 // struct sigaction, in which SIG_DFL is zero
	unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, maskBytes, 0, 0)
}

// saveHost returns a function that undoes the sandbox's mounts, or nil if this helper is to make no other sandbox.
func saveHost(level spec.Level, spec *spec.Spec) (restore func() error) {
	switch {
	case !MayReuse(level, spec):
		return nil
	case level.UsesCopy():
		return func() error { return nil }
	}
	restore, _ = rootfs.SaveHostTree()
	return restore
}

func (s *sandbox) traceView() trace.Sandbox {
	return trace.Sandbox{
		Level: s.level, Spec: s.spec, Layout: s.layout, Workspace: s.space, Recorder: s.seen, HelperFlag: Flag,
		Network: s.network, Programs: s.programs, Clock: s.clock,
	}
}
