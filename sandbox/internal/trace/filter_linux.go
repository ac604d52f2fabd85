package trace

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file decides which calls stop for the tracer.

// foreignCallMark is the data with which the filter stops a call of another machine.
const foreignCallMark = 1

// Filter makes the calls of interest stop for the tracer.
type Filter struct{ program program }

// NewFilter returns the filter for a command.
func NewFilter(level model.Level, spec *model.Spec, caller CallSite) Filter {
	return Filter{tracingFilter(level, spec, caller)}
}

// Equal reports whether two filters have the same instructions.
func (f Filter) Equal(other Filter) bool { return slices.Equal(f.program, other.program) }

// Install applies the filter to this thread, and to all that it starts.
func (f Filter) Install() error {
	_, err := installFilter(f.program, 0)
	return err
}

// filter gives each traced call the block that rule returns for it, and a call of another machine the foreign one.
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
	blocks := map[int]program{}
	for number, call := range tracedCalls() {
		blocks[number] = rule(call)
	}
	return slices.Concat(p, byNumber(blocks), give(unix.SECCOMP_RET_ALLOW))
}

func tracingFilter(level model.Level, spec *model.Spec, caller CallSite) program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	observe := caller.unlessOwn(trace)
	return filter(give(unix.SECCOMP_RET_TRACE|foreignCallMark), func(call callShape) program {
		switch call.action {
		case actOpen:
			return slices.Concat(loadArgument(int(call.flags)), when(bpf.JumpBitsSet, writingOpenFlags, trace), observe)
		case actLook, actList, actExec, actPeek, actReadLink, actChangeFolder, actGetFolder, actGetAttribute, actDisk,
			actSocket, actPrivileged, actChangeRights:
			return observe
		case actOpenHow:
			return slices.Concat(loadArgument(5), when(bpf.JumpEqual, ownOpenMark, observe), trace)
		case actIoctl:
			return slices.Concat(onAnyOf(2, everydayIoctls, allow), onAnyOf(2, flagIoctls, trace), observe)
		case actRecordLock:
			locks := onAnyOf(2, slices.Concat(lockCommands, ownerCommands), trace)
			if spec.Record { // The answer must include the host's locks.
				locks = append(locks, onAnyOf(2, []uint32{unix.F_GETLK, unix.F_OFD_GETLK}, trace)...)
			}
			if spec.Watch.Loading == model.MoveAfterOpen {
				return slices.Concat(locks, onAnyOf(2, duplications, observe), allow)
			}
			return append(locks, allow...)
		case actWait, actTimer:
			if !followsWaits(spec) {
				return nil
			}
			return waitRule(call)
		case actWrite, actWriteVector, actWriteElsewhere:
			if spec.Sequence.Mishap != 0 {
				return CallSite(0).unlessOwn(trace)
			} else if spec.Watch.NotFound == "" || call.action == actWriteElsewhere {
				return nil
			}
			return append(onAnyOf(1, []uint32{2}, observe), allow...)
		case actPeer, actReceiveMessage:
			if !spec.Serves() {
				return nil
			} else if call.status == 5 { // recv is recvfrom with no address.
				return append(onAnyOf(int(call.status), []uint32{0}, allow), observe...)
			}
			return observe
		case actSystemName:
			if spec.Hostname == "" && !spec.Record {
				return nil
			}
			return observe
		case actSystemInfo:
			if !spec.Record && !slices.ContainsFunc(spec.Given, func(g model.Given) bool { return g.Path == loadFile }) {
				return nil
			}
			return observe
		case actTime:
			if !spec.Clock.Moved() {
				return nil
			}
			if followsWaits(spec) && call.name != "time" && call.name != "gettimeofday" {
				return waitRule(call)
			}
			return clockRule(call)
		case actSendTo:
			return slices.Concat(onAnyOf(6, []uint32{0}, allow), trace)
		case actKeyring:
			return keyringRule(call, trace)
		case actOnProcess:
			return processRule(call, caller, trace)
		case actSeccomp:
			return slices.Concat(loadArgument(2), when(bpf.JumpBitsSet, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, trace),
				allow)
		case actListMounts:
			if !level.UsesCopy() { // A program then reads /proc/self/mountinfo, where it is shown the host's.
				return give(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
			}
			return nil
		}
		return trace
	})
}

// keyringRule allows the operations that only read.
func keyringRule(call callShape, verdict program) program {
	if call.name != "keyctl" {
		return verdict
	}
	reading := []uint32{unix.KEYCTL_DESCRIBE, unix.KEYCTL_READ, unix.KEYCTL_GET_SECURITY, unix.KEYCTL_CAPABILITIES}
	return append(onAnyOf(1, reading, give(unix.SECCOMP_RET_ALLOW)), verdict...)
}

// processRule gives a verdict to a call that could act on another process.
func processRule(call callShape, caller CallSite, verdict program) program {
	allow := give(unix.SECCOMP_RET_ALLOW)
	switch call.name {
	case "prlimit": // Every program reads its limits as it starts.
		return slices.Concat(loadArgument(1), when(bpf.JumpEqual, 0, onAnyOf(3, []uint32{0}, allow)),
			caller.unlessOwn(verdict))
	case "setpgid": // With 0 it makes a new group, as the helper does before the command can be traced.
		return append(onAnyOf(2, []uint32{0}, allow), verdict...)
	case "tgkill": // Go's runtime signals its threads from another address than other calls come from.
		return CallSite(0).unlessOwn(verdict)
	}
	return caller.unlessOwn(verdict)
}

// lockCommands are those of fcntl that can keep another process waiting. A lease does so for whoever opens the file.
var lockCommands = []uint32{unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_SETLK, unix.F_OFD_SETLKW, unix.F_SETLEASE}

// clockRule is the part of the filter for a call about time. It is used only if the clock is moved.
func clockRule(call callShape) program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	switch call.name {
	case "clock_gettime":
		return append(onAnyOf(1, wallClocks, trace), allow...)
	case "futex":
		return slices.Concat(loadArgument(2), when(bpf.JumpBitsSet, futexClockRealtime,
			append(onAnyOf(int(call.status), []uint32{0}, allow), trace...)), allow)
	case "clock_nanosleep", "timer_settime":
		return slices.Concat(loadArgument(2), when(bpf.JumpBitsSet, unix.TIMER_ABSTIME, trace), allow)
	}
	return trace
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
		return append(onAnyOf(int(call.status), []uint32{0}, allow), CallSite(0).unlessOwn(trace)...)
	}
	return CallSite(0).unlessOwn(trace)
}

// ServeHostNetlink has those sockets made in the host's network, for this thread and all that it starts. If it cannot,
// the tracer sees each such call, and records an obstacle. The result, if it is not nil, ends the service.
func ServeHostNetlink() (stop func()) {
	allow := give(unix.SECCOMP_RET_ALLOW)
	return listen(filter(allow, func(call callShape) program {
		if call.action != actSocket {
			return nil
		}
		return slices.Concat(loadArgument(1), when(bpf.JumpNotEqual, unix.AF_NETLINK, allow),
			onAnyOf(3, readableNetlink, give(unix.SECCOMP_RET_USER_NOTIF)), allow)
	}), openHostNetlink)
}
