package tracetest

import (
	"os"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/effects"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Run is the environment of a handler under test.
type Run struct {
	*env.Env
	Task *tracee.Task
	// Own is a folder that counts as the sandbox's own, and Host is one that counts as the host's.
	Own, Host string

	t      *testing.T
	pinned runtime.Pinner
}

type workspace struct {
	rootfs.Workspace
	own, scratch string
}

func (w workspace) Places() rootfs.Places {
	return rootfs.Places{Scratch: w.scratch, Tools: w.scratch + "/tools", Proc: "/proc", HostProc: "/proc"}
}

func (workspace) Inside(path string) string   { return path }
func (workspace) Outside(path string) string  { return path }
func (w workspace) Isolated(path string) bool { return hostfs.Within(path, w.own) }

// New returns a run whose script has started. Its one task has a buffer for new arguments.
func New(t *testing.T, level spec.Level, spec spec.Spec) *Run {
	t.Helper()
	if syscalls.AuditArch == 0 {
		t.Skip("the tracer does not know this machine")
	}
	r := &Run{t: t, Own: hostfs.Resolve(t.TempDir()), Host: hostfs.Resolve(t.TempDir())}
	t.Cleanup(r.pinned.Unpin)
	r.Env = env.New(level, &spec, &rootfs.Layout{}, workspace{own: r.Own, scratch: t.TempDir()},
		effects.NewRecorder(spec.Caches))
	r.ScriptStarted = true
	r.Task = r.Tasks.Add(os.Getpid())
	r.Task.Buffer = r.Address(make([]byte, tracee.BufferBytes))
	if len(ptrace.ReadMemory(r.Task.TID, r.Task.Buffer, 1)) == 0 {
		t.Skip("process_vm_readv is refused here")
	}
	return r
}

// Address returns the place of some bytes in the task's memory.
func (r *Run) Address(data []byte) uint64 {
	r.pinned.Pin(&data[0])
	return uint64(uintptr(unsafe.Pointer(&data[0])))
}

// Call describes a system call of the task. A string or a slice of bytes is passed by its address.
func (r *Run) Call(number int, args ...any) *tracee.Call {
	r.t.Helper()
	r.Task.AtExit, r.Task.Afterwards = nil, nil
	c := &tracee.Call{Task: r.Task, Shape: syscalls.Table()[number]}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			c.Args[i+1] = uint64(arg)
		case string:
			c.Args[i+1] = r.Address(append([]byte(arg), 0))
		case []byte:
			c.Args[i+1] = r.Address(arg)
		default:
			r.t.Fatalf("an argument cannot be of type %T", arg)
		}
	}
	c.Original = c.Args
	return c
}

// Return ends a call with an error, or with success if that is zero, and runs the steps that have waited for it.
func Return(c *tracee.Call, errno syscall.Errno) {
	c.SetResult(-int64(errno))
	c.Finish()
}

// Path returns the first path of a call, as the kernel would now read it.
func Path(c *tracee.Call) string {
	path, _ := c.Text(c.Args[c.File.Path])
	return path
}

// Write makes a file in a folder that exists, and returns its path.
func (r *Run) Write(path, content string) string {
	r.t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		r.t.Fatal(err)
	}
	return path
}

// Open returns a descriptor that reads a file, until the test ends.
func (r *Run) Open(path string) int {
	r.t.Helper()
	file, err := os.Open(path)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { file.Close() })
	return int(file.Fd())
}
