package helper

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

const (
	// termGrace is the time from SIGTERM to SIGKILL, at the end of RunFor.
	termGrace = 2 * time.Second
	// orphanGrace is how long a child may outlive the command without counting as an orphan. The resource tracker of a
	// process pool, for example, exits just after its parent.
	orphanGrace = 500 * time.Millisecond
)

// supervisor ends a command when its time is up or it is told to, and sees that none of its processes is left.
type supervisor struct {
	spec      *spec.Spec
	processes processTable
	abandon   <-chan struct{} // closed when the parent has gone
	addOrphan func(name string)
}

// supervise returns when every process of the tree has ended.
func (s *supervisor) supervise(t *tree, result *spec.Result) (status syscall.WaitStatus, err error) {
	defer t.command.Close()
	defer s.killTree(t)
	limit := s.spec.Timeout
	if s.spec.RunFor > 0 {
		limit = s.spec.RunFor
	}
	deadline := time.After(limit)
	var granted time.Duration
	for {
		select {
		case status = <-t.ended:
			s.noteOrphans(t, result)
			return status, nil
		case <-s.abandon:
			return status, errors.New("the run was abandoned")
		case result.Stopped = <-t.stops:
		case <-deadline:
			if s.spec.RunFor == 0 {
				owed, most := time.Duration(t.delay.Load()), maxExtension(s.spec.Timeout)
				if more := min(owed, most) - granted; more > time.Millisecond {
					granted, deadline = granted+more, time.After(more)
					continue
				}
				result.Stopped, t.slowed = spec.StopDeadline, owed > most
			} else if !result.Lasted {
				result.Lasted, result.Withheld = true, !t.files.printed.Load()
				t.command.Signal(unix.SIGTERM)
				deadline = time.After(termGrace)
				continue
			}
			result.Forced = result.Lasted
		}
		s.killTree(t)
		return <-t.ended, nil
	}
}

// maxExtension bounds the time that is given back for the tracer's delays, since a command that spins on a traced
// call would otherwise never reach its deadline.
func maxExtension(timeout time.Duration) time.Duration {
	const most = 2 * time.Minute
	return max(timeout, min(20*min(timeout, most), most))
}

func (s *supervisor) noteOrphans(t *tree, result *spec.Result) {
	select {
	case <-t.empty:
	case <-s.abandon:
	case result.Stopped = <-t.stops:
	case <-time.After(orphanGrace):
		// The signal that ends RunFor went to the command alone; a supervisor's goes to all.
		if !result.Lasted {
			orphans, _ := s.processes.list(t)
			for _, orphan := range orphans {
				s.addOrphan(orphan.name)
			}
		}
	}
}

// killTree kills every process of the tree. It tries repeatedly, since a process may fork as it is being killed.
func (s *supervisor) killTree(t *tree) {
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
			s.processes.killAll(t)
		}
	}
}
