//go:build linux

package integration

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const printGigabyte = `
for _ in range(1024): sys.stdout.buffer.write(b"x" * 1048575 + b"\n")`

func TestCapsStopALeg(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		// Each row is bounded in itself, so that it is harmless with no cap.
		capped := func(name, key, value, code string) legRow {
			return legRow{name, code, key + " = " + value, "unknown", "sandbox unknown raise " + key}
		}
		v := s.table("", legRow{
			name:  "a gigabyte",
			code:  printGigabyte,
			want:  "unknown",
			check: "sandbox unknown it printed more than 16 MiB",
		}, capped("stderr", "max_output", "'1KiB'", `sys.stderr.write("x" * 1025)`),
			capped("one file", "max_disk", "'1MiB'", `error(write, os.environ["TMPDIR"] + "/f", "x" * (4 << 20))`),
			capped("many files", "max_disk", "'1MiB'",
				`[error(write, os.environ["TMPDIR"] + "/%d" % i, "x" * 65536) for i in range(64)]`),
			capped("a peak", "max_memory", "'96MiB'", `b"x" * (112 << 20)`),
			capped("memory of children", "max_memory", "'96MiB'",
				`os.fork(); os.fork(); held = b"x" * (28 << 20); time.sleep(60)`),
			capped("processes", "max_processes", "10", `os.system("for i in $(seq 30); do sleep 60 & done; wait")`),
			capped("threads", "max_processes", "10",
				`[threading.Thread(target=time.sleep, args=(60,)).start() for _ in range(30)]`), legRow{
				name: "at the cap",
				keys: "max_output = 1024\nmax_disk = '1MiB'",
				code: `print("x" * 1018); write(os.environ["TMPDIR"] + "/f", "x" * (1 << 20))`,
			}, legRow{
				name:  "deadline",
				keys:  "timeout = '100ms'",
				code:  `signal.signal(15, signal.SIG_IGN); time.sleep(60)`,
				want:  "fail",
				check: "deadline fail killed",
			})
		if stdout := v.Legs[0].Stdout; !stdout.Truncated || stdout.Bytes != 16<<20 {
			s.Errorf("stdout of the gigabyte: %+v", stdout)
		}
	})
}

func BenchmarkPeakMemoryOnAGigabyte(b *testing.B) {
	for level := range strings.FieldsSeq(everyLevel) {
		b.Run(level, func(b *testing.B) {
			s := newSite(b, level, os.Geteuid())
			var peak int64
			for b.Loop() {
				cmd := s.prepare("", legRow{name: "a gigabyte", code: printGigabyte})
				s.verdictOf(cmd)
				// The largest of the gate and all that it waited for, its helper included.
				peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
			if peak >= 128<<10 {
				b.Errorf("%d MiB, want under 128", peak>>10)
			}
		})
	}
}

// startLongLeg returns once the subject and a daemon of its making are both
// running. The connection stays open for as long as either does.
func (s *site) startLongLeg(server siteServer) (*exec.Cmd, net.Conn) {
	cmd := s.prepare("network = 'host'\ntimeout = 600", legRow{name: "long", code: `
write("new"); closed = tempfile.mkdtemp(); write(closed + "/f"); os.chmod(closed, 0)
for number in 1, 2, 15: signal.signal(number, signal.SIG_IGN)
held = socket.socket(); held.set_inheritable(True); os.system("setsid -f sleep 100")
held.connect(` + server.forPython() + `); time.sleep(100)`})
	s.must(cmd.Start())
	s.Cleanup(func() { cmd.Process.Kill() })
	return cmd, server.accept()
}

// helpersOf lists the sandboxes' helpers among a process's children.
func helpersOf(parent int) (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 2 || fields[1] != strconv.Itoa(parent) {
			continue
		}
		if line, _ := os.ReadFile(filepath.Dir(path) + "/cmdline"); strings.Contains(string(line), "--sandbox-helper") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestSignalsToTheGateLeaveNothing(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		server := s.listen("tcp", "127.0.0.1:0")
		for signal, want := range map[syscall.Signal]string{
			syscall.SIGINT: "exit status 130", syscall.SIGTERM: "exit status 143", syscall.SIGKILL: "signal: killed",
			syscall.SIGQUIT: "signal: aborted", syscall.SIGABRT: "signal: aborted",
		} {
			cmd, held := s.startLongLeg(server)
			before := s.state("plan")
			s.must(cmd.Process.Signal(signal))
			// A helper shares the gate's stderr, so this waits for it too; its mounts go with it.
			cmd.Wait()
			if got := fmt.Sprint(cmd.ProcessState); got != want {
				s.Errorf("%v: %s, want %s\n%.500s", signal, got, want, cmd.Stderr)
			}
			server.awaitClose(held)
			s.nothingIsLeft()
			if after := s.state("plan"); after != before {
				s.Errorf("%v left the plan's folder as\n%s", signal, after)
			}
		}
	})
}

func TestKilledHelperIsAnError(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		server := s.listen("tcp", "127.0.0.1:0")
		cmd, held := s.startLongLeg(server)
		helpers := helpersOf(cmd.Process.Pid)
		if len(helpers) != 1 {
			s.Fatalf("helpers: %v, want one", helpers)
		}
		s.must(syscall.Kill(helpers[0], syscall.SIGKILL))
		s.wantError(s.verdictOf(cmd), "helper died")
		server.awaitClose(held)
	})
}

func TestWithNoTracerAKilledHelperLeavesNoProcess(t *testing.T) {
	atLevels(t, "landlock none", func(s *site) {
		s.withoutCalls(unix.SYS_PTRACE)
		server := s.listen("tcp", "127.0.0.1:0")
		cmd, held := s.startLongLeg(server)
		helpers := helpersOf(cmd.Process.Pid)
		if len(helpers) != 1 {
			s.Fatalf("helpers: %v, want one", helpers)
		}
		s.must(syscall.Kill(helpers[0], syscall.SIGKILL))
		s.wantError(s.verdictOf(cmd), "helper died")
		server.awaitClose(held)
	})
}
