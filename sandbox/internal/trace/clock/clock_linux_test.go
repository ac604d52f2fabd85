package clock

import (
	"encoding/binary"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestOnlyTheKernelsOwnStampsAreMoved(t *testing.T) {
	const start = int64(1e18)
	k := New(spec.Clock{Set: true, Start: start}, 0)
	k.StartRun()
	now, day := fileTime(), int64(24*time.Hour)
	for name, c := range map[string]struct{ stamp, want int64 }{
		"just written":      {now, start},
		"the host's":        {now - day, now - day},
		"set in the future": {now + day, now + day},
	} {
		if got := k.ofFile(c.stamp); got < c.want || got > c.want+int64(time.Hour) {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestOnlyAWallClockIsAnswered(t *testing.T) {
	const seconds = 1e9
	s := spec.Spec{Clock: spec.Clock{Set: true, Start: seconds * 1e9}}
	r, k := tracetest.New(t, spec.Full, s), New(s.Clock, 0)
	k.StartRun()
	for id, want := range map[int]uint64{unix.CLOCK_REALTIME: seconds, unix.CLOCK_TAI: seconds, unix.CLOCK_MONOTONIC: 0} {
		answer := make([]byte, 16)
		NewHandler(r.Env, k, nil, Command{}).OnClockCall(r.Call(unix.SYS_CLOCK_GETTIME, id, answer))
		if got := binary.NativeEndian.Uint64(answer); got < want || got > want+3600 {
			t.Errorf("clock %d: got %d, want %d", id, got, want)
		}
	}
}
