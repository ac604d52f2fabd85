package trace

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/seccomp"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/spec"
)

const helperSite seccomp.CallSite = 0x401000

// decide runs a filter on one system call. The virtual machine loads words in network order, unlike seccomp.
func decide(t *testing.T, p seccomp.Program, arch, number uint32, fromHelper bool, args ...uint64) uint32 {
	t.Helper()
	vm, err := bpf.NewVM(p)
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, seccomp.ArgumentsOffset+6*8)
	binary.BigEndian.PutUint32(data[seccomp.NumberOffset:], number)
	binary.BigEndian.PutUint32(data[seccomp.ArchOffset:], arch)
	caller := uint32(helperSite)
	if !fromHelper {
		caller += 2
	}
	binary.BigEndian.PutUint32(data[seccomp.CallerLowOffset:], caller)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[seccomp.ArgumentsOffset+8*i:], uint32(arg))
		binary.BigEndian.PutUint32(data[seccomp.ArgumentsOffset+8*i+4:], uint32(arg>>32))
	}
	verdict, err := vm.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(verdict)
}

func TestFiltersStopTheRightCalls(t *testing.T) {
	if !Supported {
		t.Skip("the tracer does not know this machine")
	}
	const allow, trace, deny = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_TRACE, unix.SECCOMP_RET_ERRNO | 1
	const absent, kill = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS), unix.SECCOMP_RET_KILL_PROCESS
	for name, c := range map[string]struct {
		number            uint32
		args              []uint64
		fromHelper        bool
		tracing, fallback uint32
	}{
		"read":                         {unix.SYS_READ, nil, false, allow, allow},
		"open to write":                {unix.SYS_OPENAT, []uint64{0, 0, unix.O_WRONLY}, false, trace, allow},
		"the helper's open to write":   {unix.SYS_OPENAT, []uint64{0, 0, unix.O_TRUNC}, true, trace, allow},
		"open to read":                 {unix.SYS_OPENAT, nil, false, trace, allow},
		"the helper's open to read":    {unix.SYS_OPENAT, nil, true, allow, allow},
		"open of a folder":             {unix.SYS_OPENAT, []uint64{0, 0, unix.O_DIRECTORY}, false, trace, allow},
		"open of a path alone":         {unix.SYS_OPENAT, []uint64{0, 0, unix.O_PATH}, false, trace, allow},
		"chmod":                        {unix.SYS_FCHMODAT, nil, false, trace, deny},
		"an ioctl that sets flags":     {unix.SYS_IOCTL, []uint64{0, unix.FS_IOC_SETFLAGS}, false, trace, deny},
		"another ioctl":                {unix.SYS_IOCTL, []uint64{0, unix.TCGETS}, false, allow, allow},
		"an ioctl that is not listed":  {unix.SYS_IOCTL, []uint64{0, 0x40087602}, false, trace, deny},
		"an ioctl that only reads":     {unix.SYS_IOCTL, []uint64{0, unix.BLKGETSIZE64}, false, trace, allow},
		"add_key":                      {unix.SYS_ADD_KEY, nil, false, trace, absent},
		"reading a key":                {unix.SYS_KEYCTL, []uint64{unix.KEYCTL_READ}, false, allow, allow},
		"reading its own limits":       {unix.SYS_PRLIMIT64, nil, false, allow, allow},
		"setting its own limits":       {unix.SYS_PRLIMIT64, []uint64{0, 0, 8}, false, trace, allow},
		"a record lock":                {unix.SYS_FCNTL, []uint64{0, unix.F_SETLK}, false, trace, allow},
		"sendto with an address":       {unix.SYS_SENDTO, []uint64{0, 0, 0, 0, 0, 16}, false, trace, allow},
		"sendto on a connection":       {unix.SYS_SENDTO, nil, false, allow, allow},
		"io_uring":                     {unix.SYS_IO_URING_SETUP, nil, false, absent, absent},
		"a call that the tracer skips": {^uint32(0), nil, false, allow, allow},
		"an x32 call":                  {seccomp.X32Bit | 1, nil, false, trace | foreignCallMark, kill},
	} {
		if got := decide(t, Filter(spec.Full, &spec.Spec{}, helperSite), syscalls.AuditArch, c.number,
			c.fromHelper,
			c.args...); got != c.tracing {
			t.Errorf("%s: the tracing filter gives %#x, want %#x", name, got, c.tracing)
		}
		if got := decide(t, metadataFilter(deny, helperSite), syscalls.AuditArch, c.number, c.fromHelper,
			c.args...); got != c.fallback {
			t.Errorf("%s: the metadata filter gives %#x, want %#x", name, got, c.fallback)
		}
	}
	if got := decide(t, Filter(spec.Full, &spec.Spec{}, helperSite), syscalls.AuditArch, unix.SYS_OPENAT2,
		false,
		0, 0, 0, 0, files.OwnOpenMark); got != trace {
		t.Errorf("a command's openat2 with the tracer's mark gives %#x", got)
	}
	if got := decide(t, Filter(spec.Full, &spec.Spec{}, helperSite), unix.AUDIT_ARCH_I386, unix.SYS_READ,
		false); got != trace|foreignCallMark {
		t.Errorf("a 32-bit call gives %#x", got)
	}
}

func TestABriefRunStopsForFstatOnlyIfItMust(t *testing.T) {
	if !Supported {
		t.Skip("the tracer does not know this machine")
	}
	brief := spec.Watch{Brief: true}
	for name, c := range map[string]struct {
		spec.Spec
		stops bool
	}{
		"a full run":            {spec.Spec{}, true},
		"a brief one":           {spec.Spec{Watch: brief}, false},
		"bash":                  {spec.Spec{Watch: spec.Watch{Brief: true, Loading: spec.StatAfterOpen}}, true},
		"a stated owner":        {spec.Spec{Watch: brief, Given: []spec.Given{{Owner: spec.Stated{Set: true}}}}, true},
		"a clock, for two runs": {spec.Spec{Watch: brief, Runs: 2, Clock: spec.Clock{Set: true}}, true},
	} {
		stops := func(number uint32, args ...uint64) bool {
			return decide(t, Filter(spec.Full, &c.Spec, helperSite), syscalls.AuditArch, number, false, args...) != unix.SECCOMP_RET_ALLOW
		}
		if stops(unix.SYS_FSTAT) != c.stops || stops(unix.SYS_STATX, 3, 0, unix.AT_EMPTY_PATH) != c.stops || !stops(unix.SYS_STATX) {
			t.Errorf("%s is wrong", name)
		}
	}
}
