package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// series runs scripts in one folder, each in a new sandbox of one pool.
type series struct {
	*testing.T
	pool *Pool
	spec spec.Spec
	last *spec.Result
}

func inSeries(t *testing.T, levels []spec.Level, test func(*series)) {
	for _, level := range levels {
		t.Run(string(level), func(t *testing.T) {
			s := &series{T: t, pool: NewPool(level), spec: spec.Spec{
				Dir: Resolve(t.TempDir()), Umask: 0o022, Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
				Timeout: time.Minute, Limits: spec.Limits{Output: 64 << 20, Disk: 1 << 20, Memory: 1 << 30, Tasks: 100},
			}}
			defer s.pool.Close()
			test(s)
		})
	}
}

var confining, mounting = []spec.Level{spec.Full, spec.User, spec.Landlock}, []spec.Level{spec.Full, spec.User}

// run returns the script's output, and the id of its helper.
func (s *series) run(script string) (output string, helper int) {
	s.Helper()
	config, pool := s.spec, s.pool.Child()
	config.Args = []string{"/bin/sh", "-ec", script}
	defer pool.Close()
	box, err := pool.Prepare(s.Context(), config)
	if _, lacking := errors.AsType[*spec.UnavailableError](err); lacking && os.Getenv("CI") != "true" {
		s.Skip(err)
	} else if err != nil {
		s.Fatal(err)
	}
	defer box.Close()
	result, err := box.Run(s.Context())
	if err != nil {
		s.Fatal(err)
	} else if !result.Traced {
		s.Skip("ptrace is refused, so no helper is reused")
	} else if result.Exit != 0 {
		s.Fatalf("exit %d from %s\n%s", result.Exit, script, result.Stderr.Data)
	}
	s.last = result
	return string(result.Stdout.Data), box.helper.process.Pid
}

func python(code string) string { return "python3 -Bc '" + code + "'" }

func TestAHelperMakesOneSandboxAfterAnotherWithNothingCarriedOver(t *testing.T) {
	inSeries(t, confining, func(s *series) {
		own := fmt.Sprintf("gate-test-%d", os.Getpid())
		places := "left $TMPDIR/left " + s.TempDir() + "/" + own
		look := "for p in given " + places + "; do test ! -e $p; done; umask; cat host; ! command -v diskctl"
		var descriptors []int
		var first int
		for round := range 5 {
			plain := s.spec
			s.spec.Umask, s.spec.Given = 0o077, []spec.Given{{Path: s.spec.Dir + "/given"}}
			s.spec.Stubs = []spec.Stub{{Program: "diskctl"}}
			s.spec.Sockets = []spec.SocketStub{{At: spec.Address{Network: "tcp", Host: "127.0.0.1", Port: 11211}}}
			_, spoiler := s.run("cat given; diskctl; touch " + places + "; echo spoilt > host")

			// The host's own changes must show, although the last sandbox looked at the same name.
			s.spec = plain
			os.Remove(s.spec.Dir + "/host")
			if err := os.WriteFile(s.spec.Dir+"/host", []byte(fmt.Sprint(round)), 0o644); err != nil {
				s.Fatal(err)
			}
			output, helper := s.run(look)
			if want := fmt.Sprint("0022\n", round); output != want {
				s.Errorf("got %q, want %q", output, want)
			}
			if round == 0 {
				first = spoiler
			}
			if helper != first || spoiler != first {
				s.Fatalf("the helpers are %d and %d, want %d again", spoiler, helper, first)
			}
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", helper))
			descriptors = append(descriptors, len(open))
		}
		if descriptors[4] > descriptors[0] {
			s.Errorf("the helper's descriptors grow: %v", descriptors)
		}
		if created, left := s.pool.Close(); created != 10 || len(left) > 0 || unix.Kill(first, 0) != unix.ESRCH {
			s.Errorf("%d were made and %q left, or the helper is still there", created, left)
		}
	})
}

func TestTheNextSandboxHasNoneOfTheLastOnesNetworkOrSharedMemory(t *testing.T) {
	inSeries(t, mounting, func(s *series) {
		// The side that closes first keeps its port for a minute.
		const usePort = `import socket
server = socket.socket(); server.bind(("127.0.0.1", 0)); server.listen()
client = socket.create_connection(server.getsockname()); server.accept()[0].close(); client.recv(1); client.close()
print(server.getsockname()[1])`
		s.run("true")
		port, _ := s.run(python(usePort))
		s.run(python(`import socket; socket.socket().bind(("127.0.0.1", ` + strings.TrimSpace(port) + `))`))

		// The key is the test's own, and the last run removes the segment, in case it is the host's.
		makeSegment := fmt.Sprintf("import ctypes; c = ctypes.CDLL(None); id = c.shmget(%d, 1, 0o3600); assert id >= 0",
			0x67000000+os.Getpid())
		s.run(python(makeSegment))
		s.run(python(makeSegment + "; c.shmctl(id, 0, None)"))
	})
}

