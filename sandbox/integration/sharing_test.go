//go:build linux

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// These tests only tell the gate that the host is short, and each leg is bounded in itself. The load of `make stress`
// uses up the real things, in a virtual machine.

// afterCommand has the gate start in namespaces of its own, once a shell command has been run there.
func (s *site) afterCommand(command string) {
	if s.level == "full" {
		s.wrap("unshare", "--pid", "--mount-proc", "--kill-child")
	} else {
		s.inOwnNamespaces("--mount-proc")
	}
	s.wrap("sh", "-ec", command+`; exec "$@"`, "sh")
}

// withProcFile shows the gate another content for a file of /proc. No /proc can then be mounted at the level user.
func (s *site) withProcFile(name, text string) {
	s.put("stand-in", text)
	s.afterCommand(fmt.Sprintf("mount --bind %s /proc/%s", s.path("stand-in"), name))
}

func shortOf(resource, name, code string) legRow {
	return legRow{name: name, code: code, want: "unknown", check: "sandbox unknown the host was short of " + resource}
}

var modestRow = legRow{name: "modest", code: `time.sleep(0.3)`}

func TestLegsStayWithinTheHostsMemory(t *testing.T) {
	atLevels(t, "full landlock none", func(s *site) {
		// This never falls, so the legs may hold three times as much.
		s.withProcFile("meminfo", "MemAvailable: 98304 kB\n")
		rows := []legRow{modestRow, shortOf("memory", "greedy", `held = b"x" * (400 << 20); time.sleep(60)`), {
			name: "shared pages count once", code: `
held = b"x" * (16 << 20); time.sleep(0.3)
# One at a time, since the shares of a page are not all read at one instant.
children = [time.sleep(0.05) or os.fork() or time.sleep(60) or os._exit(0) for _ in range(20)]
time.sleep(0.5)
for child in children: os.kill(child, 15); os.waitpid(child, 0); time.sleep(0.05)`,
		}}
		if s.level == "full" {
			rows = append(rows, shortOf("memory", "files", `
for _ in range(400): write(os.environ["TMPDIR"] + "/f", "x" * (1 << 20), "a")
time.sleep(60)`))
		}
		s.table("timeout = 120", rows...)
	})
}

func TestLegsShareOneBudget(t *testing.T) {
	atLevels(t, "landlock none", func(s *site) {
		s.afterCommand("mount -t tmpfs -o size=16m small " + s.path("tmp"))
		// Either fits alone in three quarters of that.
		const code = `write(os.environ["TMPDIR"] + "/f", "x" * (%d << 20)); time.sleep(%d)`
		// The smaller holds its share until it has seen the larger's come and go.
		const outlast = `
used = lambda s: (s.f_blocks - s.f_bfree) * s.f_frsize
end = time.time() + 10
for both in False, True:
    while time.time() < end and (used(os.statvfs(SITE + "/tmp")) > 13 << 20) == both: time.sleep(0.005)`
		rows := []legRow{
			{name: "smaller", code: fmt.Sprintf(code, 5, 0) + outlast},
			shortOf("disk space", "larger", fmt.Sprintf(code, 9, 60)),
		}
		s.put("plan/gate.toml", s.planText("timeout = 120", rows...))
		s.holdTo(s.verdictOf(s.gateRun("-j", "2")), rows...)
		s.table("", legRow{name: "alone", code: fmt.Sprintf(code, 9, 1)})
	})
}

func TestLegsStayWithinTheHostsProcesses(t *testing.T) {
	atLevels(t, "full landlock none", func(s *site) {
		s.withProcFile("sys/kernel/pid_max", "400\n")
		s.table("timeout = 120", modestRow,
			shortOf("processes", "children", `os.system("for i in $(seq 200); do sleep 60 & done; wait")`),
			shortOf("processes", "zombies", `[os.fork() or os._exit(0) for _ in range(200)]; time.sleep(60)`),
			legRow{name: "one after another", code: `os.system("for i in $(seq 200); do /bin/true; done")`})
	})
}

func TestALegIsTheOOMKillersFirstChoice(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		row := legRow{name: "score", keys: "runs = 2", code: `same(read("/proc/self/oom_score_adj"), "1000\n")`}
		if s.level == "none" {
			own, err := os.ReadFile("/proc/self/oom_score_adj")
			s.must(err)
			row.code += fmt.Sprintf(`; same(read("/proc/%%d/oom_score_adj" %% os.getppid()), %q)`, own)
		}
		s.table("", row)
	})
}

