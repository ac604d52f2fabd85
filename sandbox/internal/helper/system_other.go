//go:build !linux

package helper

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// Away from Linux there is only the level None, with no tracer, and a command's
// tree is its process group.

type confinedThread struct{}

// commandHandle keeps a signal from following the reap, since there are no descriptors of processes here.
type commandHandle = *unreaped

type unreaped struct{ *os.Process }

func (u *unreaped) Close() {}

func prepareHelper(model.Level) error {
	closeInheritedOnExec("/dev/fd")
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}

type oomScore struct{}

func openOOMScore() oomScore { return oomScore{} }

func (*helper) oomKills() int64          { return 0 }
func (*helper) filesAreInMemory() bool   { return false }
func (*helper) prepareToYield()          {}
func (*helper) saveHost() func() error   { return nil }
func (*helper) stopNetwork()             {}
func (*helper) startNetwork() error      { return nil }
func (*helper) launchTraced(*tree) error { return nil }

func (h *helper) launch(t *tree) (err error) {
	if t.pid, err = syscall.ForkExec(h.Spec.Args[0], h.Spec.Args, h.attributes(t.files)); err != nil {
		return h.startError(err)
	}
	command, _ := os.FindProcess(t.pid) // On Unix it cannot fail.
	t.command = &unreaped{command}
	go func() {
		var status syscall.WaitStatus
		if state, err := command.Wait(); err == nil {
			status, t.peak = state.Sys().(syscall.WaitStatus), state.SysUsage().(*syscall.Rusage).Maxrss
		}
		t.ended <- status
		for unix.Kill(-t.pid, 0) == nil {
			time.Sleep(pollPeriod)
		}
		close(t.empty)
	}()
	return nil
}

func (*helper) processes(t *tree) (living []member, zombies int) {
	if unix.Kill(-t.pid, 0) != nil {
		return nil, 0
	}
	return []member{{pid: t.pid, threads: 1, name: "a child process"}}, 0
}

func (*helper) proportionalMemory([]member) int64 { return 0 }
func (*helper) killAll(t *tree)                   { unix.Kill(-t.pid, unix.SIGKILL) }