func TestTheNextCommandIsConfinedAsItsOwnSpecAsks(t *testing.T) {
	inSeries(t, mounting, func(s *series) {
		plain, hosts := s.spec, fmt.Sprintln(readLink(s.T, "/proc/self/ns/net"))
		for _, hostNetwork := range []bool{false, false, true, true, false} {
			s.spec.HostNetwork = hostNetwork
			if got, _ := s.run("readlink /proc/self/ns/net"); (got == hosts) != hostNetwork {
				s.Errorf("with HostNetwork %t, the network is %s", hostNetwork, got)
			}
		}
		s.spec.Clock = spec.Clock{Set: true, Start: 1e18}
		s.run("test $(date -u +%Y) = 2001")

		// A command that asks for a seccomp listener takes away the one that serves netlink, even if its call fails.
		s.spec = plain
		s.run(python(fmt.Sprintf("import ctypes; ctypes.CDLL(None).syscall(%d, %d, %d, 0)",
			unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)))
		for range 2 {
			s.run(python("import socket; socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)"))
			if obstacles := s.last.Effects.Obstacles; len(obstacles) > 0 {
				s.Errorf("netlink meets %v", obstacles)
			}
		}
	})
}

func readLink(t *testing.T, path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestTheCommandHasItsCallersTimerSlack(t *testing.T) {
	inSeries(t, append(confining, spec.None), func(s *series) {
		want := fmt.Sprintln(timerSlack())
		for range 2 {
			got, _ := s.run(python(fmt.Sprintf("import ctypes; print(ctypes.CDLL(None).prctl(%d))", unix.PR_GET_TIMERSLACK)))
			if got != want {
				s.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestAHelperIsReplacedWhenItCouldChangeAResult(t *testing.T) {
	inSeries(t, confining, func(s *series) {
		wantNew := func(when string, old int) int {
			_, helper := s.run("true")
			if helper == old {
				s.Errorf("the helper was reused %s", when)
			}
			return helper
		}
		_, helper := s.run("head -c 40000000 /dev/zero")
		helper = wantNew("after it had grown", helper)
		unix.Kill(helper, unix.SIGKILL)
		helper = wantNew("after it was killed", helper)
		s.spec.Limits.Memory = 64 << 20
		wantNew("under a low cap on memory", helper)
	})
}

func TestAnIdleHelperEndsByItself(t *testing.T) {
	t.Parallel()
	// The levels wait together, however few tests may run in parallel.
	var waiting sync.WaitGroup
	for _, level := range confining {
		waiting.Go(func() {
			inSeries(t, []spec.Level{level}, func(s *series) {
				_, helper := s.run("true")
				for unix.Kill(helper, 0) == nil {
					time.Sleep(10 * time.Millisecond)
				}
			})
		})
	}
	waiting.Wait()
}

// hasOwnMounts reports whether the test is in a mount namespace of its own. If it is not, it has been run again in one.
func hasOwnMounts(t *testing.T) bool {
	const marker = "GATE_TEST_OWN_MOUNTS"
	if os.Getenv(marker) == "" {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), marker+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if output, err := cmd.CombinedOutput(); errors.Is(err, unix.EPERM) && os.Getenv("CI") != "true" {
			t.Skip("a mount namespace needs root")
		} else if err != nil {
			t.Fatalf("%v\n%s", err, output)
		} else if bytes.Contains(output, []byte("--- SKIP")) {
			t.Skipf("%s", output)
		}
		return false
	}
	return true
}

func TestTheNextSandboxShowsAMountThatTheHostHasAdded(t *testing.T) {
	if !hasOwnMounts(t) {
		return
	}
	inSeries(t, mounting, func(s *series) {
		dir := s.TempDir()
		s.run("true")
		if err := unix.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
			s.Fatal(err)
		}
		defer unix.Unmount(dir, unix.MNT_DETACH)
		if err := os.WriteFile(dir+"/new", nil, 0o644); err != nil {
			s.Fatal(err)
		}
		s.run("cat " + dir + "/new")
	})
}
