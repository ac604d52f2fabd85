package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// adoptionSite is a folder with scripts, their verdicts, and prod/c.py to adopt over.
type adoptionSite struct {
	*testing.T
	root, dest, state string
}

func scriptVersion(name string) string { return fmt.Sprintf("print('{\"version\": \"%s\"}')\n", name) }

// newAdoptionSite gates NAME.py to NAME.json, for each name.
func newAdoptionSite(t *testing.T, names ...string) *adoptionSite {
	s := &adoptionSite{T: t, root: reachableFolder(t, "")}
	s.dest, s.state = filepath.Join(s.root, "prod/c.py"), filepath.Join(s.root, "state")
	s.check(os.WriteFile(filepath.Join(s.root, "gate.toml"), []byte("stdout.format = 'json'\n"), 0o644))
	for _, name := range names {
		s.check(os.WriteFile(filepath.Join(s.root, name+".py"), []byte(scriptVersion(name)), 0o755))
		s.succeed(s.gate("run", name+".py", "--python", python3, "--isolation", "none", "--json", name+".json"))
	}
	s.reset("old")
	return s
}

// reachableFolder is open to every account, as t.TempDir is not.
func reachableFolder(t *testing.T, parent string) string {
	dir, err := os.MkdirTemp(parent, "gate-test-")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func (s *adoptionSite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// reset leaves no state, and prod with this version, or empty for "none".
func (s *adoptionSite) reset(version string) {
	s.check(os.RemoveAll(s.state))
	s.check(os.RemoveAll(filepath.Dir(s.dest)))
	s.check(os.Mkdir(filepath.Dir(s.dest), 0o755))
	if version != "none" {
		s.check(os.WriteFile(s.dest, []byte(scriptVersion(version)), 0o755))
	}
}

// gate has no Python on its PATH, which saves starting one for the warnings.
func (s *adoptionSite) gate(args ...string) *exec.Cmd {
	cmd := exec.Command(gateBinary, args...)
	cmd.Dir, cmd.Env = s.root, append(testEnv(s.root), "PATH="+s.root)
	return cmd
}

func (s *adoptionSite) adopt(name string) *exec.Cmd {
	return s.gate("adopt", name+".json", name+".py", s.dest, "--state", s.state)
}

func (s *adoptionSite) rollback() *exec.Cmd { return s.gate("rollback", s.dest, "--state", s.state) }

func (s *adoptionSite) succeed(cmd *exec.Cmd) string {
	s.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// version fails unless the file is wholly one version, with its mode.
func (s *adoptionSite) version() string {
	s.Helper()
	info, err := os.Stat(s.dest)
	if os.IsNotExist(err) {
		return "none"
	}
	text, err := os.ReadFile(s.dest)
	s.check(err)
	parts := strings.Split(string(text), `"`)
	if len(parts) != 5 || string(text) != scriptVersion(parts[3]) || info.Mode() != 0o755 {
		s.Fatalf("the file is torn: %v %q", info.Mode(), text)
	}
	return parts[3]
}

func (s *adoptionSite) expect(version string) {
	s.Helper()
	if got, strays := s.version(), s.strays(); got != version || len(strays) > 0 {
		s.Fatalf("the file is %s, beside %q; want %s, alone", got, strays, version)
	}
}

func (s *adoptionSite) strays() []string {
	paths, _ := filepath.Glob(filepath.Dir(s.dest) + "/*")
	return slices.DeleteFunc(paths, func(path string) bool { return path == s.dest })
}

func (s *adoptionSite) kept(pattern string) []string {
	paths, _ := filepath.Glob(s.state + "/*/" + pattern)
	return paths
}

func TestAdoptionsAtOnceAreAllUndone(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "c", "d"}
	s := newAdoptionSite(t, names...)
	var running []*exec.Cmd
	for _, name := range names {
		cmd := s.adopt(name)
		cmd.Stderr = &bytes.Buffer{}
		s.check(cmd.Start())
		running = append(running, cmd)
	}
	for _, cmd := range running {
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, cmd.Stderr)
		}
	}
	var seen []string
	for range names {
		seen = append(seen, s.version())
		s.succeed(s.rollback())
	}
	slices.Sort(seen)
	if !slices.Equal(seen, names) {
		t.Errorf("the rollbacks went through %q, want %q", seen, names)
	}
	s.expect("old")
}

func TestAdoptionWithoutRoot(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		lacking(t, "only root can make another account's file")
	}
	s := newAdoptionSite(t, "new")
	asNobody := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return cmd
	}
	refused := func(reason string) {
		t.Helper()
		for _, flags := range [][]string{{"--dry-run"}, nil} {
			cmd := asNobody(s.adopt("new"))
			cmd.Args = append(cmd.Args, flags...)
			output, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != 4 || !strings.Contains(string(output), reason) || len(s.kept("*")) > 0 {
				t.Fatalf("%s: %v, keeping %q; want %q in\n%s", cmd, cmd.ProcessState, s.kept("*"), reason, output)
			}
			s.expect("old")
		}
	}
	refused("cannot write in the state folder")
	s.check(os.Chown(s.root, nobody, nobody))
	refused("use an account that may write there")
	s.check(os.Chown(filepath.Dir(s.dest), nobody, nobody))
	refused("its owner 0:0 cannot be kept")
	s.check(os.Chown(s.dest, nobody, nobody))
	s.succeed(asNobody(s.adopt("new")))
	s.expect("new")
	s.succeed(asNobody(s.rollback()))
	s.expect("old")
}
