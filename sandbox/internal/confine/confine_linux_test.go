package confine

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	// Go cannot end the main thread, so no test may confine it.
	runtime.LockOSThread()
}

// confined runs a test on a thread that ends with it. Each test aims only at files and servers that it made.
func confined(t *testing.T, confine func() error, test func()) {
	t.Helper()
	failed := make(chan error)
	go func() {
		runtime.LockOSThread()
		// Landlock asks this of an unprivileged thread.
		err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), confine())
		if err == nil {
			test()
		}
		failed <- err
	}()
	if err := <-failed; err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, has bool, what string) {
	if !has && os.Getenv("CI") == "true" {
		t.Fatal("this machine lacks " + what)
	} else if !has {
		t.Skip("this machine lacks " + what)
	}
}

func listen(t *testing.T) uint16 {
	server, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return uint16(server.Addr().(*net.TCPAddr).Port)
}

// onLoopback makes a call such as connect on the calling thread.
func onLoopback(call func(int, unix.Sockaddr) error, port uint16) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	return call(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
}

func TestLandlockAllowsWritesOnlyAtHome(t *testing.T) {
	version, _ := LandlockVersion()
	need(t, version > 0, "Landlock")
	for name, change := range map[string]func(dir string) error{
		"write":         func(dir string) error { return os.WriteFile(dir+"/file", nil, 0o644) },
		"create":        func(dir string) error { return unix.Mknod(dir+"/new", unix.S_IFREG|0o644, 0) },
		"remove":        func(dir string) error { return unix.Unlink(dir + "/file") },
		"rename":        func(dir string) error { return unix.Rename(dir+"/file", dir+"/new") },
		"make a folder": func(dir string) error { return unix.Mkdir(dir+"/new", 0o755) },
		"remove folder": func(dir string) error { return unix.Rmdir(dir + "/folder") },
		"make a link":   func(dir string) error { return unix.Symlink("file", dir+"/new") },
		"make a FIFO":   func(dir string) error { return unix.Mkfifo(dir+"/new", 0o644) },
		"make a socket": func(dir string) error { return unix.Mknod(dir+"/new", unix.S_IFSOCK|0o644, 0) },
		"truncate":      func(dir string) error { return unix.Truncate(dir+"/file", 0) },
	} {
		if name == "truncate" && version < 3 {
			continue
		}
		home, other := t.TempDir(), t.TempDir()
		for _, dir := range []string{home, other} {
			if err := errors.Join(os.WriteFile(dir+"/file", nil, 0o644), os.Mkdir(dir+"/folder", 0o755)); err != nil {
				t.Fatal(err)
			}
		}
		confined(t, func() error { return WithLandlock(home, nil, Openings{}, true) }, func() {
			if inside, outside := change(home), change(other); inside != nil || !errors.Is(outside, unix.EACCES) {
				t.Errorf("%s: got %v at home, and %v elsewhere", name, inside, outside)
			}
			_, unread := os.ReadFile(filepath.Join(other, "file"))
			if err := errors.Join(unread, os.WriteFile("/dev/null", nil, 0)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestLandlockOpensOnlyTheNamedPort(t *testing.T) {
	if version, _ := LandlockVersion(); version < 4 {
		t.Skip("this kernel's Landlock has no rules for ports")
	}
	own, other, home := listen(t), listen(t), t.TempDir()
	for _, c := range []struct {
		open Openings
		want [4]error // of connecting to each server, binding any port, and binding one that is in use
	}{
		{Openings{}, [4]error{unix.EACCES, unix.EACCES, nil, unix.EACCES}},
		{Openings{TCPPort: own}, [4]error{nil, unix.EACCES, nil, unix.EACCES}},
		{Openings{HostNetwork: true}, [4]error{nil, nil, nil, unix.EADDRINUSE}},
	} {
		confined(t, func() error { return WithLandlock(home, nil, c.open, true) }, func() {
			got := [4]error{
				onLoopback(unix.Connect, own), onLoopback(unix.Connect, other), onLoopback(unix.Bind, 0),
				onLoopback(unix.Bind, other),
			}
			if got != c.want {
				t.Errorf("%+v: got %v", c.open, got)
			}
		})
	}
}

func heldCapabilities() (effective, inheritable uint64) {
	var sets [2]unix.CapUserData
	unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective),
		uint64(sets[1].Inheritable)<<32 | uint64(sets[0].Inheritable)
}

func TestOnlyAFewCapabilitiesAreKept(t *testing.T) {
	var forCommand uint64
	if os.Geteuid() == 0 {
		forCommand = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
			1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_KILL
	}
	before, _ := heldCapabilities()
	bounds := before&(1<<unix.CAP_SETPCAP) != 0
	confined(t, DropCapabilities, func() {
		want := before & forCommand
		if bounds {
			want |= before & (1 << unix.CAP_SYS_PTRACE)
		}
		if effective, inheritable := heldCapabilities(); effective != want || inheritable != 0 {
			t.Errorf("got %#x and %#x, want %#x and 0", effective, inheritable, want)
		}
		for c := range uintptr(unix.CAP_LAST_CAP + 1) {
			if in, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, c, 0, 0, 0); bounds && in == 1 && forCommand&(1<<c) == 0 {
				t.Errorf("capability %d is still in the bounding set", c)
			}
		}
	})
}

func TestAnOwnNetworkHasItsOwnLoopback(t *testing.T) {
	held, _ := heldCapabilities()
	need(t, held&(1<<unix.CAP_SYS_ADMIN) != 0, "the right to make a namespace")
	port := listen(t)
	confined(t, WithOwnNetwork, func() {
		// With lo down, it would be ENETUNREACH.
		if err := onLoopback(unix.Connect, port); err != unix.ECONNREFUSED {
			t.Errorf("got %v", err)
		}
	})
	if err := onLoopback(unix.Connect, port); err != nil {
		t.Errorf("another thread got %v", err)
	}
}
