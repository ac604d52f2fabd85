package guard

import (
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestOnlyTheCommandsOwnProcessesCanBeSignalled(t *testing.T) {
	own, other := os.Getpid(), os.Getppid()
	if other == 0 {
		t.Skip("this process has no parent to stand for one of the host's")
	}
	const term = int(unix.SIGTERM)
	for name, c := range map[string]struct {
		level  spec.Level
		number int
		args   []any
		want   syscall.Errno
	}{
		"itself":             {spec.Landlock, unix.SYS_KILL, []any{own, term}, 0},
		"another":            {spec.Landlock, unix.SYS_KILL, []any{other, term}, unix.ESRCH},
		"everyone":           {spec.Full, unix.SYS_KILL, []any{-1, term}, unix.ESRCH},
		"another's thread":   {spec.Landlock, unix.SYS_TGKILL, []any{other, other, term}, unix.EPERM},
		"another's SIGIO":    {spec.Landlock, unix.SYS_FCNTL, []any{0, unix.F_SETOWN, other}, unix.EPERM},
		"a user's priority":  {spec.Landlock, unix.SYS_SETPRIORITY, []any{unix.PRIO_USER, 0}, unix.EPERM},
		"with no protection": {spec.None, unix.SYS_KILL, []any{other, term}, 0},
	} {
		r := tracetest.New(t, c.level, spec.Spec{})
		call := r.Call(c.number, c.args...)
		handled := NewSignals(r.Env).GuardProcesses(call)
		if !handled || call.Errno() != c.want || (len(r.Seen.Obstacles.Members) > 0) != (c.want != 0) {
			t.Errorf("%s: got %t, %v and %v", name, handled, call.Errno(), r.Seen.Obstacles.Members)
		}
	}
}

func TestAnUnknownIoctlReachesOnlyTheSandboxesOwnFiles(t *testing.T) {
	r := tracetest.New(t, spec.Landlock, spec.Spec{})
	own, host := r.Open(r.Write(r.Own+"/file", "")), r.Open(r.Write(r.Host+"/file", ""))
	const setVersion = 0x40087602
	for _, c := range []struct {
		fd, request int
		want        syscall.Errno
	}{{own, setVersion, 0}, {host, setVersion, unix.EPERM}, {host, unix.BLKSSZGET, 0}} {
		call := r.Call(unix.SYS_IOCTL, c.fd, c.request)
		NewIoctls(r.Env, nil, nil, nil).OnIoctl(call)
		if call.Errno() != c.want {
			t.Errorf("%+v: got %v", c, call.Errno())
		}
	}
}

func TestKeyringsAndSharedObjectsAreClosedWhereTheyAreTheHosts(t *testing.T) {
	for level, want := range map[spec.Level][2]syscall.Errno{
		spec.Full: {unix.EPERM, 0}, spec.Landlock: {unix.EPERM, unix.EPERM}, spec.None: {0, 0},
	} {
		r := tracetest.New(t, level, spec.Spec{})
		key, memory := r.Call(unix.SYS_ADD_KEY), r.Call(unix.SYS_SHMGET)
		NewObjects(r.Env).OnKeyring(key)
		NewObjects(r.Env).OnSharedObject(memory)
		if got := [2]syscall.Errno{key.Errno(), memory.Errno()}; got != want {
			t.Errorf("%v: got %v, want %v", level, got, want)
		}
	}
}
