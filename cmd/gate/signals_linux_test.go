package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"

	"github.com/gate/gate/gate/verdict"

	ossignal "os/signal"
	"slices"
	"syscall"
	"testing"
	"time"
)

const healthyScript = "print([1])\n"

// startGate starts the gate in a folder. The test's end kills it, if it is still there.
func startGate(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	command := gateInFolder(dir, args...)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { command.Process.Kill() })
	return command
}

func mustRun(t *testing.T, dir string, args ...string) {
	t.Helper()
	if output, err := gateInFolder(dir, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}

// signallingScript connects to a listener of the test's once it has loaded its module, and waits to be let go.
func signallingScript(t *testing.T) (script string, arrived func() net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	listener.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute))
	script = fmt.Sprintf("import helper, socket\nsocket.create_connection(('127.0.0.1', %d)).recv(1)\n%s",
		listener.Addr().(*net.TCPAddr).Port, healthyScript)
	return script, func() net.Conn {
		connection, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { connection.Close() })
		return connection
	}
}

func TestASignalReplacesAnEarlierPass(t *testing.T) {
	t.Parallel()
	suiteNeedsIsolation(t)
	if ossignal.Ignored(syscall.SIGHUP) {
		// Under nohup the gate would rightly ignore the signal too. A handler is not passed on to it.
		ossignal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM, syscall.SIGKILL} {
		dir := t.TempDir()
		script, arrived := signallingScript(t)
		fill(t, dir, map[string]string{"ok.py": healthyScript, "c.py": script, "helper.py": "",
			"gate.toml": "network = 'host'"})
		mustRun(t, dir, "run", "ok.py", "--json", "v.json")
		command := startGate(t, dir, "run", "c.py", "--json", "v.json", "--junit", "new.xml")
		arrived()
		command.Process.Signal(signal)
		command.Wait()
		if code := command.ProcessState.ExitCode(); signal != syscall.SIGKILL && code != 128+int(signal) {
			t.Errorf("after %v it exited %d", signal, code)
		}
		if v, err := verdict.Load(dir + "/v.json"); err != nil || v.Verdict != verdict.Error {
			t.Errorf("after %v the file holds %+v, %v", signal, v, err)
		}
		if _, err := os.Stat(dir + "/new.xml"); err == nil {
			t.Errorf("after %v there is a new file", signal)
		}
	}
}

func TestAModuleThatChangesAfterItIsLoadedIsNoPass(t *testing.T) {
	t.Parallel()
	suiteNeedsIsolation(t)
	for name, change := range map[string]func(path string) error{
		"moved away": func(path string) error { return os.Rename(path, path+".old") },
		"swapped for an older file": func(path string) error {
			return errors.Join(os.WriteFile(path, []byte("1/0"), 0o644),
				os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		},
	} {
		dir := t.TempDir()
		script, arrived := signallingScript(t)
		fill(t, dir, map[string]string{"c.py": script, "helper.py": "1/1", "gate.toml": "network = 'host'"})
		command := startGate(t, dir, "run", "c.py", "--json", "v.json")
		connection := arrived()
		if err := errors.Join(change(dir+"/helper.py"), connection.Close()); err != nil {
			t.Fatal(err)
		}
		command.Wait()
		v, err := verdict.Load(dir + "/v.json")
		if err != nil {
			t.Fatal(err)
		}
		want := []verdict.Import{{Path: "helper.py", Beside: "helper.py",
			SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("1/1")))}}
		if v.Verdict != verdict.Inconclusive || !slices.Equal(v.Subject.Imports, want) {
			t.Errorf("%s: %s, with %+v", name, v.Verdict, v.Subject.Imports)
		}
	}
}

func TestSIGTERMEndsAWaitOnAFIFO(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"report", "fifo"}, {"census", "--since", "fifo"}, {"verify", "fifo", "c.py"}} {
		dir := t.TempDir()
		if err := syscall.Mkfifo(dir+"/fifo", 0o600); err != nil {
			t.Fatal(err)
		}
		command := startGate(t, dir, args...)
		// This open returns once the gate has the other end, and so has its signal handlers too.
		writer, err := os.OpenFile(dir+"/fifo", os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		defer time.AfterFunc(time.Minute, func() { command.Process.Kill() }).Stop()
		command.Process.Signal(syscall.SIGTERM)
		command.Wait()
		if command.ProcessState.ExitCode() != 143 {
			t.Errorf("gate %s: %v", args[0], command.ProcessState)
		}
	}
}

func TestAKillDuringASaveLeavesNoPartOfAResult(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("strace"); err != nil {
		lacking(t, "this machine lacks strace")
	}
	dir := t.TempDir()
	fill(t, dir, map[string]string{"live/a": "", "out/old.json": ""})
	killAt := func(calls, file string) {
		command := exec.Command("strace", "-f", "-o", os.DevNull, "-e", "trace="+calls, "-e",
			"inject="+calls+":signal=KILL",
			gateBinary, "census", "live", "--json", file)
		command.Dir = dir
		if command.Run() == nil {
			t.Fatalf("it made no call of %s", calls)
		}
	}
	for _, calls := range []string{"fsync", "/^rename"} {
		killAt(calls, "out/new.json")
		killAt(calls, "out/old.json")
		_, absent := os.Stat(dir + "/out/new.json")
		if old, err := os.ReadFile(dir + "/out/old.json"); absent == nil || err != nil || len(old) > 0 {
			t.Errorf("after a kill at %s the new file gives %v, and the old one %q, %v", calls, absent, old, err)
		}
	}
}
