// Package syscalls lists the system calls that can stop for the tracer, with what each does and where its arguments
// are.
package syscalls
