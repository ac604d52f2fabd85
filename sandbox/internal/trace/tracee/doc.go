// Package tracee describes what is traced: the tasks of a command, and the call at which one of them has stopped.
package tracee
