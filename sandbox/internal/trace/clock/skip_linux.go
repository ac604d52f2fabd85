package clock

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file skips the time for which a command waits on a stub that hangs. That shows within a second whether it has
// a timeout, and what it does then.

const (
	skipPeriod = 10 * time.Millisecond
	// settledAfter is how long the command must have done nothing before time is skipped, since a healthy stub may be
	// about to answer. hungAfter is the same before it is stopped.
	settledAfter = 50 * time.Millisecond
	hungAfter    = 400 * time.Millisecond
	// socketTimeout takes the place of a longer SO_RCVTIMEO.
	socketTimeout = time.Second
	// maxExactSkips is how many rounds of a loop that works between its sleeps are each given their exact time.
	maxExactSkips = 100
)

// pace is what is known of how a command spends its time.
type pace struct {
	calls int // those that were not about time
	// unseenTimer is true if the command has a timer that the tracer cannot end, so that its waits take their real
	// time.
	unseenTimer bool
	socketTimer bool
}

// NoteActivity is given every call, to tell a command that works from one that only waits.
func (h *Handler) NoteActivity(c *tracee.Call) {
	if c.Action != syscalls.Time && c.Action != syscalls.Wait && c.Action != syscalls.Write &&
		c.Action != syscalls.WriteVector {
		h.pace.calls++
	}
}

// SkipWaits works in the background until the function that it returns is called.
func (h *Handler) SkipWaits() (stop func()) {
	var work sync.WaitGroup
	ended := make(chan struct{})
	work.Go(func() {
		s := skipper{Handler: h}
		for {
			select {
			case <-ended:
				return
			case <-time.After(skipPeriod):
				h.Seen.Mu.Lock()
				s.step()
				h.Seen.Mu.Unlock()
			}
		}
	})
	return func() {
		close(ended)
		work.Wait()
	}
}

type skipper struct {
	*Handler
	hungAt     int64 // by the command's monotonic clock; zero until it has reached the stub
	calls      int
	quietSince time.Time
	skips      int
	worked     bool // it has done something since the last skip
}

func (s *skipper) step() {
	if s.Tasks.Live[s.command.PID] == nil {
		return // Only what it has given up on is left.
	}
	now := s.clock.monotonic()
	if s.hungAt == 0 {
		if !s.reachedHang() {
			return
		}
		s.hungAt = now
	}
	if s.calls != s.pace.calls {
		s.calls, s.quietSince, s.worked = s.pace.calls, time.Now(), true
	}
	quiet := time.Since(s.quietSince)
	if s.endDueWaits(now) || quiet < settledAfter || s.pace.unseenTimer || !s.allAsleep() {
		return
	}
	next, last := s.nextEnd(), s.hungAt+int64(s.Spec.Clock.MaxWait)
	switch {
	case next != 0 && next <= last && now < last:
		// A loop that only sleeps and reads the clock is given longer and longer steps.
		s.skips++
		if !s.worked || s.skips > maxExactSkips {
			next = min(max(next, now+int64(time.Second)+(now-s.hungAt)/8), last)
		}
		s.clock.skipped, s.worked = s.clock.skipped+next-now, false
		s.endDueWaits(next)
	case s.pace.socketTimer && quiet < socketTimeout+hungAfter:
	case quiet >= hungAfter || now >= last:
		s.command.Stop(spec.StopMaxWait)
	}
}

func (s *skipper) reachedHang() bool {
	calls, _ := stub.ReadCalls(filepath.Join(s.At.Scratch, stub.CallLog))
	return s.network != nil && s.network.Hangs() || slices.ContainsFunc(calls, func(c spec.Call) bool {
		return c.Stub >= 0 && c.Stub < len(s.Spec.Stubs) && s.Spec.Stubs[c.Stub].Delay > s.Spec.Clock.MaxWait
	})
}

// allAsleep is false too if a static program waits, since the filter cannot tell its calls from this program's own.
func (s *skipper) allAsleep() bool {
	for tid := range s.Tasks.Live {
		read := func(name string) []byte {
			text, _ := os.ReadFile(fmt.Sprintf("%s/%d/task/%[2]d/%s", s.At.Proc, tid, name))
			return text
		}
		stat := read("stat")
		state := strings.TrimSpace(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if strings.HasPrefix(state, "Z") {
			continue
		} else if !strings.HasPrefix(state, "S") {
			return false
		}
		call := read("syscall")
		caller, err := strconv.ParseUint(strings.TrimSpace(string(call[bytes.LastIndexByte(call, ' ')+1:])), 0, 64)
		if err == nil && caller>>32 == 0 && !bytes.Contains(read("cmdline"), []byte(stub.Flag)) {
			return false
		}
	}
	return true
}

func (s *skipper) nextEnd() (next int64) {
	for _, w := range s.waits {
		for _, end := range []int64{w.until, w.alarm} {
			if end != 0 && (next == 0 || end < next) {
				next = end
			}
		}
	}
	return next
}

// endDueWaits reports whether there was any.
func (s *skipper) endDueWaits(now int64) (found bool) {
	for tid, w := range s.waits {
		if w.alarm != 0 && w.alarm <= now {
			// If the kernel's own timer has gone off as well, a second signal would be one too many.
			w.alarm, found = 0, true
			if s.clock.skipped > 0 {
				s.Tasks.SignalProcess(tid, unix.SIGALRM)
			}
		} else if w.until != 0 && w.until <= now {
			found = true
			if !w.interrupted {
				w.interrupted = true
				// The task is in a call, and cannot be reaped while the lock is held: see waitAndLock.
				unix.Syscall(unix.SYS_TKILL, uintptr(tid), uintptr(unix.SIGSTOP), 0)
			}
		}
	}
	return found
}

// IsInterrupted reports whether the next SIGSTOP of a task is one that was sent to end its wait.
func (h *Handler) IsInterrupted(tid int) bool { return h.waits.Of(tid).interrupted }

// EndInterruption is called when that signal has arrived.
func (h *Handler) EndInterruption(tid int) { h.waits.Of(tid).interrupted = false }
