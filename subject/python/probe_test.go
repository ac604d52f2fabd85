package python

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// virtualEnv makes one whose start-up runs hook, and returns its interpreter.
func virtualEnv(t *testing.T, folder, hook string) string {
	t.Helper()
	if out, err := exec.Command(python3(t).Path, "-m", "venv", "--without-pip", folder).CombinedOutput(); err != nil {
		lacking(t, fmt.Sprintf("the venv module (%s)", out))
	}
	packages, _ := filepath.Glob(folder + "/lib/python*/site-packages")
	write(t, packages[0]+"/hook.py", hook)
	write(t, packages[0]+"/hook.pth", "import hook\n")
	return folder + "/bin/python"
}

// troubledPython has codecs that misbehave in each way that compiling can.
func troubledPython(t *testing.T) string {
	return virtualEnv(t, t.TempDir(), `
import codecs, os, signal, time
print("noise on stdout")
def search(name):
    if name == "registered":
        return codecs.lookup("latin-1")
    if name == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if name == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hang":
        time.sleep(600)
codecs.register(search)
`)
}

func listTree(t *testing.T, root string) (names []string) {
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		names = append(names, path)
		return err
	}))
	return names
}

func TestNothingRunsAndNothingIsCreated(t *testing.T) {
	pythons, root := allPythons(), t.TempDir()
	payload := fmt.Sprintf("import os\nos.mkdir(%q)\n", root+"/ran")
	for _, name := range []string{"subject", "__main__", "sitecustomize", "linecache", "_ctypes", "zipimport", "ast"} {
		write(t, root+"/"+name+".py", payload)
	}
	write(t, root+"/refused.py", payload+"# caf\xe9\n")
	t.Chdir(root)
	t.Setenv("TMPDIR", root)
	t.Setenv("PYTHONPATH", root)
	before := listTree(t, root)

	for _, p := range append(pythons,
		Python{Path: write(t, t.TempDir()+"/shim", "#!/bin/sh\nexec "+python3(t).Path+` "$@"`)}) {
		got := readAll(t, []string{"subject.py", ".", "refused.py"}, Options{
			Python: p.Path, Strings: true, Markers: []string{"mkdir"},
			Env: []string{"PYTHONPATH=" + root, "PYTHONHOME=" + root, "PYTHONSTARTUP=subject.py", "TMPDIR=" + root},
		})
		if got[0].Refusal != nil || got[1].Refusal != nil || codeOf(got[2]) != "undecodable" {
			t.Errorf("%s: got %+v, %+v, %+v", p.Path, got[0].Refusal, got[1].Refusal, got[2].Refusal)
		}
		if diff := cmp.Diff(before, listTree(t, root)); diff != "" {
			t.Fatalf("%s: %s", p.Path, diff)
		}
	}
}

func TestCrashIsOneFilesRefusal(t *testing.T) {
	t.Parallel()
	o, folder := Options{Python: troubledPython(t)}, t.TempDir()
	good := write(t, folder+"/good.py", "# coding: registered\n# caf\xe9\n")
	bad := write(t, folder+"/bad.py", "# coding: crash\n")
	got := readAll(t, []string{good, bad, good}, o)
	if diff := cmp.Diff([]*Reading{read(t, good, o), read(t, bad, o), got[0]}, got); diff != "" {
		t.Error(diff)
	}
	if got[0].Refusal != nil || codeOf(got[1]) != "syntax" || !strings.Contains(got[1].Refusal.Reason, "crashed") {
		t.Errorf("got %+v and %+v", got[0].Refusal, got[1].Refusal)
	}
}

func TestTroubleThatIsNotTheSubjectsIsAnError(t *testing.T) {
	t.Parallel()
	o, folder := Options{Python: troubledPython(t)}, t.TempDir()
	good, killed := write(t, folder+"/good.py", ""), write(t, folder+"/killed.py", "# coding: killed\n")
	delivered := 0
	wantError(t, ReadAll(t.Context(), []string{good, killed, good}, o, func(*Reading) { delivered++ }), "killed.py")
	if delivered != 1 {
		t.Errorf("got %d readings before the error, want 1", delivered)
	}

	r := readerFor(t, o)
	p, err := r.probe(t.Context(), o.Python, nil, []string{})
	must(t, err)
	p.limits.time = 50 * time.Millisecond
	_, err = r.read(t.Context(), write(t, folder+"/hang.py", "# coding: hang\n"))
	wantError(t, err, "no answer in 50ms")
}

func TestFallbackWithoutCtypes(t *testing.T) {
	t.Parallel()
	o := Options{Python: virtualEnv(t, t.TempDir(), "import sys\nsys.modules['_ctypes'] = None\n"), Strings: true}
	if got := readText(t, "x = '/a'\n", o); !got.Fallback || got.Refusal != nil || len(got.Strings) != 1 {
		t.Errorf("got %+v", got)
	}
	if got := readText(t, "\n# caf\xe9\n", o); codeOf(got) != "undecodable" ||
		!strings.Contains(got.Refusal.Reason, "line 2") {
		t.Errorf("got %+v", got.Refusal)
	}
}

func TestUnusableInterpreters(t *testing.T) {
	t.Parallel()
	for program, phrase := range map[string]string{
		"no-such-python": "no interpreter",
		"true":           "does not start a Python",
		write(t, t.TempDir()+"/python3", "#!/bin/sh\necho not selected >&2; exit 127"): "not selected",
		write(t, t.TempDir()+"/python3", "not a program"):                              "cannot use",
		virtualEnv(t, t.TempDir(), "import sys\nsys.version_info = (3, 5, 9)\n"):       "3.5.9, which is not supported",
	} {
		_, err := Read(t.Context(), "a.py", Options{Python: program, Source: []byte{}})
		wantError(t, err, phrase)
		wantError(t, err, "--python")
	}
}

func TestLegEnvironmentBearsOnCompiling(t *testing.T) {
	t.Parallel()
	o := Options{Python: python3(t).Path, Env: []string{"PYTHONWARNINGS=error"}}
	if got := readText(t, `x = "\d"`, o); codeOf(got) != "syntax" {
		t.Errorf("got %+v", got.Refusal)
	}
	home := "HOME=" + os.Getenv("HOME")
	got := probeEnv(
		[]string{"LANG=C", home, "HOME=/elsewhere", "LD_PRELOAD=x.so", "PYTHONUSERBASE=.", "PYTHONWARNINGS=::evil.W"})
	if diff := cmp.Diff([]string{"LANG=C", home}, got); diff != "" {
		t.Error(diff)
	}
}

// Systems other than Linux rely on this, which works on Linux as well.
func TestPortableConfinement(t *testing.T) {
	t.Parallel()
	p, err := readerFor(t, Options{}).probe(t.Context(), python3(t).Path, nil, []string{})
	must(t, err)
	p.confined = false
	must(t, p.give(nil))
	if !p.defined["confine"] {
		t.Error("the probe was not asked to confine itself")
	}
}
