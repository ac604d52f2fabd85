package clock

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// Command is what the handler needs of the command whose waits it may end.
type Command struct {
	PID  int
	Stop func(spec.Stop)
	// SkipSleep, if it is set, is asked whether the command may be spared a sleep.
	SkipSleep func(time.Duration) bool
}

// Handler answers the calls about time in one run.
type Handler struct {
	*env.Env
	clock   *Clock        // nil unless the spec moves it
	network *stub.Network // nil unless the spec needs one
	command Command
	pace    pace
	waits   tracee.PerTask[waiting]
}

// NewHandler accepts nil for the clock and for the network.
func NewHandler(e *env.Env, clock *Clock, network *stub.Network, command Command) *Handler {
	return &Handler{Env: e, clock: clock, network: network, command: command,
		waits: tracee.NewPerTask[waiting](e.Tasks)}
}

// OnClockCall handles a call that reads a clock, or that may wait until a time of day.
func (h *Handler) OnClockCall(c *tracee.Call) {
	h.onTime(c)
	if !c.Settled && FollowsWaits(h.Spec) {
		h.NoteWait(c)
	}
}

// HideVDSO is called as a program starts. Its stack then holds its arguments and its variables, each list ended by a
// zero, and the pairs of the auxiliary vector.
func (h *Handler) HideVDSO(task *tracee.Task) {
	const atIgnore, atSysinfoHeader, page = 1, 33, 4096
	c := &tracee.Call{Task: task}
	if h.clock == nil || c.Read(task.TID) != nil {
		return
	}
	var words []byte
	zeros, isKey := 0, true
	const size = tracee.PointerSize
	for address := c.StackPointer() + size; ; address, words = address+size, words[size:] {
		if len(words) < size {
			words = c.Memory(address, page)
			if len(words) < size {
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
		case isKey && word == atSysinfoHeader && c.Store(address, binary.NativeEndian.AppendUint64(nil, atIgnore)):
			return
		}
		isKey = !isKey
	}
	h.NoteObstacle(spec.ObstacleOtherAnswer, "a program's question about the time", "")
}

// WallClocks are the ids of the clocks that tell the time of day.
var WallClocks = []uint32{unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI}

// FutexClockRealtime is the flag by which a futex's deadline is a time of day.
const FutexClockRealtime = 256

func timePair(nanoseconds, unit int64) []byte {
	seconds := binary.NativeEndian.AppendUint64(nil, uint64(nanoseconds/1e9))
	return binary.NativeEndian.AppendUint64(seconds, uint64(nanoseconds%1e9/unit))
}

func (h *Handler) onTime(c *tracee.Call) {
	if h.clock == nil {
		return
	}
	now, pointer := h.clock.now(), c.Args[c.Status]
	answer, result := timePair(now, 1), int64(0)
	switch c.Name {
	case "time":
		answer, result = answer[:8], now/1e9
	case "gettimeofday":
		// Its second argument, for the time zone, is obsolete.
		answer = timePair(now, 1000)
		if c.Args[2] != 0 {
			c.Store(c.Args[2], make([]byte, 8))
		}
	case "clock_gettime":
		if !slices.Contains(WallClocks, uint32(c.Args[1])) {
			h.showSkipped(c)
			return
		}
	default:
		h.shiftDeadline(c)
		return
	}
	if pointer == 0 && c.Name != "clock_gettime" || c.Store(pointer, answer) {
		c.Skip(result)
	}
}

// shiftDeadline turns a time at which a wait is to end back into the host's, or the wait would be off by years.
func (h *Handler) shiftDeadline(c *tracee.Call) {
	if !hasDeadline(c) || c.Name == "futex" && c.Args[2]&FutexClockRealtime == 0 {
		return
	}
	size := 16
	if c.Name == "timer_settime" { // Its deadline follows a period.
		size = 32
	}
	raw := c.Memory(c.Args[c.Status], size)
	if len(raw) < size {
		return
	}
	seconds := int64(binary.NativeEndian.Uint64(raw[size-16:]))
	deadline := seconds*1e9 + int64(binary.NativeEndian.Uint64(raw[size-8:]))
	distance := func(from int64) int64 { return max(deadline-from, from-deadline) }
	switch {
	case deadline == 0, seconds > math.MaxInt64/2/int64(1e9)+h.clock.now()/2e9:
		return
	case c.Name == "clock_nanosleep" && !slices.Contains(WallClocks, uint32(c.Args[1])):
		return
	case c.Name == "timer_settime" && distance(h.clock.monotonic()) < distance(h.clock.now()):
		return // The call does not name its timer's clock, so that is taken to be the nearer one.
	}
	if h.NeedBuffer(c) {
		copy(raw[size-16:], timePair(max(deadline-h.clock.offset(), 1), 1))
		c.Store(c.Buffer, raw)
		c.SetArgument(c.Status, c.Buffer)
	}
}

// ShowFileTimes has stat report the times of a file by the command's clock.
func (h *Handler) ShowFileTimes(c *tracee.Call) {
	if h.clock == nil || c.Status == 0 {
		return
	}
	// These are the offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	start, count := c.Args[c.Status]+72, 3
	if c.Number() == unix.SYS_STATX {
		start, count = c.Args[c.Status]+64, 4
	}
	c.Later(func(c *tracee.Call) {
		times := c.Memory(start, 16*count)
		if c.Errno() != 0 || len(times) < 16*count {
			return
		}
		for pair := range slices.Chunk(times, 16) {
			stamp := int64(binary.NativeEndian.Uint64(pair))*1e9 + int64(binary.NativeEndian.Uint32(pair[8:]))
			if shown := h.clock.ofFile(stamp); shown != stamp {
				copy(pair, timePair(shown, 1))
			}
		}
		c.Store(start, times)
	})
}

// showSkipped adds the time that was skipped to a reading of a monotonic clock.
func (h *Handler) showSkipped(c *tracee.Call) {
	clocks := []uint64{unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME}
	if answer := c.Args[2]; h.clock.skipped > 0 && slices.Contains(clocks, c.Args[1]) {
		c.Later(func(c *tracee.Call) {
			c.Store(answer, timePair(timeAt(c, answer, syscalls.InNanoseconds)+h.clock.skipped, 1))
		})
	}
}
