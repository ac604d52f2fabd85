package trace

import (
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	numberOffset      = 0
	archOffset        = 4
	callerHighOffset  = 12
	argumentsOffset   = 16
	x32Bit            = 0x40000000
	foreignCallMark   = 1
	writingOpenFlags  = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	setAttributesCall = 0x401c5820 // FS_IOC_FSSETXATTR
)

// program is a seccomp filter, or a part of one.
type program []bpf.Instruction

func load(offset uint32) program      { return program{bpf.LoadAbsolute{Off: offset, Size: 4}} }
func loadArgument(a argument) program { return load(argumentsOffset + 8*uint32(a-1)) }
func give(verdict uint32) program     { return program{bpf.RetConstant{Val: verdict}} }

// when runs the block if the loaded value passes the test, and skips it otherwise.
func when(test bpf.JumpTest, value uint32, block program) program {
	return append(program{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(block))}}, block...)
}

// filter gives each traced call the block that rule returns for it.
func filter(foreign program, rule func(callShape) program) program {
	p := slices.Concat(
		load(archOffset), when(bpf.JumpNotEqual, auditArch, foreign),
		load(numberOffset),
		// A call that the tracer skipped comes here again, as -1.
		when(bpf.JumpEqual, ^uint32(0), give(unix.SECCOMP_RET_ALLOW)),
		when(bpf.JumpBitsSet, x32Bit, foreign),
		// Operations sent through io_uring bypass the filter. Programs that use it fall back on ordinary calls.
		when(bpf.JumpEqual, unix.SYS_IO_URING_SETUP, give(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))),
	)
	calls := tracedCalls()
	for _, number := range slices.Sorted(maps.Keys(calls)) {
		if block := rule(calls[number]); block != nil {
			p = append(p, when(bpf.JumpEqual, uint32(number), block)...)
		}
	}
	return append(p, give(unix.SECCOMP_RET_ALLOW)...)
}

func onAnyOf(a argument, values []uint32, verdict program) program {
	p := loadArgument(a)
	for _, value := range values {
		p = append(p, when(bpf.JumpEqual, value, verdict)...)
	}
	return append(p, give(unix.SECCOMP_RET_ALLOW)...)
}

func tracingFilter() program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	// The tracer's own thread is under this filter too, and a traced call fails if there is no tracer, as the first
	// execve would. So calls that change nothing are allowed when they come from this program's part of the address
	// space, where no C library is mapped. As a result, the reads of a static program are not seen.
	here := uint32(uint64(reflect.ValueOf(installFilter).Pointer()) >> 32)
	observe := slices.Concat(load(callerHighOffset), when(bpf.JumpEqual, here, allow), trace)

	return filter(give(unix.SECCOMP_RET_TRACE|foreignCallMark), func(call callShape) program {
		switch call.action {
		case actOpen:
			return slices.Concat(loadArgument(call.flags), when(bpf.JumpBitsSet, writingOpenFlags, trace),
				when(bpf.JumpBitsSet, unix.O_PATH, allow), observe)
		case actLook:
			if call.flags != 0 {
				return slices.Concat(loadArgument(call.flags),
					when(bpf.JumpBitsSet, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, allow), observe)
			}
			return observe
		case actExec:
			return observe
		case actSetFlags:
			return onAnyOf(2, []uint32{unix.FS_IOC_SETFLAGS, setAttributesCall}, trace)
		case actRecordLock:
			return onAnyOf(2, []uint32{unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_SETLK, unix.F_OFD_SETLKW}, trace)
		case actSendTo:
			return slices.Concat(loadArgument(6), when(bpf.JumpEqual, 0, allow), trace)
		}
		return trace
	})
}

// metadataFilter gives a verdict to the changes that Landlock does not cover.
func metadataFilter(verdict uint32) program {
	return filter(give(unix.SECCOMP_RET_KILL_PROCESS), func(call callShape) program {
		switch call.action {
		case actMetadata, actTruncate:
			return give(verdict)
		case actSetFlags:
			return onAnyOf(2, []uint32{unix.FS_IOC_SETFLAGS, setAttributesCall}, give(verdict))
		}
		return nil
	})
}

// InstallFilter makes the calls of interest stop for the tracer, in this thread and in all that it starts.
func InstallFilter() error {
	_, err := installFilter(tracingFilter(), 0)
	return err
}

// installFilter returns a listener's descriptor, if the flags ask for one.
func installFilter(p program, flags uintptr) (listener int, err error) {
	raw, err := bpf.Assemble(p)
	if err != nil {
		return -1, err
	}
	instructions := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		instructions[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	code := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	// Without this flag, older kernels slow the command with a mitigation that is meant for hostile code.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&code)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
