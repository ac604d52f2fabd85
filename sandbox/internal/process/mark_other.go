//go:build !linux

package process

// Mark does nothing here, where one process cannot read another's limits.
func Mark(string) {}

// KillMarked does nothing here.
func KillMarked(string) {}
