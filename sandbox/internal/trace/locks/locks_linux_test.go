package locks

import (
	"io"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestAFlockIsKeptFromTheKernelOnlyOnAFileOfTheHosts(t *testing.T) {
	for name, c := range map[string]struct {
		own       bool
		operation int
		kept      bool
		want      syscall.Errno
	}{
		"the host's": {false, unix.LOCK_EX, true, 0},
		"its own":    {true, unix.LOCK_EX, false, 0},
		"invalid":    {false, unix.LOCK_EX | unix.LOCK_SH, false, unix.EINVAL},
	} {
		r := tracetest.New(t, spec.Landlock, spec.Spec{})
		folder := r.Host
		if c.own {
			folder = r.Own
		}
		call := r.Call(unix.SYS_FLOCK, r.Open(r.Write(folder+"/lock", "")), c.operation)
		New(r.Env, nil).OnLock(call)
		if call.Settled != c.kept || (len(r.Seen.Flocks) > 0) != c.kept || call.Errno() != c.want {
			t.Errorf("%s: got %v, and the tracer keeps %v", name, call.Errno(), r.Seen.Flocks)
		}
	}
}

func TestTheRangeOfARecordLock(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	fd := r.Open(r.Write(r.Host+"/file", "0123456789"))
	for _, c := range []struct {
		asked unix.Flock_t
		want  rootfs.Range
		valid bool
	}{
		{unix.Flock_t{Type: unix.F_RDLCK}, rootfs.WholeFile, true},
		{unix.Flock_t{Type: unix.F_RDLCK, Start: 2, Len: 3}, rootfs.Range{Start: 2, End: 5}, true},
		{unix.Flock_t{Type: unix.F_RDLCK, Whence: io.SeekEnd, Len: -4}, rootfs.Range{Start: 6, End: 10}, true},
		{unix.Flock_t{Type: unix.F_WRLCK}, rootfs.WholeFile, false}, // The file is open only for reading.
	} {
		lock, valid := requestedLock(r.Call(unix.SYS_FCNTL, fd, unix.F_SETLK, bytesOf(&c.asked)))
		if lock.Range != c.want || valid != c.valid {
			t.Errorf("%+v: got %+v, %t", c, lock, valid)
		}
	}
}