func TestOnlyTheOOMKillerExcusesAKilledLeg(t *testing.T) {
	atLevels(t, "none", func(s *site) {
		s.withProcFile("vmstat", "nr_free_pages 1\noom_kill 7\n")
		// At this level a leg can change the count that the gate sees, though that write is a failure.
		const count = `write(SITE + "/stand-in", "nr_free_pages 1\noom_kill %d\n" % (time.time() * 1e6)); `
		excused := func(name, code string) legRow {
			return legRow{name: name, code: count + code, want: "fail", check: "sandbox unknown short of memory"}
		}
		rows := []legRow{
			excused("killed", `os.kill(os.getpid(), 9)`),
			excused("its child killed", `os.system("kill -9 $$")`),
			{name: "another killed", code: count, want: "fail", check: "exit pass exited 0"},
			{name: "killed by itself", code: `os.kill(os.getpid(), 9)`, want: "fail", check: "exit fail SIGKILL"},
		}
		s.put("plan/gate.toml", s.planText("writes = '{site}/stand-in'", rows...))
		s.holdTo(s.verdictOf(s.gateRun("-j", "1")), rows...)
	})
}

func TestANicedGateYields(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		if _, err := os.Stat("/proc/self/autogroup"); err != nil {
			s.Skip("this kernel has no autogroups")
		}
		s.wrap("sh", "-ec", `cat /proc/self/autogroup >../autogroup; exec nice -n 19 "$@"`, "sh")
		const gates = `read(SITE + "/autogroup")`
		rows := []legRow{
			{name: "in its autogroup", code: `same((os.nice(0), read("/proc/self/autogroup")), (19, ` + gates + `))`},
			{name: "with no terminal", code: `same(error(os.open, "/dev/tty", os.O_RDONLY), "ENXIO")`},
			{name: "in a process group of its own", code: `same(os.getpgid(0), os.getpid())`},
		}
		if s.level == "landlock" {
			rows = append(rows, legRow{
				name: "which it cannot leave for the helper's", code: `error(os.setpgid, 0, os.getpgid(os.getppid()))`,
				want: "unknown", check: "sandbox unknown blocked setpgid",
			})
		}
		// The gate has a session and a terminal, as it would from a shell.
		controller, terminal, err := pty.Open()
		s.must(err)
		defer controller.Close()
		defer terminal.Close()
		cmd := s.prepare("", rows...)
		if cmd.SysProcAttr == nil {
			cmd.SysProcAttr = &syscall.SysProcAttr{}
		}
		cmd.Stdin, cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = terminal, true, true
		s.holdTo(s.verdictOf(cmd), rows...)

		// A leg on a terminal needs a session of its own. The plan runs it both with and without one.
		onTerminal := legRow{name: "on a terminal", keys: "under = 'tty'", code: `
if os.isatty(1): os.open("/dev/tty", os.O_RDONLY); same(read("/proc/self/autogroup").split()[1:], ["nice", "19"])`}
		s.holdTo(s.verdictOf(s.prepare("", onTerminal)), onTerminal, onTerminal)
	})
}

func TestTheNextGateRemovesWhatAKilledOneLeft(t *testing.T) {
	atLevels(t, "landlock none", func(s *site) {
		server := s.listen("tcp", "127.0.0.1:0")
		cmd, held := s.startLongLeg(server)
		helpers := helpersOf(cmd.Process.Pid)
		if len(helpers) != 1 {
			s.Fatalf("helpers: %v, want one", helpers)
		}
		before, _ := filepath.Glob(s.path("tmp/*"))
		s.must(s.prepare("", modestRow).Run())
		if after, _ := filepath.Glob(s.path("tmp/*")); len(before) == 0 || len(after) != len(before) {
			s.Errorf("a running gate had %v, and now has %v", before, after)
		}
		// The gate is stopped first, or it would clean up after its helper.
		s.must(cmd.Process.Signal(syscall.SIGSTOP))
		s.must(syscall.Kill(helpers[0], syscall.SIGKILL))
		s.must(cmd.Process.Kill())
		cmd.Wait()
		server.awaitClose(held)
		s.table("", modestRow)
	})
}
