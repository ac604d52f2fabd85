package filekind

import (
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestWhichWritesAreLeftovers(t *testing.T) {
	made := func(path string) spec.Write { return spec.Write{Path: path, Op: spec.OpCreate} }
	for _, c := range []struct {
		write spec.Write
		want  bool
	}{
		{made("/d/out.prom.tmp"), true},
		{made("/d/out.prom.4711"), true},
		{made("/d/tmp_4711"), true},
		{made("/d/out.prom"), false},
		{made("/d/tmpfs.prom"), false},
		{spec.Write{Path: "/d/out.tmp", Op: spec.OpCreate, Undone: true}, false},
		{spec.Write{Path: "/d/tmpa1b2c3d4", Op: spec.OpCreate, Folder: true}, true},
		{spec.Write{Path: "/d/tmpfiles", Op: spec.OpCreate, Folder: true}, false},
		{spec.Write{Path: "/d/x7Hq2k", Op: spec.OpCreate, Temporary: true}, true},
		{spec.Write{Path: "/d/x7Hq2k.json", Op: spec.OpCreate, Temporary: true}, false},
		{spec.Write{Path: "/d/run.lock", Op: spec.OpCreate, Temporary: true}, false},
	} {
		if got := IsLeftover(c.write); got != c.want {
			t.Errorf("%+v: got %v", c.write, got)
		}
	}
}

func TestAJournalNeedsItsDatabase(t *testing.T) {
	result := &spec.Result{Files: []spec.File{{Real: "/d/a.db"}}}
	for path, want := range map[string]bool{"/d/a.db-wal": true, "/d/b.db-wal": false, "/d/a.db-old": false} {
		if got := IsJournalOf(spec.File{Real: path}, result); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
