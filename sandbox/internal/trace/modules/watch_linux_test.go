package modules

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

var python = spec.Watch{
	Dir: "/plan", Suffixes: []string{".py", ".pyc"}, Elsewhere: []string{".py"}, Compiled: []string{".pyc"},
	Except: []string{"/plan/venv"}, Installed: []string{"*-packages"},
}

func TestWhichFilesAreWatched(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Watch: python, Given: []spec.Given{{Path: "/plan/venv/given.py"}}})
	for path, want := range map[string]bool{
		"/plan/m.py": true, "/plan/m.txt": false, "/plan/venv/m.py": false, "/plan/venv/given.py": true,
		"/opt/m.py": true, "/opt/m.pyc": false, "/opt/site-packages/m.py": false, "/plan/site-packages/m.py": true,
	} {
		if got := New(r.Env).Watched(path); (got != "") != want {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestACompiledFileIsHiddenRightAfterALookAtItsSource(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{Watch: python})
	for _, c := range []struct {
		looks []string
		want  syscall.Errno
	}{
		{[]string{"/plan/m.py"}, unix.ENOENT}, {[]string{"/plan/other.py"}, 0}, {[]string{"/plan/m.py", "/plan/data"}, 0},
	} {
		watcher := New(r.Env)
		for _, path := range c.looks {
			watcher.NoteStat(r.Call(unix.SYS_STATX), path)
		}
		call := r.Call(unix.SYS_OPENAT)
		watcher.WatchRead(call, "/plan/__pycache__/m.x.pyc")
		if call.Errno() != c.want {
			t.Errorf("%+v: got %v", c, call.Errno())
		}
	}
}
