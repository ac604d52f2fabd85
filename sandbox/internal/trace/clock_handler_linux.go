package trace

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// clockCommand is what the handler needs of the command whose waits it may end.
type clockCommand struct {
	PID  int
	Stop func(model.Stop)
	// SkipSleep, if it is set, is asked whether the command may be spared a sleep.
	SkipSleep func(time.Duration) bool
}

// clockHandler answers the calls about time in one run.
type clockHandler struct {
	*environment
	clock   *Clock        // nil unless the spec moves it
	network *stub.Network // nil unless the spec needs one
	command clockCommand
	pace    pace
	waits   perTask[waiting]
}

// newClockHandler accepts nil for the clock and for the network.
func newClockHandler(e *environment, clock *Clock, network *stub.Network, command clockCommand) *clockHandler {
	return &clockHandler{environment: e, clock: clock, network: network, command: command, waits: newPerTask[waiting](e.tasks)}
}

// onClockCall handles a call that reads a clock, or that may wait until a time of day.
func (h *clockHandler) onClockCall(c *call) {
	h.onTime(c)
	if !c.settled && followsWaits(h.spec) {
		h.noteWait(c)
	}
}

// hideVDSO is called as a program starts. Its stack then holds its arguments and its variables, each list ended by a
// zero, and the pairs of the auxiliary vector.
func (h *clockHandler) hideVDSO(task *task) {
	const atIgnore, atSysinfoHeader, page = 1, 33, 4096
	c := &call{task: task}
	if h.clock == nil || c.Read(task.tid) != nil {
		return
	}
	var words []byte
	zeros, isKey := 0, true
	for address := c.StackPointer() + pointerSize; ; address, words = address+pointerSize, words[pointerSize:] {
		if len(words) < pointerSize {
			words = c.memory(address, page)
			if len(words) < pointerSize {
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
	h.hinder(model.ObstacleOtherAnswer, "a program's question about the time", "")
}

// wallClocks are the ids of the clocks that tell the time of day.
var wallClocks = []uint32{unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI}

const futexClockRealtime = 256

func timePair(nanoseconds, unit int64) []byte {
	seconds := binary.NativeEndian.AppendUint64(nil, uint64(nanoseconds/1e9))
	return binary.NativeEndian.AppendUint64(seconds, uint64(nanoseconds%1e9/unit))
}

func (h *clockHandler) onTime(c *call) {
	if h.clock == nil {
		return
	}
	now, pointer := h.clock.now(), c.args[c.status]
	answer, result := timePair(now, 1), int64(0)
	switch c.name {
	case "time":
		answer, result = answer[:8], now/1e9
	case "gettimeofday":
		// Its second argument, for the time zone, is obsolete.
		answer = timePair(now, 1000)
		if c.args[2] != 0 {
			c.store(c.args[2], make([]byte, 8))
		}
	case "clock_gettime":
		if !slices.Contains(wallClocks, uint32(c.args[1])) {
			h.showSkipped(c)
			return
		}
	default:
		h.shiftDeadline(c)
		return
	}
	if pointer == 0 && c.name != "clock_gettime" || c.store(pointer, answer) {
		c.Skip(result)
	}
}

// shiftDeadline turns a time at which a wait is to end back into the host's, or the wait would be off by years.
func (h *clockHandler) shiftDeadline(c *call) {
	if !hasDeadline(c) || c.name == "futex" && c.args[2]&futexClockRealtime == 0 {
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
	case deadline == 0, seconds > math.MaxInt64/2/int64(1e9)+h.clock.now()/2e9:
		return
	case c.name == "clock_nanosleep" && !slices.Contains(wallClocks, uint32(c.args[1])):
		return
	case c.name == "timer_settime" && distance(h.clock.monotonic()) < distance(h.clock.now()):
		return // The call does not name its timer's clock, so that is taken to be the nearer one.
	}
	if h.needBuffer(c) {
		copy(raw[size-16:], timePair(max(deadline-h.clock.offset(), 1), 1))
		c.store(c.buffer, raw)
		c.setArgument(c.status, c.buffer)
	}
}

// showFileTimes has stat report the times of a file by the command's clock.
func (h *clockHandler) showFileTimes(c *call) {
	if h.clock == nil || c.status == 0 {
		return
	}
	// These are the offsets in struct stat and struct statx, which are the same on amd64 and arm64.
	start, count := c.args[c.status]+72, 3
	if c.Number() == unix.SYS_STATX {
		start, count = c.args[c.status]+64, 4
	}
	c.later(func(c *call) {
		times := c.memory(start, 16*count)
		if c.Errno() != 0 || len(times) < 16*count {
			return
		}
		for pair := range slices.Chunk(times, 16) {
			stamp := int64(binary.NativeEndian.Uint64(pair))*1e9 + int64(binary.NativeEndian.Uint32(pair[8:]))
			if shown := h.clock.ofFile(stamp); shown != stamp {
				copy(pair, timePair(shown, 1))
			}
		}
		c.store(start, times)
	})
}

// showSkipped adds the time that was skipped to a reading of a monotonic clock.
func (h *clockHandler) showSkipped(c *call) {
	clocks := []uint64{unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME}
	if answer := c.args[2]; h.clock.skipped > 0 && slices.Contains(clocks, c.args[1]) {
		c.later(func(c *call) { c.store(answer, timePair(timeAt(c, answer, inNanoseconds)+h.clock.skipped, 1)) })
	}
}
