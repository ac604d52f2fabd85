package changes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

const firstCommit = `git init -q; mkdir a b; echo one >a/file; echo two >b/file; echo three >b/other
ln -s ../b/file a/link; ln -s b folder; echo ignored >.gitignore; git add .; git commit -qm first; git tag first`

// checkout returns a new checkout with one commit, after a command has been run in it.
func checkout(t *testing.T, command string) string {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this machine lacks git")
	}
	top, _ := filepath.EvalSymlinks(t.TempDir())
	shell := exec.Command("sh", "-ec", `git() { command git -c user.name=t -c user.email=t@example.test "$@"; }
`+firstCommit+"\n"+command)
	shell.Dir, shell.Env = top, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return top
}

func TestWhatAChangeReaches(t *testing.T) {
	paths := strings.Fields("a a/file a/link b b/file b/other b/ignored c c/file folder/other")
	for _, c := range []struct {
		command string
		inputs  string // as a file or a folder that a plan names
		listed  string // those folders whose listing has changed too
	}{
		{"touch a/file", "", ""},
		{"echo >>a/file", "a a/file", ""},
		{"echo >>b/file; git commit -qam second", "a/link b b/file", ""},
		{"chmod +x b/other", "b b/other folder/other", ""},
		{"rm b/other", "b b/other folder/other", "b"},
		{"mkdir c; git mv a/file c/file", "a a/file c c/file", "a c"},
		{"mkdir c; touch c/new", "c c/file", "c"},
		{"ln -sf ../b/other a/link", "a a/link", ""},
		{"rm folder; ln -s a folder", "folder/other", ""},
		{"touch b/ignored", "b b/ignored", ""},
		{"git update-index --assume-unchanged a/file", "a a/file", ""},
		{"git update-index --skip-worktree a/file", "a a/file", ""},
		{`git init -q c; touch c/file; git -C c add .; git -C c commit -qm one; git submodule add -q ./c c
git config -f .gitmodules submodule.c.ignore all; git add .; git commit -qm add; git tag -f first; echo >>c/file`,
			"c c/file", "c"},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			top := checkout(t, c.command)
			set, err := Since(t.Context(), top, "first")
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range paths {
				path, want := filepath.Join(top, name), slices.Contains(strings.Fields(c.inputs), name)
				if set.ReachesInput(path) != want {
					t.Errorf("as an input, %s: want %t", name, want)
				}
				if len(name) == 1 {
					want = slices.Contains(strings.Fields(c.listed), name)
				}
				if set.ReachesVisit(spec.Visit{Path: path, Opened: true}) != want {
					t.Errorf("as it is opened, %s: want %t", name, want)
				}
			}
			if set.ReachesVisit(spec.Visit{Path: top + "/b"}) {
				t.Error("a folder that was only looked at counts")
			}
		})
	}
}

func TestACommitThatGitLacksIsAnError(t *testing.T) {
	top := checkout(t, "")
	for _, commit := range []string{"nowhere", "--cached", "first:a/file"} {
		if _, err := Since(t.Context(), top, commit); err == nil || !strings.Contains(err.Error(), "knows no commit") {
			t.Errorf("%s: got %v", commit, err)
		}
	}
}

func TestTopOf(t *testing.T) {
	top := checkout(t, "mkdir -p module/in nested/.git; touch module/.git")
	for _, c := range [][3]string{
		{"a", ".", "."}, {"a", "..", "."}, {"module/in", ".", "."}, {"module/in", "module", "module"},
		{"nested", ".", "nested"},
	} {
		if got := TopOf(filepath.Join(top, c[0]), filepath.Join(top, c[1])); got != filepath.Join(top, c[2]) {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
