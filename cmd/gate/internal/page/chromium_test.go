package page

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// browser drives one tab of Chromium through the DevTools protocol, on a pipe.
type browser struct {
	t        testing.TB
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	// events holds those since the last page was opened.
	events []message
}

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

type object = map[string]any

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBrowser(t testing.TB) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs chromium on PATH")
	}
	check(t, err)
	// Its sockets go in here, so the path must be short.
	home, err := os.MkdirTemp("", "browser")
	check(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--user-data-dir=" + home,
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	theirIn, commands, err := os.Pipe()
	check(t, err)
	replies, theirOut, err := os.Pipe()
	check(t, err)
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirIn, theirOut}, &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
		commands.Close()
		replies.Close()
		os.RemoveAll(home)
	})
	check(t, replies.SetReadDeadline(time.Now().Add(5*time.Minute)))

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log"} {
		b.call(domain+".enable", object{}, nil)
	}
	return b
}

func (b *browser) checkPipe(err error) {
	b.t.Helper()
	if err != nil && b.lastID == 1 && os.Getenv("CI") != "true" {
		b.t.Skipf("chromium does not start here, perhaps since it cannot make its own sandbox: %v", err)
	}
	check(b.t, err)
}

func (b *browser) read() (m message) {
	b.t.Helper()
	text, err := b.replies.ReadBytes(0)
	b.checkPipe(err)
	check(b.t, json.Unmarshal(text[:len(text)-1], &m))
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.lastID++
	command := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	check(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	b.checkPipe(err)
	m := b.read()
	for m.ID != b.lastID {
		m = b.read()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	} else if result != nil {
		check(b.t, json.Unmarshal(m.Result, result))
	}
}

// seen returns the parameters of each event of a kind.
func (b *browser) seen(method string) (all []string) {
	for _, m := range b.events {
		if m.Method == method {
			all = append(all, string(m.Params))
		}
	}
	return all
}

func (b *browser) open(page string) {
	path := filepath.Join(b.t.TempDir(), "page.html")
	check(b.t, os.WriteFile(path, []byte(page), 0o644))
	b.events = nil
	b.call("Page.navigate", object{"url": "file://" + path}, nil)
	for len(b.seen("Page.loadEventFired")) == 0 {
		b.read()
	}
}

func (b *browser) screen(width, height int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride",
		object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia",
		object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// ask returns the value of an expression, as JSON. The page's policy does not bind the debugger's own code.
func (b *browser) ask(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return string(reply.Result.Value)
}
