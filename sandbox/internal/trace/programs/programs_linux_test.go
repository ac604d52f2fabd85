package programs

import (
	"encoding/binary"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestAStubAnswersASearchAndNotAPathThatIsSpelledOut(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Stubs: []spec.Stub{{Program: "tool"}, {Program: "gone", Missing: true}}})
	for _, c := range []struct {
		path, firstWord, want string
		errno                 syscall.Errno
	}{
		{"/opt/bin/tool", "tool", r.At.Tools + "/bin/tool", 0},
		{"/opt/bin/tool", "/opt/bin/tool", "/opt/bin/tool", 0},
		{"/opt/bin/other", "other", "/opt/bin/other", 0},
		{"/opt/bin/gone", "gone", "/opt/bin/gone", unix.ENOENT},
	} {
		words := binary.NativeEndian.AppendUint64(nil, r.Address([]byte(c.firstWord+"\x00")))
		call := r.Call(unix.SYS_EXECVE, c.path, append(words, make([]byte, tracee.PointerSize)...))
		NewRouter(r.Env).RouteProgram(call)
		// On arm64 the first argument shares a register with the result, so only a settled call has an error.
		if got := tracetest.Path(call); got != c.want || call.Settled != (c.errno != 0) ||
			call.Settled && call.Errno() != c.errno {
			t.Errorf("%+v: got %s and %v", c, got, call.Errno())
		}
	}
}

func TestAShellsMessageIsReadAcrossWrites(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Watch: spec.Watch{Launchers: []string{"sh"}, NotFound: `(\w+): not found`}})
	watcher := NewWatcher(r.Env, nil, nil, nil)
	for _, c := range []struct {
		fd   int
		text string
	}{{2, "sh: to"}, {1, "quoted: not found\n"}, {2, "ol: not found\nunended: not found"}} {
		watcher.OnErrorOutput(r.Call(unix.SYS_WRITE, c.fd, c.text, len(c.text)))
	}
	if got := r.Seen.NotFound; len(got) != 1 || got[0].Program != "tool" {
		t.Errorf("got %+v", got)
	}
}

func TestAStubAnswersAPathOnlyWhereItsProgramIs(t *testing.T) {
	stubs := []spec.Stub{{Program: "raid", Path: "/opt/x/raid"}, {Program: "env", HasArgs: true}, {Program: "sh"}}
	for path, want := range map[string]bool{
		"/opt/x/raid": true, "/usr/bin/raid": false, "/usr/bin/env": true, "/opt/x/env": false, "/bin/sh": false,
	} {
		if stubAt(stubs, path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
