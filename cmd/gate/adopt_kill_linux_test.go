package main

import (
	"bufio"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// killPoints yields the steps before which to kill a command: all under `make test-all`, and otherwise every nth.
func killPoints(n int) iter.Seq[int] {
	if testingAll() {
		n = 1
	}
	return func(yield func(int) bool) {
		for step := 0; yield(step); step += n {
		}
	}
}

// fewest returns how many kills must have had some outcome, given the number for a run that kills at every step.
func fewest(atEveryStep int) int {
	if testingAll() {
		return atEveryStep
	}
	return 1
}

// killAt reports false if the command has fewer steps, and so ran to its end.
func (s *adoptionSite) killAt(n int, cmd *exec.Cmd) (killed bool) {
	status := s.stepThrough(cmd, func(diskStep) bool { n--; return n >= 0 })
	if !status.Signaled() && status.ExitStatus() != 0 {
		s.Fatalf("%s exited %d", cmd, status.ExitStatus())
	}
	return status.Signaled()
}

// expectAfterKill allows a stage in the file's folder only where the state is on another file system.
func (s *adoptionSite) expectAfterKill(versions ...string) string {
	s.Helper()
	for _, path := range s.strays() {
		if info, err := os.Lstat(path); err != nil || info.Mode() != os.ModeDir|0o700 ||
			filepath.Base(path) != ".gate-stage~" {
			s.Fatalf("%s is left where a scheduler might run it", path)
		} else if strings.HasPrefix(s.state, s.root) && !slices.Contains(versions, "none") {
			s.Fatalf("%s is left, though the state folder could have held it", path)
		}
	}
	version := s.version()
	if !slices.Contains(versions, version) {
		s.Fatalf("the file is %s, want one of %q", version, versions)
	}
	return version
}

func eachLayout(t *testing.T, test func(s *adoptionSite, first string)) {
	for _, layout := range []string{"replacing", "first install", "state on another disk"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			if layout != "replacing" {
				leaveToTestAll(t)
			}
			s, first := newAdoptionSite(t, "a", "b"), "old"
			switch layout {
			case "first install":
				first = "none"
			case "state on another disk":
				if syscall.Access("/dev/shm", 2) != nil {
					lacking(t, "there is no /dev/shm")
				}
				s.state = reachableFolder(t, "/dev/shm") + "/state"
			}
			test(s, first)
		})
	}
}

func TestAdoptionKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(s *adoptionSite, first string) {
		outcomes := map[string]int{}
		for n := range killPoints(4) {
			s.reset(first)
			if !s.killAt(n, s.adopt("a")) {
				break
			}
			version := s.expectAfterKill(first, "a")
			outcomes[version]++
			if version == first {
				if len(s.kept("*.receipt.json")) > 0 {
					s.Fatalf("step %d: there is a receipt for what was not installed", n)
				}
				s.succeed(s.adopt("a"))
				s.expect("a")
			}
			s.succeed(s.rollback())
			s.expect(first)
			if litter := append(s.kept(".*"), s.kept("pending*")...); len(litter) > 0 ||
				len(s.kept("*.receipt.json")) != 1 {
				s.Fatalf("step %d: the state holds %q", n, s.kept("*"))
			}
		}
		s.Logf("kills that left each version: %v", outcomes)
		if outcomes[first] < fewest(10) || outcomes["a"] < fewest(3) {
			s.Error("the kills missed one side of the change")
		}
	})
}

func TestRollbackKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(s *adoptionSite, first string) {
		// Where it can, the history has two entries, to show that a repeat does not go back twice.
		adopted, previous := []string{"a", "b"}, "a"
		if first == "none" {
			adopted, previous = []string{"b"}, first
		}
		outcomes := map[string]int{}
		for n := range killPoints(4) {
			s.reset(first)
			for _, name := range adopted {
				s.succeed(s.adopt(name))
			}
			if !s.killAt(n, s.rollback()) {
				break
			}
			version := s.expectAfterKill(previous, "b")
			outcomes[version]++
			if version == "b" || len(s.kept("pending.json")) > 0 {
				s.succeed(s.rollback())
			}
			s.expect(previous)
			if previous != first {
				s.succeed(s.rollback())
				s.expect(first)
			}
		}
		s.Logf("kills that left each version: %v", outcomes)
		if outcomes["b"] < fewest(5) || outcomes[previous] < fewest(3) {
			s.Error("the kills missed one side of the change")
		}
	})
}

