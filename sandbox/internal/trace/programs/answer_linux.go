package programs

import (
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// AnswerPrinter is called when an execve has succeeded. If that has started the printer for a stub, it puts the answer into
// the printer's memory. held is nil if the spec has no stubs.
func AnswerPrinter(e *env.Env, held *stub.Held, task *tracee.Task) {
	c := &tracee.Call{Task: task}
	if held == nil || c.Read(task.TID) != nil || c.ProgramCounter() != stub.PrinterEntry {
		return
	}
	words, variables := c.StartedWith()
	answer := held.Answer(words, variables, func() string {
		dir, _ := task.Absolute(unix.AT_FDCWD, "")
		return e.Logical(dir)
	})
	if answer != nil {
		c.Store(stub.AnswerAddress, answer)
		e.Tasks.Mark(task.TID, tracee.Foreign) // What it prints is an answer, and never a shell's complaint.
	}
}
