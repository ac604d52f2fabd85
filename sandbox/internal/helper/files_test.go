package helper

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

// folderSpace is a workspace in which every path is itself, and only the folder "own" is isolated.
type folderSpace struct {
	rootfs.Workspace
	dir string
}

func newFolderSpace(t *testing.T, files map[string]string) folderSpace {
	space := folderSpace{dir: hostfs.Resolve(t.TempDir())}
	for name, content := range files {
		err := errors.Join(os.MkdirAll(filepath.Dir(space.path(name)), 0o755),
			os.WriteFile(space.path(name), []byte(content), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	return space
}

func (s folderSpace) path(name string) string    { return filepath.Join(s.dir, name) }
func (s folderSpace) Inside(path string) string  { return path }
func (s folderSpace) Outside(path string) string { return path }
func (s folderSpace) Isolated(path string) bool  { return hostfs.Within(path, s.path("own")) }

func (s folderSpace) Places() rootfs.Places {
	return rootfs.Places{Scratch: s.path("scratch"), Tools: "/tools"}
}

func TestOnlyTheSandboxsOwnFilesAreTruncated(t *testing.T) {
	for name, want := range map[string]bool{"own/a": true, "scratch/a": true, "host/a": false, "own/link": false} {
		space := newFolderSpace(t, map[string]string{"own/a": "x", "scratch/a": "x", "host/a": "x"})
		os.Symlink(space.path("host/a"), space.path("own/link"))
		cut := truncateAll(space, []string{space.path(name)})
		if left, err := os.ReadFile(space.path(name)); err != nil || cut != want || (len(left) == 0) != want {
			t.Errorf("%s: cut is %v, and it holds %q (%v)", name, cut, left, err)
		}
	}
}

func TestWhichFilesAreCollected(t *testing.T) {
	space := newFolderSpace(t, map[string]string{"a.PROM": "1234", "b": "5678", "dir/c": ""})
	writes := []spec.Write{{Path: space.path("a.PROM")}, {Path: space.path("b")}, {Path: space.path("dir"), Folder: true}}
	named := func(name string) []string { return []string{space.path(name)} }
	for _, c := range []struct {
		s     spec.Spec
		limit int64
		want  string
	}{
		{spec.Spec{}, 9, ""},
		{spec.Spec{Collect: named("b")}, 9, "b=5678 "},
		{spec.Spec{Collect: named("b")}, 3, "b=567 "},
		{spec.Spec{Collect: named("dir")}, 9, "dir=it is not a regular file "},
		{spec.Spec{CollectSuffixes: []string{".prom"}}, 9, "a.PROM=1234 "},
		{spec.Spec{CollectWritten: 6}, 9, "a.PROM=1234 b=56 "},
		{spec.Spec{CollectWritten: 6, Collect: named("b")}, 9, "b=5678 a.PROM=1234 "},
	} {
		c.s.Limits.Output = c.limit
		files := &collector{spec: &c.s, space: space, leftAlone: func(string) bool { return false }}
		got := ""
		for _, file := range files.collectAll(writes, nil) {
			got += fmt.Sprintf("%s=%s%s ", filepath.Base(file.Path), file.Data, file.Problem)
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAFileThatTheLastRunLeftAloneIsStale(t *testing.T) {
	space := newFolderSpace(t, map[string]string{"old": "x", "new": "x"})
	spec := &spec.Spec{Collect: []string{space.path("old"), space.path("new")}}
	c := &collector{spec: spec, space: space, leftAlone: func(string) bool { return false }}
	changed := c.changeTimes()
	changed[space.path("new")]--
	if files := c.collectAll(nil, changed); !files[0].Stale || files[1].Stale {
		t.Errorf("got %+v", files)
	}
}

func TestWhatTheSandboxAddsToACommand(t *testing.T) {
	stubs, script := []spec.Stub{{Program: "df"}}, []string{"sh", spec.ScriptPath}
	for _, c := range []struct {
		s    spec.Spec
		want string
	}{
		{spec.Spec{}, "TMPDIR=~/tmp"},
		{spec.Spec{Env: []string{"TMPDIR=/a"}}, "TMPDIR=/a"},
		{spec.Spec{Env: []string{"PATH=/bin"}, Stubs: stubs}, "TMPDIR=~/tmp PATH=/tools/bin:/bin"},
		{spec.Spec{Stubs: stubs}, "TMPDIR=~/tmp PATH=/tools/bin"},
		{spec.Spec{Explore: true}, "TMPDIR=~/tmp NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt"},
		{spec.Spec{Script: "/a.sh", Args: slices.Clone(script)}, "TMPDIR=~/tmp sh /a.sh"},
		{spec.Spec{Script: "/a.sh", Args: slices.Clone(script), As: "b"}, "TMPDIR=~/tmp sh ~/as/b"},
	} {
		space := newFolderSpace(t, nil)
		err := prepareScratch(&c.s, spec.Full, space)
		held, otherErr := preparePrograms(&c.s, space)
		held.Close()
		err = cmp.Or(err, otherErr)
		got := strings.ReplaceAll(strings.Join(append(c.s.Env, c.s.Args...), " "), space.Places().Scratch, "~")
		if got != c.want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, c.want)
		}
	}
}

func TestOnlyAnAbandonedHomeIsRemoved(t *testing.T) {
	// A home's name is also the mark of its processes, so these are ones that no real sandbox has.
	prefix := "gate-sandbox-test" + rand.Text()
	want := map[string]bool{prefix + "abandoned": false, prefix + "held": true, prefix + "unlocked": true, "other": true}
	files := map[string]string{prefix + "abandoned" + lockSuffix: "", "other" + lockSuffix: ""}
	for name := range want {
		files[name+"/file"] = ""
	}
	space := newFolderSpace(t, files)
	defer claimHome(space.path(prefix + "held"))()
	RemoveAbandonedHomes(space.dir)
	for name, kept := range want {
		if _, err := os.Stat(space.path(name)); (err == nil) != kept {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
