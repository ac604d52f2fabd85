//go:build linux

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// withoutCalls has the gate start as on a kernel that lacks these system calls.
func (s *site) withoutCalls(numbers ...int) {
	s.copyIn("testdata/without.py", "without.py")
	s.wrap(python3, s.path("without.py"), strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ","))
}

var strayRow = legRow{
	name:  "stray",
	code:  `error(write, SITE + "/live/file")`,
	want:  "fail",
	check: "writes fail live/file",
}

const strayTop = "live = '{site}/live'"

func (s *site) guardLiveFile() {
	s.put("live/file", "old")
	s.staysUntouched("live")
}

func (s *site) wantDoctor(exit int, texts ...string) {
	s.Helper()
	cmd := s.command("doctor")
	says, _ := cmd.Output()
	for _, text := range texts {
		if cmd.ProcessState.ExitCode() != exit || !strings.Contains(string(says), text) {
			s.Errorf("doctor: %v, want exit %d and %q\n%s%s", cmd.ProcessState, exit, text, says, cmd.Stderr)
		}
	}
}

func TestAutoFallsButNeverToNone(t *testing.T) {
	atLevels(t, "auto", func(s *site) {
		s.needLevel("user")
		s.needLevel("landlock")
		s.guardLiveFile()
		takes := func(level string, advice ...string) {
			if v := s.table(strayTop, strayRow); v.Isolation != level {
				s.Errorf("under %q auto took %s, want %s", s.wrapper, v.Isolation, level)
			}
			s.wantDoctor(0, append(advice, "auto takes: "+level)...)
		}
		if s.uid == 0 {
			s.needLevel("full")
			takes("full")
			s.wrap("setpriv", "--bounding-set=-sys_admin")
			takes("user", "--cap-add SYS_ADMIN")
			s.wrapper = nil
		} else {
			takes("user", "run the gate with sudo")
		}
		s.withMounts("--unshare-user", "--disable-userns", "--cap-drop", "ALL")
		takes("landlock", "user.max_user_namespaces")
		s.wantError(s.verdictOf(s.gateRun("--isolation", "user")), "isolation user is not available")

		s.withoutCalls(unix.SYS_LANDLOCK_CREATE_RULESET)
		s.wantDoctor(4, "Linux 5.13", "ok    none")
		v := s.verdictOf(s.gateRun())
		s.wantError(v, "gate doctor")
		if v.Sandboxes.Created != 0 {
			s.Errorf("%d sandboxes were made at isolation %q", v.Sandboxes.Created, v.Isolation)
		}
	})
}

func TestOldKernelPaths(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.withoutCalls(unix.SYS_MOUNT_SETATTR, unix.SYS_CLOSE_RANGE)
		s.guardLiveFile()
		s.putSamples()
		s.holdsDescriptorsBack()
		// With the host's network there is no rerun, so the write meets the read-only tree itself.
		rows := []legRow{strayRow}
		if s.level != "landlock" {
			rows = append(rows, givenRow("/sys/class"), readOnlyRow)
		}
		s.table("network = 'host'\nwrites = []", rows...)
	})
}

func TestWherePtraceIsRefused(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.wrap("strace", "-f", "-o", os.DevNull, "-e", "trace=none")
		s.guardLiveFile()
		server := s.listen("tcp", "127.0.0.1:0")
		seen := s.at(mountingLevels, "fail", "unknown")
		v := s.table(
			strayTop,
			legRow{
				name: "correct",
				code: `write("new"); os.chmod("new", 0o600); os.system("true")`,
				keys: "writes = 'new'",
				want: s.at("full", "pass", "unknown"),
			},
			legRow{
				name:  "stray in the plan's folder",
				code:  `write("new")`,
				keys:  "writes = []",
				want:  "fail",
				check: "writes fail created new",
			},
			legRow{name: "stray outside", code: `write(SITE + "/live/file")`, want: seen},
			legRow{name: "chmod", code: `os.chmod(SITE + "/live/file", 0o600)`, want: seen},
			legRow{name: "by a link and by a descriptor", want: seen, code: `
link = os.environ["TMPDIR"] + "/link"; os.symlink(SITE + "/live/file", link); error(os.utime, link); os.fchmod(os.open(link, os.O_RDONLY), 0o600)`},
		)
		// Landlock covers TCP from version 4 of its ABI. Before that, the verdict must say that TCP stayed open.
		if version, _ := landlock.LandlockGetABIVersion(); s.level == "landlock" && version < 4 {
			s.wantNotProven(v, "TCP")
		} else {
			s.table("", legRow{name: "connects", code: "socket.create_connection(" + server.forPython() + ")",
				want: "unknown"})
		}
		if s.level == "landlock" {
			s.wantError(s.verdictOf(s.prepare("given.'/etc/gate-test'.text = ''", legRow{name: "any"})),
				"with no tracer cannot put")
		}
		s.wantNotProven(v, "ptrace was not available")
		s.wantNotProven(v, "with no tracer")
		s.wantReached("tcp", s.hasVisitor(server.Listener))
	})
}

func TestGateInsideAGate(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.needLevel("landlock")
		s.copyExample()
		s.must(os.Rename(s.path("plan/gate.toml"), s.path("plan/inner.toml")))
		s.staysUntouched("plan/live")
		// The inner gate's try at a user namespace is denied, which leaves the outer leg unknown.
		// The inner leg has no tracer, and so is inconclusive too.
		v := s.table("live = 'live'",
			legRow{name: "inner gate", want: "unknown", check: "exit pass exited 0", code: fmt.Sprintf(
				`assert subprocess.run([%q, "run", "--plan", "inner.toml", "--leg", "deploys", "--python", sys.executable], stdout=2).returncode == 3`,
				gateBinary)})
		if len(v.Legs[0].Effects.Writes) > 0 {
			s.Errorf("the inner gate left %v", v.Legs[0].Effects.Writes)
		}
	})
}
