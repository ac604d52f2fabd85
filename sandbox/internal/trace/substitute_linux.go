package trace

import (
	"encoding/binary"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has a task make other calls before, or in place of, the one at which it has stopped.

// substitute has the task make another call in place of this one. The function is called when that returns.
func (c *call) substitute(number int, args [7]uint64, returned func(*call)) {
	c.settled = true
	c.setCall(c.tid, number, args)
	c.later(returned)
}

// repeatCall is called when a substitute has returned, with the registers from before it. The task makes its own call
// again, and the function, if there is one, is called as it does. Signals wait until then: a handler that ran in
// between would not interrupt the call, and a script that waits for an alarm would go on waiting.
func (c *call) repeatCall(before registers, entered func(*call)) {
	mask, all := uint64(0), ^uint64(0)
	signalMask(unix.PTRACE_GETSIGMASK, c.tid, &mask)
	signalMask(unix.PTRACE_SETSIGMASK, c.tid, &all)
	before.repeat(c.tid)
	c.later(func(c *call) {
		signalMask(unix.PTRACE_SETSIGMASK, c.tid, &mask)
		if entered != nil {
			entered(c)
		}
	})
}

func signalMask(request, tid int, mask *uint64) {
	unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), unsafe.Sizeof(*mask),
		uintptr(unsafe.Pointer(mask)), 0, 0)
}

// waitAndRepeat stands for a call that blocks. The task sleeps a little and then makes its call again, so the tracer
// and the other tasks go on, and a signal interrupts the call as it would have.
func (t *tracer) waitAndRepeat(c *call) {
	const (
		pause         = 20 * time.Millisecond
		restartOrFail = 512 // ERESTARTSYS: the kernel makes the call again if the handler has SA_RESTART, or gives EINTR
	)
	if !t.needBuffer(c) {
		return
	}
	before := c.registers
	c.store(c.buffer, binary.NativeEndian.AppendUint64(make([]byte, 8), uint64(pause)))
	c.substitute(unix.SYS_PPOLL, [7]uint64{3: c.buffer}, func(c *call) {
		if c.errno() == 0 {
			c.repeatCall(before, nil)
			return
		}
		c.setCall(c.tid, before.number(), before.arguments())
		c.setResult(c.tid, -restartOrFail)
	})
}

// replaceDescriptor has the task put a folder in place of what one of its descriptors is open to, and then make its
// call again. If the folder cannot be opened, failed is called, and the call gives that error.
func (t *tracer) replaceDescriptor(c *call, fd uint64, folder string, flags uint64, failed func()) {
	if !t.needBuffer(c) {
		return
	}
	before, cwd := c.registers, int64(unix.AT_FDCWD)
	c.store(c.buffer, append([]byte(folder), 0))
	open := [7]uint64{1: uint64(cwd), 2: c.buffer, 3: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC}
	c.substitute(unix.SYS_OPENAT, open, func(c *call) {
		opened := uint64(c.result())
		if c.errno() != 0 {
			failed()
			c.restoreArguments(c.tid, before.arguments())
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
