//go:build !linux

package helper

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// Away from Linux there is only the level None, with no tracer, and a command's
// tree is its process group.

type (
	confinedThread struct{}
	confiner       struct {
		*sandbox
		namespaces *namespaces
		kept       *kept
	}
	namespaces struct {
		proc string
		kept *kept
	}
)

// unreaped is a commandHandle that keeps a signal from following the reap, since there are no descriptors of processes
// here.
type unreaped struct{ process *os.Process }

func (u unreaped) Signal(signal syscall.Signal) error { return u.process.Signal(signal) }
func (u unreaped) Close()                             {}

func prepareHelper(spec.Level) error {
	closeInheritedOnExec("/dev/fd")
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
}

type oomScore struct{}

func openOOMScore() oomScore { return oomScore{} }

func oomKills(rootfs.Workspace) int64                           { return 0 }
func filesAreInMemory(*sandbox) bool                            { return false }
func newPriority(int, bool) *priority                           { return &priority{} }
func saveHost(spec.Level, *spec.Spec) func() error              { return nil }
func startNetwork(*sandbox, *namespaces) (*stub.Network, error) { return nil, nil }
func (*namespaces) release(bool)                                {}
func (*launcher) launchTraced(*tree) error                      { return nil }

func (l *launcher) launch(t *tree) (err error) {
	restorePipe := ignorePipeSignal(l.spec.Parent.IgnoresPipe)
	t.pid, err = syscall.ForkExec(l.spec.Args[0], l.spec.Args, l.attributes(t.files))
	restorePipe()
	if err != nil {
		return l.startError(err)
	}
	command, _ := os.FindProcess(t.pid) // On Unix it cannot fail.
	t.command = unreaped{command}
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

// processGroup is the processTable of a command's process group.
type processGroup struct{}

func newProcessTable(*sandbox) processTable { return processGroup{} }

func (processGroup) list(t *tree) (living []member, zombies int) {
	if unix.Kill(-t.pid, 0) != nil {
		return nil, 0
	}
	return []member{{pid: t.pid, threads: 1, name: "a child process"}}, 0
}

func (processGroup) proportionalMemory([]member) int64 { return 0 }
func (processGroup) countDescriptors([]member) int64   { return 0 }
func (processGroup) killAll(t *tree)                   { unix.Kill(-t.pid, unix.SIGKILL) }
