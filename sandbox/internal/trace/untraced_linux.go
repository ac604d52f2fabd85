package trace

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
)

// This file keeps a command from the host where ptrace is refused.

// GuardMetadata replaces the tracer under Landlock where ptrace is refused. It allows changes of metadata, and the
// ioctls that may write, in the copy and nowhere else. It allows signals to the command's own processes alone.
func GuardMetadata(s Sandbox, caller CallSite) error {
	e := newEnvironment(s.Level, s.Spec, s.Layout, s.Workspace, s.Recorder)
	signals := newSignalGuard(e)
	stop := listen(metadataFilter(unix.SECCOMP_RET_USER_NOTIF, caller), func(_ int, n notice) noticeAnswer {
		c := &call{task: &task{tid: int(n.tid), proc: e.at.Proc}, callShape: tracedCalls()[int(n.number)]}
		copy(c.args[1:], n.args[:])
		if target, onProcess := signals.aimOf(c); onProcess {
			e.seen.mu.Lock()
			defer e.seen.mu.Unlock()
			if errno := signals.errorWithNoTracer(target); errno != 0 {
				return noticeAnswer{errno: -int32(errno)}
			}
			return noticeAnswer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		path, ok := c.locate(c.file, c.follows())
		if ok && (e.space.Isolated(path) || c.action == actIoctl &&
			(e.unnamed(path) || uint32(c.args[2])>>8 == terminalIoctls)) {
			return noticeAnswer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		return noticeAnswer{errno: -int32(unix.EPERM)}
	})
	if stop != nil {
		return nil
	}
	// A filter alone sees no paths, so it denies all.
	_, err := installFilter(metadataFilter(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), caller), 0)
	return err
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
		rule = onAnyOf(int(call.process), []uint32{0}, allow)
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
