package trace

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/seccomp"
	"github.com/gate/gate/sandbox/internal/trace/clock"
	"github.com/gate/gate/sandbox/internal/trace/files"
	"github.com/gate/gate/sandbox/internal/trace/guard"
	"github.com/gate/gate/sandbox/internal/trace/modules"
	"github.com/gate/gate/sandbox/internal/trace/network"
	"github.com/gate/gate/sandbox/internal/trace/supply"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides which calls stop for the tracer.

// foreignCallMark is the data with which the filter stops a call of another machine.
const foreignCallMark = 1

// These are the verdicts that most rules end in.
var (
	allow       = seccomp.Return(unix.SECCOMP_RET_ALLOW)
	trace       = seccomp.Return(unix.SECCOMP_RET_TRACE)
	unsupported = seccomp.Return(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS))
)

// allowIfZero allows a call if an argument is zero, and otherwise goes on.
func allowIfZero(a syscalls.Argument) seccomp.Program {
	return seccomp.OnAnyOf(int(a), []uint32{0}, allow)
}

// filter gives each traced call the block that rule returns for it, and a call of another machine the foreign one.
func filter(foreign seccomp.Program, rule func(syscalls.Shape) seccomp.Program) seccomp.Program {
	p := slices.Concat(
		seccomp.Load(seccomp.ArchOffset), seccomp.When(bpf.JumpNotEqual, syscalls.AuditArch, foreign),
		seccomp.Load(seccomp.NumberOffset),
		// A call that the tracer skipped comes here again, as -1.
		seccomp.When(bpf.JumpEqual, ^uint32(0), allow),
		seccomp.When(bpf.JumpBitsSet, seccomp.X32Bit, foreign),
		// Operations sent through io_uring bypass the filter. Programs that use it fall back on ordinary calls.
		seccomp.When(bpf.JumpEqual, unix.SYS_IO_URING_SETUP, unsupported),
	)
	blocks := map[int]seccomp.Program{}
	for number, call := range syscalls.Table() {
		blocks[number] = rule(call)
	}
	return slices.Concat(p, seccomp.ByNumber(blocks), allow)
}

// Filter makes the calls of interest stop for the tracer.
func Filter(level spec.Level, s *spec.Spec, caller seccomp.CallSite) seccomp.Program {
	observe, seesDescriptors := caller.UnlessOwn(trace), needsFstat(s)
	return filter(seccomp.Return(unix.SECCOMP_RET_TRACE|foreignCallMark), func(call syscalls.Shape) seccomp.Program {
		switch call.Action {
		case syscalls.Open:
			return slices.Concat(seccomp.LoadArgument(int(call.Flags)),
				seccomp.When(bpf.JumpBitsSet, syscalls.WritingOpenFlags, trace), observe)
		case syscalls.Look:
			switch {
			case seesDescriptors || call.Status == 0:
			case call.File.Path == 0:
				return nil
			case call.Flags != 0: // The C library makes fstat as this call, with an empty path.
				return slices.Concat(seccomp.LoadArgument(int(call.Flags)),
					seccomp.When(bpf.JumpBitsSet, unix.AT_EMPTY_PATH, allow), observe)
			}
			return observe
		case syscalls.List, syscalls.Exec, syscalls.Peek, syscalls.ReadLink, syscalls.ChangeFolder,
			syscalls.GetFolder, syscalls.GetAttribute, syscalls.Disk,
			syscalls.Socket, syscalls.Privileged, syscalls.ChangeRights:
			return observe
		case syscalls.OpenHow:
			return slices.Concat(seccomp.LoadArgument(5), seccomp.When(bpf.JumpEqual, files.OwnOpenMark, observe),
				trace)
		case syscalls.Ioctl:
			return slices.Concat(seccomp.OnAnyOf(2, guard.EverydayIoctls, allow),
				seccomp.OnAnyOf(2, guard.FlagIoctls, trace), observe)
		case syscalls.RecordLock:
			locks := seccomp.OnAnyOf(2, slices.Concat(lockCommands, guard.OwnerCommands), trace)
			if s.Record { // The answer must include the host's locks.
				locks = append(locks, seccomp.OnAnyOf(2, []uint32{unix.F_GETLK, unix.F_OFD_GETLK}, trace)...)
			}
			if s.Watch.Loading == spec.MoveAfterOpen {
				return slices.Concat(locks, seccomp.OnAnyOf(2, modules.Duplications, observe), allow)
			}
			return append(locks, allow...)
		case syscalls.Wait, syscalls.Timer:
			if !clock.FollowsWaits(s) {
				return nil
			}
			return waitRule(call)
		case syscalls.Write, syscalls.WriteVector, syscalls.WriteElsewhere:
			if s.Sequence.Injected != 0 {
				return seccomp.CallSite(0).UnlessOwn(trace)
			} else if s.Watch.NotFound == "" || call.Action == syscalls.WriteElsewhere {
				return nil
			}
			return append(seccomp.OnAnyOf(1, []uint32{2}, observe), allow...)
		case syscalls.Peer, syscalls.ReceiveMessage:
			if !s.Serves() {
				return nil
			} else if call.Status == 5 { // recv is recvfrom with no address.
				return append(allowIfZero(call.Status), observe...)
			}
			return observe
		case syscalls.SystemName:
			if s.Hostname == "" && !s.Record {
				return nil
			}
			return observe
		case syscalls.SystemInfo:
			if !s.Record && !slices.ContainsFunc(s.Given,
				func(g spec.Given) bool { return g.Path == supply.LoadFile }) {
				return nil
			}
			return observe
		case syscalls.Time:
			if !s.Clock.Moved() {
				return nil
			}
			if clock.FollowsWaits(s) && call.Name != "time" && call.Name != "gettimeofday" {
				return waitRule(call)
			}
			return clockRule(call)
		case syscalls.SendTo:
			return slices.Concat(allowIfZero(6), trace)
		case syscalls.Keyring:
			return keyringRule(call, trace)
		case syscalls.OnProcess:
			return processRule(call, caller, trace)
		case syscalls.Seccomp:
			return slices.Concat(seccomp.LoadArgument(2),
				seccomp.When(bpf.JumpBitsSet, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, trace), allow)
		case syscalls.ListMounts:
			if !level.UsesCopy() { // A program then reads /proc/self/mountinfo, where it is shown the host's.
				return unsupported
			}
			return nil
		}
		return trace
	})
}

