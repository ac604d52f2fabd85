package files

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhatOnlyTheLoaderOrAStubsSearchLookedForIsNotMissed(t *testing.T) {
	r := tracetest.New(t, spec.Full, spec.Spec{})
	reads := NewReads(r.Env, nil)
	for _, c := range []struct {
		number int
		path   string
	}{
		{unix.SYS_OPENAT, "/no/tls/libnss_db.so.2"}, {unix.SYS_FACCESSAT, "/no/tls"},
		{unix.SYS_FACCESSAT, r.At.Tools + "/bin/fanctl"}, {unix.SYS_FACCESSAT, "/no/data"},
	} {
		reads.NoteAbsent(r.Call(c.number, unix.AT_FDCWD, c.path, 0), c.path, false)
	}
	if got := r.Seen.Absent; len(got) != 1 || got[0].Path != "/no/data" {
		t.Errorf("got %+v", got)
	}
}
