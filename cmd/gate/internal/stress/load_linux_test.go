//go:build stress

package stress

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/verdict"
)

// These sizes let an emulated machine finish in ten minutes.
const (
	manyLegs       = 20
	manyGates      = 2
	legsOfEachGate = 8
	stubbedLegs    = 4
	unlikeLegs     = 14
	kills          = 4
)

// The live folder is in the plan's, so that even the level none has a copy of it to spoil.
const stressScript = `import os, sys, time
number = sys.argv[1]
assert not os.path.exists("mine"), "another leg's write is here"
open("mine", "w").write(number)
if number.endswith("7"):
    open("live/data", "a").write("spoilt")
if number == "linger":
    if os.fork() == 0:
        os.setsid()
    time.sleep(600)
print("leg", open("mine").read(), "done")
`

func stressPlan(legs int) string {
	var plan strings.Builder
	fmt.Fprintf(&plan, "subject = 'job.py'\npython = '%s'\nlive = 'live'\nwrites = 'mine'\ntimeout = '2m'\n", python3)
	for i := range legs {
		fmt.Fprintf(&plan, "[[leg]]\nargs = '%d'\nstdout.contains = 'leg %[1]d done'\n", i)
	}
	return plan.String()
}

// world is a folder to gate in, whose end state is held to its first.
type world struct {
	t          *testing.T
	dir, level string
	tmp        string
}

func newWorld(t *testing.T, level, plan string) *world {
	w := &world{
		t,
		fill(t, t.TempDir(), map[string]string{"job.py": stressScript, "gate.toml": plan, "live/data": "precious"}),
		level,
		t.TempDir(),
	}
	// Whatever a gate leaves running then becomes a child of this process.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	files, _ := census.Take(context.Background(), []string{w.dir, w.tmp}, census.Options{})
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	t.Cleanup(func() {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err == syscall.ECHILD {
				break
			} else if time.Now().After(deadline) {
				t.Fatal("a process is left")
			}
		}
		after, _ := census.Take(context.Background(), []string{w.dir, w.tmp}, census.Options{})
		if changes := census.Compare(files, after); len(changes) > 0 {
			t.Errorf("changed or left: %v", changes)
		}
		if now, _ := os.ReadFile("/proc/self/mountinfo"); !bytes.Equal(now, mounts) {
			t.Errorf("the mounts are now\n%s", now)
		}
	})
	return w
}

// command runs the gate under a limit, which is given as to ulimit.
func (w *world) command(limit string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	w.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "/bin/sh",
		append([]string{"-c", "ulimit " + limit + ` && exec "$@"`, "sh", gateBinary, "run", "--isolation", w.level},
			args...)...)
	command.Dir, command.Env = w.dir, []string{"PATH=/usr/bin:/bin", "HOME=" + w.dir, "TMPDIR=" + w.tmp}
	return command
}

const fewDescriptors = "-n 512"

func (w *world) wantRightVerdict(output []byte, legs int) {
	var v verdict.Verdict
	if err := json.Unmarshal(output, &v); err != nil || v.Verdict != verdict.Fail || len(v.Legs) != legs ||
		v.Live.Delta != 0 ||
		v.Sandboxes.Left != 0 {
		w.t.Errorf("%v: %s with %d legs, %+v, %+v, %+v", err, v.Verdict, len(v.Legs), v.Error, v.Live, v.Sandboxes)
	}
	for i, leg := range v.Legs {
		for _, check := range leg.Checks {
			want := verdict.StatusPass
			if i%10 == 7 && check.ID == "writes" {
				want = verdict.StatusFail
			}
			if check.Status != want {
				w.t.Errorf("leg %d: %+v", i, check)
			}
		}
	}
}

func TestStress(t *testing.T) {
	for _, level := range levels {
		t.Run(level, func(t *testing.T) {
			t.Run("many legs", func(t *testing.T) {
				w := newWorld(t, level, stressPlan(manyLegs))
				output, _ := w.command(fewDescriptors, "-j", "32", "--json", "-").Output()
				w.wantRightVerdict(output, manyLegs)
			})
			t.Run("many gates", func(t *testing.T) {
				w := newWorld(t, level, stressPlan(legsOfEachGate))
				var gates sync.WaitGroup
				outputs := make([][]byte, manyGates)
				for i := range outputs {
					command := w.command(fewDescriptors, "--json", "-", "--reproducible")
					gates.Go(func() { outputs[i], _ = command.Output() })
				}
				gates.Wait()
				for _, output := range outputs {
					w.wantRightVerdict(output, legsOfEachGate)
					if !bytes.Equal(output, outputs[0]) {
						t.Error("the verdicts differ")
					}
				}
			})
			t.Run("legs with stubs", func(t *testing.T) { stressStubs(t, level) })
			t.Run("unlike legs in turn", func(t *testing.T) { stressReuse(t, level) })
			t.Run("kills", func(t *testing.T) { killAtRandom(t, level) })
		})
	}
}

