package python

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeCases(t testing.TB, p Python) []string {
	t.Helper()
	folder := t.TempDir()
	if out, err := exec.Command(python3(t).Path, "-B", "testdata/cases.py", folder, p.Path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*"))
	if len(paths) != 158 {
		t.Fatalf("got %d cases, want 158", len(paths))
	}
	return paths
}

// reallyStarts runs `python FILE`. A traceback through the file counts as a
// start: Python 2 gets that far, and then has no ascii().
func reallyStarts(t testing.TB, p Python, path string) bool {
	t.Helper()
	cmd := exec.Command(p.Path, "-B", path)
	if !sweeping() {
		cmd = exec.Command(p.Path, "-BS", path)
	}
	cmd.Env, cmd.Dir = []string{}, filepath.Dir(path)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
		return true
	}
	return regexp.MustCompile(`File "` + regexp.QuoteMeta(filepath.Dir(path)) + `.*", line \d+, in <module>`).Match(out)
}

// beyondTheFallback is true of accidents in how old tokenizers buffer and decode.
func beyondTheFallback(p Python, name string) bool {
	return !atLeast(p, 10) && strings.HasPrefix(name, "long_first_line") ||
		!atLeast(p, 6) && slices.Contains([]string{
			"bad_comment_utf8_alias_cookie.py", "codec_hex.py", "codec_unicode_escape_cr.py",
		}, name)
}

func TestAgreesWithTheInterpreter(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		paths, o := writeCases(t, p), Options{Python: p.Path, Strings: true}
		codeOfFamily := map[string]string{
			"bad": "undecodable", "name": "undecodable", "container": "not-python",
			"syntax": "syntax", "compile": "syntax", "deep": "syntax", "since": "syntax",
		}
		batch := readAll(t, paths, o)
		fromMemory, withoutCtypes := readerFor(t, o), readerFor(t, o)

		for i, path := range paths {
			name, starts, alone := filepath.Base(path), reallyStarts(t, p, path), batch[i]
			if sweeping() || i%20 == 0 {
				alone = read(t, path, o)
			}
			if starts != (alone.Refusal == nil) {
				t.Errorf("%s: starts = %v, but the refusal is %+v", name, starts, alone.Refusal)
			}
			if r := alone.Refusal; r != nil &&
				(r.Hint == "" || regexp.MustCompile(`\n|<subject>|`+name).MatchString(r.Reason)) {
				t.Errorf("%s: want a hint, and one line with no path; got %+v", name, r)
			}
			family, _, _ := strings.Cut(name, "_")
			if want, known := codeOfFamily[family]; known && !starts && atLeast(p, 6) && codeOf(alone) != want {
				t.Errorf("%s: wrong code in %+v", name, alone.Refusal)
			}
			if diff := cmp.Diff(alone, batch[i]); diff != "" {
				t.Errorf("%s: -Read +ReadAll:\n%s", name, diff)
			}

			if source, err := os.ReadFile(path); err == nil { // not the folder
				fromMemory.options.Source = source
				got, err := fromMemory.read(t.Context(), path+".absent")
				must(t, err)
				got.Path = path
				if diff := cmp.Diff(alone, got); diff != "" {
					t.Errorf("%s: -file +Source:\n%s", name, diff)
				}
			}

			probe, err := withoutCtypes.probe(t.Context(), p.Path, nil, []string{})
			must(t, err)
			probe.fallback = true
			got, err := withoutCtypes.read(t.Context(), path)
			must(t, err)
			if starts != (got.Refusal == nil) && !beyondTheFallback(p, name) {
				t.Errorf("%s: starts = %v, but the fallback's refusal is %+v", name, starts, got.Refusal)
			}
		}
	})
}

func readerFor(t testing.TB, o Options) *reader {
	t.Helper()
	chooser, err := newChooser(o)
	must(t, err)
	r := newReader(chooser, o)
	t.Cleanup(r.Close)
	return r
}

// listStandardLibrary leaves out what is installed beside the library.
func listStandardLibrary(t testing.TB, p Python) (paths []string) {
	t.Helper()
	out, err := exec.Command(p.Path, "-BE", "-c", "import os; print(os.path.dirname(os.__file__))").Output()
	must(t, err)
	root := strings.TrimSpace(string(out))
	must(t, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if strings.HasSuffix(path, "-packages") || !sweeping() && path == root+"/test" {
			return filepath.SkipDir
		}
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".py") {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) < 100 {
		lacking(t, "a standard library in source form")
	}
	return paths
}

func TestStandardLibraryIsNotRefused(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		if !sweeping() {
			t.Skip("the sweep of the standard library is part of make test-all")
		}
		paths := listStandardLibrary(t, p)
		for _, r := range readAll(t, paths, Options{Python: p.Path}) {
			const compile = `import sys; compile(open(sys.argv[1], "rb").read(), "f", "exec")`
			if r.Refusal == nil || exec.Command(p.Path, "-B", "-c", compile, r.Path).Run() != nil {
				continue
			}
			// compile() is laxer than a real start: on Python 2 it needs no cookie.
			if codeOf(r) != "undecodable" || reallyStarts(t, p, r.Path) {
				t.Errorf("%s: %+v", r.Path, r.Refusal)
			}
		}
	})
}
