// Package clock moves a command's wall clock, and skips the time for which it waits on a stub that hangs.
package clock