// Each leg's stubs give its own number, so an answer that went to another leg would show.
func stressStubs(t *testing.T, level string) {
	const script = `import socket, subprocess, urllib.request
server = socket.create_connection(("127.0.0.1", 11211))
print(subprocess.check_output("diskctl").decode(), urllib.request.urlopen("http://127.0.0.1:8080/n").read().decode(),
      server.makefile().readline().strip())
`
	plan := fmt.Sprintf("subject = 'stubs.py'\npython = '%s'\ntimeout = '2m'\n", python3)
	for i := range stubbedLegs {
		plan += fmt.Sprintf(`[[leg]]
stub = { program = "diskctl", out = "%d" }
http = { url = "http://127.0.0.1:8080/n", body = "%[1]d" }
socket = { address = "127.0.0.1:11211", out = "%[1]d\n" }
stdout.matches = "^%[1]d %[1]d %[1]d$"
`, i)
	}
	inputs := fill(t, t.TempDir(), map[string]string{"stubs.py": script, "gate.toml": plan})
	w := newWorld(t, level, "")
	output, err := w.command(fewDescriptors, "--plan", inputs+"/gate.toml", "-j", "16").CombinedOutput()
	if err != nil {
		t.Errorf("%v: %.3000s", err, output)
	}
}

// reuseScript looks for all that any leg leaves, and then leaves it.
const reuseScript = `import os, socket, subprocess, sys
kind = sys.argv[1]
assert os.path.exists("given") == (kind == "given")
assert sorted(os.listdir("/proc/self/fd")) == ["0", "1", "2", "3"] and os.umask(0o077) == 0o022
for path in "mine", os.environ["TMPDIR"] + "/mine":
    assert os.path.exists(path) <= (kind == "runs"), path
    open(path, "w").close()
if kind == "stub":
    assert subprocess.check_output("diskctl") == b"7"
if kind == "socket":
    assert socket.create_connection(("127.0.0.1", 11211)).recv(1) == b"7"
print("done")
`

// With one job there are few helpers, so each makes many sandboxes, and has few descriptors to leak.
func stressReuse(t *testing.T, level string) {
	if level == "none" {
		t.Skip("no helper is reused at this level")
	}
	kinds := [][2]string{
		{"plain", ""}, {"given", "given.given.text = ''"}, {"tty", "under = 'tty'"}, {"runs", "runs = 2"},
		{"stub", "stub = { program = 'diskctl', out = '7' }"}, {"clock", "clock = '2028-02-29T23:59:58Z'"},
		{"socket", "socket = { address = '127.0.0.1:11211', out = '7' }"},
	}
	plan := fmt.Sprintf("subject = 'reuse.py'\npython = '%s'\nwrites = 'mine'\nstdout.contains = 'done'\n", python3)
	random := rand.New(rand.NewPCG(3, 4))
	for range unlikeLegs {
		kind := kinds[random.IntN(len(kinds))]
		plan += fmt.Sprintf("[[leg]]\nargs = '%s'\n%s\n", kind[0], kind[1])
	}
	inputs := fill(t, t.TempDir(), map[string]string{"reuse.py": reuseScript, "gate.toml": plan})
	var output bytes.Buffer
	command := newWorld(t, level, "").command("-n 64", "--plan", inputs+"/gate.toml", "-j", "1")
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended, children := make(chan error, 1), map[string]bool{}
	go func() { ended <- command.Wait() }()
	for ; len(ended) == 0; time.Sleep(200 * time.Millisecond) {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", command.Process.Pid))
		for _, list := range lists {
			pids, _ := os.ReadFile(list)
			for pid := range strings.FieldsSeq(string(pids)) {
				children[pid] = true
			}
		}
	}
	if err := <-ended; err != nil || len(children) == 0 || len(children) > unlikeLegs/2 {
		t.Errorf("%v, with %d helpers: %.3000s", err, len(children), &output)
	}
}

func killAtRandom(t *testing.T, level string) {
	// The first leg never ends, so no gate can finish before its signal.
	w := newWorld(t, level, strings.Replace(stressPlan(20), "args = '0'", "args = 'linger'", 1))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range kills {
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT}[i%4]
		command := w.command(fewDescriptors, "-j", "4")
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(random.Int64N(int64(3 * time.Second))))
		command.Process.Signal(signal)
		command.Wait()
		// A signal that comes before the gate can catch it kills it outright.
		if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != signal &&
			status.ExitStatus() != 128+int(signal) {
			t.Errorf("after %v: %v", signal, command.ProcessState)
		}
	}
}

func TestStressLimitsUnderACapOnMemory(t *testing.T) {
	inputs := t.TempDir()
	fill(t, inputs, map[string]string{
		"huge.py": "", "huge.toml": "", "legs.toml": strings.Repeat("[[leg]]\n", 500_000),
		"deep.toml": "args = " + strings.Repeat("[", 4<<20-10), "flood.py": "while True: print('x' * 65536)\n",
		"keys.toml": func() (text string) {
			var keys strings.Builder
			for i := range 300_000 {
				fmt.Fprintf(&keys, "k%d=1\n", i)
			}
			return keys.String()
		}(),
	})
	at := func(name string) string { return filepath.Join(inputs, name) }
	for _, name := range []string{"huge.py", "huge.toml"} {
		if err := os.Truncate(at(name), 100<<30); err != nil {
			t.Fatal(err)
		}
	}
	for want, args := range map[string][]string{
		"REFUSAL too-large":       {at("huge.py")},
		"over the limit of 4 MiB": {"--plan", at("huge.toml")},
		"the limit is 10000":      {"--plan", at("legs.toml")},
		"deep.toml:1: ":           {"--plan", at("deep.toml")},
		"over 5000 keys":          {"--plan", at("keys.toml")},
		"stopped at a cap":        {at("flood.py")},
	} {
		t.Run(want, func(t *testing.T) {
			output, _ := newWorld(t, "auto", stressPlan(1)).command("-d 400000", args...).CombinedOutput()
			if !strings.Contains(string(output), want) {
				t.Errorf("got %.500s", output)
			}
		})
	}
}
