package helper

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/spec"
)

// commandHandle stands for a command's own process, even after that has been reaped.
type commandHandle interface {
	Signal(syscall.Signal) error
	Close()
}

// tree is a running command and all that it has started.
type tree struct {
	pid     int
	command commandHandle // valid from its start until it is discarded or supervised no more
	traced  bool
	slowed  bool // it was stopped although the tracer still owed it time
	files   *streams
	// released is closed when a traced command, held before its first instruction, may go.
	released  chan struct{}
	stops     chan spec.Stop // gets the first reason to stop, and no other
	stopOnce  sync.Once
	hostShort atomic.Bool // that reason is the host's, and not a limit of the command's
	// lostProcess is true if any process died of SIGKILL. It is final once empty is closed.
	lostProcess bool
	ended       chan syscall.WaitStatus // of the command itself
	empty       chan struct{}           // closed when no process is left
	// peak is the most memory that any one process held. It is final once empty is closed.
	peak int64
	// delay is the time that the tracer has added so far, in nanoseconds, at most.
	delay     atomic.Int64
	injected  *inject.Fault
	skipSleep func(time.Duration) bool // set for the second copy of an overlap
}

func newTree() *tree {
	return &tree{
		released: make(chan struct{}),
		stops:    make(chan spec.Stop, 1),
		ended:    make(chan syscall.WaitStatus, 1),
		empty:    make(chan struct{}),
	}
}

func (t *tree) stop(why spec.Stop) {
	t.stopOnce.Do(func() { t.stops <- why })
}

// stopForHost ends a command that is within its own limits, because the host is short of something.
func (t *tree) stopForHost(why spec.Stop) {
	t.stopOnce.Do(func() {
		t.hostShort.Store(true)
		t.stops <- why
	})
}

// discard ends a command that was never released.
func (t *tree) discard() {
	if t.traced {
		defer t.command.Close()
		t.command.Signal(unix.SIGKILL)
		close(t.released)
		<-t.empty
	}
}

// member is a living process of a tree.
type member struct {
	pid, threads int
	name         string
	resident     int64
	parent       int
	asleep       bool
}

// processTable finds and ends the processes of a sandbox.
type processTable interface {
	// list returns the living ones, each after its parent, and counts those that have ended but still hold an id.
	list(t *tree) (living []member, zombies int)
	// proportionalMemory counts a page once, however many forked processes share it.
	proportionalMemory(members []member) int64
	countDescriptors(members []member) int64
	killAll(t *tree)
}

func countTasks(living []member, zombies int) int64 {
	for _, m := range living {
		zombies += m.threads
	}
	return int64(zombies)
}

func allAsleep(members []member) bool {
	return !slices.ContainsFunc(members, func(p member) bool { return !p.asleep })
}

// family picks a process and its descendants from a list in which parents come first.
func family(all []member, pid int) (found []member) {
	for _, p := range all {
		if p.pid == pid || slices.ContainsFunc(found, func(parent member) bool { return parent.pid == p.parent }) {
			found = append(found, p)
		}
	}
	return found
}
