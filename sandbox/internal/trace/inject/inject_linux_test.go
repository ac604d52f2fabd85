package inject

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestAFullDiskFailsOnlyTheWritesToFiles(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	for path, want := range map[string]syscall.Errno{
		r.Write(r.Own+"/state", ""): unix.ENOSPC, r.Write(r.At.Scratch+"/log", ""): 0, os.DevNull: 0,
	} {
		fault := &Fault{Sequence: spec.Sequence{Injected: spec.FullDisk}}
		call := r.Call(unix.SYS_WRITE, r.Open(path), "text", 4)
		New(r.Env, fault, nil).FindPoint(call)
		if call.Errno() != want || fault.Struck != (want != 0) {
			t.Errorf("%s: got %v and %+v", path, call.Errno(), fault)
		}
	}
}

func TestASecondCopyStartsAtTheChosenPointAlone(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	var startedAt []int
	fault := &Fault{Sequence: spec.Sequence{Injected: spec.Overlap, Point: 2}}
	fault.Overlap = func(spec.InjectionPoint) { startedAt = append(startedAt, len(fault.InjectionPoints)) }
	injector, file := New(r.Env, fault, nil), r.Write(r.Own+"/state", "")
	r.Seen.Mu.Lock()
	defer r.Seen.Mu.Unlock()
	for _, path := range []string{file, file + ".missing", file, file} {
		injector.FindPoint(r.Call(unix.SYS_UNLINKAT, -1, path))
	}
	if !slices.Equal(startedAt, []int{2}) || len(fault.InjectionPoints) != 3 {
		t.Errorf("started at %v of %d points", startedAt, len(fault.InjectionPoints))
	}
}
