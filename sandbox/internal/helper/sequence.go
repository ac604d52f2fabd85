package helper

import (
	"cmp"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/inject"
	"github.com/gate/gate/sandbox/spec"
)

// This file makes the runs of a Spec.Sequence.

// runSequence returns the last run, which holds the others.
func (r *runner) runSequence(next *tree) (*spec.Result, error) {
	var earlier []spec.Result
	var second overlap
	injected := &inject.Fault{Sequence: r.spec.Sequence}
	injected.Overlap = func(point spec.InjectionPoint) { second.start(r, point) }
	for run := 1; ; run++ {
		result, err := r.runOnce(next)
		copies, copyErr := second.wait()
		if err := cmp.Or(err, copyErr); err != nil {
			return nil, err
		}
		if len(copies) > 0 && copies[0].HostShort {
			result.Stopped, result.HostShort = copies[0].Stopped, true
		}
		result.Run = run
		if run >= r.spec.Runs || result.Stopped != "" {
			result.Earlier, result.InjectionPoints, result.Struck = append(earlier, copies...), injected.InjectionPoints, injected.Struck
			return result, nil
		}
		result.Effects.Writes = r.seen.Writes(r.space)
		result.Files = r.collector.collectAll(result.Effects.Writes, nil)
		r.seen.EndRun(r.space)
		earlier = append(append(earlier, *result), copies...)
		if err := r.rewindStubs(); err != nil {
			return nil, err
		}
		var prepare func(*tree)
		if run+1 == spec.InjectionRun {
			prepare = func(t *tree) { t.injected = injected }
			injected.Struck = truncateAll(r.space, injected.Paths) || injected.Injected == spec.ClockBack ||
				injected.Injected == spec.SameInstant
		}
		next, err = r.startNext(true, prepare)
		if err != nil {
			return nil, err
		}
	}
}

func (r *runner) rewindStubs() error {
	if r.network != nil {
		r.network.Rewind()
	}
	return r.programs.Rewind(r.space.Places().Scratch)
}

// truncateAll reports whether it has cut any file. It touches only the sandbox's own copies.
func truncateAll(space rootfs.Workspace, paths []string) (cut bool) {
	scratch := space.Places().Scratch
	for _, path := range paths {
		file := insidePath(space, path)
		if rest, temporary := hostfs.Relative(path, spec.ScratchPath); temporary {
			file = hostfs.Resolve(filepath.Join(scratch, rest))
		}
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 ||
			!space.Isolated(file) && !hostfs.Within(file, scratch) {
			continue
		}
		cut = unix.Truncate(file, 0) == nil || cut
	}
	return cut
}

// How long the first copy of an overlap stays where it is, as the sleeps of the second count it. An input may well take
// longer than the five seconds for which Python's sqlite3 waits for a lock, and a change to a file does not.
var holdTimes = map[spec.InjectionPoint]time.Duration{spec.BeforeInput: 8 * time.Second, spec.BeforeChange: time.Second / 2}

// overlap is the second copy of a command.
type overlap struct {
	ended  chan struct{} // nil unless it has been started
	result *spec.Result
	err    error
}

// start returns when the second copy has ended, or is plainly waiting for the first.
func (o *overlap) start(r *runner, point spec.InjectionPoint) {
	const longest = 3 * time.Second
	var slept atomic.Int64
	sleptEnough := func() bool { return time.Duration(slept.Load()) > holdTimes[point] }
	defer func() { slept.Store(int64(time.Hour)) }()
	o.ended = make(chan struct{})
	second, err := r.startNext(true, func(t *tree) {
		t.skipSleep = func(d time.Duration) bool {
			slept.Add(int64(min(d, time.Hour)))
			return !sleptEnough()
		}
	})
	o.err = err
	if err != nil {
		close(o.ended)
		return
	}
	go func() {
		defer close(o.ended)
		o.result, o.err = r.runOnce(second)
	}()
	for began, idle := time.Now(), 0; idle < 2*idlePolls && !sleptEnough() && time.Since(began) < longest; {
		select {
		case <-o.ended:
			return
		case <-time.After(pollPeriod):
		}
		all, _ := r.processes.list(second)
		idle++
		if !allAsleep(family(all, second.pid)) {
			idle = 0
		}
	}
}

// wait returns the result of the second copy, if one has been started since the last call.
func (o *overlap) wait() ([]spec.Result, error) {
	if o.ended == nil {
		return nil, nil
	}
	<-o.ended
	o.ended = nil
	if o.err != nil {
		return nil, o.err
	}
	o.result.Run = spec.InjectionRun
	return []spec.Result{*o.result}, nil
}
