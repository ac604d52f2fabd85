package tap

import (
	"sync"

	"golang.org/x/sys/unix"
)

// This file passes on what a program writes.

// copier serves one output, or both if 2>&1 has joined them. epoll lists the two in the order in which they got data.
type copier struct {
	poll int
	keep func(fd int, data []byte)
	done chan struct{}

	// busy is held from a read until its data has been passed on.
	busy    sync.Mutex
	outputs map[int32]*output // by their pipes, while those are open
}

type output struct {
	Stream
	room int64 // how much more may be written there

	mu       sync.Mutex
	isClosed bool
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	closeAll(o.Real, o.Reader)
	o.isClosed = true
}

// makeRoom enlarges the real stream, if that is a full pipe. A program that has ended has left little in its own, and the
// reader may be waiting for that end, and not for more data.
func (o *output) makeRoom() {
	const largest = 1 << 20 // the default of fs.pipe-max-size
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isClosed {
		return
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(o.Real), Events: unix.POLLOUT}}, 0)
	if size, notPipe := unix.FcntlInt(uintptr(o.Real), unix.F_GETPIPE_SZ, 0); ready == 0 && err == nil && notPipe == nil && size < largest {
		unix.FcntlInt(uintptr(o.Real), unix.F_SETPIPE_SZ, 2*size)
	}
}

func newCopier(outputs []*output, keep func(int, []byte)) (c *copier, err error) {
	c = &copier{keep: keep, done: make(chan struct{}), outputs: map[int32]*output{}}
	c.poll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	for _, o := range outputs {
		c.outputs[int32(o.Reader)] = o
		unix.Close(o.Writer)
		if err == nil {
			err = unix.SetNonblock(o.Reader, true)
		}
		if err == nil {
			event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(o.Reader)}
			err = unix.EpollCtl(c.poll, unix.EPOLL_CTL_ADD, o.Reader, &event)
		}
	}
	if err != nil {
		for _, o := range outputs {
			o.close()
		}
		unix.Close(c.poll)
		return nil, err
	}
	go c.run()
	return c, nil
}

// run ends when no process has the pipes open, which may be long after the program has started a daemon and ended.
func (c *copier) run() {
	defer close(c.done)
	defer unix.Close(c.poll)
	events, buffer := make([]unix.EpollEvent, 2), make([]byte, 32<<10)
	for len(c.outputs) > 0 {
		ready, _ := unix.EpollWait(c.poll, events, -1)
		for _, event := range events[:max(ready, 0)] {
			for hasMore := true; hasMore; {
				hasMore = c.copyOnce(event.Fd, buffer)
			}
		}
	}
}

// copyOnce closes a pipe whose data cannot be passed on, so that the program learns of that from SIGPIPE.
func (c *copier) copyOnce(pipe int32, buffer []byte) (hasMore bool) {
	c.busy.Lock()
	defer c.busy.Unlock()
	o := c.outputs[pipe]
	if o == nil {
		return false
	}
	size, err := unix.Read(o.Reader, buffer)
	if err == unix.EAGAIN || err == unix.EINTR {
		return err == unix.EINTR
	} else if size > 0 {
		c.keep(o.FD, buffer[:size])
		if o.write(buffer[:size]) {
			return true
		}
	}
	// Another copy of the descriptor would keep it in the set.
	unix.EpollCtl(c.poll, unix.EPOLL_CTL_DEL, o.Reader, nil)
	delete(c.outputs, pipe)
	o.close()
	return false
}

func (o *output) write(data []byte) (isWhole bool) {
	for len(data) > 0 && o.room > 0 {
		size, err := unix.Write(o.Real, data[:min(int64(len(data)), o.room)])
		switch {
		case err == unix.EAGAIN: // The flag belongs to the command too, and so must stay.
			unix.Poll([]unix.PollFd{{Fd: int32(o.Real), Events: unix.POLLOUT}}, -1)
		case err == nil:
			data, o.room = data[size:], o.room-int64(size)
		case err != unix.EINTR:
			return false
		}
	}
	return len(data) == 0
}

// isIdle reports whether all that has been written so far has been passed on.
func (c *copier) isIdle() bool {
	if !c.busy.TryLock() {
		return false
	}
	defer c.busy.Unlock()
	for _, o := range c.outputs {
		if unread(o.Reader) > 0 {
			return false
		}
	}
	return true
}
