//go:build linux

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// inOwnNamespaces has what follows run as process 1 of new user, pid and mount namespaces, so that a wrong signal can
// reach only what the test has started.
func (s *site) inOwnNamespaces(options ...string) {
	s.needLevel("user")
	s.wrap("unshare", append([]string{"--user", "--map-root-user", "--pid", "--mount", "--kill-child"}, options...)...)
}

// besideBystanders has the gate started by first.py, in one of its modes.
func (s *site) besideBystanders(mode string) {
	s.inOwnNamespaces("--mount-proc")
	s.copyIn("testdata/first.py", "first.py")
	s.wrap(python3, s.path("first.py"), mode)
}

// spareBystanders runs rows one at a time, and holds each to what it wants.
func (s *site) spareBystanders(top string, rows ...legRow) {
	s.Helper()
	s.put("plan/gate.toml", s.planText(top, rows...))
	cmd := s.gateRun("-j", "1")
	v := s.verdictOf(cmd)
	if said := fmt.Sprint(cmd.Stderr); strings.Contains(said, "bystander") {
		s.Error(said)
	}
	s.holdTo(v, rows...)
}

// afterReuse leaves in pid the id of a child that has been reaped, and that a bystander now has.
// If a new thread of the gate's takes the id first, it tries another.
const afterReuse = `
name = lambda: error(os.stat, "/proc/%d" % pid) or read("/proc/%d/comm" % pid)
pid, tries = 1, 0
while name() != "sleep\n":
    if tries % 200 == 0:
        pid = os.fork() or os._exit(0); os.waitpid(pid, 0); ctypes.CDLL(None).prctl(15, b"dead-%d" % pid)
    tries += 1; time.sleep(0.01)
`

// sigio has SIGIO sent to the owner that the code gives to the socket a.
func sigio(setOwner string) string {
	return "a, b = socket.socketpair(); failed = " + setOwner +
		`; fcntl.fcntl(a, fcntl.F_SETFL, os.O_ASYNC); b.send(b"x")`
}

// waysToReach are calls on the process pid, which leads a group. Each leaves its error in failed.
var waysToReach = [][2]string{
	{"kill", `failed = error(os.kill, pid, 15)`},
	{"killpg", `failed = error(os.killpg, pid, 15)`},
	{"pidfd_open", `failed = error(lambda: signal.pidfd_send_signal(os.pidfd_open(pid), 15))`},
	{"a folder of /proc", `failed = error(signal.pidfd_send_signal, os.open("/proc/%d" % pid, os.O_RDONLY), 15)`},
	{"prlimit", `import resource; failed = error(resource.prlimit, pid, resource.RLIMIT_NOFILE, (7, 7))`},
	{"setpriority", `failed = error(os.setpriority, os.PRIO_PROCESS, pid, 19)`},
	{"setpriority of a group", `failed = error(os.setpriority, os.PRIO_PGRP, pid, 19)`},
	{"sched_setscheduler", `failed = error(os.sched_setscheduler, pid, os.SCHED_IDLE, os.sched_param(0))`},
	{"F_SETOWN", sigio(`error(fcntl.fcntl, a, fcntl.F_SETOWN, pid)`)},
	{"F_SETOWN to a group", sigio(`error(fcntl.fcntl, a, fcntl.F_SETOWN, -pid)`)},
	{"F_SETOWN_EX", sigio(`error(fcntl.fcntl, a, 15, struct.pack("ii", 1, pid))`)},
	{"FIOSETOWN", sigio(`error(fcntl.ioctl, a, 0x8901, struct.pack("i", pid))`)},
	{"SIOCSPGRP", sigio(`error(fcntl.ioctl, a, 0x8902, struct.pack("i", -pid))`)},
}

// writesUnseen lets a leg with no tracer pass, where a test is about something else.
const writesUnseen = "severity.writes = 'off'"

