package env

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/syscalls"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the changes to a call that need memory in the task, and so can fail.

// NeedBuffer reports whether the task has memory in which the tracer may put new arguments. If it has none, the task is
// made to map some, and then to make its call again. Its stack would not do, since a Go program's is tiny.
func (e *Env) NeedBuffer(c *tracee.Call) bool {
	if c.Buffer != 0 {
		return true
	}
	before := c.Registers
	c.Settled, c.Afterwards = true, nil
	c.SetCall(unix.SYS_MMAP, [7]uint64{
		2: tracee.BufferBytes, 3: unix.PROT_READ | unix.PROT_WRITE, 4: unix.MAP_PRIVATE | unix.MAP_ANONYMOUS,
		5: ^uint64(0),
	})
	c.AtExit = func(c *tracee.Call) {
		if c.Errno() != 0 {
			e.NoteObstacle(spec.ObstacleOtherAnswer, "a call from a process with no memory to spare", "")
			c.RestoreArguments(before.Arguments())
			return
		}
		c.Buffer = uint64(c.Result())
		before.Repeat()
	}
	return false
}

// SetPath has the call use another absolute path for an operand.
func (e *Env) SetPath(c *tracee.Call, o syscalls.Operand, path string) {
	if !e.NeedBuffer(c) {
		return
	}
	address := c.Buffer
	if o == c.To {
		address += unix.PathMax
	}
	if len(path) >= unix.PathMax || !c.Store(address, append([]byte(path), 0)) {
		c.Settle(unix.ENAMETOOLONG)
		e.NoteObstacle(spec.ObstacleOtherAnswer, "a call", e.Space.Outside(path))
		return
	}
	c.SetArgument(o.Path, address)
}

// WaitAndRepeat stands for a call that blocks. The task sleeps a little and then makes its call again, so the tracer
// and the other tasks go on, and a signal interrupts the call as it would have.
func (e *Env) WaitAndRepeat(c *tracee.Call) {
	const (
		pause         = 20 * time.Millisecond
		restartOrFail = 512 // ERESTARTSYS: the call is made again if the handler has SA_RESTART, or gives EINTR
	)
	if !e.NeedBuffer(c) {
		return
	}
	before := c.Registers
	c.Store(c.Buffer, binary.NativeEndian.AppendUint64(make([]byte, 8), uint64(pause)))
	c.Substitute(unix.SYS_PPOLL, [7]uint64{3: c.Buffer}, func(c *tracee.Call) {
		if c.Errno() == 0 {
			c.RepeatCall(before, nil)
			return
		}
		c.SetCall(before.Number(), before.Arguments())
		c.SetResult(-restartOrFail)
	})
}

// ReplaceDescriptor has the task put a folder in place of what one of its descriptors is open to, and then make its
// call again. If the folder cannot be opened, failed is called, and the call gives that error.
func (e *Env) ReplaceDescriptor(c *tracee.Call, fd uint64, folder string, flags uint64, failed func()) {
	if !e.NeedBuffer(c) {
		return
	}
	before, cwd := c.Registers, int64(unix.AT_FDCWD)
	c.Store(c.Buffer, append([]byte(folder), 0))
	open := [7]uint64{1: uint64(cwd), 2: c.Buffer, 3: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC}
	c.Substitute(unix.SYS_OPENAT, open, func(c *tracee.Call) {
		opened := uint64(c.Result())
		if c.Errno() != 0 {
			failed()
			c.RestoreArguments(before.Arguments())
			return
		}
		closeOpened := func(c *tracee.Call) {
			c.Substitute(unix.SYS_CLOSE, [7]uint64{1: opened}, func(c *tracee.Call) { c.RepeatCall(before, nil) })
		}
		c.RepeatCall(before, func(c *tracee.Call) {
			c.Substitute(unix.SYS_DUP3, [7]uint64{1: opened, 2: fd, 3: flags & unix.O_CLOEXEC}, func(c *tracee.Call) {
				c.RepeatCall(before, closeOpened)
			})
		})
	})
}
