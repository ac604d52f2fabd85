package stub

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// This file keeps the order of what a program writes to its two streams, where 2>&1 has joined them.

// readInOrder returns a pipe for each writer, or nil if it cannot. One reader serves both, and epoll lists them in the
// order in which they got data. The function returns once they are read to their ends, or after a while if a daemon
// keeps them open.
func readInOrder(writers [2]io.Writer) (pipes []*os.File, finish func()) {
	poll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, nil
	}
	byFD := map[int32]io.Writer{}
	for _, writer := range writers {
		var ends [2]int
		if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil || unix.SetNonblock(ends[0], true) != nil ||
			unix.EpollCtl(poll, unix.EPOLL_CTL_ADD, ends[0],
				&unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(ends[0])}) != nil {
			return nil, nil
		}
		byFD[int32(ends[0])], pipes = writer, append(pipes, os.NewFile(uintptr(ends[1]), "pipe"))
	}
	done, late := make(chan struct{}), make(chan struct{})
	isLate := func() bool {
		select {
		case <-late:
			return true
		default:
			return false
		}
	}
	go func() {
		defer close(done)
		const milliseconds = 100
		events, buffer := make([]unix.EpollEvent, len(writers)), make([]byte, 64<<10)
		for len(byFD) > 0 && !isLate() {
			ready, _ := unix.EpollWait(poll, events, milliseconds)
			for _, event := range events[:max(ready, 0)] {
				for byFD[event.Fd] != nil && !isLate() {
					n, err := unix.Read(int(event.Fd), buffer)
					if err == unix.EAGAIN {
						break
					} else if n > 0 {
						_, err = byFD[event.Fd].Write(buffer[:n])
					}
					if n == 0 || err != nil && err != unix.EINTR {
						delete(byFD, event.Fd)
						unix.Close(int(event.Fd))
					}
				}
			}
		}
	}()
	return pipes, func() {
		pipes[0].Close()
		pipes[1].Close()
		defer time.AfterFunc(time.Second, func() { close(late) }).Stop()
		<-done
		unix.Close(poll)
	}
}
