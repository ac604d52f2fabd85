package trace

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"golang.org/x/net/bpf"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file moves a command's wall clock. A time namespace cannot, and a preloaded library would miss static programs.
// So each program is kept from the vDSO, which makes it ask the kernel, and the tracer answers.

// Clock relates the command's time to the host's, over all the runs in one sandbox. The times are nanoseconds since 1970.
type Clock struct {
	spec    model.Clock
	created int64
	runs    []clockRun
	started time.Time // the start of this run, for its monotonic reading
	mishap  model.Mishap
	// booted is the monotonic clock at the time born.
	booted int64
	born   time.Time
	// skipped is the time by which the command's clocks have been put forward, under the lock of the Recorder.
	skipped int64
}

// setBack is how far the clock goes back in that mishap. The first run is ahead by as much, so that the others are not
// before the times of the files.
const setBack = int64(time.Hour)

type clockRun struct{ real, shown int64 }

// NewClock must be called before any file is put into the sandbox. It returns nil if the clock is not moved.
func NewClock(spec model.Clock, mishap model.Mishap) *Clock {
	if !spec.Moved() {
		return nil
	}
	var monotonic unix.Timespec
	unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic)
	return &Clock{spec: spec, created: fileTime(), mishap: mishap, booted: monotonic.Nano(), born: time.Now()}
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
	case run == 1 && k.mishap == model.ClockBack:
		next.shown += setBack
	case run == model.MishapRun && (k.mishap == model.ClockBack || k.mishap == model.SameInstant):
		next.shown = k.start()
	}
	k.runs, k.started = append(k.runs, next), time.Now()
}

// start is the time from which the ages of given files count.
func (k *Clock) start() int64 {
	if k.mishap == model.ClockBack {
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
	if run < len(k.runs) && k.mishap == model.ClockBack {
		return shown
	}
	return min(shown, k.now())
}

// hideVDSO is called as a program starts. Its stack then holds its arguments and its variables, each list ended by a
// zero, and the pairs of the auxiliary vector.
func (t *tracer) hideVDSO(task *task) {
	const atIgnore, atSysinfoHeader, page = 1, 33, 4096
	c := &call{task: task}
	if t.clock == nil || c.read(task.tid) != nil {
		return
	}
	var words []byte
	zeros, isKey := 0, true
	for address := c.stackPointer() + pointerSize; ; address, words = address+pointerSize, words[pointerSize:] {
		if len(words) < pointerSize {
			if words = c.memory(address, page); len(words) < pointerSize {
				break
			}
		}
		word := binary.NativeEndian.Uint64(words)
		switch {
		case zeros < 2:
			if word == 0 {
				zeros++
			}
			continue
		case isKey && word == 0:
			return
		case isKey && word == atSysinfoHeader && c.store(address, binary.NativeEndian.AppendUint64(nil, atIgnore)):
			return
		}
		isKey = !isKey
	}
	t.hinder(model.ObstacleOtherAnswer, "a program's question about the time", "")
}

// wallClocks are the ids of the clocks that tell the time of day.
var wallClocks = []uint32{unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI}

const futexClockRealtime = 256

// clockRule is the part of the filter for a call about time. It is used only if the clock is moved.
func clockRule(call callShape) program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	switch call.name {
	case "clock_gettime":
		return append(onAnyOf(1, wallClocks, trace), allow...)
	case "futex":
		return slices.Concat(loadArgument(2), when(bpf.JumpBitsSet, futexClockRealtime,
			append(onAnyOf(call.status, []uint32{0}, allow), trace...)), allow)
	case "clock_nanosleep", "timer_settime":
		return slices.Concat(loadArgument(2), when(bpf.JumpBitsSet, unix.TIMER_ABSTIME, trace), allow)
	}
	return trace
}

func timePair(nanoseconds, unit int64) []byte {
	seconds := binary.NativeEndian.AppendUint64(nil, uint64(nanoseconds/1e9))
	return binary.NativeEndian.AppendUint64(seconds, uint64(nanoseconds%1e9/unit))
}

func (t *tracer) onTime(c *call) {
	if t.clock == nil {
		return
	}
	now, pointer := t.clock.now(), c.args[c.status]
	answer, result := timePair(now, 1), int64(0)
	switch c.name {
	case "time":
		answer, result = answer[:8], now/1e9
	case "gettimeofday":
		// Its second argument, for the time zone, is obsolete.
		if answer = timePair(now, 1000); c.args[2] != 0 {
			c.store(c.args[2], make([]byte, 8))
		}
	case "clock_gettime":
		if !slices.Contains(wallClocks, uint32(c.args[1])) {
			t.showSkipped(c)
			return
		}
	default:
		t.shiftDeadline(c)
		return
	}
	if pointer == 0 && c.name != "clock_gettime" || c.store(pointer, answer) {
		c.skip(c.tid, result)
	}
}

// shiftDeadline turns a time at which a wait is to end back into the host's, or the wait would be off by years.
func (t *tracer) shiftDeadline(c *call) {
	if !c.hasDeadline() || c.name == "futex" && c.args[2]&futexClockRealtime == 0 {
		return
	}
	size := 16
	if c.name == "timer_settime" { // Its deadline follows a period.
		size = 32
	}
	raw := c.memory(c.args[c.status], size)
	if len(raw) < size {
		return
	}
	seconds := int64(binary.NativeEndian.Uint64(raw[size-16:]))
	deadline := seconds*1e9 + int64(binary.NativeEndian.Uint64(raw[size-8:]))
	distance := func(from int64) int64 { return max(deadline-from, from-deadline) }
	switch {
	case deadline == 0, seconds > math.MaxInt64/2/int64(1e9)+t.clock.now()/2e9:
		return
	case c.name == "clock_nanosleep" && !slices.Contains(wallClocks, uint32(c.args[1])):
		return
	case c.name == "timer_settime" && distance(t.clock.monotonic()) < distance(t.clock.now()):
		return // The call does not name its timer's clock, so that is taken to be the nearer one.
	}
	if t.needBuffer(c) {
		copy(raw[size-16:], timePair(max(deadline-t.clock.offset(), 1), 1))
		c.store(c.buffer, raw)
		c.setArgument(c.status, c.buffer)
	}
}

// showFileTimes has stat report the times of a file by the command's clock.
func (t *tracer) showFileTimes(c *call) {
	if t.clock == nil || c.status == 0 {
		return
	}
	// These are the offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	start, count := c.args[c.status]+72, 3
	if c.number() == unix.SYS_STATX {
		start, count = c.args[c.status]+64, 4
	}
	c.later(func(c *call) {
		times := c.memory(start, 16*count)
		if c.errno() != 0 || len(times) < 16*count {
			return
		}
		for pair := range slices.Chunk(times, 16) {
			stamp := int64(binary.NativeEndian.Uint64(pair))*1e9 + int64(binary.NativeEndian.Uint32(pair[8:]))
			if shown := t.clock.ofFile(stamp); shown != stamp {
				copy(pair, timePair(shown, 1))
			}
		}
		c.store(start, times)
	})
}