func TestADeadChildsIDGivesNoPowerOverItsHeir(t *testing.T) {
	atLevels(t, "landlock", func(s *site) {
		var rows []legRow
		for _, way := range waysToReach {
			rows = append(rows, legRow{
				name: way[0], code: afterReuse + way[1], want: "unknown", check: "sandbox unknown the sandbox blocked",
			})
		}
		s.besideBystanders("heir")
		s.spareBystanders("timeout = 120", rows...)

		// With no tracer, the script must be given an error.
		for i := range rows {
			rows[i] = legRow{name: rows[i].name, code: rows[i].code + "; assert failed"}
		}
		s.withoutCalls(unix.SYS_PTRACE)
		s.spareBystanders("timeout = 120\n"+writesUnseen, rows...)
	})
}

func TestWithNoTracerAndNoListenerABystanderIsSafe(t *testing.T) {
	atLevels(t, "landlock", func(s *site) {
		var rows []legRow
		for _, way := range waysToReach {
			rows = append(rows, legRow{name: way[0], code: afterReuse + way[1]})
		}
		rows = append(rows, legRow{
			name: "itself", code: `os.nice(1); os.sched_setaffinity(0, os.sched_getaffinity(0))`,
		})
		s.besideBystanders("heir")
		s.copyIn("testdata/listening.py", "listening.py")
		s.wrap(python3, s.path("listening.py"), fmt.Sprint(unix.SYS_SECCOMP))
		s.withoutCalls(unix.SYS_PTRACE)
		s.spareBystanders("timeout = 120\n"+writesUnseen, rows...)
	})
}

func TestALegStillReachesItsOwnProcesses(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		const child = `child = subprocess.Popen(["sleep", "60"], start_new_session=True); pid = child.pid` + "\n"
		rows := []legRow{
			{name: "a zombie", code: `pid = os.fork() or os._exit(0); os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
os.kill(pid, 15); os.waitpid(pid, 0); same(error(os.kill, pid, 15), "ESRCH")`},
			{name: "a group whose leader is gone", code: `
leader = subprocess.Popen("sleep 60 &", shell=True, start_new_session=True, stdout=-1); leader.wait()
os.killpg(leader.pid, 15); leader.stdout.read()`},
			{name: "job control", code: `subprocess.run(["bash", "-mc", "sleep 60 | sleep 60 & kill %1; wait"])`},
		}
		for _, way := range waysToReach {
			code := child + way[1] + "; same(failed, None); child.kill(); child.wait()"
			rows = append(rows, legRow{name: way[0], code: code})
		}
		s.table("", rows...)
		if s.level == "landlock" {
			s.withoutCalls(unix.SYS_PTRACE)
			s.table(writesUnseen, rows...)
		}
	})
}

func TestEndingALegKillsNoBystander(t *testing.T) {
	atLevels(t, "landlock none", func(s *site) {
		// The children keep ending by themselves while the sandbox kills them.
		row := legRow{want: "fail unknown", check: "exit unknown stopped", code: `
os.execv("/bin/sh", ["sh", "-c", "for i in 1 2 3 4 5 6; do while sleep 0.005; do :; done & done; wait"])`}
		rows := slices.Repeat([]legRow{row}, 12)
		if !testingAll() {
			rows = rows[:3]
		}
		for i := range rows {
			rows[i].name = fmt.Sprint("leg ", i)
		}
		s.besideBystanders("churn")
		s.spareBystanders("timeout = '200ms'", rows...)
	})
}

func TestAProcOfAnotherNamespaceIsRefused(t *testing.T) {
	atLevels(t, "auto landlock none", func(s *site) {
		// The inner namespace keeps the outer one's /proc, so that even that holds nothing of the host's.
		s.inOwnNamespaces("--mount-proc")
		s.wrap("unshare", "--pid", "--kill-child")
		v := s.verdictOf(s.prepare("", legRow{name: "any"}))
		s.wantError(v, "/proc belongs to another pid namespace")
		s.wantError(v, "--mount-proc")
		if v.Sandboxes.Created != 0 {
			s.Errorf("%d sandboxes were made", v.Sandboxes.Created)
		}
	})
}
