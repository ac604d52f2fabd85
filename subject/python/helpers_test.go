package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func inCI() bool { return os.Getenv("CI") == "true" }

// sweeping is true under `make test-all`, which tries every interpreter on the machine.
func sweeping() bool { return os.Getenv("GATE_TEST_ALL") != "" }

func TestMain(m *testing.M) {
	if !sweeping() {
		// The system's Python comes first, since a version manager's is slow to start.
		os.Setenv("PATH", "/usr/bin:"+os.Getenv("PATH"))
	}
	os.Exit(m.Run())
}

// lacking skips a test for want of something that CI must have.
func lacking(t testing.TB, what string) {
	t.Helper()
	if inCI() {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// identify asks a program what it is without the help of the code under test.
func identify(program string) (Python, bool) {
	out, err := exec.Command(program, "-ES", "-c",
		`import sys; print("%d.%d.%d " % sys.version_info[:3] + sys.executable)`).Output()
	version, path, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	p := Python{Path: path, Version: version}
	return p, err == nil && (strings.HasPrefix(version, "2.7.") || atLeast(p, 6))
}

func atLeast(p Python, minor int) bool {
	parts := strings.Split(p.Version, ".")
	if parts[0] != "3" {
		return false
	}
	have, _ := strconv.Atoi(parts[1])
	return have >= minor
}

var defaultPython = sync.OnceValues(func() (Python, bool) { return identify("python3") })

func python3(t testing.TB) Python {
	t.Helper()
	p, ok := defaultPython()
	if !ok {
		t.Fatal("the tests need python3 on PATH")
	}
	return p
}

// allPythons lists those on PATH, in pyenv's versions folder and in
// $GATE_TEST_PYTHONS. Without the sweep it lists only the default one.
var allPythons = sync.OnceValue(func() (found []Python) {
	if p, ok := defaultPython(); ok && !sweeping() {
		return []Python{p}
	}
	pyenv := os.Getenv("PYENV_ROOT")
	if pyenv == "" {
		pyenv = filepath.Join(os.Getenv("HOME"), ".pyenv")
	}
	programs, _ := filepath.Glob(filepath.Join(pyenv, "versions/*/bin/python"))
	programs = append(programs, filepath.SplitList(os.Getenv("GATE_TEST_PYTHONS"))...)
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(folder) != "shims" { // slow, and they lead to the versions above
			onPath, _ := filepath.Glob(filepath.Join(folder, "python*"))
			programs = append(programs, slices.DeleteFunc(onPath, func(p string) bool { return !isPythonName(p) })...)
		}
	}
	if p, ok := defaultPython(); ok {
		programs = append(programs, p.Path)
	}
	seen := map[string]bool{}
	for _, program := range programs {
		if !seen[resolve(program)] {
			seen[resolve(program)] = true
			if p, ok := identify(program); ok {
				found = append(found, p)
			}
		}
	}
	return found
})

func onEveryPython(t *testing.T, test func(*testing.T, Python)) {
	t.Parallel()
	python3(t)
	for _, p := range allPythons() {
		t.Run(p.Version, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// write makes an executable file, and its folders.
func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func link(t testing.TB, target, path string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.Symlink(target, path))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string, o Options) *Reading {
	t.Helper()
	reading, err := Read(t.Context(), path, o)
	must(t, err)
	return reading
}

func readText(t testing.TB, text string, o Options) *Reading {
	t.Helper()
	o.Source = []byte(text)
	return read(t, filepath.Join(t.TempDir(), "subject.py"), o)
}

func readAll(t testing.TB, paths []string, o Options) (readings []*Reading) {
	t.Helper()
	must(t, ReadAll(t.Context(), paths, o, func(r *Reading) { readings = append(readings, r) }))
	if len(readings) != len(paths) {
		t.Fatalf("got %d readings of %d files", len(readings), len(paths))
	}
	return readings
}

// code is the refusal's code, or "" if there is none.
func codeOf(r *Reading) string {
	if r.Refusal == nil {
		return ""
	}
	return r.Refusal.Code
}

func wantError(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, want one with %q", err, phrase)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
