package clock

import (
	"encoding/binary"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file follows the timeouts and the alarms that a command sets, so that skip_linux.go can end them early.

// waiting is what a task waits for. The times are those of the command's monotonic clock, and zero is none.
type waiting struct {
	until, alarm int64
	// expire gives the wait the result of a timeout. It and last outlive the call, which the kernel may restart.
	expire func(*tracee.Call)
	last   int64
	// interrupted is true from when the tracer sends SIGSTOP, to end the wait, until that signal arrives.
	interrupted bool
}

// FollowsWaits reports whether a spec needs the command's timeouts and sleeps to stop for the tracer.
func FollowsWaits(s *spec.Spec) bool {
	return s.Clock.MaxWait > 0 || s.Sequence.Injected == spec.Overlap
}

// timeAt reads a pair of seconds and fractions. It returns 0 if there is none, or if that is too far off to matter.
func timeAt(c *tracee.Call, address uint64, form syscalls.LimitForm) int64 {
	raw := c.Memory(address, 16)
	if len(raw) < 16 || binary.NativeEndian.Uint64(raw) > math.MaxInt64/uint64(time.Second)-1 {
		return 0
	}
	fraction := int64(binary.NativeEndian.Uint64(raw[8:]))
	if form == syscalls.InMicroseconds {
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
func hasDeadline(c *tracee.Call) bool {
	switch c.Name {
	case "futex":
		return c.Original[2]&futexCommandMask != futexWait
	case "clock_nanosleep", "timer_settime":
		return c.Original[2]&unix.TIMER_ABSTIME != 0
	}
	return false
}

// endOf turns the time that a call gives into one of the command's monotonic clock.
func (h *Handler) endOf(c *tracee.Call, given int64) int64 {
	switch monotonic, wall := h.clock.monotonic(), h.clock.now(); {
	case given <= 0:
		return 0
	case !hasDeadline(c):
		return monotonic + min(given, math.MaxInt64-monotonic)
	case given > monotonic/2+wall/2:
		return given - wall + monotonic
	}
	return given
}

// NoteWait records when a call that waits will time out.
func (h *Handler) NoteWait(c *tracee.Call) {
	args, name, w := c.Original, c.Name, h.waits.Of(c.TID)
	var given int64
	switch command := args[2] & futexCommandMask; {
	case c.Number() == unix.SYS_TIMERFD_SETTIME:
		h.pace.unseenTimer = true
		return
	case name == "timer_settime":
		w.alarm = h.endOf(c, timeAt(c, args[3]+16, syscalls.InNanoseconds))
		return
	case name == "restart":
		h.awaitEnd(c, w.last)
		return
	case c.Limit == 0, name == "futex" && command != futexWait && command != futexWaitBitset:
		return
	case c.Limit == syscalls.InMilliseconds:
		given = int64(int32(args[c.Status])) * 1e6
	default:
		given = timeAt(c, args[c.Status], c.Limit)
	}
	sleeps := name == "nanosleep" || name == "clock_nanosleep" && !hasDeadline(c)
	if skip := h.command.SkipSleep; skip != nil && sleeps && skip(time.Duration(given)) {
		c.Skip(0)
		return
	}
	w.last, w.expire = h.endOf(c, given), func(c *tracee.Call) {
		if name == "select" { // After a timeout its three sets are empty.
			for _, set := range args[2:5] {
				c.Store(set, make([]byte, (min(uint32(args[1]), 1<<20)+7)/8))
			}
		}
		c.SetResult(-map[string]int64{"futex": int64(unix.ETIMEDOUT), "sigtimedwait": int64(unix.EAGAIN)}[name])
	}
	h.awaitEnd(c, w.last)
}

func (h *Handler) awaitEnd(c *tracee.Call, until int64) {
	const firstRestartCode = 512 // ERESTARTSYS, which only a tracer sees
	w := h.waits.Of(c.TID)
	w.until = until
	if until == 0 {
		return
	}
	c.Later(func(c *tracee.Call) {
		w.until = 0
		if w.interrupted && (c.Errno() == unix.EINTR || c.Errno() >= firstRestartCode) {
			w.expire(c)
		}
	})
}

// NoteTimer records an alarm, or the timeout of a socket.
func (h *Handler) NoteTimer(c *tracee.Call) {
	switch c.Name {
	case "alarm":
		h.waits.Of(c.TID).alarm = h.endOf(c, int64(uint32(c.Args[1]))*1e9)
	case "setitimer":
		if int32(c.Args[1]) == int32(unix.ItimerReal) {
			h.waits.Of(c.TID).alarm = h.endOf(c, timeAt(c, c.Args[2]+16, syscalls.InMicroseconds))
		}
	case "timer_create":
		// A struct sigevent starts with a value, the signal, and 0 if that is simply sent.
		if event := c.Memory(c.Args[2], 16); len(event) == 16 &&
			binary.NativeEndian.Uint64(event[8:]) != uint64(unix.SIGALRM) {
			h.pace.unseenTimer = true
		}
	case "setsockopt":
		h.shortenSocketTimeout(c)
	}
}

// shortenSocketTimeout deals with the one limit that belongs to a socket, and not to the call that waits.
func (h *Handler) shortenSocketTimeout(c *tracee.Call) {
	if int32(c.Args[2]) != unix.SOL_SOCKET || int32(c.Args[3]) != unix.SO_RCVTIMEO {
		return
	}
	given := time.Duration(timeAt(c, c.Args[4], syscalls.InMicroseconds))
	if given <= 0 || given > h.Spec.Clock.MaxWait {
		return
	}
	h.pace.socketTimer = true
	if given > socketTimeout && h.NeedBuffer(c) {
		c.Store(c.Buffer, timePair(int64(socketTimeout), 1000))
		c.SetArgument(4, c.Buffer)
	}
}
