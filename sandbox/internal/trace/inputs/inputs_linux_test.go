package inputs

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhichOpensAreInputs(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(r *tracetest.Run, path string)
		flags  int
		want   bool
	}{
		"a read":          {func(*tracetest.Run, string) {}, unix.O_RDONLY, true},
		"a write":         {func(*tracetest.Run, string) {}, unix.O_WRONLY, false},
		"the script":      {func(r *tracetest.Run, path string) { r.Spec.Script = path }, 0, false},
		"its own file":    {func(r *tracetest.Run, path string) { r.Seen.Touch(path, nil) }, 0, false},
		"at start-up":     {func(r *tracetest.Run, _ string) { r.ScriptStarted = false }, 0, false},
		"a data source's": {func(r *tracetest.Run, _ string) { r.Tasks.Mark(r.Task.TID, tracee.BeneathSource) }, 0, false},
	} {
		r := tracetest.New(t, spec.Full, spec.Spec{})
		r.Spec.Watch.Inputs.Interpreters = []string{"python3"}
		path := r.Write(r.Host+"/data", "1")
		c.adjust(r, path)
		call := r.Call(unix.SYS_OPENAT, -1, path, c.flags)
		New(r.Env).NoteInput(call, &r.TargetsOf(call)[0])
		if r.Seen.Inputs.Members[path] != c.want {
			t.Errorf("%s: got %v", name, r.Seen.Inputs.Members)
		}
	}
}

func TestTheFoldersThatAreSearchedForCodeAreNoInput(t *testing.T) {
	s := spec.Spec{Env: []string{"LIB=/opt/a:/opt/b/"}}
	s.Watch.Inputs.SearchVariables = []string{"LIB"}
	h := New(tracetest.New(t, spec.Full, s).Env)
	for path, want := range map[string]bool{
		"/opt/b": false, "/opt/a/tls/x86_64": false, "/opt/a/5.36.0/x86_64-linux-gnu": false, "/opt/a/data": true, "/opt": true,
	} {
		if h.isData(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}

func TestARecordingStopsAtItsLimit(t *testing.T) {
	h := New(tracetest.New(t, spec.Full, spec.Spec{Record: true}).Env)
	for i := range maxKept + 1 {
		if h.IsOverLimit() {
			t.Fatalf("it stops at %d paths", i)
		}
		h.Keep(fmt.Sprint("/data/", i), spec.Input{})
	}
	if !h.IsOverLimit() {
		t.Error("it goes on")
	}
}
