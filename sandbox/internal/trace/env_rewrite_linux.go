package trace

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file holds the changes to a call that need memory in the task, and so can fail.

// needBuffer reports whether the task has memory in which the tracer may put new arguments. If it has none, the task is
// made to map some, and then to make its call again. Its stack would not do, since a Go program's is tiny.
func (e *environment) needBuffer(c *call) bool {
	if c.buffer != 0 {
		return true
	}
	c.mapMemory(bufferBytes, unix.PROT_READ|unix.PROT_WRITE, func(c *call) bool {
		if c.Errno() != 0 {
			e.hinder(model.ObstacleOtherAnswer, "a call from a process with no memory to spare", "")
			return false
		}
		c.buffer = uint64(c.Result())
		return true
	})
	return false
}

// setPath has the call use another absolute path for an operand.
func (e *environment) setPath(c *call, o operand, path string) {
	if !e.needBuffer(c) {
		return
	}
	address := c.buffer
	if o == c.to {
		address += unix.PathMax
	}
	if len(path) >= unix.PathMax || !c.store(address, append([]byte(path), 0)) {
		c.settle(unix.ENAMETOOLONG)
		e.hinder(model.ObstacleOtherAnswer, "a call", e.space.Outside(path))
		return
	}
	c.setArgument(o.path, address)
}

// waitAndRepeat stands for a call that blocks. The task sleeps a little and then makes its call again, so the tracer
// and the other tasks go on, and a signal interrupts the call as it would have.
func (e *environment) waitAndRepeat(c *call) {
	const (
		pause         = 20 * time.Millisecond
		restartOrFail = 512 // ERESTARTSYS: the kernel makes the call again if the handler has SA_RESTART, or gives EINTR
	)
	if !e.needBuffer(c) {
		return
	}
	before := c.Registers
	c.store(c.buffer, binary.NativeEndian.AppendUint64(make([]byte, 8), uint64(pause)))
	c.substitute(unix.SYS_PPOLL, [7]uint64{3: c.buffer}, func(c *call) {
		if c.Errno() == 0 {
			c.repeatCall(before, nil)
			return
		}
		c.SetCall(before.Number(), before.Arguments())
		c.SetResult(-restartOrFail)
	})
}

// replaceDescriptor has the task put a folder in place of what one of its descriptors is open to, and then make its
// call again. If the folder cannot be opened, failed is called, and the call gives that error.
func (e *environment) replaceDescriptor(c *call, fd uint64, folder string, flags uint64, failed func()) {
	if !e.needBuffer(c) {
		return
	}
	before, cwd := c.Registers, int64(unix.AT_FDCWD)
	c.store(c.buffer, append([]byte(folder), 0))
	open := [7]uint64{1: uint64(cwd), 2: c.buffer, 3: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC}
	c.substitute(unix.SYS_OPENAT, open, func(c *call) {
		opened := uint64(c.Result())
		if c.Errno() != 0 {
			failed()
			c.RestoreArguments(before.Arguments())
			return
		}
		closeOpened := func(c *call) {
			c.substitute(unix.SYS_CLOSE, [7]uint64{1: opened}, func(c *call) { c.repeatCall(before, nil) })
		}
		c.repeatCall(before, func(c *call) {
			c.substitute(unix.SYS_DUP3, [7]uint64{1: opened, 2: fd, 3: flags & unix.O_CLOEXEC}, func(c *call) {
				c.repeatCall(before, closeOpened)
			})
		})
	})
}
