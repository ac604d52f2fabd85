package trace

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// notice and noticeAnswer are the kernel's seccomp_notif and seccomp_notif_resp.
type notice struct {
	id     uint64
	tid    uint32
	_      uint32
	number int32
	_      [3]uint32
	args   [6]uint64
}

type noticeAnswer struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// GuardMetadata replaces the tracer under Landlock where ptrace is refused. It allows changes of metadata in the copy
// and nowhere else. A seccomp listener is the second choice, as a signal can interrupt the call that waits for it.
func GuardMetadata(s Sandbox) error {
	const ask = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	// The second flag, from Linux 5.19, narrows that window.
	for _, flags := range []uintptr{ask | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, ask} {
		if listener, err := installFilter(metadataFilter(unix.SECCOMP_RET_USER_NOTIF), flags); err == nil {
			go newTracer(s, Command{}).answerNotices(listener)
			return nil
		}
	}
	// A process can have only one listener. A filter alone sees no paths, so it denies all.
	_, err := installFilter(metadataFilter(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)), 0)
	return err
}

// answerNotices returns when nothing is left under the filter.
func (t *tracer) answerNotices(listener int) {
	defer unix.Close(listener)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); err == unix.EINTR {
			continue
		} else if err != nil || events[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notice
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV,
			uintptr(unsafe.Pointer(&n))); errno != 0 {
			continue // its sender was interrupted
		}
		c := &call{task: &task{tid: int(n.tid)}, callShape: tracedCalls()[int(n.number)]}
		copy(c.args[1:], n.args[:])
		answer := noticeAnswer{id: n.id, errno: -int32(unix.EPERM)}
		if path, ok := t.locate(c, c.file, c.follows()); ok && t.space.Isolated(path) {
			answer = noticeAnswer{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		}
		unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}
