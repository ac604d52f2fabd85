package trace

import (
	"encoding/binary"
	"errors"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file changes the arguments of a stopped call, and what it returns.

// bufferBytes has room for two paths.
const bufferBytes = 2 * unix.PathMax

// store writes to the task's memory.
func (c *call) store(address uint64, data []byte) bool {
	if len(data) == 0 {
		return true
	}
	if c.draft != nil {
		return copy(c.draft[address-c.args[c.status]:], data) == len(data)
	}
	c.lastText.known, c.lastName.known = false, false
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	size, _ := unix.ProcessVMWritev(c.tid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return size == len(data)
}

// needBuffer reports whether the task has memory in which the tracer may put new arguments. If it has none, the task is
// made to map some, and then to make its call again. Its stack would not do, since a Go program's is tiny.
func (t *tracer) needBuffer(c *call) bool {
	if c.buffer != 0 {
		return true
	}
	c.mapMemory(bufferBytes, unix.PROT_READ|unix.PROT_WRITE, func(c *call) bool {
		if c.errno() != 0 {
			t.hinder(model.ObstacleOtherAnswer, "a call from a process with no memory to spare", "")
			return false
		}
		c.buffer = uint64(c.result())
		return true
	})
	return false
}

// mapMemory has the task call mmap in place of its own call. The function is given the result, and says whether the
// task is then to make its own call again.
func (c *call) mapMemory(size, protection uint64, mapped func(*call) (repeat bool)) {
	before := c.registers
	c.settled, c.afterwards = true, nil
	c.setCall(c.tid, unix.SYS_MMAP, [7]uint64{
		2: size, 3: protection, 4: unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, 5: ^uint64(0),
	})
	c.atExit = func(c *call) {
		if mapped(c) {
			before.repeat(c.tid)
		} else {
			c.restoreArguments(c.tid, before.arguments())
		}
	}
}

// setArgument changes an argument until the call returns.
func (c *call) setArgument(a argument, value uint64) {
	if original := c.args; c.args == c.original {
		c.later(func(c *call) { c.restoreArguments(c.tid, original) })
	}
	c.args[a] = value
	c.setArguments(c.tid, c.args)
}

// later adds something to do when the call returns, before its result is looked at.
func (c *call) later(step func(*call)) { c.afterwards = append(c.afterwards, step) }

// setPath has the call use another absolute path for an operand.
func (t *tracer) setPath(c *call, o operand, path string) {
	if !t.needBuffer(c) {
		return
	}
	address := c.buffer
	if o == c.to {
		address += unix.PathMax
	}
	if len(path) >= unix.PathMax || !c.store(address, append([]byte(path), 0)) {
		c.settle(unix.ENAMETOOLONG)
		t.hinder(model.ObstacleOtherAnswer, "a call", t.space.Outside(path))
		return
	}
	c.setArgument(o.path, address)
}

// setCommandLine gives an execve new arguments: some words, and then those that the task has at some addresses.
// The call must have a buffer, of which this takes the half that is meant for a second path.
func (c *call) setCommandLine(words []string, rest []uint64) {
	start := c.buffer + unix.PathMax
	var list, texts []byte
	for _, word := range words {
		list = binary.NativeEndian.AppendUint64(list, start+uint64((len(words)+len(rest)+1)*pointerSize+len(texts)))
		texts = append(append(texts, word...), 0)
	}
	for _, address := range append(rest, 0) {
		list = binary.NativeEndian.AppendUint64(list, address)
	}
	c.store(start, append(list, texts...))
	c.setArgument(c.file.path+1, start)
}

// setSocketName has a call use another address of a Unix socket. It reports whether the call goes on.
func (t *tracer) setSocketName(c *call, name string) bool {
	address := unixAddress(name)
	if len(address) >= unix.SizeofSockaddrUnix {
		c.settle(unix.ECONNREFUSED)
		t.hinder(model.ObstacleOtherAnswer, "the use of a socket of its own", "")
		return false
	}
	return t.setSocketAddress(c, address)
}

// setSocketAddress has a call use another address, of any family. It reports whether the call goes on.
func (t *tracer) setSocketAddress(c *call, address []byte) bool {
	if !t.needBuffer(c) {
		return false
	}
	c.store(c.buffer, address)
	switch c.action {
	case actSendMessage:
		// The header is changed in place, since sendmmsg writes its result there. Only its first message is sent.
		header, old := c.args[2], c.memory(c.args[2], pointerSize+4)
		if !c.store(header, binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint64(nil, c.buffer),
			uint32(len(address)))) {
			c.settle(unix.ECONNREFUSED)
			t.hinder(model.ObstacleOtherAnswer, "sendmsg", "")
			return false
		}
		if c.later(func(c *call) { c.store(header, old) }); c.number() == unix.SYS_SENDMMSG {
			c.setArgument(3, min(c.args[3], 1))
		}
	case actSendTo:
		c.setArgument(5, c.buffer)
		c.setArgument(6, uint64(len(address)))
	default:
		c.setArgument(2, c.buffer)
		c.setArgument(3, uint64(len(address)))
	}
	return true
}

// settle gives a call its result, and spares it every other check.
func (c *call) settle(errno syscall.Errno) {
	c.refuse(errno)
	c.settled = true
}

// answerText gives the answer of readlink or getcwd, whose buffer's size follows its address.
func (c *call) answerText(buffer argument, text []byte) {
	text = text[:min(uint64(len(text)), uint64(uint32(c.args[buffer+1])))]
	if c.settled = true; c.store(c.args[buffer], text) {
		c.skip(c.tid, int64(len(text)))
	} else {
		c.refuse(unix.EFAULT)
	}
}

// unconfined does some work on another thread than the tracer's, which has given up its privileges and whose filter
// stops the calls that write. That thread is also in the host's network.
func unconfined(work func()) {
	var done sync.WaitGroup
	done.Go(work)
	done.Wait()
}

func errnoOf(err error) syscall.Errno {
	if errno, is := errors.AsType[syscall.Errno](err); is || err == nil {
		return errno
	}
	return unix.EIO
}
