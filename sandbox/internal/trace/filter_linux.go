package trace

import (
	"bytes"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/model"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	numberOffset     = 0
	archOffset       = 4
	callerLowOffset  = 8
	callerHighOffset = 12
	argumentsOffset  = 16
	x32Bit           = 0x40000000
	foreignCallMark  = 1
	writingOpenFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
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
	// Calls with the same block share one copy, since the kernel compiles the filter for every command.
	type group struct {
		numbers []uint32
		block   program
	}
	var groups []group
	calls := tracedCalls()
	for _, number := range slices.Sorted(maps.Keys(calls)) {
		block := rule(calls[number])
		if i := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.block, block) }); i >= 0 {
			groups[i].numbers = append(groups[i].numbers, uint32(number))
		} else if block != nil {
			groups = append(groups, group{[]uint32{uint32(number)}, block})
		}
	}
	for _, g := range groups {
		last := len(g.numbers) - 1
		for i, number := range g.numbers[:last] {
			p = append(p, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipTrue: uint8(last - i)})
		}
		p = append(p, when(bpf.JumpEqual, g.numbers[last], g.block)...)
	}
	return append(p, give(unix.SECCOMP_RET_ALLOW)...)
}

// onAnyOf gives a verdict if an argument has one of some values, and otherwise goes on.
func onAnyOf(a argument, values []uint32, verdict program) program {
	p := loadArgument(a)
	for _, value := range values {
		p = append(p, when(bpf.JumpEqual, value, verdict)...)
	}
	return p
}

// CallSite is the address from which this program makes its system calls, or zero if that is not known.
type CallSite uint64

// OwnCallSite finds that address in the kernel's account of the very call that reads it.
func OwnCallSite(proc string) CallSite {
	text, _ := os.ReadFile(proc + "/thread-self/syscall")
	address, _ := strconv.ParseUint(strings.TrimSpace(string(text[bytes.LastIndexByte(text, ' ')+1:])), 0, 64)
	return CallSite(address)
}

// unlessOwn allows a call from this program, and gives any other a verdict. The tracer's own thread is under the
// filter too, and a traced call fails if there is no tracer, as the first execve would. If the address is not known,
// the part of the address space where no C library is mapped is allowed, so the reads of static programs are not seen.
func (s CallSite) unlessOwn(verdict program) program {
	own, high := give(unix.SECCOMP_RET_ALLOW), uint32(s>>32)
	if s == 0 {
		high = uint32(uint64(reflect.ValueOf(installFilter).Pointer()) >> 32)
	} else {
		own = slices.Concat(load(callerLowOffset), when(bpf.JumpEqual, uint32(s), own))
	}
	return slices.Concat(load(callerHighOffset), when(bpf.JumpEqual, high, own), verdict)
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

func tracingFilter(level model.Level, spec *model.Spec, caller CallSite) program {
	trace, allow := give(unix.SECCOMP_RET_TRACE), give(unix.SECCOMP_RET_ALLOW)
	observe := caller.unlessOwn(trace)
	return filter(give(unix.SECCOMP_RET_TRACE|foreignCallMark), func(call callShape) program {
		switch call.action {
		case actOpen:
			return slices.Concat(loadArgument(call.flags), when(bpf.JumpBitsSet, writingOpenFlags, trace), observe)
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
				return append(onAnyOf(call.status, []uint32{0}, allow), observe...)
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

// metadataFilter gives a verdict to the changes that Landlock does not cover.
func metadataFilter(verdict uint32, caller CallSite) program {
	allow := give(unix.SECCOMP_RET_ALLOW)
	return filter(give(unix.SECCOMP_RET_KILL_PROCESS), func(call callShape) program {
		switch call.action {
		case actMetadata, actTruncate:
			return give(verdict)
		case actIoctl:
			return slices.Concat(onAnyOf(2, slices.Concat(everydayIoctls, readingIoctls), allow),
				onAnyOf(2, flagIoctls, give(verdict)), caller.unlessOwn(give(verdict)))
		case actKill, actOnProcess, actRecordLock:
			return untracedProcessRule(call, verdict, caller)
		case actKeyring, actSharedObject:
			return keyringRule(call, give(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))
		}
		return nil
	})
}

// untracedProcessRule covers the calls on processes where ptrace is refused. With no listener either, nothing can tell
// whose an id is, so a call may name only its caller, unless the kernel itself confines what the call does.
func untracedProcessRule(call callShape, verdict uint32, caller CallSite) program {
	const scopesSignals = 6 // the version of Landlock's ABI
	allow := give(unix.SECCOMP_RET_ALLOW)
	rule := processRule(call, caller, give(verdict))
	if call.action == actRecordLock {
		rule = append(onAnyOf(2, ownerCommands, give(verdict)), allow...)
	}
	if verdict == unix.SECCOMP_RET_USER_NOTIF {
		return rule
	}
	signals := call.action != actOnProcess ||
		slices.Contains([]string{"tkill", "tgkill", "sigqueue", "pidfd_open", "pidfd_send_signal"}, call.name)
	version, _ := confine.LandlockVersion()
	switch {
	case signals && version >= scopesSignals:
		return nil
	case signals:
		return rule
	case call.name == "setpriority":
		rule = append(onAnyOf(1, []uint32{unix.PRIO_USER}, give(verdict)), onAnyOf(2, []uint32{0}, allow)...)
	case call.name == "ioprio_set":
		rule = append(onAnyOf(1, []uint32{ioprioUser}, give(verdict)), onAnyOf(2, []uint32{0}, allow)...)
	default:
		rule = onAnyOf(call.process, []uint32{0}, allow)
	}
	return append(rule, caller.unlessOwn(give(verdict))...)
}

// GuardKeyrings closes the host's keyrings, which no namespace covers, to a command that has no tracer.
func GuardKeyrings() error {
	_, err := installFilter(filter(give(unix.SECCOMP_RET_ALLOW), func(call callShape) program {
		if call.action != actKeyring {
			return nil
		}
		return keyringRule(call, give(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)))
	}), 0)
	return err
}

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