// needsFstat reports whether the stat of a descriptor must stop for the tracer.
func needsFstat(s *spec.Spec) bool {
	return !s.Watch.Brief || s.Watch.Loading == spec.StatAfterOpen || s.Watch.Loading == spec.StatBeforeOpen ||
		s.Clock.Moved() && s.Runs > 1 ||
		slices.ContainsFunc(s.Given, func(g spec.Given) bool { return g.Owner.Set || g.Stat != (spec.Stat{}) })
}

// keyringRule allows the operations that only read.
func keyringRule(call syscalls.Shape, verdict seccomp.Program) seccomp.Program {
	if call.Name != "keyctl" {
		return verdict
	}
	reading := []uint32{unix.KEYCTL_DESCRIBE, unix.KEYCTL_READ, unix.KEYCTL_GET_SECURITY, unix.KEYCTL_CAPABILITIES}
	return append(seccomp.OnAnyOf(1, reading, allow), verdict...)
}

// processRule gives a verdict to a call that could act on another process.
func processRule(call syscalls.Shape, caller seccomp.CallSite, verdict seccomp.Program) seccomp.Program {
	switch call.Name {
	case "prlimit": // Every program reads its limits as it starts.
		return slices.Concat(seccomp.LoadArgument(1),
			seccomp.When(bpf.JumpEqual, 0, allowIfZero(3)),
			caller.UnlessOwn(verdict))
	case "setpgid": // With 0 it makes a new group, as the helper does before the command can be traced.
		return append(allowIfZero(2), verdict...)
	case "tgkill": // Go's runtime signals its threads from another address than other calls come from.
		return seccomp.CallSite(0).UnlessOwn(verdict)
	}
	return caller.UnlessOwn(verdict)
}

// lockCommands are those of fcntl that can keep another process waiting. A lease does so for whoever opens the file.
var lockCommands = []uint32{unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_SETLK, unix.F_OFD_SETLKW, unix.F_SETLEASE}

// clockRule is the part of the filter for a call about time. It is used only if the clock is moved.
func clockRule(call syscalls.Shape) seccomp.Program {
	switch call.Name {
	case "clock_gettime":
		return append(seccomp.OnAnyOf(1, clock.WallClocks, trace), allow...)
	case "futex":
		return slices.Concat(seccomp.LoadArgument(2), seccomp.When(bpf.JumpBitsSet, clock.FutexClockRealtime,
			append(allowIfZero(call.Status), trace...)), allow)
	case "clock_nanosleep", "timer_settime":
		return slices.Concat(seccomp.LoadArgument(2), seccomp.When(bpf.JumpBitsSet, unix.TIMER_ABSTIME, trace), allow)
	}
	return trace
}

// waitRule is the part of the filter for a call that waits, or reads a clock. The runtime makes such calls on the
// tracer's own thread too, from this program or from its vDSO, and those must not be stopped.
func waitRule(call syscalls.Shape) seccomp.Program {
	switch call.Name {
	case "clock_gettime":
		const atSysinfoHeader, vdsoBytes = 33, 16 << 10
		pairs, _ := unix.Auxv()
		var vdso uint64
		if i := slices.IndexFunc(pairs, func(pair [2]uintptr) bool { return pair[0] == atSysinfoHeader }); i >= 0 {
			vdso = uint64(pairs[i][1])
		}
		own := slices.Concat(seccomp.Load(seccomp.CallerLowOffset),
			seccomp.When(bpf.JumpGreaterOrEqual, uint32(vdso),
				seccomp.When(bpf.JumpLessThan, uint32(vdso)+vdsoBytes, allow)))
		return slices.Concat(seccomp.OnAnyOf(1, clock.WallClocks, trace), seccomp.Load(seccomp.CallerHighOffset),
			seccomp.When(bpf.JumpEqual, uint32(vdso>>32), own), seccomp.CallSite(0).UnlessOwn(trace))
	case "futex":
		return append(allowIfZero(call.Status), seccomp.CallSite(0).UnlessOwn(trace)...)
	}
	return seccomp.CallSite(0).UnlessOwn(trace)
}

// ServeHostNetlink has those sockets made in the host's network, for this thread and all that it starts. If it cannot,
// the tracer sees each such call, and records an obstacle. The result, if it is not nil, ends the service.
func ServeHostNetlink() (stop func()) {
	return seccomp.Listen(filter(allow, func(call syscalls.Shape) seccomp.Program {
		if call.Action != syscalls.Socket {
			return nil
		}
		return slices.Concat(seccomp.LoadArgument(1), seccomp.When(bpf.JumpNotEqual, unix.AF_NETLINK, allow),
			seccomp.OnAnyOf(3, network.ReadableNetlink, seccomp.Return(unix.SECCOMP_RET_USER_NOTIF)), allow)
	}), network.OpenHostNetlink)
}
