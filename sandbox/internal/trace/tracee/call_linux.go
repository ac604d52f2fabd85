package tracee

import (
	"bytes"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/ptrace"
	"github.com/gate/gate/sandbox/internal/trace/syscalls"
)

// This file reads the memory of a stopped call, and changes its arguments and what it returns.

// Call is a task's system call, stopped on its way in or out. On the way out, it has only its task and its registers.
type Call struct {
	*Task
	syscalls.Shape
	ptrace.Registers
	Args     [7]uint64 // by argument; valid on the way in
	Original [7]uint64 // the arguments as the task set them
	Asked    string    // the first path, as the task gave it
	Settled  bool      // the call has been answered, or will be made again, so no other handler is to see it
	// Denial is the error with which a write has already been refused, because the host would refuse it or else, if
	// DeniedBySandbox is set, because it could not be redirected.
	Denial          syscall.Errno
	DeniedBySandbox bool

	lastText memo[uint64]    // by address
	lastName memo[[2]uint64] // by the address of the path, and its descriptor
	// draft, during FinishOn, stands for the task's memory at the call's status argument.
	draft []byte
}

// ReadCall returns the call that a stopped task is about to make. It fails only if the task has just been killed.
func ReadCall(task *Task) (*Call, error) {
	c := &Call{Task: task}
	if err := c.Read(task.TID); err != nil {
		return nil, err
	}
	c.Shape, c.Args = syscalls.Table()[c.Number()], c.Arguments()
	c.Original = c.Args
	return c, nil
}

// PointerSize is that of every machine that the tracer knows.
const PointerSize = 8

// BufferBytes has room for two paths.
const BufferBytes = 2 * unix.PathMax

// Memory reads as much of the task's memory as there is, up to size.
func (c *Call) Memory(address uint64, size int) []byte {
	if c.draft != nil {
		rest := c.draft[address-c.Args[c.Status]:]
		return rest[:min(size, len(rest))]
	}
	return ptrace.ReadMemory(c.TID, address, size)
}

// Store writes to the task's memory.
func (c *Call) Store(address uint64, data []byte) bool {
	if len(data) == 0 {
		return true
	}
	if c.draft != nil {
		return copy(c.draft[address-c.Args[c.Status]:], data) == len(data)
	}
	c.lastText.known, c.lastName.known = false, false
	return ptrace.WriteMemory(c.TID, address, data)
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

// Text reads a string of at most PATH_MAX bytes from the task's memory.
func (c *Call) Text(address uint64) (string, bool) {
	return c.lastText.get(address, func() (string, bool) { return c.readText(address) })
}

func (c *Call) readText(address uint64) (string, bool) {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ended := bytes.Cut(c.Memory(address, size), []byte{0}); ended {
			return string(text), true
		}
	}
	return "", false
}

// Later adds something to do when the call returns, before its result is looked at.
func (c *Call) Later(step func(*Call)) { c.Afterwards = append(c.Afterwards, step) }

// BeforeOtherSteps is like Later, but the step comes first.
func (c *Call) BeforeOtherSteps(step func(*Call)) {
	c.Afterwards = slices.Insert(c.Afterwards, 0, step)
}

// Finish does all that has waited for a call's result.
func (c *Call) Finish() {
	steps := append(c.Afterwards, c.AtExit)
	c.AtExit, c.Afterwards = nil, nil
	for _, step := range steps {
		if step != nil {
			step(c)
		}
	}
}

// FinishOn is Finish for a stat that the tracer has made itself. The steps correct the answer, not the task's memory.
func (c *Call) FinishOn(answer []byte) {
	c.draft = answer
	c.Finish()
	c.draft = nil
}

// Refuse skips a call and gives it an error, or success if that is zero. Later handlers still see the call.
func (c *Call) Refuse(errno syscall.Errno) { c.Skip(-int64(errno)) }

// Settle gives a call its result, and spares it every other check.
func (c *Call) Settle(errno syscall.Errno) {
	c.Refuse(errno)
	c.Settled = true
}

// AnswerText gives the answer of readlink or getcwd, whose buffer's size follows its address.
func (c *Call) AnswerText(buffer syscalls.Argument, text []byte) {
	text = text[:min(uint64(len(text)), uint64(uint32(c.Args[buffer+1])))]
	c.Settled = true
	if c.Store(c.Args[buffer], text) {
		c.Skip(int64(len(text)))
	} else {
		c.Refuse(unix.EFAULT)
	}
}

// SetArgument changes an argument until the call returns.
func (c *Call) SetArgument(a syscalls.Argument, value uint64) {
	if original := c.Args; c.Args == c.Original {
		c.Later(func(c *Call) { c.RestoreArguments(original) })
	}
	c.Args[a] = value
	c.SetArguments(c.Args)
}

// Substitute has the task make another call in place of this one. The function is called when that returns.
func (c *Call) Substitute(number int, args [7]uint64, returned func(*Call)) {
	c.Settled = true
	c.SetCall(number, args)
	c.Later(returned)
}

// RepeatCall is called when a substitute has returned, with the registers from before it. The task makes its own call
// again, and the function, if there is one, is called as it does. Signals wait until then: a handler that ran in
// between would not interrupt the call, and a script that waits for an alarm would go on waiting.
func (c *Call) RepeatCall(before ptrace.Registers, entered func(*Call)) {
	restoreSignals := ptrace.BlockSignals(c.TID)
	before.Repeat()
	c.Later(func(c *Call) {
		restoreSignals()
		if entered != nil {
			entered(c)
		}
	})
}
