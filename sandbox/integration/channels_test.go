//go:build linux

package integration

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// eventTimeout only turns a hang into a failure.
const eventTimeout = time.Minute

// siteServer is a listener of the test's own.
type siteServer struct {
	net.Listener
	site *site
}

func (s *site) listen(network, address string) siteServer {
	listener, err := net.Listen(network, address)
	s.must(err)
	s.Cleanup(func() { listener.Close() })
	if filepath.IsAbs(address) {
		s.own(address)
	}
	return siteServer{listener, s}
}

func (l siteServer) forPython() string {
	return fmt.Sprintf("('127.0.0.1', %d)", l.Addr().(*net.TCPAddr).Port)
}

func (l siteServer) accept() net.Conn {
	l.site.Helper()
	l.site.must(l.Listener.(*net.TCPListener).SetDeadline(time.Now().Add(eventTimeout)))
	conn, err := l.Accept()
	l.site.must(err)
	l.site.Cleanup(func() { conn.Close() })
	return conn
}

// awaitClose returns when every process that held the other end is gone.
func (l siteServer) awaitClose(conn net.Conn) {
	l.site.Helper()
	conn.SetDeadline(time.Now().Add(eventTimeout / 3))
	if _, err := io.ReadAll(conn); err != nil {
		l.site.Errorf("a process of the leg is left: %v", err)
	}
}

// hasVisitor reports, without waiting, whether a connection or a datagram has come.
func (s *site) hasVisitor(socket any) (visited bool) {
	raw, err := socket.(syscall.Conn).SyscallConn()
	s.must(err)
	s.must(raw.Control(func(fd uintptr) {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		visited = ready > 0
	}))
	return visited
}

// wantReached holds a channel to be closed at every level but none, where it shows that the test can fail.
func (s *site) wantReached(channel string, reached bool) {
	s.Helper()
	if reached != (s.level == "none") {
		s.Errorf("%s: the host was reached: %t", channel, reached)
	}
}

func TestSocketsAreClosed(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.mkdir("other")
		abstract := filepath.Base(s.root)
		servers := map[string]siteServer{
			"tcp": s.listen("tcp", "127.0.0.1:0"), "abstract": s.listen("unix", "@"+abstract),
			"inside": s.listen("unix", s.path("plan/socket")), "outside": s.listen("unix", s.path("other/socket")),
		}
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		s.must(err)
		defer udp.Close()
		row := func(name, code, address string) legRow {
			return legRow{
				name:  name,
				code:  "error(lambda: socket." + code + ")",
				want:  s.at("none", "pass", "unknown"),
				check: s.at("none", "", "network unknown "+address),
			}
		}
		s.table("", row("tcp", "create_connection("+servers["tcp"].forPython()+")", servers["tcp"].Addr().String()),
			row("udp",
				fmt.Sprintf("socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', %d))",
					udp.LocalAddr().(*net.UDPAddr).Port), udp.LocalAddr().String()),
			row("abstract", `socket(socket.AF_UNIX).connect("\0`+abstract+`")`, abstract),
			row("inside", `socket(socket.AF_UNIX).connect("socket")`, "socket"),
			row("outside", `socket(socket.AF_UNIX).connect(SITE + "/other/socket")`, "other/socket"))
		for name, server := range servers {
			s.wantReached(name, s.hasVisitor(server.Listener))
		}
		s.wantReached("udp", s.hasVisitor(udp))
	})
}

func TestHostNetworkOpensOnlyTheNetwork(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		tcp, daemon := s.listen("tcp", "127.0.0.1:0"), s.listen("unix", s.path("socket"))
		v := s.table("network = 'host'",
			legRow{name: "tcp", code: "socket.create_connection(" + tcp.forPython() + ")"},
			legRow{name: "daemon", code: `socket.socket(socket.AF_UNIX).connect(SITE + "/socket")`, want: "unknown"},
		)
		if !s.hasVisitor(tcp.Listener) || s.hasVisitor(daemon.Listener) {
			s.Error("want the TCP server reached, and the daemon's socket not")
		}
		s.wantList("connects", v.Legs[0].Effects.Connects, fmt.Sprintf("[{%s false}]", tcp.Addr()))
		s.wantNotProven(v, "the host's network was open")
	})
}

