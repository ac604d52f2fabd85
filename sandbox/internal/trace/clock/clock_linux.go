package clock

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// This file moves a command's wall clock. A time namespace cannot, and a preloaded library would miss static programs.
// So each program is kept from the vDSO, which makes it ask the kernel, and the tracer answers.

// Clock relates the command's time to the host's, over all the runs in one sandbox. The times are nanoseconds since
// 1970.
type Clock struct {
	spec    spec.Clock
	created int64
	runs    []clockRun
	started time.Time // the start of this run, for its monotonic reading
	fault   spec.InjectedFault
	// booted is the monotonic clock at the time born.
	booted int64
	born   time.Time
	// skipped is the time by which the command's clocks have been put forward, under the lock of the Recorder.
	skipped int64
}

// setBack is how far the clock goes back in that fault. The first run is ahead by as much, so that the others are not
// before the times of the files.
const setBack = int64(time.Hour)

type clockRun struct{ real, shown int64 }

// New must be called before any file is put into the sandbox. It returns nil if the clock is not moved.
func New(spec spec.Clock, injected spec.InjectedFault) *Clock {
	if !spec.Moved() {
		return nil
	}
	var monotonic unix.Timespec
	unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic)
	return &Clock{spec: spec, created: fileTime(), fault: injected, booted: monotonic.Nano(), born: time.Now()}
}

// fileTime reads the clock with which the kernel stamps files. It lags the exact one by up to a tick.
func fileTime() int64 {
	var now unix.Timespec
	unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	return now.Nano()
}

// StartRun is called, on a thread with no filter, just before each run.
func (k *Clock) StartRun() {
	if k == nil {
		return
	}
	next := clockRun{real: fileTime(), shown: time.Now().UnixNano()}
	if len(k.runs) > 0 {
		// Each stamp must belong to one run only.
		for ended := time.Now().UnixNano(); next.real <= ended; next.real = fileTime() {
			time.Sleep(500 * time.Microsecond)
		}
		next.shown = max(k.runs[len(k.runs)-1].shown+int64(k.spec.Interval), k.now())
	} else if k.spec.Set {
		next.shown = k.spec.Start
	}
	switch run := len(k.runs) + 1; {
	case run == 1 && k.fault == spec.ClockBack:
		next.shown += setBack
	case run == spec.InjectionRun && (k.fault == spec.ClockBack || k.fault == spec.SameInstant):
		next.shown = k.start()
	}
	k.runs, k.started = append(k.runs, next), time.Now()
}

// start is the time from which the ages of given files count.
func (k *Clock) start() int64 {
	if k.fault == spec.ClockBack {
		return k.runs[0].shown - setBack
	}
	return k.runs[0].shown
}

// monotonic is the command's monotonic clock.
func (k *Clock) monotonic() int64 { return k.booted + int64(time.Since(k.born)) + k.skipped }

// now uses only the monotonic clock, which the tracer's own thread may read without being stopped by its filter.
func (k *Clock) now() int64 {
	return k.runs[len(k.runs)-1].shown + int64(time.Since(k.started)) + k.skipped
}

// offset is how far the command's clock is ahead of the host's.
func (k *Clock) offset() int64 { return k.runs[len(k.runs)-1].shown - k.started.UnixNano() + k.skipped }

// ofFile gives a file's time as the command is to see it. A time from while the sandbox has existed is the kernel's
// stamp. Any other is the host's own, or was set on purpose and so is already right.
func (k *Clock) ofFile(stamp int64) int64 {
	if stamp < k.created || stamp > k.now()-k.offset()+int64(time.Millisecond) {
		return stamp
	}
	run, _ := slices.BinarySearchFunc(k.runs, stamp+1, func(r clockRun, t int64) int { return cmp.Compare(r.real, t) })
	if run == 0 {
		return k.start()
	}
	shown := k.runs[run-1].shown + stamp - k.runs[run-1].real
	if run < len(k.runs) && k.fault == spec.ClockBack {
		return shown
	}
	return min(shown, k.now())
}
