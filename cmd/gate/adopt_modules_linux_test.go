package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The new set replaces the script and a module, and adds a module in two new folders.
var (
	oldSet = map[string]string{"c.py": "import helper\n", "helper.py": "print('old')\n"}
	newSet = map[string]string{
		"c.py":      "import helper\nprint('{\"up\": %d}' % helper.UP)\n",
		"helper.py": "from lib.hw.disk import UP\n", "lib": "", "lib/hw": "", "lib/hw/disk.py": "UP = 1\n",
	}
)

func newSetSite(t *testing.T) *adoptionSite {
	if !hasLevel("full") && !hasLevel("user") {
		lacking(t, "this host cannot mount")
	}
	s := newAdoptionSite(t)
	s.writeSet(filepath.Join(s.root, "new"), newSet)
	s.succeed(s.gate("run", "new/c.py", "--plan", "gate.toml", "--python", python3, "--json", "new.json"))
	return s
}

func (s *adoptionSite) writeSet(dir string, set map[string]string) {
	for name, text := range set {
		if path := filepath.Join(dir, name); text != "" {
			s.check(os.MkdirAll(filepath.Dir(path), 0o755))
			s.check(os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

func (s *adoptionSite) resetSet() {
	s.reset("none")
	s.writeSet(filepath.Dir(s.dest), oldSet)
}

// adoptSet needs --force, since the gate did not install the old module.
func (s *adoptionSite) adoptSet() *exec.Cmd {
	return s.gate("adopt", "--force", "--with-modules", "new.json", "new/c.py", s.dest, "--state", s.state)
}

// set returns "old", "new", or else all that is in production.
func (s *adoptionSite) set() string {
	found, prod := map[string]string{}, os.DirFS(filepath.Dir(s.dest))
	s.check(fs.WalkDir(prod, ".", func(name string, _ fs.DirEntry, err error) error {
		if text, _ := fs.ReadFile(prod, name); name != "." {
			found[name] = string(text)
		}
		return err
	}))
	switch {
	case maps.Equal(found, oldSet):
		return "old"
	case maps.Equal(found, newSet):
		return "new"
	}
	return fmt.Sprintf("a mix: %q", found)
}

func (s *adoptionSite) expectSet(step int, want string) {
	s.Helper()
	if got := s.set(); got != want {
		s.Fatalf("step %d: production is %s, want %s", step, got, want)
	}
}

func TestSetKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, commands := range []string{"adopt adopt", "adopt rollback", "rollback rollback", "rollback adopt"} {
		t.Run(commands, func(t *testing.T) {
			t.Parallel()
			killed, next, _ := strings.Cut(commands, " ")
			if killed == next {
				leaveToTestAll(t)
			}
			s, mixes := newSetSite(t), 0
			command := map[string]func() *exec.Cmd{"adopt": s.adoptSet, "rollback": s.rollback}
			for n := range killPoints(13) {
				s.resetSet()
				if killed == "rollback" {
					s.succeed(s.adoptSet())
				}
				if !s.killAt(n, command[killed]()) {
					break
				}
				if strings.HasPrefix(s.set(), "a mix") {
					mixes++
				}
				predicted := command[next]()
				predicted.Args = append(predicted.Args, "--dry-run")
				before := s.set()
				predicted.Run()
				s.expectSet(n, before)
				real := command[next]()
				real.Run()
				if got, want := predicted.ProcessState.ExitCode(), real.ProcessState.ExitCode(); got != want {
					t.Fatalf("step %d: a dry run exits %d, and the real one %d", n, got, want)
				}
				if next == "adopt" {
					s.expectSet(n, "new")
					s.succeed(s.rollback())
				}
				s.expectSet(n, "old")
			}
			if mixes < fewest(3) {
				t.Errorf("only %d kills fell between the files", mixes)
			}
		})
	}
}

// killBetweenFiles kills an adoption when only the module helper.py is new.
func (s *adoptionSite) killBetweenFiles() (helper string) {
	s.resetSet()
	helper = filepath.Join(filepath.Dir(s.dest), "helper.py")
	s.stepThrough(s.adoptSet(), func(diskStep) bool {
		text, _ := os.ReadFile(helper)
		return string(text) != newSet["helper.py"]
	})
	return helper
}

func TestSetThatWasEditedAfterAKillKeepsTheEdit(t *testing.T) {
	t.Parallel()
	s := newSetSite(t)
	helper := s.killBetweenFiles()
	dryRun := func() *exec.Cmd { return s.gate("rollback", "--dry-run", s.dest, "--state", s.state) }
	mix := s.set()
	if output := s.succeed(dryRun()); !strings.Contains(output, "was cut short") || s.set() != mix {
		t.Errorf("a dry run leaves %s, and says %s", s.set(), output)
	}
	s.check(os.WriteFile(helper, []byte("edited"), 0o644))
	if output, err := dryRun().CombinedOutput(); err == nil || !strings.Contains(string(output), "0001.1.adopted") {
		t.Errorf("after the edit, a dry run says %s", output)
	}
	output, _ := s.rollback().CombinedOutput()
	if text, _ := os.ReadFile(helper); string(text) != "edited" || !strings.Contains(string(output), "0001.1.adopted") {
		t.Fatalf("the module holds %q, after %s", text, output)
	}
	s.check(os.WriteFile(helper, []byte(newSet["helper.py"]), 0o644))
	s.succeed(s.rollback())
	s.expectSet(0, "old")
}

func TestSetIsUndoneWhenItsLastFileCannotBeChanged(t *testing.T) {
	t.Parallel()
	s := newSetSite(t)
	s.killBetweenFiles()
	s.check(os.WriteFile(s.kept("0001.3.adopted")[0], []byte("damaged"), 0o600))
	if output, err := s.adoptSet().CombinedOutput(); err == nil || !strings.Contains(string(output), "as they were") {
		t.Errorf("%v: %s", err, output)
	}
	s.expectSet(0, "old")
	s.succeed(s.adoptSet())
	s.expectSet(0, "new")
}
