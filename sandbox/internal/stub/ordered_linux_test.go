package stub

import (
	"os"
	"path/filepath"
	"testing"
)

func TestJoinedStreamsAreRecordedInOrder(t *testing.T) {
	for _, c := range [][3]string{
		{"echo a; echo b >&2", "a\n", "b\n"}, {"echo b >&2; echo a", "b\na\n", ""}, {"echo b >&2", "", "b\n"},
	} {
		for range 10 {
			both, err := os.Create(filepath.Join(t.TempDir(), "both"))
			if err != nil {
				t.Fatal(err)
			}
			run := launch{Path: "/bin/sh", Args: []string{"sh", "-c", c[0]}}.run(t.Context(), nil, both, both)
			both.Close()
			if seen, _ := os.ReadFile(both.Name()); string(run.Out) != c[1] || string(run.Err) != c[2] ||
				string(seen) != c[1]+c[2] {
				t.Fatalf("%s: saved %q and %q, and passed on %q", c[0], run.Out, run.Err, seen)
			}
		}
	}
}