// A kill loses nothing that the kernel holds, so durability shows only in the order of the calls.
func TestAdoptionSyncsBeforeAndAfterTheRename(t *testing.T) {
	t.Parallel()
	s := newAdoptionSite(t, "a")
	var trace string
	s.stepThrough(s.adopt("a"), func(step diskStep) bool {
		trace += step.call + " " + strings.TrimPrefix(step.path, s.root) + "\n"
		return true
	})
	order := []string{
		`fsync /state/[^/]*/\.0001.replaced\d+`, `fsync /state/[^/\n]*`, `fsync /state/[^/]*/\.pending.json\d+`,
		`fsync /state/[^/\n]*`,
		`fsync (/prod/#|/state/[^\n]*/new)[^\n]*`, `rename [^\n]*gate-stage~`, `fsync /prod`, `rename `,
		`fsync /state/[^/\n]*`,
	}
	if !regexp.MustCompile(`(?s)` + strings.Join(order, `\n.*`)).MatchString(trace) {
		t.Errorf("want these in order: %q\ngot:\n%s", order, trace)
	}
}

func TestAdoptionWaitsForOneWithAnotherState(t *testing.T) {
	t.Parallel()
	s := newAdoptionSite(t, "a", "b")
	other := *s
	other.state += "2"
	second := other.adopt("b")
	stderr, err := second.StderrPipe()
	s.check(err)
	s.stepThrough(s.adopt("a"), func(step diskStep) bool {
		if step.call == "fsync" && second.Process == nil {
			s.check(second.Start())
			if line, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(line,
				"waiting for another process") {
				t.Errorf("the second adoption did not wait: %q", line)
			}
		}
		return true
	})
	s.check(second.Wait())
	s.expect("b")
	s.succeed(other.rollback())
	s.expect("a")
	s.succeed(s.rollback())
	s.expect("old")
}

func TestAdoptionWhileFilesAreEdited(t *testing.T) {
	t.Parallel()
	s := newAdoptionSite(t, "a")
	editing := func(path string) int {
		return s.stepThrough(s.adopt("a"), func(step diskStep) bool {
			if step.call == "fsync" {
				s.check(os.WriteFile(path, []byte(scriptVersion("edited")), 0o755))
			}
			return true
		}).ExitStatus()
	}
	if code := editing(s.dest); code != 4 || len(s.kept("*")) > 0 {
		t.Errorf("with the destination edited: exit %d, keeping %q", code, s.kept("*"))
	}
	s.expect("edited")
	if code := editing(filepath.Join(s.root, "a.py")); code != 0 {
		t.Errorf("with the subject edited after it was read: exit %d", code)
	}
	s.expect("a")
}

func TestAdoptionWhenACallFails(t *testing.T) {
	t.Parallel()
	strace, err := exec.LookPath("strace")
	if err != nil {
		lacking(t, "this machine lacks strace")
	}
	s := newAdoptionSite(t, "a")
	inject := func(cmd *exec.Cmd, options ...string) (code int, injected bool) {
		log := filepath.Join(s.root, "strace.log")
		cmd.Path, cmd.Args = strace, slices.Concat([]string{strace, "-f", "-o", log}, options, cmd.Args)
		cmd.Run()
		text, _ := os.ReadFile(log)
		return cmd.ProcessState.ExitCode(), strings.Contains(string(text), "(INJECTED)")
	}
	for _, call := range []string{"fsync", "/^renameat", "linkat", "mkdirat", "fchmod", "flistxattr", "flock"} {
		for n := 1; ; n++ {
			s.reset("old")
			code, injected := inject(s.adopt("a"), "-e", "trace="+call, "-e",
				fmt.Sprintf("inject=%s:error=EIO:when=%d", call, n))
			if !injected && n > 1 {
				break
			} else if code != 4 {
				t.Fatalf("with call %d of %s failing: exit %d", n, call, code)
			}
			if s.version() == "a" {
				s.succeed(s.rollback())
			}
			s.expect("old")
			if !testingAll() {
				break // Only the first call of each kind fails.
			}
		}
	}
	// A file system with no O_TMPFILE. That is the only call to open ".".
	for _, first := range []string{"old", "none"} {
		s.reset(first)
		cmd := s.adopt("a")
		// strace also matches the full name of ".", so that must be a folder that the gate does not open.
		cmd.Dir, cmd.Args[2], cmd.Args[3] = t.TempDir(), s.root+"/a.json", s.root+"/a.py"
		if code, injected := inject(cmd, "-P", ".", "-e", "trace=openat", "-e",
			"inject=openat:error=EOPNOTSUPP"); code != 0 ||
			!injected {
			t.Fatalf("without O_TMPFILE: exit %d, injected %t", code, injected)
		}
		s.expect("a")
	}
}
