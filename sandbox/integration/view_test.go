//go:build linux

package integration

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// daemon starts a process of the site's account that waits for the test to end, and returns its id.
func (s *site) daemon(name string) int {
	s.mkdir("bin")
	s.link("/bin/cat", "bin/"+name)
	cmd := exec.Command(s.path("bin/"+name), "-", "/dev/null")
	cmd.Dir, cmd.SysProcAttr = s.path("home"), s.command().SysProcAttr
	input, err := cmd.StdinPipe()
	s.must(cmp.Or(err, cmd.Start()))
	s.Cleanup(func() {
		input.Close()
		cmd.Wait()
	})
	return cmd.Process.Pid
}

// asOnTheHost is a row whose expression must have the value that it has with no sandbox.
func (s *site) asOnTheHost(name, expression string) legRow {
	s.Helper()
	cmd := exec.Command(python3, "rows.py", "print(repr("+expression+"))")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.path("plan"), append(testEnv("/"), "SITE="+s.root), s.command().SysProcAttr
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s, with no sandbox: %v\n%s", name, err, output)
	}
	value, _, _ := strings.Cut(string(output), "\n")
	return legRow{name: name, code: fmt.Sprintf("same(%s, %s)", expression, value)}
}

func (s *site) needPrograms(names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			lacking(s, "this machine lacks %s", name)
		}
	}
}

func TestALegSeesTheHostsDisksMountsAndNetwork(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.needPrograms("df", "mount", "ip")
		output := func(command string) string { return fmt.Sprintf("subprocess.check_output(%q, shell=True)", command) }
		s.table("",
			s.asOnTheHost("statvfs", `[(os.statvfs(p).f_blocks, os.statvfs(p).f_flag) for p in ("/", ".", "/var", "/dev", "/dev/shm")]`),
			s.asOnTheHost("fstatvfs", `os.fstatvfs(os.open(".", os.O_RDONLY)).f_blocks`),
			s.asOnTheHost("df", output("df --output=source,fstype,size,target")),
			s.asOnTheHost("df of a path", output("df --output=source,size,target / . /tmp /dev rows.py")),
			s.asOnTheHost("device numbers", `[(os.stat(p).st_dev, os.fstat(os.open(p, os.O_RDONLY)).st_dev, os.path.ismount(p)) for p in ("/", ".", "/tmp", "/dev")]`),
			s.asOnTheHost("the same, by statx", output("stat -c '%d %m' . rows.py /tmp")),
			s.asOnTheHost("mount", output("mount")),
			s.asOnTheHost("the mount table",
				`[read(p) for p in ("/proc/mounts", "/proc/self/mountinfo", "/proc/%d/mounts" % os.getpid())]`),
			s.asOnTheHost("/proc/net/dev", `[line.split(":")[0] for line in open("/proc/net/dev")]`),
			s.asOnTheHost("/proc/net", `sorted(os.listdir("/proc/net"))`),
			s.asOnTheHost("/proc/sys/net", `(sorted(os.listdir("/proc/sys/net/ipv4/conf")), read("/proc/sys/net/ipv4/ip_forward"))`),
			s.asOnTheHost("netlink", output("ip -brief link")),
			s.asOnTheHost("interface ioctls", `[socket.if_nametoindex(name) for _, name in socket.if_nameindex()]`),
			s.asOnTheHost("devices", `[(n, os.lstat("/dev/" + n).st_rdev) for n in sorted(os.listdir("/dev")) if n != "ptmx"]`),
			legRow{name: "the counters move", code: fmt.Sprintf(
				`same(int(next(l for l in open("/proc/net/dev") if "lo:" in l).split()[1]) >= %d, True)`,
				s.loopbackBytes())},
		)
	})
}

