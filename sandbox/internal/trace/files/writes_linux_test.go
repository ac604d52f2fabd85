package files

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/inputs"
	"github.com/gate/gate/sandbox/internal/trace/modules"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func newWrites(r *tracetest.Run) *Writes {
	return NewWrites(r.Env, inputs.New(r.Env), NewReads(r.Env, modules.New(r.Env)))
}

func TestTheChangesThatLandlockDoesNotCoverAreDenied(t *testing.T) {
	r := tracetest.New(t, spec.Landlock, spec.Spec{})
	own, host := r.Write(r.Own+"/file", "text"), r.Write(r.Host+"/file", "text")
	for name, c := range map[string]struct {
		handle func(*Writes, *tracee.Call)
		number int
		args   []any
		want   syscall.Errno
	}{
		"chmod":            {(*Writes).OnChange, unix.SYS_FCHMODAT, []any{-1, host, 0}, unix.EPERM},
		"chmod of its own": {(*Writes).OnChange, unix.SYS_FCHMODAT, []any{-1, own, 0}, 0},
		"fchmod":           {(*Writes).OnChange, unix.SYS_FCHMOD, []any{r.Open(host), 0}, unix.EPERM},
		"truncate":         {(*Writes).OnChange, unix.SYS_TRUNCATE, []any{host, 0}, unix.EACCES},
		"a missing file":   {(*Writes).OnChange, unix.SYS_TRUNCATE, []any{host + "x", 0}, unix.ENOENT},
		"O_TRUNC":          {(*Writes).OnOpen, unix.SYS_OPENAT, []any{-1, host, unix.O_TRUNC}, unix.EACCES},
		"a read":           {(*Writes).OnOpen, unix.SYS_OPENAT, []any{-1, host, unix.O_RDONLY}, 0},
	} {
		call := r.Call(c.number, c.args...)
		c.handle(newWrites(r), call)
		if call.Errno() != c.want {
			t.Errorf("%s: got %v, want %v", name, call.Errno(), c.want)
		}
	}
}

func TestAnOpenIsRecordedByItsResult(t *testing.T) {
	for name, c := range map[string]struct {
		flags                    int
		result                   syscall.Errno
		touched, rewrote, denied bool
	}{
		"rewritten":         {unix.O_WRONLY | unix.O_TRUNC, 0, true, true, false},
		"appended to":       {unix.O_WRONLY | unix.O_APPEND, 0, true, false, false},
		"read":              {unix.O_RDONLY, 0, false, false, false},
		"a read-only mount": {unix.O_WRONLY, unix.EROFS, false, false, true},
		"another error":     {unix.O_WRONLY, unix.EMFILE, false, false, false},
	} {
		r := tracetest.New(t, spec.Full, spec.Spec{})
		path := r.Write(r.Own+"/file", "text")
		call := r.Call(unix.SYS_OPENAT, -1, path, c.flags)
		newWrites(r).OnOpen(call)
		tracetest.Return(call, c.result)
		touch := r.Seen.Touched(path)
		denied := r.Seen.Denied.Members[spec.Denial{Path: path, Op: spec.OpModify, Errno: c.result, BySandbox: true}]
		if (touch != nil) != c.touched || touch != nil && touch.Rewrote != c.rewrote || denied != c.denied {
			t.Errorf("%s: got %+v and %v", name, touch, r.Seen.Denied.Members)
		}
	}
}

func TestAFIFOOfTheHostsCannotBeOpened(t *testing.T) {
	r := tracetest.New(t, spec.Landlock, spec.Spec{})
	if err := unix.Mkfifo(r.Host+"/fifo", 0o644); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[int]syscall.Errno{unix.O_RDONLY: unix.EACCES, unix.O_WRONLY: unix.EACCES, unix.O_PATH: 0} {
		call := r.Call(unix.SYS_OPENAT, -1, r.Host+"/fifo", flags)
		newWrites(r).OnOpen(call)
		if call.Errno() != want {
			t.Errorf("flags %#x: got %v, want %v", flags, call.Errno(), want)
		}
	}
}
