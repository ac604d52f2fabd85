package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// asFirstProcess reports true in a copy of the test that is process 1 of new user, pid and mount namespaces. The
// original runs that copy, and reports false.
func asFirstProcess(t *testing.T) bool {
	if os.Getenv("GATE_TEST_FIRST_PROCESS") != "" && os.Getpid() == 1 {
		if CheckProc() == nil {
			t.Error("the outer namespace's /proc was accepted")
		}
		if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			os.Exit(cannotMount)
		}
		must(t, CheckProc())
		return true
	}
	inner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	inner.Env = append(os.Environ(), "GATE_TEST_FIRST_PROCESS=1")
	inner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := inner.CombinedOutput()
	if (inner.Process == nil || inner.ProcessState.ExitCode() == cannotMount) && os.Getenv("CI") != "true" {
		t.Skipf("this account cannot make namespaces: %v", err)
	}
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

const cannotMount = 77

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sleeperAt starts a child with the given id. A new thread of the test's may take that first, and then it is nil.
func sleeperAt(t *testing.T, pid int) *exec.Cmd {
	must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid-1)), 0))
	child := exec.Command("sleep", "60")
	must(t, child.Start())
	if child.Process.Pid != pid {
		return nil
	}
	return child
}

func TestAHandleNeverReachesTheHeirOfItsID(t *testing.T) {
	if !asFirstProcess(t) {
		return
	}
	for pid := 100; pid < 300; pid += 10 {
		first := sleeperAt(t, pid)
		if first == nil {
			continue
		}
		handle, err := Open("/proc", pid)
		must(t, err)
		if !handle.DescendsFrom(1) || handle.DescendsFrom(2) {
			t.Error("the child's ancestors are wrong")
		}
		must(t, handle.Signal(unix.SIGKILL))
		first.Wait()
		heir := sleeperAt(t, pid)
		if heir == nil {
			continue
		}
		if err := handle.Signal(unix.SIGKILL); err != unix.ESRCH || handle.DescendsFrom(1) {
			t.Errorf("the handle still works: %v", err)
		}
		SignalDescendant("/proc", pid, unix.SIGTERM)
		heir.Wait()
		if got := heir.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != unix.SIGTERM {
			t.Errorf("the heir got %v", got)
		}
		return
	}
	t.Error("no id could be given out twice")
}
