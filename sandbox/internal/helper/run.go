package helper

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/trace"
)

const (
	// termGrace is the time from SIGTERM to SIGKILL, at the end of RunFor.
	termGrace = 2 * time.Second
	// orphanGrace is how long a child may outlive the command without counting as an orphan. The resource tracker of a
	// process pool, for example, exits just after its parent.
	orphanGrace = 500 * time.Millisecond
	pollPeriod  = 25 * time.Millisecond
)

// tree is a running command and all that it has started.
type tree struct {
	pid     int
	command commandHandle // valid from its start until it is discarded or supervised no more
	traced  bool
	slowed  bool // it was stopped although the tracer still owed it time
	files   *streams
	// released is closed when a traced command, held before its first instruction, may go.
	released  chan struct{}
	stops     chan model.Stop // gets the first reason to stop, and no other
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
	mishap    *trace.Mishap
	skipSleep func(time.Duration) bool // set for the second copy of an overlap
}

func (t *tree) stop(why model.Stop) {
	t.stopOnce.Do(func() { t.stops <- why })
}

// member is a living process of a tree.
type member struct {
	pid, threads int
	name         string
	resident     int64
	parent       int
	asleep       bool
}

// startHeld starts the command and keeps it stopped until the start message, so that this work can overlap another
// command's run. Only a tracer can stop a command; without one, nothing is started yet. prepare may be nil.
func (h *helper) startHeld(prepare func(*tree)) (t *tree, err error) {
	t = &tree{
		released: make(chan struct{}),
		stops:    make(chan model.Stop, 1),
		ended:    make(chan syscall.WaitStatus, 1),
		empty:    make(chan struct{}),
	}
	if prepare != nil {
		prepare(t)
	}
	if t.files, err = openStreams(&h.Spec, func() { t.stop(model.StopOutput) }); err != nil {
		return nil, err
	}
	if h.untraced {
		return t, nil
	}
	if err := h.launchTraced(t); err != nil {
		return nil, err
	}
	return t, nil
}

// discard ends a command that was never released.
func (h *helper) discard(t *tree) {
	if t.traced {
		defer t.command.Close()
		t.command.Signal(unix.SIGKILL)
		close(t.released)
		<-t.empty
	}
}

func (h *helper) runOnce(t *tree) (*model.Result, error) {
	if t.skipSleep == nil {
		h.clock.StartRun()
	}
	oomKills := h.oomKills()
	close(t.released)
	if !t.traced {
		if err := h.launch(t); err != nil {
			return nil, err
		}
	}
	t.files.release()

	result := &model.Result{Traced: t.traced}
	var watching sync.WaitGroup
	watching.Go(func() { result.Usage = h.watch(t) })
	status, err := h.supervise(t, result)
	if watching.Wait(); err != nil {
		return nil, err
	}
	if result.Stdout, result.Stderr = t.files.finish(); t.slowed {
		h.seen.AddSlowTracer()
	}
	if result.Exit = status.ExitStatus(); status.Signaled() {
		result.Signal = status.Signal()
	}
	result.HostShort = t.hostShort.Load() && result.Stopped != "" && result.Stopped != model.StopDeadline
	// A short command can pass a cap and end between two polls.
	switch {
	case (t.lostProcess || !t.traced) && h.oomKills() > oomKills:
		// The kernel does not say whom it killed, but a command is its first choice.
		result.Stopped, result.HostShort = model.StopMemory, true
	case result.Stopped != "":
	case result.Stdout.Truncated || result.Stderr.Truncated:
		result.Stopped = model.StopOutput
	case t.peak > h.Spec.Limits.Memory:
		result.Stopped = model.StopMemory
	case h.space.Used() > h.Spec.Limits.Disk:
		result.Stopped = model.StopDisk
	}
	return result, nil
}

func (h *helper) attributes(files *streams) *syscall.ProcAttr {
	sys := &syscall.SysProcAttr{Setsid: !h.sharesSession, Setpgid: h.sharesSession, Setctty: h.Spec.TTY, Ctty: 1}
	if user := h.Spec.User; user != nil {
		sys.Credential = &syscall.Credential{Uid: user.UID, Gid: user.GID, Groups: user.Groups}
	}
	return &syscall.ProcAttr{
		Dir:   h.space.Inside(hostfs.Resolve(model.StartFolder(&h.Spec))),
		Env:   h.Spec.Env,
		Files: files.descriptors(),
		Sys:   sys,
	}
}

func (h *helper) startError(err error) error {
	advice := ""
	if errors.Is(err, unix.EACCES) {
		advice = "; the account that it runs as must be able to reach both"
	}
	return fmt.Errorf("cannot start %s in %s: %w%s", h.Spec.Args[0], model.StartFolder(&h.Spec), err, advice)
}

// supervise returns when every process of the tree has ended.
func (h *helper) supervise(t *tree, result *model.Result) (status syscall.WaitStatus, err error) {
	defer t.command.Close()
	defer h.killTree(t)
	limit := h.Spec.Timeout
	if h.Spec.RunFor > 0 {
		limit = h.Spec.RunFor
	}
	deadline := time.After(limit)
	var granted time.Duration
	for {
		select {
		case status = <-t.ended:
			h.noteOrphans(t, result)
			return status, nil
		case <-h.abandon:
			return status, errors.New("the run was abandoned")
		case result.Stopped = <-t.stops:
		case <-deadline:
			if h.Spec.RunFor == 0 {
				owed, most := time.Duration(t.delay.Load()), maxExtension(h.Spec.Timeout)
				if more := min(owed, most) - granted; more > time.Millisecond {
					granted, deadline = granted+more, time.After(more)
					continue
				}
				if result.Stopped = model.StopDeadline; owed > most {
					t.slowed = true
				}
			} else if !result.Lasted {
				result.Lasted, result.Withheld = true, !t.files.printed.Load()
				t.command.Signal(unix.SIGTERM)
				deadline = time.After(termGrace)
				continue
			}
			result.Forced = result.Lasted
		}
		h.killTree(t)
		return <-t.ended, nil
	}
}

// maxExtension bounds the time that is given back for the tracer's delays, since a command that spins on a traced
// call would otherwise never reach its deadline.
func maxExtension(timeout time.Duration) time.Duration {
	const most = 2 * time.Minute
	return max(timeout, min(20*min(timeout, most), most))
}

func (h *helper) noteOrphans(t *tree, result *model.Result) {
	select {
	case <-t.empty:
	case <-h.abandon:
	case result.Stopped = <-t.stops:
	case <-time.After(orphanGrace):
		// The signal that ends RunFor went to the command alone; a supervisor's goes to all.
		if !result.Lasted {
			orphans, _ := h.processes(t)
			for _, orphan := range orphans {
				h.seen.AddOrphan(orphan.name)
			}
		}
	}
}

// killTree kills every process of the tree. It tries repeatedly, since a process may fork as it is being killed.
func (h *helper) killTree(t *tree) {
	for pause := time.Duration(0); ; pause = 10 * time.Millisecond {
		select {
		case <-t.empty:
			return
		default:
		}
		select {
		case <-t.empty:
			return
		case <-time.After(pause):
			h.killAll(t)
		}
	}
}
