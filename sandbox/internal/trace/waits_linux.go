package trace

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file follows the timeouts and the alarms that a command sets, so that skip_linux.go can end them early.

// limitForm is how a call gives a time.
type limitForm uint8

const (
	inMilliseconds limitForm = iota + 1 // an int, which is negative for no limit
	inMicroseconds                      // a pointer to a struct timeval
	inNanoseconds                       // a pointer to a struct timespec
)

// waiting is what a task waits for. The times are those of the command's monotonic clock, and zero is none.
type waiting struct {
	until, alarm int64
	// expire gives the wait the result of a timeout. It and last outlive the call, which the kernel may restart.
	expire func(*call)
	last   int64
	// interrupted is true from when the tracer sends SIGSTOP, to end the wait, until that signal arrives.
	interrupted bool
}

func followsWaits(spec *model.Spec) bool {
	return spec.Clock.Patience > 0 || spec.Sequence.Mishap == model.Overlap
}

// waitRule is the part of the filter for a call that waits, or reads a clock. The runtime makes such calls on the
// tracer's own thread too, from this program or from its vDSO, and those must not be stopped.
func waitRule(call callShape) program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	switch call.name {
	case "clock_gettime":
		const atSysinfoHeader, vdsoBytes = 33, 16 << 10
		pairs, _ := unix.Auxv()
		var vdso uint64
		if i := slices.IndexFunc(pairs, func(pair [2]uintptr) bool { return pair[0] == atSysinfoHeader }); i >= 0 {
			vdso = uint64(pairs[i][1])
		}
		own := slices.Concat(load(callerLowOffset),
			when(bpf.JumpGreaterOrEqual, uint32(vdso), when(bpf.JumpLessThan, uint32(vdso)+vdsoBytes, allow)))
		return slices.Concat(onAnyOf(1, wallClocks, trace), load(callerHighOffset),
			when(bpf.JumpEqual, uint32(vdso>>32), own), CallSite(0).unlessOwn(trace))
	case "futex":
		return append(onAnyOf(call.status, []uint32{0}, allow), CallSite(0).unlessOwn(trace)...)
	}
	return CallSite(0).unlessOwn(trace)
}

// timeAt reads a pair of seconds and fractions. It returns 0 if there is none, or if that is too far off to matter.
func (c *call) timeAt(address uint64, form limitForm) int64 {
	raw := c.memory(address, 16)
	if len(raw) < 16 || binary.NativeEndian.Uint64(raw) > math.MaxInt64/uint64(time.Second)-1 {
		return 0
	}
	fraction := int64(binary.NativeEndian.Uint64(raw[8:]))
	if form == inMicroseconds {
		fraction *= 1000
	}
	return int64(binary.NativeEndian.Uint64(raw))*1e9 + fraction
}

const (
	futexCommandMask = 127
	futexWait        = 0
	futexWaitBitset  = 9
)

// hasDeadline reports whether a call gives the time at which it ends, and not how long it lasts.
func (c *call) hasDeadline() bool {
	switch c.name {
	case "futex":
		return c.original[2]&futexCommandMask != futexWait
	case "clock_nanosleep", "timer_settime":
		return c.original[2]&unix.TIMER_ABSTIME != 0
	}
	return false
}

// endOf turns the time that a call gives into one of the command's monotonic clock.
func (t *tracer) endOf(c *call, given int64) int64 {
	switch monotonic, wall := t.clock.monotonic(), t.clock.now(); {
	case given <= 0:
		return 0
	case !c.hasDeadline():
		return monotonic + min(given, math.MaxInt64-monotonic)
	case given > monotonic/2+wall/2:
		return given - wall + monotonic
	}
	return given
}

func (t *tracer) noteWait(c *call) {
	args, name, w := c.original, c.name, &c.waiting
	var given int64
	switch command := args[2] & futexCommandMask; {
	case c.number() == unix.SYS_TIMERFD_SETTIME:
		t.pace.unseenTimer = true
		return
	case name == "timer_settime":
		w.alarm = t.endOf(c, c.timeAt(args[3]+16, inNanoseconds))
		return
	case name == "restart":
		t.awaitEnd(c, w.last)
		return
	case c.limit == 0, name == "futex" && command != futexWait && command != futexWaitBitset:
		return
	case c.limit == inMilliseconds:
		given = int64(int32(args[c.status])) * 1e6
	default:
		given = c.timeAt(args[c.status], c.limit)
	}
	sleeps := name == "nanosleep" || name == "clock_nanosleep" && !c.hasDeadline()
	if skip := t.command.SkipSleep; skip != nil && sleeps && skip(time.Duration(given)) {
		c.skip(c.tid, 0)
		return
	}
	w.last, w.expire = t.endOf(c, given), func(c *call) {
		if name == "select" { // After a timeout its three sets are empty.
			for _, set := range args[2:5] {
				c.store(set, make([]byte, (min(uint32(args[1]), 1<<20)+7)/8))
			}
		}
		c.setResult(c.tid, -map[string]int64{"futex": int64(unix.ETIMEDOUT), "sigtimedwait": int64(unix.EAGAIN)}[name])
	}
	t.awaitEnd(c, w.last)
}

func (t *tracer) awaitEnd(c *call, until int64) {
	const firstRestartCode = 512 // ERESTARTSYS, which only a tracer sees
	w := &c.waiting
	if w.until = until; until == 0 {
		return
	}
	c.later(func(c *call) {
		if w.until = 0; w.interrupted && (c.errno() == unix.EINTR || c.errno() >= firstRestartCode) {
			w.expire(c)
		}
	})
}

func (t *tracer) noteTimer(c *call) {
	switch c.name {
	case "alarm":
		c.waiting.alarm = t.endOf(c, int64(uint32(c.args[1]))*1e9)
	case "setitimer":
		if int32(c.args[1]) == int32(unix.ItimerReal) {
			c.waiting.alarm = t.endOf(c, c.timeAt(c.args[2]+16, inMicroseconds))
		}
	case "timer_create":
		// A struct sigevent starts with a value, the signal, and 0 if that is simply sent.
		if event := c.memory(c.args[2], 16); len(event) == 16 &&
			binary.NativeEndian.Uint64(event[8:]) != uint64(unix.SIGALRM) {
			t.pace.unseenTimer = true
		}
	case "setsockopt":
		t.shortenSocketTimeout(c)
	}
}

// shortenSocketTimeout deals with the one limit that belongs to a socket, and not to the call that waits.
func (t *tracer) shortenSocketTimeout(c *call) {
	if int32(c.args[2]) != unix.SOL_SOCKET || int32(c.args[3]) != unix.SO_RCVTIMEO {
		return
	}
	given := time.Duration(c.timeAt(c.args[4], inMicroseconds))
	if given <= 0 || given > t.spec.Clock.Patience {
		return
	}
	if t.pace.socketTimer = true; given > socketTimeout && t.needBuffer(c) {
		c.store(c.buffer, timePair(int64(socketTimeout), 1000))
		c.setArgument(4, c.buffer)
	}
}

// showSkipped adds the time that was skipped to a reading of a monotonic clock.
func (t *tracer) showSkipped(c *call) {
	clocks := []uint64{unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME}
	if answer := c.args[2]; t.clock.skipped > 0 && slices.Contains(clocks, c.args[1]) {
		c.later(func(c *call) { c.store(answer, timePair(c.timeAt(answer, inNanoseconds)+t.clock.skipped, 1)) })
	}
}
