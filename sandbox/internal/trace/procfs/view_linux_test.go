package procfs

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestAGivenFileIsFoundByEachOfItsNames(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Given: []spec.Given{{Path: "/proc/net/dev"}, {Path: "/proc/self/io"}}})
	own := fmt.Sprint("/proc/", r.Task.TID)
	for path, want := range map[string]string{
		"/proc/self/net/dev": "/proc/net/dev", own + "/task/7/net/dev": "/proc/net/dev", own + "/io": "/proc/self/io",
		"/proc/thread-self/io": "/proc/self/io", "/proc/0/io": "", "/proc/net/tcp": "",
	} {
		if got := New(r.Env, nil, "").givenName(path, true); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestHiddenProcessesAreNotThere(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{HideProcesses: true})
	for path, want := range map[string]syscall.Errno{
		fmt.Sprintf("/proc/%d/stat", r.Task.TID+1): unix.ENOENT, fmt.Sprintf("/proc/%d/stat", r.Task.TID): 0,
		"/proc/meminfo": 0,
	} {
		call := r.Call(unix.SYS_OPENAT, -1, path, unix.O_RDONLY)
		New(r.Env, nil, "").ShowHost(call, &r.TargetsOf(call)[0])
		if call.Errno() != want {
			t.Errorf("%s: got %v, want %v", path, call.Errno(), want)
		}
	}
}
