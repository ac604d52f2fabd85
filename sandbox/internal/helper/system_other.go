//go:build !linux

package helper

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// Away from Linux there is only the level None, with no tracer, and a command's
// tree is its process group.

type confinedThread struct{}

func prepareHelper(model.Level) error {
	closeInheritedOnExec("/dev/fd")
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}

func (*helper) saveHost() func() error   { return nil }
func (*helper) stopNetwork()             {}
func (*helper) startNetwork() error      { return nil }
func (*helper) launchTraced(*tree) error { return nil }

func (h *helper) launch(t *tree) (err error) {
	if t.pid, err = syscall.ForkExec(h.Spec.Args[0], h.Spec.Args, h.attributes(t.files)); err != nil {
		return h.startError(err)
	}
	go func() {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		for {
			if _, err := syscall.Wait4(t.pid, &status, 0, &usage); err != unix.EINTR {
				break
			}
		}
		t.peak = usage.Maxrss
		t.ended <- status
		for unix.Kill(-t.pid, 0) == nil {
			time.Sleep(pollPeriod)
		}
		close(t.empty)
	}()
	return nil
}

func (*helper) processes(t *tree) []process {
	if unix.Kill(-t.pid, 0) != nil {
		return nil
	}
	return []process{{pid: t.pid, threads: 1, name: "a child process"}}
}

func (*helper) proportionalMemory([]process) int64 { return 0 }
func (*helper) killAll(t *tree)                    { unix.Kill(-t.pid, unix.SIGKILL) }
