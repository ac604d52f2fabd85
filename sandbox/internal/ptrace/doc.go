// Package ptrace reads and changes the registers, the memory and the signal mask of a stopped task. It knows the
// machine, and nothing of the sandbox. The kernel accepts ptrace requests only from the thread that is the tracer.
package ptrace