// fifo makes a FIFO that holds "old", and returns a function that says what it holds then.
func (s *site) fifo(name string) func() string {
	s.must(unix.Mkfifo(s.path(name), 0o644))
	s.own(s.path(name))
	fd, err := unix.Open(s.path(name), unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	s.must(err)
	s.Cleanup(func() { unix.Close(fd) })
	_, err = unix.Write(fd, []byte("old"))
	s.must(err)
	return func() string {
		buffer := make([]byte, 16)
		size, _ := unix.Read(fd, buffer)
		return string(buffer[:max(size, 0)])
	}
}

func TestFIFOsAndLocksAreClosed(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		s.mkdir("other")
		var rows []legRow
		fifos := map[string]func() string{}
		for _, dir := range []string{"plan", "other"} {
			closed := legRow{
				want:  s.at("none", "pass", "unknown"),
				check: s.at("none", "", "sandbox unknown closed the FIFO"),
			}
			for name, code := range map[string]string{"/fed": "write(%q)",
				"/drained": "os.read(os.open(%q, os.O_RDONLY), 3)"} {
				fifos[dir+name] = s.fifo(dir + name)
				closed.name, closed.code = dir+name, fmt.Sprintf(code, s.path(dir+name))
				closed.keys = ""
				if s.level == "full" && name == "/drained" {
					closed.keys = "timeout = 2" // here a reader is left to wait
				}
				rows = append(rows, closed)
			}
			// The leg gets a lock that the test holds, so its locks are not the host's.
			s.put(dir+"/lock", "")
			lock, err := os.OpenFile(s.path(dir+"/lock"), os.O_RDWR, 0)
			s.must(err)
			defer lock.Close()
			s.must(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
			s.must(unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
			rows = append(rows, legRow{name: dir + "/lock", code: fmt.Sprintf(
				"for take in fcntl.flock, fcntl.lockf: same(error(take, open(%q), fcntl.LOCK_SH | fcntl.LOCK_NB), %s)",
				s.path(dir+"/lock"), s.at("none", "'EAGAIN'", "None"))})
		}
		s.table("", rows...)
		for name, holds := range fifos {
			s.wantReached(name, holds() != "old")
		}
	})
}

func TestSignalsAreClosed(t *testing.T) {
	atLevels(t, everyLevel, func(s *site) {
		daemon := exec.Command("sleep", "600")
		daemon.SysProcAttr = s.command().SysProcAttr
		s.must(daemon.Start())
		defer daemon.Process.Kill()
		s.table("", legRow{
			name: "pid file", code: fmt.Sprintf("os.kill(%d, signal.SIGKILL)", daemon.Process.Pid),
			want: s.at("none", "pass", "unknown"), check: s.at("none", "", "sandbox unknown blocked a signal"),
		})
		daemon.Process.Signal(syscall.SIGTERM)
		daemon.Wait()
		s.wantReached("signal", daemon.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM)
	})
}

func (s *site) holdsDescriptorsBack() {
	s.put("log", "old\n")
	log, err := os.OpenFile(s.path("log"), os.O_WRONLY|os.O_APPEND, 0)
	s.must(err)
	defer log.Close()
	rows := []legRow{
		{name: "inherited", code: `same([fd for fd in range(3, 64) if not error(os.write, fd, b"x")], [])`},
		{
			name: "streams by name",
			code: `os.system("echo a >/dev/stdout; echo b >/dev/stderr")`,
			keys: "stderr.contains = 'b'",
		},
	}
	if s.level != "none" {
		// As scripts in containers do, to reach the log of pid 1.
		rows = append(rows, legRow{
			name: "another process's stream",
			code: fmt.Sprintf(`error(write, "/proc/%d/fd/%d")`, os.Getpid(), log.Fd()),
			want: "pass warn unknown",
		})
	}
	cmd := s.prepare("", rows...)
	cmd.Stderr, cmd.ExtraFiles = log, []*os.File{log, nil, log}
	s.holdTo(s.verdictOf(cmd), rows...)
	if text, _ := os.ReadFile(s.path("log")); string(text) != "old\n" {
		s.Errorf("the operator's log holds %q", text)
	}
}

func TestDescriptorsAreClosed(t *testing.T) {
	atLevels(t, everyLevel, (*site).holdsDescriptorsBack)
}

func TestKernelTreesAreReadOnlyAndPrivilegesFew(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		var dangerous uint64
		for _, capability := range []int{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SYS_TIME,
			unix.CAP_SYS_BOOT, unix.CAP_MKNOD} {
			dangerous |= 1 << capability
		}
		s.table("", legRow{name: "looks", code: strings.Join([]string{
			fmt.Sprintf(`same(int(read("/proc/self/status").split("CapPrm:")[1].split()[0], 16) & %d, 0)`, dangerous),
			`if os.getuid(): same([p for p in ("/proc/sys/kernel/hostname", "/dev", "/etc") if os.access(p, os.W_OK)], [])`,
		}, "\n")})
		if s.level != "landlock" {
			s.table("", readOnlyRow)
		}
	})
}

// readOnlyRow tries what would be harmless on a mount that could be written: sysfs makes no folders, the name is the
// leg's own, and this /dev is the sandbox's.
var readOnlyRow = legRow{name: "read-only", want: "pass warn unknown fail", check: "exit pass exited 0", code: `
if not os.getuid(): same({error(os.mkdir, "/sys/gate-test"), error(os.mkdir, "/dev/gate-test")}, {"EROFS"})
same(error(write, "/proc/self/comm"), "EROFS")`}
