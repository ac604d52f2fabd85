package trace

import (
	"bytes"
	"encoding/binary"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/ptrace"
)

// This file reads the memory of a stopped call, and changes its arguments and what it returns.

// call is a task's system call, stopped on its way in or out. On the way out, it has only its task and its registers.
type call struct {
	*task
	callShape
	ptrace.Registers
	args     [7]uint64 // by argument; valid on the way in
	original [7]uint64 // the arguments as the task set them
	asked    string    // the first path, as the task gave it
	settled  bool      // the call has been answered, or will be made again, so no other handler is to see it
	// denial is the error with which a write has already been refused, because the host would refuse it or else, if
	// deniedBySandbox is set, because it could not be redirected.
	denial          syscall.Errno
	deniedBySandbox bool

	lastText memo[uint64]    // by address
	lastName memo[[2]uint64] // by the address of the path, and its descriptor
	// draft, during finishOn, stands for the task's memory at the call's status argument.
	draft []byte
}

// readCall returns the call that a stopped task is about to make. It fails only if the task has just been killed.
func readCall(task *task) (*call, error) {
	c := &call{task: task}
	if err := c.Read(task.tid); err != nil {
		return nil, err
	}
	c.callShape, c.args = tracedCalls()[c.Number()], c.Arguments()
	c.original = c.args
	return c, nil
}

// pointerSize is that of every machine that the tracer knows.
const pointerSize = 8

// bufferBytes has room for two paths.
const bufferBytes = 2 * unix.PathMax

// memory reads as much of the task's memory as there is, up to size.
func (c *call) memory(address uint64, size int) []byte {
	if c.draft != nil {
		rest := c.draft[address-c.args[c.status]:]
		return rest[:min(size, len(rest))]
	}
	return ptrace.ReadMemory(c.tid, address, size)
}

// store writes to the task's memory.
func (c *call) store(address uint64, data []byte) bool {
	if len(data) == 0 {
		return true
	}
	if c.draft != nil {
		return copy(c.draft[address-c.args[c.status]:], data) == len(data)
	}
	c.lastText.known, c.lastName.known = false, false
	return ptrace.WriteMemory(c.tid, address, data)
}

// memo holds the last answer to a question that several checks of one call ask, each time at the cost of a system call.
type memo[K comparable] struct {
	key   K
	value string
	known bool
}

func (m *memo[K]) get(key K, find func() (string, bool)) (string, bool) {
	if !m.known || m.key != key {
		m.value, m.known = find()
		m.key = key
	}
	return m.value, m.known
}

func (c *call) text(address uint64) (string, bool) {
	return c.lastText.get(address, func() (string, bool) { return c.readText(address) })
}

func (c *call) readText(address uint64) (string, bool) {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ended := bytes.Cut(c.memory(address, size), []byte{0}); ended {
			return string(text), true
		}
	}
	return "", false
}

// later adds something to do when the call returns, before its result is looked at.
func (c *call) later(step func(*call)) { c.afterwards = append(c.afterwards, step) }

// beforeOtherSteps is like later, but the step comes first.
func (c *call) beforeOtherSteps(step func(*call)) {
	c.afterwards = slices.Insert(c.afterwards, 0, step)
}

// finish does all that has waited for a call's result.
func (c *call) finish() {
	steps := append(c.afterwards, c.atExit)
	c.atExit, c.afterwards = nil, nil
	for _, step := range steps {
		if step != nil {
			step(c)
		}
	}
}

// finishOn is finish for a stat that the tracer has made itself. The steps correct the answer, not the task's memory.
func (c *call) finishOn(answer []byte) {
	c.draft = answer
	c.finish()
	c.draft = nil
}

func (c *call) refuse(errno syscall.Errno) { c.Skip(-int64(errno)) }

// settle gives a call its result, and spares it every other check.
func (c *call) settle(errno syscall.Errno) {
	c.refuse(errno)
	c.settled = true
}

// answerText gives the answer of readlink or getcwd, whose buffer's size follows its address.
func (c *call) answerText(buffer argument, text []byte) {
	text = text[:min(uint64(len(text)), uint64(uint32(c.args[buffer+1])))]
	c.settled = true
	if c.store(c.args[buffer], text) {
		c.Skip(int64(len(text)))
	} else {
		c.refuse(unix.EFAULT)
	}
}

// setArgument changes an argument until the call returns.
func (c *call) setArgument(a argument, value uint64) {
	if original := c.args; c.args == c.original {
		c.later(func(c *call) { c.RestoreArguments(original) })
	}
	c.args[a] = value
	c.SetArguments(c.args)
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

// mapMemory has the task call mmap in place of its own call. The function is given the result, and says whether the
// task is then to make its own call again.
func (c *call) mapMemory(size, protection uint64, mapped func(*call) (repeat bool)) {
	before := c.Registers
	c.settled, c.afterwards = true, nil
	c.SetCall(unix.SYS_MMAP, [7]uint64{
		2: size, 3: protection, 4: unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, 5: ^uint64(0),
	})
	c.atExit = func(c *call) {
		if mapped(c) {
			before.Repeat()
		} else {
			c.RestoreArguments(before.Arguments())
		}
	}
}

// substitute has the task make another call in place of this one. The function is called when that returns.
func (c *call) substitute(number int, args [7]uint64, returned func(*call)) {
	c.settled = true
	c.SetCall(number, args)
	c.later(returned)
}

// repeatCall is called when a substitute has returned, with the registers from before it. The task makes its own call
// again, and the function, if there is one, is called as it does. Signals wait until then: a handler that ran in
// between would not interrupt the call, and a script that waits for an alarm would go on waiting.
func (c *call) repeatCall(before ptrace.Registers, entered func(*call)) {
	restoreSignals := ptrace.BlockSignals(c.tid)
	before.Repeat()
	c.later(func(c *call) {
		restoreSignals()
		if entered != nil {
			entered(c)
		}
	})
}
