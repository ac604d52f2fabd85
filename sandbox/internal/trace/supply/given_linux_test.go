package supply

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestADeniedPathCanBeSeenAndNotRead(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Given: []spec.Given{{Path: "/given/closed", Denied: true}}})
	for _, c := range []struct {
		number int
		path   string
		third  int
		want   syscall.Errno
	}{
		{unix.SYS_OPENAT, "/given/closed", unix.O_RDONLY, unix.EACCES},
		{unix.SYS_OPENAT, "/given/closed", unix.O_PATH, 0},
		{unix.SYS_OPENAT, "/given/other", unix.O_RDONLY, 0},
		{unix.SYS_FACCESSAT, "/given/closed", unix.F_OK, 0},
		{unix.SYS_FACCESSAT, "/given/closed", unix.R_OK, unix.EACCES},
		{unix.SYS_FACCESSAT, "/given/closed/file", unix.F_OK, unix.EACCES},
	} {
		call := r.Call(c.number, -1, c.path, c.third)
		New(r.Env, nil, nil).DenyGiven(call, r.TargetsOf(call)[0])
		if call.Errno() != c.want {
			t.Errorf("%+v: got %v", c, call.Errno())
		}
	}
}
