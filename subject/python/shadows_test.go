package python

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gate/gate/subject/lang"
)

func TestInstalledOnEveryPython(t *testing.T) {
	onEveryPython(t, func(t *testing.T, python Python) {
		dir := resolve(t.TempDir())
		source := "import sys, difflib, gate_test_absent\n"
		p := lang.Placement{Script: write(t, filepath.Join(dir, "c.py"), source), Source: []byte(source)}
		for _, name := range []string{"heapq.py", "smtplib.py", "sys.py", "café.py", "a b.py"} {
			write(t, filepath.Join(dir, name), "")
		}
		o := Options{Python: python.Path}
		got, err := Language{}.Installed(t.Context(), p, read(t, p.Script, o), o)
		must(t, err)
		want := lang.Installed{
			Missing: []string{"gate_test_absent"},
			Shadows: []lang.Shadow{{File: dir + "/heapq.py", Module: "heapq"}},
			Ignored: []string{dir + "/sys.py"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
