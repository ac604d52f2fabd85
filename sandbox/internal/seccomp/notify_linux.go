package seccomp

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Notification is the kernel's seccomp_notif.
type Notification struct {
	id     uint64
	TID    uint32
	_      uint32
	Number int32
	_      [3]uint32
	Args   [6]uint64
}

// Response is the kernel's seccomp_notif_resp.
type Response struct {
	id     uint64
	result int64
	Errno  int32
	Flags  uint32
}

// addDescriptor is the kernel's seccomp_notif_addfd.
type addDescriptor struct {
	id                               uint64
	flags, source, target, openFlags uint32
}

// SendDescriptor gives the caller a copy of a descriptor, and returns the answer that tells it the copy's number.
func (n Notification) SendDescriptor(listener, fd int, openFlags uint32) Response {
	add := addDescriptor{id: n.id, source: uint32(fd), openFlags: openFlags}
	theirs, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD,
		uintptr(unsafe.Pointer(&add)))
	if errno != 0 {
		return Response{Errno: -int32(errno)}
	}
	return Response{result: int64(theirs)}
}

// Listen installs a filter whose calls wait for an answer, and has another thread give each. It returns a function
// that ends the answering, after which those calls fail. It returns nil if it cannot install the filter, as when an
// outer sandbox already has the one listener that a process can have.
func Listen(p Program, answer func(listener int, n Notification) Response) (stop func()) {
	const ask = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	// A signal can interrupt a call that waits. The second flag, from Linux 5.19, narrows that window.
	for _, flags := range []uintptr{ask | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, ask} {
		if listener, err := Install(p, flags); err == nil {
			var answering sync.WaitGroup
			ended, end, _ := os.Pipe()
			answering.Go(func() {
				answerNotifications(listener, int(ended.Fd()), answer)
				ended.Close()
				end.Close()
			})
			return func() {
				end.Close()
				answering.Wait()
			}
		}
	}
	return nil
}

// answerNotifications returns when nothing is left under the filter, or the other end of a pipe is closed.
func answerNotifications(listener, pipe int, answer func(int, Notification) Response) {
	defer unix.Close(listener)
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(pipe), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); err == unix.EINTR {
			continue
		} else if err != nil || events[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n Notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV,
			uintptr(unsafe.Pointer(&n))); errno != 0 {
			continue // its sender was interrupted
		}
		reply := answer(listener, n)
		reply.id = n.id
		unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
	}
}
