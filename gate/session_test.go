package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

func TestMain(m *testing.M) {
	if code, handled := sandbox.Dispatch(os.Args); handled {
		os.Exit(code)
	}
	os.Exit(m.Run())
}

// writeFiles makes a folder with these files, and returns a function that gives the path of a name in it.
func writeFiles(t *testing.T, files map[string]string) func(name string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return func(name string) string { return filepath.Join(dir, name) }
}

// The level None needs nothing of the host, and these subjects only print.
func TestASessionRunsManyPlansAndFixtures(t *testing.T) {
	path := writeFiles(t, map[string]string{
		"a.py": "print('[1]')", "b.py": "print('[]')", "live": "state",
		"a.toml": "subject = 'a.py'\nlive = 'live'\nleg = [{}, {}]",
		"b.toml": "subject = 'b.py'\nlive = 'live'\nstdout.format = 'json'",
	})
	s := NewSession(spec.None, 2)
	verdicts := s.Run(t.Context(),
		Options{Plan: path("a.toml")},
		Options{Plan: path("missing.toml")},
		Options{Plan: path("b.toml")},
		Options{Plan: path("a.toml"), Fixture: &Fixture{Source: []byte("def =")}},
		Options{Plan: path("a.toml"), Jobs: 3},
	)
	var got []string
	for _, v := range verdicts {
		got = append(got, fmt.Sprintf("%s %d %d", v.Verdict, v.Sandboxes.Created, v.Live.Files))
	}
	if want := []string{"pass 2 1", "error 0 0", "fail 1 1", "refused 0 1", "error 0 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if total := s.Close(); total != (verdict.Sandboxes{Created: 3}) {
		t.Errorf("the session counts %+v", total)
	}
}

func TestASessionReadsAPlanOnceAndNeverChangesIt(t *testing.T) {
	path := writeFiles(t, map[string]string{"a.py": "print('[1]')", "gate.toml": "subject = 'a.py'\nargs = 'old'"})
	s := NewSession(spec.None, 1)
	defer s.Close()
	first := s.Run(t.Context(), Options{Plan: path("gate.toml"), Args: []string{"new"}})[0]
	if err := os.WriteFile(path("gate.toml"), []byte("not a plan"), 0o644); err != nil {
		t.Fatal(err)
	}
	second := s.Run(t.Context(), Options{Plan: path("gate.toml")})[0]
	if second.Verdict != verdict.Pass || first.Legs[0].Args[0] != "new" || second.Legs[0].Args[0] != "old" {
		t.Errorf("got %+v, and then %+v", first, second)
	}
}

func TestASessionSharesItsJobLimit(t *testing.T) {
	// Two legs at once would find each other's folder.
	path := writeFiles(t, map[string]string{
		"a.py": "import os, sys, time\nos.mkdir(sys.argv[1]); time.sleep(0.1); os.rmdir(sys.argv[1]); print('[1]')",
	})
	s := NewSession(spec.None, 1)
	defer s.Close()
	o := Options{
		Subject: path("a.py"),
		Plan:    writeFiles(t, map[string]string{"p": ""})("p"),
		Args:    []string{path("held")},
	}
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if v := s.Run(t.Context(), o)[0]; v.Verdict != verdict.Pass {
				t.Errorf("got %+v", v)
			}
		})
	}
	runs.Wait()
}

func TestCheckIDsHasEveryCheckThatTheManualLists(t *testing.T) {
	page, err := os.ReadFile("../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := []string{
		"contains", "lacks", "matches", "golden", "same_as", "format", "require", "empty", "assert", "stable",
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z]+)` \\|").FindAllSubmatch(page, -1) {
		documented = append(documented, string(row[1]))
	}
	if got := slices.Sorted(slices.Values(CheckIDs())); !slices.Equal(got,
		slices.Compact(slices.Sorted(slices.Values(documented)))) {
		t.Errorf("CheckIDs gives %q, and the manual %q", got, documented)
	}
}
