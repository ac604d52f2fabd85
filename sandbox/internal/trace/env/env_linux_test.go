package env_test

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhetherALinkAtTheEndOfATargetIsFollowed(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	for _, c := range []struct {
		number int
		path   string
		flags  int
		want   bool
	}{
		{unix.SYS_OPENAT, "/a", 0, true},
		{unix.SYS_OPENAT, "/a", unix.O_NOFOLLOW, false},
		{unix.SYS_OPENAT, "/a/", unix.O_NOFOLLOW, true},
		{unix.SYS_OPENAT, "/a/", unix.O_CREAT, false},
		{unix.SYS_UNLINKAT, "/a/", 0, false},
	} {
		got := r.TargetsOf(r.Call(c.number, unix.AT_FDCWD, c.path, c.flags))
		if len(got) != 1 || got[0].Follow != c.want || got[0].Path != c.path {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestACallThatCannotBeReadIsRefusedOrReported(t *testing.T) {
	for level, want := range map[spec.Level]syscall.Errno{spec.Landlock: unix.EPERM, spec.Full: 0} {
		r := tracetest.New(t, level, spec.Spec{})
		call := r.Call(unix.SYS_UNLINKAT)
		r.OnUnreadable(call)
		call.Finish()
		if call.Errno() != want || r.Seen.Blind != (want == 0) {
			t.Errorf("%v: got %v, and Blind is %t", level, call.Errno(), r.Seen.Blind)
		}
	}
}
