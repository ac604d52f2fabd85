package files

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhichCallsNeedNoHandler(t *testing.T) {
	// A step is a call and its path. It ends in + if it needs no handler.
	for name, c := range map[string]struct {
		level          spec.Level
		started, brief bool
		steps          string
	}{
		"start-up":         {spec.Full, false, false, "stat /py/os.py+, open /py/os.py+, fstat +, fstat +, open /py/x.so, fstat "},
		"not the library":  {spec.Full, false, false, "open /py/../etc/x, open /py/given.py, open /py/c.py, write /py/os.py"},
		"the script's own": {spec.Full, true, false, "stat /py/os.py, open /py/os.py, fstat "},
		"a brief run":      {spec.User, true, true, "stat /py/os.py+, open /py/x.so+, open /etc/passwd, write /py/os.py"},
		"the loader":       {spec.Full, true, false, "open /etc/ld.so.cache+, fstat +, fstat , stat /etc/ld.so.cache"},
		"a missing locale": {spec.Full, true, false, "open /usr/lib/locale/none/LC_CTYPE+, fstat "},
		"a copy":           {spec.Landlock, false, false, "stat /py/os.py, open /etc/ld.so.cache"},
	} {
		if name == "the loader" && unix.Access("/etc/ld.so.cache", unix.F_OK) != nil {
			continue
		}
		r := tracetest.New(t, c.level, spec.Spec{
			Script: "/py/c.py", Given: []spec.Given{{Path: "/py/given.py"}}, Watch: spec.Watch{Except: []string{"/py"}, Brief: c.brief},
		})
		r.ScriptStarted = c.started
		routine := NewRoutine(r.Env)
		for step := range strings.SplitSeq(c.steps, ", ") {
			text, want := strings.CutSuffix(step, "+")
			verb, path, _ := strings.Cut(text, " ")
			call := r.Call(unix.SYS_STATX, unix.AT_FDCWD, path, 0, 0, make([]byte, 256))
			if flags, opens := map[string]int{"open": unix.O_CLOEXEC, "write": unix.O_WRONLY}[verb]; opens {
				call = r.Call(unix.SYS_OPENAT, unix.AT_FDCWD, path, flags)
			}
			if got := routine.Includes(call); got != want {
				t.Errorf("%s: %s: got %t", name, step, got)
			}
		}
	}
}
