//go:build !linux || !amd64

package trampoline

func machineCode() []byte { return nil }

// Serves is false, since there is no code for this machine.
func Serves(int) bool { return false }

// IsMarked is false for the same reason.
func IsMarked(int) bool { return false }

// Fits is false for the same reason.
func (Site) Fits([]byte) bool { return false }

// Hook returns false for the same reason.
func (*Page) Hook(Site, []byte) (entry, jump Write, ok bool) { return Write{}, Write{}, false }
