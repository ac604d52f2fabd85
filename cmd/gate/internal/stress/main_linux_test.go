//go:build stress

package stress

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	gateBinary = "/gate/gate"
	python3    = "/usr/bin/python3"
	pidMax     = "1000"
	// loadFlag is set for the copy of this program that runs the tests. The first copy keeps the bystanders, so that
	// they are no children of the tests'.
	loadFlag = "GATE_STRESS_LOAD"
)

var levels = []string{"full", "user", "landlock", "none"}

// inGuest goes by what only the maker of the machine can set: the kernel's command line, and its first process.
func inGuest() bool {
	options, _ := os.ReadFile("/proc/cmdline")
	first, _ := os.ReadFile("/proc/1/cmdline")
	return slices.Contains(strings.Fields(string(options)), "gate.guest") &&
		string(first) == "/bin/sh\x00/gate/boot\x00"
}

func TestMain(m *testing.M) {
	switch {
	case !inGuest():
		fmt.Fprintln(os.Stderr, "this load runs only in the virtual machine that `make stress` starts")
		os.Exit(1)
	case os.Getenv(loadFlag) != "":
		syscall.Umask(0o022)
		os.Exit(m.Run())
	}
	if err := runBesideBystanders(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runBesideBystanders() error {
	err := errors.Join(
		os.WriteFile("/proc/sys/kernel/pid_max", []byte(pidMax), 0),
		syscall.Mount("cgroup2", cgroups, "cgroup2", 0, ""),
		os.WriteFile(cgroups+"/cgroup.subtree_control", []byte("+memory +pids"), 0),
	)
	if err != nil {
		return err
	}
	var crowd bystanders
	ended := make(chan struct{})
	crowd.keepComing(ended)
	load := exec.Command(os.Args[0], os.Args[1:]...)
	load.Env, load.Stdout, load.Stderr = append(os.Environ(), loadFlag+"=1"), os.Stdout, os.Stderr
	err = load.Run()
	close(ended)
	crowd.running.Wait()
	fmt.Printf("%d bystanders, of which %d were harmed; pid_max was %s\n", crowd.started, len(crowd.harms), pidMax)
	return errors.Join(append(crowd.harms, err)...)
}

// bystanders stand for a host's own processes. Each must be able to start, and must end by itself.
type bystanders struct {
	running sync.WaitGroup
	mu      sync.Mutex
	started int
	harms   []error
}

// keepComing gives each new one the lowest free id, which is often one that a leg has just given up.
func (b *bystanders) keepComing(ended <-chan struct{}) {
	for range 6 {
		b.running.Go(func() {
			for {
				select {
				case <-ended:
					return
				case <-time.After(50 * time.Millisecond):
				}
				err := os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte("300"), 0)
				err = errors.Join(err, exec.Command("/bin/busybox", "sleep", "2").Run())
				b.mu.Lock()
				b.started++
				if err != nil {
					b.harms = append(b.harms, fmt.Errorf("bystander %d: %w", b.started, err))
				}
				b.mu.Unlock()
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill writes files into a folder, and returns the folder.
func fill(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}