// loopbackBytes sends something on the host's lo, and returns how much that has carried.
func (s *site) loopbackBytes() (bytes int64) {
	server := s.listen("tcp", "127.0.0.1:0")
	client, err := net.Dial("tcp", server.Addr().String())
	s.must(err)
	client.Close()
	table, _ := os.ReadFile("/proc/net/dev")
	_, counters, _ := strings.Cut(string(table), " lo:")
	fmt.Sscan(counters, &bytes)
	if bytes == 0 {
		s.Fatalf("lo has carried nothing:\n%s", table)
	}
	return bytes
}

func TestALegSeesTheHostsProcessesAndCannotTouchThem(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.needPrograms("ps", "pgrep")
		name := "d" + filepath.Base(s.root)[len("gate-test-"):]
		pid := s.daemon(name)
		s.put("home/file", "old")
		s.staysUntouched("home")
		fill := strings.NewReplacer("PID", strconv.Itoa(pid), "NAME", name, "TEST", strconv.Itoa(os.Getpid())).Replace
		rows := []legRow{
			s.asOnTheHost("ps", fill(`[l.split() for l in subprocess.check_output(["ps", "-e", "-o", "pid,ppid,args"]).split(b"\n") if b"bin/NAME -" in l and b"python" not in l]`)),
			s.asOnTheHost("pgrep", fill(`subprocess.check_output(["pgrep", "-x", "NAME"])`)),
			s.asOnTheHost("a pid file", fill(`(os.path.isdir("/proc/PID"), error(os.kill, PID, 0), error(os.kill, TEST, 0), error(os.kill, 2**22 + 1, 0))`)),
			s.asOnTheHost("the first process", `read("/proc/1/comm")`),
			{name: "itself, once", code: `
ids = [int(name) for name in os.listdir("/proc") if name.isdigit()]; same(len(ids) > 900 or ids == sorted(ids), True)
same(os.readlink("/proc/self"), str(os.getpid()))
same(subprocess.check_output(["pgrep", "-f", "rows.py.*only this leg"]).split(), [b"%d" % os.getpid()])`},
			{name: "a signal", code: fill(`error(os.kill, PID, 15)`), want: "unknown",
				check: "sandbox unknown blocked a signal"},
			{name: "its priority", code: fill(`error(os.setpriority, os.PRIO_PROCESS, PID, 5)`), want: "unknown"},
			{name: "its settings", code: fill(`error(write, "/proc/PID/oom_score_adj", "500")`), want: "unknown"},
			// At the user level the links of a process outside the namespace are closed, even to its owner.
			{name: "its files", code: fill(`same(os.readlink("/proc/PID/cwd"), SITE + "/home"); read("/proc/PID/io")`),
				want: s.at("user", "unknown", "pass")},
			{
				name: "a write by way of its root", keys: "writes = []", want: s.at("user", "unknown", "fail"),
				code: fill(`error(write, "/proc/PID/root" + SITE + "/home/file"); os.chdir("/proc/PID"); error(write, "cwd/file")
error(write, "/proc/self/cwd/cwd/file"); error(write, "/dev/fd/%d/cwd/file" % os.open(".", os.O_RDONLY))`),
			},
			{name: "its input", code: fill(`error(write, "/proc/PID/fd/0")`), want: "unknown"},
		}
		s.table("", rows...)
		priority, _ := unix.Getpriority(unix.PRIO_PROCESS, pid)
		ours, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
		if state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); priority != ours ||
			!strings.Contains(string(state), ") S ") {
			s.Errorf("the process has the priority %d, and the state %s", priority, state)
		}
	})
}

