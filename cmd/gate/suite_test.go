package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

func suiteNeedsIsolation(t *testing.T) {
	if !hasLevel("full") && !hasLevel("user") && !hasLevel("landlock") {
		lacking(t, "this machine gives no isolation")
	}
}

func gateInFolder(dir string, args ...string) *exec.Cmd {
	command := exec.Command(gateBinary, args...)
	command.Dir, command.Env = dir, testEnv(dir)
	return command
}

func holdsRow(saved []byte, name string) bool {
	return json.Valid(saved) && bytes.Contains(saved, []byte(`"case":"`+name+`"`))
}

func TestAKilledSuiteKeepsItsRowsAndNeverPasses(t *testing.T) {
	t.Parallel()
	suiteNeedsIsolation(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		dir := fill(t, t.TempDir(), map[string]string{
			"c.py": tinyScript, "gate.toml": "subject = 'c.py'\ntimeout = '1h'",
			"result.xml": `<?xml version="1.0"?>` + "\n" + `<testsuites tests="0" failures="0" errors="0"></testsuites>`,
			"suite.toml": `case = [{ name = "quick", edit = { append = "#" }, expect = "pass" },
				{ name = "endless", edit = { append = "import time; time.sleep(3600)" }, expect = "pass" }]`,
		})
		suite := gateInFolder(dir, "suite", "--json", "result.json", "--junit", "result.xml")
		if err := suite.Start(); err != nil {
			t.Fatal(err)
		}
		var saved []byte
		for limit := time.Now().Add(2 * time.Minute); !holdsRow(saved, "quick") &&
			time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
			saved, _ = os.ReadFile(filepath.Join(dir, "result.json"))
		}
		suite.Process.Signal(signal)
		suite.Wait()

		saved, _ = os.ReadFile(filepath.Join(dir, "result.json"))
		if err := validate("suite", saved); err != nil {
			t.Errorf("after %v: %v", signal, err)
		}
		if junit, _ := os.ReadFile(filepath.Join(dir, "result.xml")); !bytes.Contains(junit, []byte(`errors="1"`)) {
			t.Errorf("after %v the JUnit file is green:\n%s", signal, junit)
		}
		files := []string{"result.json"}
		if signal == syscall.SIGKILL {
			fill(t, dir, map[string]string{"torn.json": strings.TrimSuffix(string(saved), "]}") + `,{"case":"endl`})
			files = append(files, "torn.json")
		}
		for _, file := range files {
			report := gateInFolder(dir, "report", file)
			output, _ := report.CombinedOutput()
			if report.ProcessState.ExitCode() != 4 || !bytes.Contains(output, []byte("ok    quick")) ||
				!bytes.Contains(output, []byte("2 matched, 0 did not, 1 missing\nVERDICT: ERROR\n")) {
				t.Errorf("after %v, the report of %s exits %d:\n%s", signal, file, report.ProcessState.ExitCode(),
					output)
			}
		}
	}
}

func TestASuiteShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	suiteNeedsIsolation(t)
	// The hang outlasts the wait before any progress is shown.
	dir := fill(t, t.TempDir(),
		map[string]string{"c.py": tinyScript, "gate.toml": "subject = 'c.py'", "suite.toml": "standard = 'hang'"})
	suite := gateInFolder(dir, "suite")
	terminal, err := pty.Start(suite)
	if err != nil {
		lacking(t, "this machine gives no terminal: %v", err)
	}
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal)
	if err := suite.Wait(); err != nil || !bytes.Contains(shown, []byte("\r\x1b[K2 of 2 rows\r\x1b[K")) {
		t.Errorf("on a terminal: %v, %q", err, shown)
	}
	if piped, err := gateInFolder(dir, "suite").CombinedOutput(); err != nil || bytes.ContainsAny(piped, "\r\x1b") {
		t.Errorf("on a pipe: %v, %q", err, piped)
	}
}

func TestTheStandardCasesAtEveryLevelAsRootOrNot(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		level    string
		asNobody bool
	}{{"full", false}, {"user", false}, {"landlock", false}, {"user", true}, {"landlock", true}} {
		t.Run(c.level+map[bool]string{true: " as nobody"}[c.asNobody], func(t *testing.T) {
			if c.level != "user" || c.asNobody {
				leaveToTestAll(t)
			}
			if !hasLevel(c.level) || c.asNobody && os.Geteuid() != 0 {
				t.Skip("this account cannot have that")
			}
			// The live folder is outside the plan's, where a write is denied and not copied.
			top := t.TempDir()
			fill(t, top, map[string]string{
				"plan/c.py":      tinyScript,
				"live/state":     "",
				"plan/gate.toml": "subject = 'c.py'\nlive = '../live'\nwrites = []\nstdout.format = 'json'",
			})
			suite := gateInFolder(filepath.Join(top, "plan"), "suite", "--isolation", c.level)
			if c.asNobody {
				suite.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
				if err := os.Chmod(filepath.Dir(top), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			output, err := suite.CombinedOutput()
			if c.asNobody && bytes.Contains(output, []byte("is not available")) {
				lacking(t, "%s", output)
			}
			if err != nil || !bytes.Contains(output, []byte("\n13 matched, 0 did not\n")) {
				t.Errorf("%v:\n%s", err, output)
			}
		})
	}
}
