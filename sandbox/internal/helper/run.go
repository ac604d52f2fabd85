package helper

import (
	"errors"
	"sync"

	"github.com/gate/gate/sandbox/spec"
)

// runner makes the runs that a spec asks for.
type runner struct {
	*sandbox
	processes  processTable
	launcher   *launcher
	supervisor *supervisor
	monitor    *monitor
	collector  *collector
	untraced   bool // ptrace has been refused
}

// startHeld starts the command and keeps it stopped until the start message, so that this work can overlap another
// command's run. Only a tracer can stop a command; without one, nothing is started yet. prepare may be nil.
func (r *runner) startHeld(prepare func(*tree)) (t *tree, err error) {
	t = newTree()
	if prepare != nil {
		prepare(t)
	}
	t.files, err = openStreams(r.spec, func() { t.stop(spec.StopOutput) })
	if err != nil {
		return nil, err
	}
	if r.untraced {
		return t, nil
	}
	if err := r.launcher.launchTraced(t); err != nil {
		return nil, err
	}
	return t, nil
}

func (r *runner) startNext(traced bool, prepare func(*tree)) (*tree, error) {
	next, err := r.startHeld(prepare)
	if err == nil && traced && !next.traced {
		return nil, errors.New("cannot start the next run under the tracer, as the earlier ones were")
	}
	return next, err
}

func (r *runner) runOnce(t *tree) (*spec.Result, error) {
	if t.skipSleep == nil {
		r.clock.StartRun()
	}
	killsBefore := oomKills(r.space)
	close(t.released)
	if !t.traced {
		if err := r.launcher.launch(t); err != nil {
			return nil, err
		}
	}
	t.files.release()

	result := &spec.Result{Traced: t.traced}
	var watching sync.WaitGroup
	watching.Go(func() { result.Usage = r.monitor.watch(t) })
	status, err := r.supervisor.supervise(t, result)
	watching.Wait()
	if err != nil {
		return nil, err
	}
	result.Stdout, result.Stderr = t.files.finish()
	if t.slowed {
		r.seen.AddSlowTracer()
	}
	result.Exit = status.ExitStatus()
	if status.Signaled() {
		result.Signal = status.Signal()
	}
	result.HostShort = t.hostShort.Load() && result.Stopped != "" && result.Stopped != spec.StopDeadline
	// A short command can pass a cap and end between two polls.
	switch {
	case (t.lostProcess || !t.traced) && oomKills(r.space) > killsBefore:
		// The kernel does not say whom it killed, but a command is its first choice.
		result.Stopped, result.HostShort = spec.StopMemory, true
	case result.Stopped != "":
	case result.Stdout.Truncated || result.Stderr.Truncated:
		result.Stopped = spec.StopOutput
	case t.peak > r.spec.Limits.Memory:
		result.Stopped = spec.StopMemory
	case r.space.Used() > r.spec.Limits.Disk:
		result.Stopped = spec.StopDisk
	}
	return result, nil
}