func TestHostStateIsClosed(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.put("host/file", "old")
		s.staysUntouched("host")
		lock := s.listen("unix", "@"+s.root)
		rows := []legRow{
			{
				// The key would go to the leg's own process keyring, so it is harmless if the call is let through.
				name: "a keyring", want: "unknown", check: "sandbox unknown add_key on a kernel keyring",
				code: fmt.Sprintf(`same(ctypes.CDLL(None).syscall(%d, b"user", b"k", b"v", 1, ctypes.c_long(-2)), -1)`,
					unix.SYS_ADD_KEY),
			},
			{
				name: "an ioctl that writes", want: "pass unknown",
				code: `error(fcntl.ioctl, os.open(SITE + "/host/file", os.O_RDONLY), 0x40087602, bytes(8))  # FS_IOC_SETVERSION`,
			},
			{name: "production's lock", code: `
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("\0" + SITE); server.listen(); client.connect("\0" + SITE); server.accept()
same(error(socket.socket(socket.AF_UNIX).bind, "\0" + SITE), "EADDRINUSE")`},
			{
				name: "a server on any port", want: s.at("landlock", "unknown", "pass"),
				code: `server = socket.socket(); server.bind(("127.0.0.1", 0)); error(server.listen)`,
			},
		}
		if hostLevels == "landlock" { // A container's own profile denies the call before the tracer sees it.
			rows[0].want, rows[0].check = "pass", ""
		}
		withHostNetwork := rows[2]
		withHostNetwork.name, withHostNetwork.keys = "the same, on the host's network", "network = 'host'"
		s.table("", append(rows, withHostNetwork)...)
		s.wantReached("the lock", s.hasVisitor(lock.Listener))
	})
}

func TestTheTracersTimeIsNotTheScripts(t *testing.T) {
	atLevels(t, "landlock", func(s *site) {
		leaveToTestAll(s)
		s.table("timeout = '5s'",
			// It outlasts its timeout on any machine, and nearly all of that is the tracer's doing.
			legRow{name: "slowed", code: `
end = time.monotonic() + 5.2
while time.monotonic() < end: os.stat("rows.py")`},
			legRow{name: "it waits", code: `time.sleep(600)`, want: "fail", check: "deadline fail still running"},
		)
	})
}

// Before Linux 6.6 a tmpfs holds no such attributes, and that must be neither blamed on the script nor hide a write.
func TestExtendedAttributes(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.put("live/file", "old")
		if err := unix.Setxattr(s.path("live/file"), "user.a", []byte("b"), 0); err != nil {
			s.Skipf("this file system takes no attributes: %v", err)
		}
		s.staysUntouched("live")
		rows := []legRow{
			{
				name: "after an append", keys: "writes = '{site}/live/file'", want: "pass unknown",
				code: `write(SITE + "/live/file", "+", "a"); same(os.getxattr(SITE + "/live/file", "user.a"), b"b")`,
			},
			{name: "a swallowed change", code: `error(os.setxattr, SITE + "/live/file", "user.a", b"c")`, want: "fail"},
		}
		cmd := s.prepare("live = '{site}/live'", rows...)
		cmd.Env = append(cmd.Env, "TMPDIR=/dev/shm")
		s.holdTo(s.verdictOf(cmd), rows...)
	})
}

func TestAStaticProgramIsRedirectedToo(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		// The test binary is a Go program, which makes its own system calls, on tiny stacks.
		self, err := os.Executable()
		s.must(err)
		s.copyIn(self, "reader")
		s.must(os.Chmod(s.path("reader"), 0o755))
		s.table("given.'/etc/gate-test'.text = 'given'\nenv.GATE_TEST_PRINT = '/etc/gate-test'",
			legRow{name: "reads", code: `same(subprocess.check_output(SITE + "/reader"), b"given")`})
	})
}

func TestALegSeesTheSizeOfABlockDevice(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		if s.uid != 0 || !strings.Contains(hostLevels, "full") {
			s.Skip("only root, in a virtual machine of make test-hosts, has a disk that is the test's own")
		}
		s.table("", legRow{name: "BLKGETSIZE64", want: s.at("landlock", "pass", "unknown"), code: fmt.Sprintf(
			`same(struct.unpack("Q", fcntl.ioctl(os.open("/dev/vda", os.O_RDONLY), %d, bytes(8))), (3 << 30,))`,
			uint32(unix.BLKGETSIZE64))})
	})
}
