package trace

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/seccomp"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/guard"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file keeps a command from the host where ptrace is refused.

// GuardMetadata replaces the tracer under Landlock where ptrace is refused. It allows changes of metadata, and the
// ioctls that may write, in the copy and nowhere else. It allows signals to the command's own processes alone.
func GuardMetadata(s Sandbox, caller seccomp.CallSite) error {
	e := env.New(s.Level, s.Spec, s.Layout, s.Workspace, s.Recorder)
	signals := guard.NewSignals(e)
	asking := metadataFilter(unix.SECCOMP_RET_USER_NOTIF, caller)
	stop := seccomp.Listen(asking, func(_ int, n seccomp.Notification) seccomp.Response {
		c := &tracee.Call{Task: &tracee.Task{TID: int(n.TID), Proc: e.At.Proc}, Shape: syscalls.Table()[int(n.Number)]}
		copy(c.Args[1:], n.Args[:])
		if target, onProcess := signals.TargetOf(c); onProcess {
			e.Seen.Mu.Lock()
			defer e.Seen.Mu.Unlock()
			if errno := signals.ErrorWithNoTracer(target); errno != 0 {
				return seccomp.Response{Errno: -int32(errno)}
			}
			return seccomp.Response{Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		path, ok := c.Locate(c.File, c.Follows())
		if ok && (e.Space.Isolated(path) || c.Action == syscalls.Ioctl &&
			(e.IsUnnamed(path) || uint32(c.Args[2])>>8 == guard.TerminalIoctls)) {
			return seccomp.Response{Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		return seccomp.Response{Errno: -int32(unix.EPERM)}
	})
	if stop != nil {
		return nil
	}
	// A filter alone sees no paths, so it denies all.
	_, err := seccomp.Install(metadataFilter(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), caller), 0)
	return err
}

// metadataFilter gives a verdict to the changes that Landlock does not cover.
func metadataFilter(verdict uint32, caller seccomp.CallSite) seccomp.Program {
	return filter(seccomp.Return(unix.SECCOMP_RET_KILL_PROCESS), func(call syscalls.Shape) seccomp.Program {
		switch call.Action {
		case syscalls.Metadata, syscalls.Truncate:
			return seccomp.Return(verdict)
		case syscalls.Ioctl:
			return slices.Concat(seccomp.OnAnyOf(2, slices.Concat(guard.EverydayIoctls, guard.ReadingIoctls), allow),
				seccomp.OnAnyOf(2, guard.FlagIoctls, seccomp.Return(verdict)),
				caller.UnlessOwn(seccomp.Return(verdict)))
		case syscalls.Kill, syscalls.OnProcess, syscalls.RecordLock:
			return untracedProcessRule(call, verdict, caller)
		case syscalls.Keyring, syscalls.SharedObject:
			return keyringRule(call, unsupported)
		}
		return nil
	})
}

// untracedProcessRule covers the calls on processes where ptrace is refused. With no listener either, nothing can tell
// whose an id is, so a call may name only its caller, unless the kernel itself confines what the call does.
func untracedProcessRule(call syscalls.Shape, verdict uint32, caller seccomp.CallSite) seccomp.Program {
	const scopesSignals = 6 // the version of Landlock's ABI
	rule := processRule(call, caller, seccomp.Return(verdict))
	if call.Action == syscalls.RecordLock {
		rule = append(seccomp.OnAnyOf(2, guard.OwnerCommands, seccomp.Return(verdict)), allow...)
	}
	if verdict == unix.SECCOMP_RET_USER_NOTIF {
		return rule
	}
	signals := call.Action != syscalls.OnProcess ||
		slices.Contains([]string{"tkill", "tgkill", "sigqueue", "pidfd_open", "pidfd_send_signal"}, call.Name)
	version, _ := confine.LandlockVersion()
	switch {
	case signals && version >= scopesSignals:
		return nil
	case signals:
		return rule
	case call.Name == "setpriority":
		rule = append(seccomp.OnAnyOf(1, []uint32{unix.PRIO_USER}, seccomp.Return(verdict)), allowIfZero(2)...)
	case call.Name == "ioprio_set":
		rule = append(seccomp.OnAnyOf(1, []uint32{guard.IoprioUser}, seccomp.Return(verdict)), allowIfZero(2)...)
	default:
		rule = allowIfZero(call.Process)
	}
	return append(rule, caller.UnlessOwn(seccomp.Return(verdict))...)
}

// GuardKeyrings closes the host's keyrings, which no namespace covers, to a command that has no tracer.
func GuardKeyrings() error {
	_, err := seccomp.Install(filter(allow, func(call syscalls.Shape) seccomp.Program {
		if call.Action != syscalls.Keyring {
			return nil
		}
		return keyringRule(call, unsupported)
	}), 0)
	return err
}
